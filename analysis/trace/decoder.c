#include "analysis/trace/decoder.h"

#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft/clock.h"

/* Each side wakes the other once in a batch. A longer queue of blocks would take megabytes. */
#define BATCH_SIZE 64
#define QUEUE_SIZE (3 * BATCH_SIZE)

#define CHECK_INTERVAL_NS (20 * NS_PER_MS)
#define SIGNAL_STACK_SIZE (64 << 10)
#define CACHE_LINE 64

#define STOP_SIGNAL SIGXCPU
#define STOP_INTERVAL_US 1000
#define STOP_REFUSALS_MAX 200

/* GLib traps when it runs out of memory. */
static const int crashes[] = { SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, STOP_SIGNAL };

struct usage {
	uint64_t steps;
	uint64_t cpu_ns;
	int64_t heap_bytes;
};

struct Decoder {
	void (*decode)(Decoder *decoder, void *data);
	void *data;
	GThread *thread;
	pthread_t id; /* Set before the first step. */
	sem_t news;
	sem_t room;
	struct sigaction old_actions[G_N_ELEMENTS(crashes)];
	char signal_stack[SIGNAL_STACK_SIZE];
	const bt_message *queue[QUEUE_SIZE];

	/* Written by the decoding thread. */
	alignas(CACHE_LINE) _Atomic uint64_t put;
	_Atomic uint64_t steps;
	atomic_uint step_size;
	uint64_t released;
	unsigned refusals;
	atomic_bool ended;
	atomic_int stopped_by; /* A signal. */

	/* Written by the reader. */
	alignas(CACHE_LINE) _Atomic uint64_t done;
	atomic_bool cancelled;
	alignas(CACHE_LINE) uint64_t taken;
	uint64_t available;
	const char *excess;
};

static Decoder *running;
static __thread bool is_decoding;

static void restore_actions(const Decoder *decoder)
{
	for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
		sigaction(crashes[i], &decoder->old_actions[i], NULL);
}

#ifdef __x86_64__
#define INTERRUPTED_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#else
#define INTERRUPTED_PC(context) ((context)->uc_mcontext.pc)
#endif

/* The reader may need its lock. If the thread is there every time, it is only filling memory. */
static bool may_be_in_malloc(Decoder *decoder, const ucontext_t *context)
{
	struct dl_find_object allocator;
	struct dl_find_object here;

	return _dl_find_object((void *)malloc, &allocator) == 0 &&
	       _dl_find_object((void *)INTERRUPTED_PC(context), &here) == 0 &&
	       here.dlfo_link_map == allocator.dlfo_link_map &&
	       decoder->refusals++ < STOP_REFUSALS_MAX;
}

static void on_crash(int number, siginfo_t *info, void *context)
{
	Decoder *decoder = running;

	(void)info;
	if (!is_decoding) {
		restore_actions(decoder);
		raise(number);
		return;
	}
	if (number == STOP_SIGNAL && (decoder->ended || may_be_in_malloc(decoder, context)))
		return;
	decoder->stopped_by = number;
	sem_post(&decoder->news);
	for (;;)
		pause();
}

static void *run(void *pointer)
{
	Decoder *decoder = pointer;
	stack_t stack = { .ss_sp = decoder->signal_stack, .ss_size = SIGNAL_STACK_SIZE };
	stack_t stack_before;

	/* Metadata can be nested deeply enough to overflow the ordinary one. */
	sigaltstack(&stack, &stack_before);
	is_decoding = true;
	decoder->id = pthread_self();
	decoder_begin_step(decoder, 1);
	decoder->decode(decoder, decoder->data);
	decoder->ended = true;
	sem_post(&decoder->news);
	sigaltstack(&stack_before, NULL);
	return NULL;
}

Decoder *decoder_start(void (*decode)(Decoder *decoder, void *data), void *data)
{
	struct sigaction action = { .sa_sigaction = on_crash,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };
	Decoder *decoder = g_aligned_alloc0(1, sizeof *decoder, CACHE_LINE);

	decoder->decode = decode;
	decoder->data = data;
	sem_init(&decoder->news, 0, 0);
	sem_init(&decoder->room, 0, 0);
	running = decoder;
	for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
		sigaction(crashes[i], &action, &decoder->old_actions[i]);
	decoder->thread = g_thread_new("decoder", run, decoder);
	return decoder;
}

void decoder_begin_step(Decoder *decoder, unsigned size)
{
	atomic_store_explicit(&decoder->step_size, size, memory_order_relaxed);
	atomic_store_explicit(&decoder->steps, decoder->steps + 1, memory_order_release);
}

