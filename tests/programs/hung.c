/* Each case makes the file "ready" once its threads are blocked, and weft then attaches. */
#define _GNU_SOURCE
#include <signal.h>

#include "cases.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t robust;
static pthread_mutex_t orphan = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t shelf = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
static pthread_t first_thread;

/* Defines a thread that takes one lock, and wants another once its partner has that. */
#define CROSSING(name, take, want)           \
	static KEEP void *name(void *unused) \
	{                                    \
		name_thread(#name);          \
		take;                        \
		pthread_barrier_wait(&both); \
		want;                        \
		KEEP_FRAME();                \
		return unused;               \
	}

CROSSING(transfer, pthread_mutex_lock(&accounts), pthread_mutex_lock(&journal))
CROSSING(audit, pthread_mutex_lock(&journal), pthread_mutex_lock(&accounts))
CROSSING(update, pthread_rwlock_wrlock(&table), pthread_mutex_lock(&robust))
CROSSING(lookup, pthread_mutex_lock(&robust), pthread_rwlock_rdlock(&table))
CROSSING(stop_worker, pthread_mutex_lock(&gate), join(first_thread))
CROSSING(worker, first_thread = pthread_self(), pthread_mutex_lock(&gate))
CROSSING(browse, pthread_rwlock_rdlock(&shelf), pthread_mutex_lock(&gate))
CROSSING(restock, pthread_mutex_lock(&gate), pthread_rwlock_wrlock(&shelf))

static void *exit_holding(void *unused)
{
	pthread_mutex_lock(&orphan);
	return unused;
}

static void start_pair(void *(*one)(void *), void *(*other)(void *))
{
	start(one, NULL);
	start(other, NULL);
}

static void stay(void)
{
	touch("ready");
	for (;;)
		pause();
}

static void deadlocks(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	start_pair(transfer, audit);
	await_sleepers(&accounts, 1);
	await_sleepers(&journal, 1);
	start_pair(update, lookup);
	await_sleepers(&table, 1);
	await_sleepers(&robust, 1);
	start_pair(stop_worker, worker);
	await_sleepers(&gate, 1);
	await_joiner(first_thread);
	join(start(exit_holding, NULL));
	start_blocked(take_briefly, &orphan);
	stay();
}

/* An rwlock does not name its readers. */
static void with_reader(void)
{
	start_pair(browse, restock);
	await_sleepers(&gate, 1);
	await_sleepers(&shelf, 1);
	stay();
}

static void on_signal(int number)
{
	(number == SIGUSR1 ? transfer : audit)(NULL);
	KEEP_FRAME();
}

static void *raise_second(void *unused)
{
	raise(SIGUSR2);
	return unused;
}

/* weft cannot borrow a thread that is in a signal handler. */
static void in_handlers(void)
{
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	if (fork() == 0) {
		await_sleepers_in(getppid(), &accounts, sizeof accounts, 1);
		await_sleepers_in(getppid(), &journal, sizeof journal, 1);
		touch("ready");
		_exit(0);
	}
	start(raise_second, NULL);
	raise(SIGUSR1);
}

static pthread_mutex_t *volatile winners_lock;

static void *hold_and_want(void *lock)
{
	name_thread("rival");
	pthread_mutex_lock(lock);
	pthread_mutex_lock(&accounts);
	winners_lock = lock;
	while (pause())
		;
	return NULL;
}

/* After "go", one of two waiters gets the lock, and its first holder waits for the other. */
static void passed_on(void)
{
	pthread_mutex_lock(&accounts);
	start(hold_and_want, &journal);
	start(hold_and_want, &gate);
	await_sleepers(&accounts, 2);
	touch("ready");
	await_file("go");
	pthread_mutex_unlock(&accounts);
	while (!winners_lock)
		sleep_ms(1);
	pthread_mutex_lock(winners_lock == &gate ? &journal : &gate);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(deadlocks), CASE(with_reader), CASE(in_handlers),
					   CASE(passed_on) };

	(void)argc;
	pthread_barrier_init(&both, NULL, 2);
	return run_cases(cases, LENGTH(cases), argv);
}
