// Functions and a lock whose names are far wider than any terminal, with and without templates.
#include <cstdlib>
#include <ctime>
#include <pthread.h>

#define PASTE(first, second) first##second
#define TWICE(word) PASTE(word, word)
#define LONG(word) TWICE(TWICE(TWICE(TWICE(TWICE(word)))))

template <class First, class Second> struct Pair {
};

template <int depth> struct Tree {
	using Type = Pair<typename Tree<depth - 1>::Type, typename Tree<depth - 1>::Type>;
};

template <> struct Tree<0> {
	using Type = int;
};

void *volatile kept;
pthread_mutex_t LONG(the_lock_) = PTHREAD_MUTEX_INITIALIZER;

template <class Shape> struct Builder {
	__attribute__((noinline)) static void build()
	{
		kept = malloc(64);
	}
};

__attribute__((noinline)) void LONG(the_function_)()
{
	timespec past = {};

	pthread_mutex_lock(&LONG(the_lock_));
	pthread_mutex_timedlock(&LONG(the_lock_), &past);
	free(kept = malloc(100));
	pthread_mutex_unlock(&LONG(the_lock_));
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
		for (volatile int i = 0; i < 100000; i = i + 1)
			continue;
	}
}

int main()
{
	LONG(the_function_)();
	Builder<Tree<9>::Type>::build();
}
