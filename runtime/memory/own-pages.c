#include "runtime/memory/own-pages.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "resident/page-list.h"
#include "resident/resident-size.h"
#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "runtime/memory/mappings.h"
#include "runtime/threads/own-clocks.h"
#include "unwind/machine.h"

/* /proc/self shows no memory once the main thread has exited. */
#define OWN_FOLDER "/proc/thread-self"

/* Lists may take one part in this many of the process's time. */
#define BUDGET_RATIO 100

/* The program that the user named may spend this much more, however short it is. */
#define PROGRAM_ALLOWANCE_NS (20 * NS_PER_MS)

/* About how long a list takes: this much, and a nanosecond for every so many resident bytes. */
#define LIST_START_NS (300 * NS_PER_US)
#define LISTED_BYTES_PER_NS 50

/* They may also take a nanosecond for every so many bytes touched: a tenth of the page faults. */
#define TOUCHED_BYTES_PER_NS 16

/* A change of less than one part in this many neither makes a new peak, nor undoes one. */
#define CHANGE_RATIO 50

/* The peak that getrusage() gives may be from before the exec, so this many tries ignore it. */
#define FIRST_TRIES 16

struct large_block own_pages_large_blocks[1 << LARGE_BLOCK_BITS];

static struct {
	uint32_t is_taken; /* One thread at a time may use the rest, and @list. */
	uint64_t peak;     /* The kernel's, when this process last looked. */
	uint64_t released; /* The bytes that it has released since that rose. */
	bool has_tried;    /* It has had its chance to list this peak. */
	unsigned tries;
	uint64_t began_ns;
	uint64_t spent_ns;
} own;

/* This is static because the thread may have a small stack. */
static struct page_list list;

static struct arena_memory *shared(void)
{
	return &weft_runtime.arena->memory;
}

void own_pages_begin_image(void)
{
	own = (__typeof__(own)){ .began_ns = clock_monotonic_ns() };
}

/* Returns false in a vfork child, and in a sandbox. Otherwise, call end_look(). */
static bool begin_look(void)
{
	if (!mappings_are_recorded() || !CMM_LOAD_SHARED(weft_process.image) ||
	    !process_begin_system_calls())
		return false;
	if (machine_system_call(SYS_getpid, 0, 0, 0, 0) == weft_runtime.identity.pid &&
	    uatomic_cmpxchg(&own.is_taken, 0, 1) == 0)
		return true;
	process_end_system_calls();
	return false;
}

static void end_look(void)
{
	uatomic_xchg(&own.is_taken, 0);
	process_end_system_calls();
}

/* A handler must not find the descriptors open, or the guard held for milliseconds. */
static uint64_t set_signal_mask(uint64_t mask)
{
	uint64_t before = 0;

	machine_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, (uintptr_t)&before,
			    sizeof mask);
	return before;
}

static void write_block(struct block *block, uint32_t number, bool is_last, void *ring)
{
	size_t size = roundup(block->size, sizeof *block->words);
	struct pages_entry *entry = ring_reserve(ring, sizeof *entry + size);

	if (!entry)
		return;
	*entry = (struct pages_entry){ MEMORY_PAGES, is_last, block->size, number, process_now() };
	memcpy(entry + 1, block->words, size);
	ring_commit(ring, sizeof *entry + size);
}

static void list_pages(void)
{
	uint64_t used_before = own_clocks_of(0).running;
	struct record stall = { .type = RECORD_STALL, .since = process_now() };
	struct guard guard;

	/* A handler that has interrupted a wrapper cannot record. */
	if (weft_thread.guard_cfa || !guard_enter(&guard))
		return;
	if (guard.slot) {
		list.write = write_block;
		list.data = &guard.slot->ring;
		list.own_start = (uintptr_t)&__ehdr_start;
		list.own_end = (uintptr_t)_end;
		if (page_list_read(&list, OWN_FOLDER))
			page_list_finish(&list);
		/* Another process may be waiting for a lock that this thread holds. */
		stall.time = process_now();
		if (thread_holds_locks())
			ring_write(&guard.slot->ring, &stall);
	}
	guard_leave(&guard);
	own.spent_ns += own_clocks_of(0).running - used_before;
}

