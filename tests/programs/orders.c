/* Locks taken in known numbers and orders. Except in "crowded", no thread ever waits. */
#define _GNU_SOURCE
#include "cases.h"

static pthread_mutex_t a, b, c, gate, many[1000];
static pthread_rwlock_t left = PTHREAD_RWLOCK_INITIALIZER, right = PTHREAD_RWLOCK_INITIALIZER;

#define LOCK(mutex) CHECK(pthread_mutex_lock(mutex) == 0)
#define UNLOCK(mutex) CHECK(pthread_mutex_unlock(mutex) == 0)

static void in_thread(void *(*routine)(void *))
{
	join(start(routine, NULL));
}

static void take_often(int times)
{
	for (int i = 0; i < times; i++) {
		LOCK(&a);
		UNLOCK(&a);
	}
}

static void *thousand_times(void *unused)
{
	take_often(1000);
	return unused;
}

static void hold_long(void)
{
	for (int i = 0; i < 3; i++) {
		LOCK(&a);
		sleep_ms(HOLD_MS);
		UNLOCK(&a);
	}
}

static void counted(void)
{
	in_thread(thousand_times);
	in_thread(thousand_times);
	hold_long();
}

static void millions(void)
{
	take_often(2000000);
}

static void *read_then_take(void *unused)
{
	for (int i = 0; i < 200000; i++)
		CHECK(pthread_rwlock_rdlock(&left) == 0 && pthread_rwlock_unlock(&left) == 0);
	take_often(50000);
	return unused;
}

static void crowded(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start(read_then_take, NULL);
	for (size_t i = 0; i < LENGTH(threads); i++)
		join(threads[i]);
}

static void other_kinds(void)
{
	static pthread_spinlock_t spinlock;

	CHECK(pthread_spin_init(&spinlock, 0) == 0);
	for (int i = 0; i < 10; i++) {
		CHECK(pthread_rwlock_rdlock(&left) == 0 && pthread_rwlock_unlock(&left) == 0);
		CHECK(pthread_rwlock_wrlock(&left) == 0 && pthread_rwlock_unlock(&left) == 0);
		CHECK(pthread_spin_lock(&spinlock) == 0 && pthread_spin_unlock(&spinlock) == 0);
		CHECK(pthread_mutex_trylock(&b) == 0 && pthread_mutex_unlock(&b) == 0);
	}
}

static void forked(void)
{
	take_often(10);

	pid_t child = fork();

	if (child == 0) {
		take_often(5);
		exit(0);
	}
	reap(child);
}

static void *forward(void *unused)
{
	LOCK(&a); /* a first */
	LOCK(&b); /* b second */
	UNLOCK(&b);
	UNLOCK(&a);
	return unused;
}

static void *backward(void *unused)
{
	LOCK(&b); /* b first */
	LOCK(&a); /* a second */
	UNLOCK(&a);
	UNLOCK(&b);
	return unused;
}

static void inverted(void)
{
	in_thread(forward);
	in_thread(backward);
}

static void consistent(void)
{
	in_thread(forward);
	in_thread(forward);
}

static void one_thread(void)
{
	forward(NULL);
	backward(NULL);
}

static void *try_backward(void *unused)
{
	LOCK(&b);
	CHECK(pthread_mutex_trylock(&a) == 0);
	UNLOCK(&a);
	UNLOCK(&b);
	return unused;
}

static void tried(void)
{
	in_thread(forward);
	in_thread(try_backward);
}

static void *under_gate(void *routine)
{
	LOCK(&gate);
	((void *(*)(void *))routine)(NULL);
	UNLOCK(&gate);
	return NULL;
}

static void gated(void)
{
	join(start(under_gate, forward));
	join(start(under_gate, backward));
}

static void *take_pair(void *argument)
{
	pthread_mutex_t **pair = argument;

	LOCK(pair[0]);
	LOCK(pair[1]);
	UNLOCK(pair[1]);
	UNLOCK(pair[0]);
	return NULL;
}

static void in_order(pthread_mutex_t *first, pthread_mutex_t *second)
{
	join(start(take_pair, (pthread_mutex_t *[]){ first, second }));
}

static void triangle(void)
{
	in_order(&a, &b);
	in_order(&b, &c);
	in_order(&c, &a);
}

static void reinitialized(void)
{
	pthread_mutex_t passing;

	CHECK(pthread_mutex_init(&passing, NULL) == 0);
	in_order(&a, &passing);
	CHECK(pthread_mutex_destroy(&passing) == 0 && pthread_mutex_init(&passing, NULL) == 0);
	in_order(&passing, &a);
}

static void *read_pair(void *argument)
{
	pthread_rwlock_t **pair = argument;

	CHECK(pthread_rwlock_rdlock(pair[0]) == 0 && pthread_rwlock_rdlock(pair[1]) == 0);
	CHECK(pthread_rwlock_unlock(pair[1]) == 0 && pthread_rwlock_unlock(pair[0]) == 0);
	return NULL;
}

static void readers(void)
{
	join(start(read_pair, (pthread_rwlock_t *[]){ &left, &right }));
	join(start(read_pair, (pthread_rwlock_t *[]){ &right, &left }));
}

/* Releases the oldest first, which is the worst order for a stack of holds. */
static void thousand_held(void)
{
	for (size_t i = 0; i < LENGTH(many); i++)
		LOCK(&many[i]);
	forward(NULL);
	sleep_ms(HOLD_MS);
	for (size_t i = 0; i < LENGTH(many); i++)
		UNLOCK(&many[i]);
	in_thread(backward);
}

static void killed(void)
{
	raise(SIGKILL);
}

static __attribute__((noinline)) void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
	LOCK(outer);
	LOCK(inner);
	UNLOCK(inner);
	UNLOCK(outer);
}

static __attribute__((noinline)) void nest_backwards(pthread_mutex_t *inner, pthread_mutex_t *outer)
{
	LOCK(outer);
	LOCK(inner);
	UNLOCK(inner);
	UNLOCK(outer);
}

#define TEN(X, tens) \
	X(tens##0)   \
	X(tens##1)   \
	X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7) X(tens##8) X(tens##9)
#define FIFTY(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5)
#define DEFINE_PAIR(n) static pthread_mutex_t first_##n, other_##n;
#define LIST_PAIR(n) { &first_##n, &other_##n },

FIFTY(DEFINE_PAIR)

/* The same two lines invert fifty pairs of variables. */
static void fifty_pairs(void)
{
	pthread_mutex_t *const pairs[][2] = { FIFTY(LIST_PAIR) };

	for (size_t i = 0; i < LENGTH(pairs); i++) {
		nest(pairs[i][0], pairs[i][1]);
		nest_backwards(pairs[i][0], pairs[i][1]);
	}
}

static void *invert_as_worker(void *unused)
{
	name_thread("worker");
	nest(&a, &b);
	nest(&b, &a);
	return unused;
}

/* The worker is gone for more epochs than the reader remembers a thread that it does not need. */
static void long_after_worker(void)
{
	in_thread(invert_as_worker);
	for (int i = 0; i < 70; i++) {
		nest(&c, &gate);
		sleep_ms(100);
	}
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(counted),
		CASE(millions),
		CASE(other_kinds),
		CASE(forked),
		CASE(inverted),
		CASE(consistent),
		CASE(one_thread),
		CASE(tried),
		CASE(gated),
		CASE(triangle),
		CASE(reinitialized),
		CASE(readers),
		CASE(thousand_held),
		CASE(killed),
		CASE(crowded),
		CASE(fifty_pairs),
		CASE(long_after_worker),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
