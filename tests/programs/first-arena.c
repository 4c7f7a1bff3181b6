/*
 * Has its own malloc(), which maps one arena at its first call. Under weft that call comes before
 * main(), from a look-up that fails. At the end, 8 MiB are live and 16 MiB have been freed.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define MIB ((size_t)1 << 20)
#define ALIGNMENT 16
#define NOINLINE __attribute__((noinline))

static char *next;
static void *volatile kept;

NOINLINE void *malloc(size_t size)
{
	if (!next) {
		/* A huge page would make more resident than was touched. */
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		next = mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
	}

	char *block = next;

	next += size - size % ALIGNMENT + ALIGNMENT;
	return block;
}

NOINLINE void free(void *block)
{
	kept = block;
}

int main(void)
{
	kept = memset(malloc(16 * MIB), 1, 16 * MIB);
	free(kept);
	kept = memset(malloc(8 * MIB), 1, 8 * MIB);
	return 0;
}