static bool is_named_program(void)
{
	return (uint64_t)weft_runtime.identity.parent == weft_runtime.settings.recorder ||
	       CMM_LOAD_SHARED(weft_runtime.arena->is_attached);
}

static bool is_in_budget(const struct resident_size *size)
{
	uint64_t cost_ns = LIST_START_NS + size->total / LISTED_BYTES_PER_NS;
	uint64_t budget_ns = (clock_monotonic_ns() - own.began_ns) / BUDGET_RATIO +
			     (is_named_program() ? PROGRAM_ALLOWANCE_NS : 0);

	/* A forked child may be large without having paid for a single page. */
	if (!CMM_LOAD_SHARED(shared()->is_forked))
		budget_ns += size->anonymous / TOUCHED_BYTES_PER_NS;
	return own.spent_ns + cost_ns <= budget_ns;
}

static bool is_rise(uint64_t size, uint64_t before)
{
	return size - size / CHANGE_RATIO > before;
}

/*
 * Whether releasing @size more takes the process well below a peak that it has not tried to list.
 * A program that is still growing releases a little now and then, and is left to the collector.
 * getrusage() is many times cheaper than reading a file, and a program may release in a loop.
 */
static bool ends_a_peak(size_t size)
{
	struct rusage usage = { 0 };

	machine_system_call(SYS_getrusage, RUSAGE_THREAD, (uintptr_t)&usage, 0, 0);

	uint64_t peak = (uint64_t)usage.ru_maxrss * 1024;

	if (peak > own.peak) {
		own.peak = peak;
		own.released = 0;
		own.has_tried = false;
	}
	own.released += size;
	if (own.released < peak / CHANGE_RATIO || (own.has_tried && own.tries >= FIRST_TRIES))
		return false;
	own.has_tried = true;
	own.tries++;
	return true;
}

static void list_pages_at_peak(void)
{
	uint64_t listed = CMM_LOAD_SHARED(shared()->listed_bytes);
	struct resident_size size;

	if (resident_size_read(&list.lines, OWN_FOLDER, &size) && is_rise(size.total, listed) &&
	    is_in_budget(&size)) {
		CMM_STORE_SHARED(shared()->listed_bytes, size.total);
		list_pages();
	}
}

void own_pages_before_release(size_t size)
{
	if (!begin_look())
		return;

	bool looks = ends_a_peak(size) && own_thread_is_alone();
	uint64_t mask = looks ? set_signal_mask(UINT64_MAX) : 0;

	if (looks)
		list_pages_at_peak();
	end_look();
	if (looks)
		set_signal_mask(mask);
}

static void read_last_size(void)
{
	struct resident_size size;

	if (resident_size_read(&list.lines, OWN_FOLDER, &size))
		shared()->last_size = size;
	/* Pairs with the barrier in the drain's emit_last_size(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(shared()->last_time, process_now());
}

static void leave(bool is_exit)
{
	if (!begin_look())
		return;

	uint64_t mask = set_signal_mask(UINT64_MAX);
	const struct resident_size *size = &shared()->last_size;

	CMM_STORE_SHARED(shared()->is_leaving, true);
	read_last_size();
	if (is_exit && (is_named_program() || is_in_budget(size)))
		list_pages();
	end_look();
	set_signal_mask(mask);
}

void own_pages_before_exit(void)
{
	/* A process that cannot read /proc still shows that it was not killed, by a size of zero.
	 */
	if (weft_runtime.sandboxed && CMM_LOAD_SHARED(weft_process.image))
		CMM_STORE_SHARED(shared()->last_time, weft_runtime.image_began);
	leave(true);
}

void own_pages_before_exec(void)
{
	leave(false);
}

void own_pages_after_failed_exec(void)
{
	if (!begin_look())
		return;
	CMM_STORE_SHARED(shared()->last_time, 0);
	CMM_STORE_SHARED(shared()->is_leaving, false);
	end_look();
}
