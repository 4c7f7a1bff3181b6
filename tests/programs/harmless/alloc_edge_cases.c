// Calls the allocator with zero sizes, null pointers and sizes that cannot be met.
// Results and errno must be glibc's, and a failed resize must leave the old block intact.
// allocates: 70001 x 1
#include "harmless.h"

static volatile size_t huge = SIZE_MAX / 2;

#define OUT_OF_MEMORY(call) (errno = 0, (call) == NULL && errno == ENOMEM)

int main(void)
{
	// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
	char *a = malloc(0), *b = malloc(0);
	char *volatile block = realloc(NULL, 64);

	CHECK(a && b && a != b);
	free(a);
	free(b);
	free(NULL);

	CHECK(block);
	memset(block, 'x', 64);
	CHECK(OUT_OF_MEMORY(malloc(huge)));
	CHECK(OUT_OF_MEMORY(calloc(huge + 2, 2)));
	CHECK(OUT_OF_MEMORY(realloc(block, huge)));
	CHECK(OUT_OF_MEMORY(reallocarray(block, huge + 2, 2)));
	CHECK(block[0] == 'x' && block[63] == 'x');

	block = reallocarray(block, 70001, 1);
	CHECK(block && block[63] == 'x');
	CHECK(realloc(block, 0) == NULL);
	puts("ok");
}
