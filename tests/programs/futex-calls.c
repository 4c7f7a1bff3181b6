/* Each case makes futex calls of its own, in one of the ways that the kernel offers. */
#define _GNU_SOURCE
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <urcu/urcu-memb.h>

#include "cases.h"

#define RETRIES 50
#define ROUNDS 20000

static uint32_t token, first_bit, moved_from, moved_to, first_of_two, second_of_two;
static uint32_t inherited, retried, turn, silent;

#define futex(word, op, value, timeout, word2, value3) \
	syscall(SYS_futex, word, op, value, (long)(timeout), word2, value3)

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

#define store(word, value) __atomic_store_n(word, value, __ATOMIC_SEQ_CST)

NOINLINE static void *await_word(void *word)
{
	while (!load(word))
		futex(word, FUTEX_WAIT, 0, 0, NULL, 0);
	return NULL;
}

NOINLINE static void pass_token(void)
{
	pthread_t waiter = start_blocked(await_word, &token);

	store(&token, 1);
	futex(&token, FUTEX_WAKE, 1, 0, NULL, 0);
	join(waiter);
}

NOINLINE static void wake_child(void)
{
	uint32_t *word =
		mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();

	if (child == 0) {
		await_word(word);
		exit(0);
	}
	await_sleepers_in(child, word, sizeof *word, 1);
	sleep_ms(HOLD_MS);
	store(word, 1);
	futex(word, FUTEX_WAKE, 1, 0, NULL, 0);
	reap(child);
}

NOINLINE static void *await_bit(void *word)
{
	while (!load(word))
		futex(word, FUTEX_WAIT_BITSET_PRIVATE, 0, 0, NULL, 1);
	return NULL;
}

NOINLINE static void wake_other_bit(void)
{
	CHECK(futex(&first_bit, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, 0, NULL, 2) == 0);
}

NOINLINE static void wake_bit(void)
{
	pthread_t waiter = start_blocked(await_bit, &first_bit);

	wake_other_bit();
	store(&first_bit, 1);
	futex(&first_bit, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, 0, NULL, 1);
	join(waiter);
}

NOINLINE static void requeue(void)
{
	pthread_t waiter = start_blocked(await_word, &moved_from);

	store(&moved_from, 1);
	CHECK(futex(&moved_from, FUTEX_CMP_REQUEUE, 0, INT_MAX, &moved_to, 1) == 1);
	futex(&moved_to, FUTEX_WAKE, 1, 0, NULL, 0);
	join(waiter);
}

NOINLINE static void wake_two(void)
{
	pthread_t first = start_blocked(await_word, &first_of_two);
	pthread_t second = start_blocked(await_word, &second_of_two);

	store(&first_of_two, 1);
	CHECK(futex(&first_of_two, FUTEX_WAKE_OP, 1, 1, &second_of_two,
		    FUTEX_OP(FUTEX_OP_SET, 1, FUTEX_OP_CMP_EQ, 0)) == 2);
	join(first);
	join(second);
}

NOINLINE static void *take_inherited(void *word)
{
	CHECK(futex(word, FUTEX_LOCK_PI_PRIVATE, 0, 0, NULL, 0) == 0);
	CHECK(futex(word, FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0) == 0);
	return NULL;
}

NOINLINE static void hold_inherited(void)
{
	store(&inherited, gettid());

	pthread_t waiter = start_blocked(take_inherited, &inherited);

	CHECK(futex(&inherited, FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0) == 0);
	join(waiter);
}

/* These two make the calls that Rust's Mutex makes. */
NOINLINE static void *take_mutex(void *word)
{
	while (__atomic_exchange_n((uint32_t *)word, 2, __ATOMIC_SEQ_CST))
		futex(word, FUTEX_WAIT_BITSET_PRIVATE, 2, 0, NULL, FUTEX_BITSET_MATCH_ANY);
	store((uint32_t *)word, 0);
	futex(word, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0);
	return NULL;
}

/* The waiter is woken again and again, and each time finds that the mutex has been retaken. */
NOINLINE static void retake_mutex(void)
{
	store(&retried, 1);

	pthread_t waiter = start_blocked(take_mutex, &retried);

	for (int i = 0; i < RETRIES; i++) {
		futex(&retried, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0);
		await_sleepers(&retried, 1);
	}
	store(&retried, 0);
	futex(&retried, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0);
	join(waiter);
}

NOINLINE static void never_unlock(void)
{
	store(&retried, 1);
	start_blocked(take_mutex, &retried);
	pass_gate();
	_exit(0);
}

/* Each side waits on the word and then wakes it, as the user of a semaphore does. */
static void *take_turns(void *side)
{
	uint32_t own = side != NULL;

	for (int i = 0; i < ROUNDS; i++) {
		while (load(&turn) != own)
			futex(&turn, FUTEX_WAIT_PRIVATE, !own, 0, NULL, 0);
		store(&turn, !own);
		futex(&turn, FUTEX_WAKE_PRIVATE, INT_MAX, 0, NULL, 0);
	}
	return NULL;
}

static void alternate(void)
{
	store(&turn, 1);

	pthread_t other = start(take_turns, NULL);

	await_sleepers(&turn, 1);
	take_turns(&turn);
	join(other);
}

#define CHECK_FAILS(call, error) CHECK((call) == -1 && errno == (error))

NOINLINE static void fail_calls(void)
{
	struct timespec limit = { .tv_nsec = HOLD_MS * 1000000L };
	char *unmapped = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK_FAILS(futex(&silent, FUTEX_WAIT_PRIVATE, 0, &limit, NULL, 0), ETIMEDOUT);
	CHECK_FAILS(futex(&silent, FUTEX_WAIT_PRIVATE, 1, 0, NULL, 0), EAGAIN);
	CHECK_FAILS(futex(&silent, FUTEX_WAIT_PRIVATE, 0, unmapped, NULL, 0), EFAULT);
	CHECK_FAILS(futex(&silent, FUTEX_WAKE_BITSET, 1, 0, NULL, 0), EINVAL);
	CHECK_FAILS(futex(&silent, 99, 0, 0, NULL, 0), ENOSYS);
	CHECK_FAILS(futex(NULL, FUTEX_WAIT, 0, 0, NULL, 0), EFAULT);
	for (int offset = 0; offset < 256; offset += 4) {
		CHECK_FAILS(futex(unmapped + offset, FUTEX_WAIT, 0, 0, NULL, 0), EFAULT);
		CHECK_FAILS(futex(unmapped + offset, FUTEX_WAKE, 1, 0, NULL, 0), EFAULT);
	}
	errno = EDOM;
	CHECK(futex(&silent, FUTEX_WAKE, 1, 0, NULL, 0) == 0 && errno == EDOM);
}

static void forget(struct rcu_head *head)
{
	(void)head;
}

/* liburcu's thread for callbacks sleeps on a futex, and so does its barrier. */
static void use_rcu(void)
{
	static struct rcu_head head;

	urcu_memb_register_thread();
	urcu_memb_call_rcu(&head, forget);
	urcu_memb_barrier();
	await_sleepers_in(getpid(), (void *)1, UINTPTR_MAX - 1, 1);
	urcu_memb_unregister_thread();
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(pass_token), CASE(wake_child),     CASE(wake_bit),     CASE(requeue),
		CASE(wake_two),   CASE(hold_inherited), CASE(retake_mutex), CASE(never_unlock),
		CASE(alternate),  CASE(fail_calls),     CASE(use_rcu),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
