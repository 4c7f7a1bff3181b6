/* Blocks of 1 KiB pass through a ring of 1,024, so the heap's peak is 1 MiB. */
#include <stdlib.h>

#define LIVE 1024
#define SIZE 1024

static void *volatile blocks[LIVE];

int main(void)
{
	for (int i = 0; i < 3000000; i++) {
		free(blocks[i % LIVE]);
		blocks[i % LIVE] = malloc(SIZE);
	}
	for (int i = 0; i < LIVE; i++)
		free(blocks[i]);
	return 0;
}
