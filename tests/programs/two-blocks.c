/* Allocates the numbers of MiB in its two arguments, on two lines of one function. */
#include <stdlib.h>

static void *volatile block;

int main(int argc, char **argv)
{
	size_t first = argc > 1 ? strtoul(argv[1], NULL, 10) << 20 : 0;
	size_t second = argc > 2 ? strtoul(argv[2], NULL, 10) << 20 : 0;

	if (first)
		free(block = malloc(first)); /* first */
	if (second)
		free(block = calloc(1, second)); /* second */
	return 0;
}
