/*
 * The background thread that drains the drop-in's arena. It cannot learn of a session's stop in
 * time to flush, so it drains often. A stop or a SIGKILL loses only the last DRAIN_INTERVAL_NS.
 */
#include <linux/futex.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "probes/drain/drain.h"
#include "probes/emit.h"
#include "probes/weft.h"
#include "runtime/core/guard.h"
#include "runtime/threads/life.h"
#include "wrappers/dropin/classic.h"
#include "wrappers/dropin/dropin.h"

/* The idle thread polls, because enabling an event in a running session does not wake it. */
#define IDLE_INTERVAL_NS (250 * NS_PER_MS)

/* The threads' clocks are read this often. With many threads, it takes at most 0.5% of a CPU. */
#define POLL_INTERVAL_NS (10 * NS_PER_MS)
#define POLL_INTERVAL_PER_THREAD_NS (200 * NS_PER_US)

#define FLUSH_LIMIT_NS NS_PER_S
#define FLUSH_STEP_NS (100 * NS_PER_US)

/* This suits a snapshot of LTTng's default buffers. */
#define HEAP_SUMMARY_SIZE (64 << 10)

static struct drain *drain;
static struct tick_converter converter;
static uint32_t drain_lock;
static uint32_t session_starts;
static unsigned probes_at_last_start;

/* Runs under liblttng-ust's locks when a session starts, is cleared or regenerates its state. */
static void on_state_dump(void *data, void *session)
{
	(void)data;
	(void)session;
	CMM_STORE_SHARED(probes_at_last_start, classic_count_probes());
	uatomic_add_return(&session_starts, 1);
	syscall(SYS_futex, &session_starts, FUTEX_WAKE_PRIVATE, 1);
}

void drain_thread_init(void)
{
	lttng_ust_tracepoint_provider_register("lttng_ust_statedump", "start",
					       (void (*)(void))on_state_dump, NULL,
					       "struct lttng_ust_session *, session");
}

uint32_t drain_thread_session_starts(void)
{
	return uatomic_read(&session_starts);
}

unsigned drain_thread_probes_at_last_start(void)
{
	return CMM_LOAD_SHARED(probes_at_last_start);
}

static bool try_lock(void)
{
	return uatomic_cmpxchg(&drain_lock, 0, 1) == 0;
}

void drain_thread_unlock(void)
{
	uatomic_xchg(&drain_lock, 0);
}

static void poll_clocks(void)
{
	static uint64_t next_ns;
	uint64_t now = clock_monotonic_ns();

	if (now < next_ns || !drain_needs_clocks(drain))
		return;

	uint64_t threads = life_poll_clocks();

	next_ns = now + MAX(POLL_INTERVAL_NS, threads * POLL_INTERVAL_PER_THREAD_NS);
}

static void *run(void *unused)
{
	uint32_t starts_seen = 0;

	(void)unused;
	background_begin_thread();
	pthread_setname_np(pthread_self(), "weft-drain");
	for (;;) {
		uint32_t starts = uatomic_read(&session_starts);
		uint64_t interval = DRAIN_INTERVAL_NS;

		if (try_lock()) {
			if (starts != starts_seen)
				drain_request_epoch(drain);
			starts_seen = starts;
			poll_clocks();
			interval = drain_pass(drain);
			drain_thread_unlock();
		}
		if (emit_is_enabled())
			fatal_catch();
		else
			interval = IDLE_INTERVAL_NS;
		background_exit_if_alone();
		process_sleep(&session_starts, starts, interval);
	}
	return NULL;
}

/* The kernel does the reading, because the module may have been unloaded. */
static ssize_t read_memory(uint64_t address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size };
	struct iovec remote = { (void *)address, size };

	if (CMM_LOAD_SHARED(weft_runtime.sandboxed))
		return -1;
	return process_vm_readv(thread_id(), &local, 1, &remote, 1, 0);
}

bool drain_thread_start(void)
{
	sigset_t before;
	pthread_t thread;

	tick_converter_init(&converter, weft_runtime.clock);
	drain_destroy(drain); /* A forked child has a copy of its parent's. */
	drain = drain_create(weft_runtime.arena, &weft_runtime.identity, BACKEND_DROPIN,
			     &converter);
	drain_lock = 0;
	if (!drain)
		return false;
	drain_ignore_threads(drain, background_has_thread);
	drain_summarize_heap(drain, HEAP_SUMMARY_SIZE);
	drain_read_modules_from(drain, (struct module_source){ .read_memory = read_memory });
	signal_block_all(&before);

	int error = pthread_create(&thread, NULL, run, NULL);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return false;
	weft_background_thread_started();
	return pthread_detach(thread) == 0;
}

bool drain_thread_lock(void)
{
	uint64_t deadline = clock_monotonic_ns() + FLUSH_LIMIT_NS;

	while (!try_lock()) {
		if (clock_monotonic_ns() > deadline)
			return false;
		process_sleep(&drain_lock, 1, FLUSH_STEP_NS);
	}
	return true;
}

void drain_thread_note_gap(void)
{
	if (!drain_thread_lock())
		return;
	drain_note_gap(drain);
	drain_thread_unlock();
}

bool drain_thread_lock_and_flush(bool exiting)
{
	if (!drain_thread_lock())
		return false;
	if (exiting)
		drain_finish(drain, END_EXITED, process_now());
	else
		drain_flush(drain);
	return true;
}
