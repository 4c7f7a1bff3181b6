// Fills blocks right up to the size that malloc_usable_size reports.
// That size must cover the request, and using all of it must not damage another block.
#include "harmless.h"

#include <malloc.h>

enum {
	BLOCKS = 300
};

int main(void)
{
	unsigned char *block[BLOCKS];
	size_t size[BLOCKS];

	CHECK(malloc_usable_size(NULL) == 0);
	for (size_t i = 0; i < BLOCKS; i++) {
		// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
		block[i] = malloc(i * i * 2);
		size[i] = malloc_usable_size(block[i]);
		CHECK(block[i] && size[i] >= i * i * 2);
		memset(block[i], i & 0xff, size[i]);
	}
	for (size_t i = 0; i < BLOCKS; i++) {
		for (size_t j = 0; j < size[i]; j++)
			CHECK(block[i][j] == (i & 0xff));
		free(block[i]);
	}
	puts("ok");
}
