/*
 * Threads that wait for threads that wait. The cases named chain_* finish. The others hang, and
 * write their pid to the file "stuck" once they do.
 */
#define _GNU_SOURCE
#include <stdatomic.h>

#include "cases.h"

static pthread_mutex_t a, b, c, spare, hot;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

/* A thread that takes one lock and then, once may_continue is set, another. */
struct locker {
	const char *name;
	pthread_mutex_t *held, *wanted;
	atomic_bool holding;
	pthread_t thread;
};

static atomic_bool may_continue;

static void await_go(struct locker *locker)
{
	locker->holding = 1;
	while (!may_continue)
		sleep_ms(1);
}

static void start_locker(void *(*routine)(void *), struct locker *locker)
{
	locker->thread = start(routine, locker);
	while (!locker->holding)
		sleep_ms(1);
}

static void *nest(void *argument)
{
	struct locker *locker = argument;

	name_thread(locker->name);
	CHECK(pthread_mutex_lock(locker->held) == 0); /* holds */
	await_go(locker);
	CHECK(pthread_mutex_lock(locker->wanted) == 0); /* wants */
	CHECK(pthread_mutex_unlock(locker->wanted) == 0 && pthread_mutex_unlock(locker->held) == 0);
	return NULL;
}

static void hold_root(struct locker *links, int count)
{
	may_continue = 1;
	CHECK(pthread_mutex_lock(links[0].wanted) == 0);
	for (int i = 0; i < count; i++) {
		start_locker(nest, &links[i]);
		await_sleepers(links[i].wanted, 1);
	}

	pthread_t last = start_blocked(take_briefly, links[count - 1].held);

	CHECK(pthread_mutex_unlock(links[0].wanted) == 0);
	for (int i = 0; i < count; i++)
		join(links[i].thread);
	join(last);
}

static void chain_of_two(void)
{
	hold_root(&(struct locker){ .name = "ann", .held = &a, .wanted = &b }, 1);
}

static void chain_of_three(void)
{
	struct locker links[] = {
		{ .name = "bob", .held = &b, .wanted = &c },
		{ .name = "ann", .held = &a, .wanted = &b },
	};

	hold_root(links, 2);
}

static void hang(void)
{
	FILE *file = fopen("stuck.new", "w");

	sleep_ms(HOLD_MS);
	CHECK(file && fprintf(file, "%d\n", getpid()) > 0 && fclose(file) == 0);
	CHECK(rename("stuck.new", "stuck") == 0);
	for (;;)
		pause();
}

static struct locker ann = { .name = "ann", .held = &a, .wanted = &b };
static struct locker bob = { .name = "bob", .held = &b, .wanted = &a };

static void deadlock_two(void)
{
	start_locker(nest, &ann);
	start_locker(nest, &bob);
	may_continue = 1;
	await_sleepers(&a, 1);
	await_sleepers(&b, 1);
}

static void two(void)
{
	deadlock_two();
	hang();
}

static atomic_long rounds;

static void *keep_busy(void *unused)
{
	for (;; rounds++) {
		pthread_mutex_lock(&hot);
		if (rounds % 1024 == 0)
			usleep(1);
		pthread_mutex_unlock(&hot);
	}
	return unused;
}

static void busy(void)
{
	for (int i = 0; i < 3; i++)
		start(keep_busy, NULL);
	deadlock_two();
	for (long end = rounds + 200000; rounds < end;)
		sleep_ms(1);
	hang();
}

static void bystander(void)
{
	deadlock_two();
	start(take_briefly, &a);
	await_sleepers(&a, 2);
	hang();
}

static void *nest_under_spare(void *locker)
{
	name_thread(((struct locker *)locker)->name);
	CHECK(pthread_mutex_lock(&spare) == 0);
	return nest(locker);
}

static void three(void)
{
	static struct locker cat = { .name = "cat", .held = &c, .wanted = &a };

	bob.wanted = &c;
	start_locker(nest_under_spare, &cat);
	deadlock_two();
	await_sleepers(&c, 1);
	hang();
}

static void hang_with_ann(void *(*routine)(void *), const void *wanted, size_t size)
{
	start_locker(routine, &ann);
	may_continue = 1;
	await_sleepers_in(getpid(), wanted, size, 1);
	hang();
}

static void self(void)
{
	ann.wanted = &a;
	hang_with_ann(nest, &a, sizeof a);
}

static void *leave_locked(void *lock)
{
	name_thread("gone");
	CHECK(pthread_mutex_lock(lock) == 0);
	return NULL;
}

static void exited(void)
{
	join(start(leave_locked, &b));
	hang_with_ann(nest, &b, sizeof b);
}

static void *read_table(void *locker)
{
	name_thread("bob");
	CHECK(pthread_rwlock_rdlock(&table) == 0);
	await_go(locker);
	CHECK(pthread_mutex_lock(&a) == 0);
	abort();
}

static void *write_table(void *locker)
{
	name_thread("ann");
	CHECK(pthread_mutex_lock(&a) == 0);
	await_go(locker);
	CHECK(pthread_rwlock_wrlock(&table) == 0);
	abort();
}

static void reader_and_writer(void)
{
	start_locker(read_table, &bob);
	start_locker(write_table, &ann);
	may_continue = 1;
	await_sleepers(&a, 1);
	await_sleepers(&table, 1);
	hang();
}

static void *upgrade_table(void *locker)
{
	name_thread("ann");
	CHECK(pthread_rwlock_rdlock(&table) == 0);
	await_go(locker);
	CHECK(pthread_rwlock_wrlock(&table) == 0);
	abort();
}

static void upgrade(void)
{
	hang_with_ann(upgrade_table, &table, sizeof table);
}

static void *join_bob(void *locker)
{
	name_thread("ann");
	CHECK(pthread_mutex_lock(&a) == 0);
	await_go(locker);
	CHECK(pthread_join(bob.thread, NULL) == 0);
	abort();
}

static void joining(void)
{
	start_locker(nest, &bob);
	start_locker(join_bob, &ann);
	may_continue = 1;
	await_sleepers(&a, 1);
	await_joiner(bob.thread);
	hang();
}

/* The holder at the end of the chain waits for no lock, so it might yet let go. */
static void long_wait(void)
{
	CHECK(pthread_mutex_lock(&b) == 0);
	start_locker(nest, &ann);
	may_continue = 1;
	start_blocked(take_briefly, &a);
	await_sleepers(&b, 1);
	sleep_ms(3000); /* `weft record` would announce a deadlock within this time. */
	hang();
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(chain_of_two),      CASE(chain_of_three), CASE(two),     CASE(busy),
		CASE(bystander),         CASE(three),          CASE(self),    CASE(exited),
		CASE(reader_and_writer), CASE(upgrade),        CASE(joining), CASE(long_wait),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
