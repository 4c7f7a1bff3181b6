/*
 * Two pools on top of malloc(). One takes its memory in advance, and the other refills itself.
 * Through each, a function makes 1,000 blocks and keeps every tenth: take_sized() of 48 bytes, and
 * take_fixed() of 32. With an argument, take_fixed() makes 1,000 times as many and keeps none.
 */
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))

struct pool {
	char *next;
	char *end;
	void *unused;
};

static void *volatile seen;

OUTLINED char *pool_init(struct pool *pool)
{
	pool->next = malloc(1 << 16);
	return pool->next;
}

/* The last arguments are on the stack, and one is in a vector register. */
OUTLINED void *pool_alloc(struct pool *pool, size_t size, double scale, long c, long d, long e,
			  long f, long g)
{
	if (scale != 1.5 || c + d + e + f != 10 || g != 77)
		abort();
	pool->next += size;
	return pool->next - size;
}

OUTLINED void pool_free(struct pool *pool, void *block)
{
	pool->unused = block;
}

OUTLINED void *node_get(struct pool *pool)
{
	void **node = pool->unused;

	if (node) {
		pool->unused = *node;
		return node;
	}
	if (pool->next == pool->end) {
		pool->next = malloc(512);
		pool->end = pool->next + 512;
	}
	pool->next += 32;
	return pool->next - 32;
}

OUTLINED void node_put(void **node, struct pool *pool)
{
	*node = pool->unused;
	pool->unused = node;
}

OUTLINED void take_sized(struct pool *pool)
{
	for (int i = 0; i < 1000; i++) {
		seen = pool_alloc(pool, 48, 1.5, 1, 2, 3, 4, 77);
		if (i % 10 != 9)
			pool_free(pool, seen);
	}
}

OUTLINED void take_fixed(struct pool *pool, int count)
{
	for (int i = 0; i < count; i++) {
		seen = node_get(pool);
		if (i % 10 != 9 || count > 1000)
			node_put(seen, pool);
	}
}

int main(int argc, char **argv)
{
	static struct pool sized, fixed;

	(void)argv;
	seen = pool_init(&sized);
	take_sized(&sized);
	take_fixed(&fixed, argc > 1 ? 1000000 : 1000);
	return 0;
}
