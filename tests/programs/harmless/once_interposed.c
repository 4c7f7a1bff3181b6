// A library has a pthread_once() of its own, which must see every call. ThreadSanitizer's does, to
// learn that what the routine wrote may now be read.
// library: libonce.so -DLIBRARY
// build: -L. -lonce -Wl,-rpath,$ORIGIN
#include "harmless.h"

extern int once_calls;

#ifdef LIBRARY

int once_calls;

int pthread_once(pthread_once_t *flag, void (*routine)(void))
{
	once_calls++;
	if (*flag == PTHREAD_ONCE_INIT)
		routine();
	*flag = 2;
	return 0;
}

#else

int main(void)
{
	static pthread_once_t flag = PTHREAD_ONCE_INIT;

	CHECK(pthread_once(&flag, wait_once) == 0);

	int before = once_calls;

	CHECK(pthread_once(&flag, abort) == 0 && once_calls > before);
	puts("ok");
}

#endif