/* References are counted without atomics, so this thread has to be the one to drop them. */
static void release_until(Decoder *decoder, uint64_t count)
{
	while (decoder->done < count)
		sem_wait(&decoder->room);
	for (; decoder->released < count; decoder->released++)
		bt_message_put_ref(decoder->queue[decoder->released % QUEUE_SIZE]);
}

bool decoder_put(Decoder *decoder, const bt_message *message)
{
	uint64_t put = decoder->put;

	if (put - decoder->released == QUEUE_SIZE)
		release_until(decoder, decoder->released + BATCH_SIZE);
	decoder->queue[put++ % QUEUE_SIZE] = message;
	atomic_store_explicit(&decoder->put, put, memory_order_release);
	if (put % BATCH_SIZE == 0)
		sem_post(&decoder->news);
	return !decoder->cancelled;
}

void decoder_flush(Decoder *decoder)
{
	sem_post(&decoder->news);
	release_until(decoder, decoder->put);
}

/* Without the pages of files, since the trace itself is mapped. */
static int64_t measure_heap(void)
{
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents("/proc/self/statm", &text, NULL, NULL) ||
	    !(rest = strchr(text, ' ')))
		return 0;

	int64_t resident = g_ascii_strtoll(rest, &rest, 10);

	return (resident - g_ascii_strtoll(rest, NULL, 10)) * getpagesize();
}

static uint64_t measure_time(const Decoder *decoder)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (pthread_getcpuclockid(decoder->id, &clock) == 0)
		clock_gettime(clock, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static bool is_over(const Decoder *decoder)
{
	return decoder->ended || decoder->stopped_by;
}

/* While the reader waits. @before is from the first check that found the decoder at this step. */
static void check(Decoder *decoder, struct usage *before)
{
	if (!decoder->steps || decoder->excess)
		return;

	struct usage now = { .cpu_ns = measure_time(decoder), .heap_bytes = measure_heap() };
	int64_t size = decoder->step_size;

	now.steps = decoder->steps;
	if (now.steps != before->steps)
		*before = now;
	if (now.heap_bytes > before->heap_bytes + (size * DECODER_STEP_MIB_MAX << 20))
		decoder->excess = "memory";
	else if (now.cpu_ns > before->cpu_ns + size * DECODER_STEP_SECONDS_MAX * NS_PER_S)
		decoder->excess = "time";
	while (decoder->excess && !is_over(decoder)) {
		pthread_kill(decoder->id, STOP_SIGNAL);
		g_usleep(STOP_INTERVAL_US);
	}
}

static void await_messages(Decoder *decoder)
{
	struct usage before = { 0 };

	while (!is_over(decoder) && decoder->put == decoder->taken) {
		uint64_t until = clock_monotonic_ns() + CHECK_INTERVAL_NS;
		struct timespec deadline = { until / NS_PER_S, until % NS_PER_S };

		if (sem_clockwait(&decoder->news, CLOCK_MONOTONIC, &deadline) != 0)
			check(decoder, &before);
	}
}

const bt_message *decoder_next(Decoder *decoder)
{
	if (decoder->taken == decoder->available) {
		decoder->done = decoder->taken;
		sem_post(&decoder->room);
		await_messages(decoder);

		uint64_t put = decoder->put;

		decoder->available = MIN(put, decoder->taken + BATCH_SIZE);
	}
	return decoder->taken < decoder->available ? decoder->queue[decoder->taken++ % QUEUE_SIZE]
						   : NULL;
}

/* libbabeltrace2's destructors would run on whatever state the stopped thread has left. */
static void exit_at_once(int status, void *unused)
{
	(void)unused;
	fflush(NULL);
	_exit(status);
}

char *decoder_finish(Decoder *decoder)
{
	decoder->cancelled = true;
	while (decoder_next(decoder))
		continue;
	/* A thread that has been stopped is still using the decoder, as its stack. */
	if (!decoder->stopped_by) {
		g_thread_join(decoder->thread);
		restore_actions(decoder);
		g_aligned_free(decoder);
		return NULL;
	}
	restore_actions(decoder);
	on_exit(exit_at_once, NULL);
	if (decoder->excess)
		return g_strdup_printf("libbabeltrace2 took more %s than any sound trace needs",
				       decoder->excess);
	return g_strdup_printf("libbabeltrace2 crashed on it (SIG%s)",
			       sigabbrev_np(decoder->stopped_by));
}
