// control_loop() calls operator new 1,000 times. That is the C++ library's, unless one of these is
// defined: POOL takes from a static pool, REFILL from one that malloc() refills, and COUNT counts
// and calls malloc(). It is a plugin, or with -DMAIN a program that checks the count.
#include <cstdlib>
#include <new>

static int calls;

#if defined POOL || defined REFILL || defined COUNT
#define OWN 1

__attribute__((noinline)) void *operator new(size_t size)
{
	calls++;
#ifdef COUNT
	if (void *block = malloc(size ? size : 1))
		return block;
	throw std::bad_alloc();
#else
	alignas(16) static char pool[1 << 16];
	static char *next = pool;
#ifdef REFILL
	static size_t left;
#else
	static size_t left = sizeof pool;
#endif

	size = (size + 15) / 16 * 16;
#ifdef REFILL
	if (size > left) {
		left = sizeof pool;
		next = static_cast<char *>(malloc(left));
	}
#endif
	if (size > left || !next)
		throw std::bad_alloc();
	left -= size;
	next += size;
	return next - size;
#endif
}

void operator delete(void *) noexcept
{
}
void operator delete(void *, size_t) noexcept
{
}
#else
#define OWN 0
#endif

extern "C" __attribute__((noinline, visibility("default"))) void control_loop()
{
	for (int i = 0; i < 1000; i++) {
		int *volatile number = new int(i);

		delete number;
	}
}

#ifdef MAIN
int main()
{
	control_loop();
	return calls == OWN * 1000 ? 0 : 1;
}
#endif
