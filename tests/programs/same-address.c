/*
 * Locks that follow one another at one address. Like a std::mutex, none is initialized or destroyed
 * by a call. An account's two locks and a channel's are taken in opposite orders, by address. Each
 * case makes one wait for the account's first lock, and two for the channel's.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#include "cases.h"

struct pair {
	pthread_mutex_t first, second;
};

static const struct pair unlocked = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static NOINLINE void allocate(int count)
{
	for (int i = 0; i < count; i++) {
		void *volatile block = malloc(4321);

		free(block);
	}
}

static NOINLINE void contend(pthread_mutex_t *lock, int blocks)
{
	pthread_mutex_lock(lock);
	allocate(blocks);

	pthread_t waiter = keep_waiting(lock, 0);

	pthread_mutex_unlock(lock);
	join(waiter);
}

static NOINLINE void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
	pthread_mutex_lock(outer);
	pthread_mutex_lock(inner);
	pthread_mutex_unlock(inner);
	pthread_mutex_unlock(outer);
}

static NOINLINE void use_account(struct pair *account)
{
	contend(&account->first, 100);
	nest(&account->first, &account->second);
}

static void *nest_backwards(void *channel)
{
	nest(&((struct pair *)channel)->second, &((struct pair *)channel)->first);
	return NULL;
}

static NOINLINE void use_channel(struct pair *channel)
{
	contend(&channel->first, 10);
	contend(&channel->first, 10);
	join(start(nest_backwards, channel));
}

static struct pair *make(void *memory)
{
	static volatile uintptr_t first_place;
	uintptr_t place = (uintptr_t)memory / sizeof(void *);

	first_place = first_place ?: place;
	CHECK(memory && place == first_place);
	return memcpy(memory, &unlocked, sizeof unlocked);
}

static void freed(void)
{
	struct pair *pair = make(malloc(sizeof *pair));

	use_account(pair);
	free(pair);
	pair = make(malloc(sizeof *pair));
	use_channel(pair);
	free(pair);
}

static NOINLINE void in_frame(void (*use)(struct pair *))
{
	struct pair pair;

	use(make(&pair));
}

static void on_stack(void)
{
	in_frame(use_account);
	in_frame(use_channel);
	KEEP_FRAME();
}

static void mapped_anew(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	void *page = mmap(NULL, sizeof unlocked, PROT_READ | PROT_WRITE, flags, -1, 0);

	use_account(page);
	CHECK(mmap(page, sizeof unlocked, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) ==
	      page);
	use_channel(page);
}

/* The lock is freed with no call of destroy, so its name must not pass to the next. */
static void initialized_first(void)
{
	struct pair *pair = make(malloc(sizeof *pair));

	CHECK(pthread_mutex_init(&pair->first, NULL) == 0);
	use_account(pair);
	use_channel(make(pair));
	free(pair);
}

static void *load(const char *name, void (*use)(struct pair *))
{
	void *library = dlopen(name, RTLD_NOW);
	void *pair = library ? dlsym(library, "locks") : NULL;

	CHECK(pair);
	use(pair);
	CHECK(dlclose(library) == 0);
	return pair;
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void unloaded(void)
{
	/* glibc keeps this thread's stack, so the later ones map nothing between the two loads. */
	join(start(do_nothing, NULL));

	void *account = load("./account.so", use_account);

	CHECK(load("./channel.so", use_channel) == account);
}

static NOINLINE void use_quietly(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	allocate(7);
	pthread_mutex_unlock(lock);
	KEEP_FRAME();
}

/* The locks before and after the contended one allocate too, but nobody waits for them. */
static void between_quiet_ones(void)
{
	struct pair *pair = make(malloc(sizeof *pair));

	use_quietly(&pair->first);
	contend(&make(pair)->first, 100);
	use_quietly(&make(pair)->first);
	free(pair);
}

/* weft must not touch the unmapped memory of a lock that was never unlocked. */
static void unmapped_while_locked(void)
{
	struct pair *pair = mmap(NULL, sizeof *pair, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static pthread_mutex_t other;

	contend(&pair->first, 0);
	pthread_mutex_lock(&make(pair)->first);
	CHECK(munmap(pair, sizeof *pair) == 0);
	allocate(1);
	use_quietly(&other);
}

static void nest_rwlocks(pthread_rwlock_t *outer, pthread_rwlock_t *inner)
{
	pthread_rwlock_wrlock(outer);
	pthread_rwlock_wrlock(inner);
	pthread_rwlock_unlock(inner);
	pthread_rwlock_unlock(outer);
}

static void rwlocks(void)
{
	pthread_rwlock_t locks[2];

	for (int i = 0; i < 2; i++) {
		locks[0] = locks[1] = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
		nest_rwlocks(&locks[i], &locks[1 - i]);
	}
}

/* The same object in both orders is a real inversion. */
static void one_object(void)
{
	struct pair *pair = make(malloc(sizeof *pair));

	use_account(pair);
	use_channel(pair);
	free(pair);
}

static void many_objects(void)
{
	struct pair *pair = malloc(sizeof *pair);

	for (int i = 0; i < 50; i++)
		contend(&make(pair)->first, 1);
	free(pair);
}

static void beyond_the_table(void)
{
	int count = 20000;
	pthread_mutex_t *locks = calloc(count, sizeof(pthread_mutex_t));

	for (int i = 0; i < count; i++)
		take_briefly(&locks[i]);
	free(locks);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(freed),        CASE(on_stack),          CASE(mapped_anew),
		CASE(unloaded),     CASE(initialized_first), CASE(between_quiet_ones),
		CASE(rwlocks),      CASE(one_object),        CASE(unmapped_while_locked),
		CASE(many_objects), CASE(beyond_the_table),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
