#include "runtime/locks/file-holds.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "unwind/stack-bounds.h"

/* A hand-off costs about a twentieth of this, which is 20 us. */
#define LONG_HOLD_TICKS (clock_rough_hz(weft_runtime.clock) / 50000)

#define AWAITED_LOCKS 16

/* Some locks that this process has waited for, and when it last put their names in the trace. */
static struct awaited_lock {
	uint32_t number;
	uint32_t image;
	uint32_t epoch;
} awaited_locks[AWAITED_LOCKS];

#define for_each_entry(entry)                                                                \
	for (struct arena_file_hold *entry = weft_runtime.arena->file_holds.entries,         \
				    *end = entry +                                           \
					   MIN(CMM_LOAD_SHARED(                              \
						       weft_runtime.arena->file_holds.used), \
					       ARENA_FILE_HOLDS);                            \
	     entry < end; entry++)

/* Nearly every request is on the thread's stack, and then the kernel need not be asked. */
bool weft_file_holds_can_read(const struct flock *request)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
	struct address_range stack = stack_bounds_range(sp, stack_bounds_ceiling(sp));
	uintptr_t first = (uintptr_t)request;
	uintptr_t last = first + offsetof(struct flock, l_len);
	uintptr_t page = 0;

	if (!stack.is_foreign && address_range_has_word(&stack, first) &&
	    address_range_has_word(&stack, last))
		return true;
	return stack_bounds_check(first, &page) && stack_bounds_check(last, &page);
}

static bool claim(struct arena_file_hold *entry, enum file_hold_state from)
{
	return CMM_LOAD_SHARED(entry->state) == from &&
	       uatomic_cmpxchg(&entry->state, from, FILE_HOLD_CHANGING) == from;
}

/* If the table is full, the hold is dropped, and waits for it have an unknown holder. */
static void insert(struct arena_file_hold hold)
{
	struct arena_file_holds *holds = &weft_runtime.arena->file_holds;

	hold.state = FILE_HOLD_CHANGING;
	for (uint32_t i = 0; i < ARENA_FILE_HOLDS; i++) {
		if (!claim(&holds->entries[i], FILE_HOLD_FREE))
			continue;
		holds->entries[i] = hold;
		for (uint32_t used; (used = CMM_LOAD_SHARED(holds->used)) <= i;)
			uatomic_cmpxchg(&holds->used, used, i + 1);
		/* Pairs with the barrier in the drain's emit_file_holds(). */
		cmm_smp_wmb();
		CMM_STORE_SHARED(holds->entries[i].state, FILE_HOLD_LIVE);
		return;
	}
}

void weft_file_holds_add(const struct file_range *range, bool reader, uint64_t since,
			 bool may_block, uintptr_t caller)
{
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;
	thread_refresh_name(guard.slot);
	insert((struct arena_file_hold){
		.tid = guard.slot->tid,
		.site = may_block ? stack_table_capture(guard.slot, caller)
				  : stack_table_site(caller),
		.has_callers = may_block,
		.since = since,
		.lock = file_lock_identity(range, reader),
		.range = *range,
	});
	guard_leave(&guard);
}

/* Returns the length of the descriptor's path, which has no terminator, or -1. */
static long read_path(int descriptor, char *path, size_t size)
{
	static const char folder[] = "/proc/thread-self/fd/";
	char link[sizeof folder + 10] = "";
	char *start = link + sizeof link - 1;

	do
		*--start = (char)('0' + descriptor % 10);
	while (descriptor /= 10);
	start -= sizeof folder - 1;
	memcpy(start, folder, sizeof folder - 1);
	return syscall(SYS_readlinkat, AT_FDCWD, start, path, size);
}

static void write_name(struct arena_thread *slot, const struct file_range *range, uint32_t number)
{
	struct file_name_entry entry = { RECORD_FILE_NAME, number, range->first, "" };
	char *path = (char *)slot->frames;
	long length = read_path(range->descriptor, path, sizeof slot->frames);
	long kept = MIN(length, (long)sizeof entry.path - 1);

	if (length <= 0)
		return;
	memcpy(entry.path, path + length - kept, kept);
	if (kept < length)
		memset(entry.path, '.', 3);

	void *room = ring_reserve(&slot->ring, sizeof entry);

	if (room) {
		memcpy(room, &entry, sizeof entry);
		ring_commit(&slot->ring, sizeof entry);
	}
}

void weft_file_holds_note_wait(const struct file_range *range)
{
	uint32_t number = file_lock_identity(range, false).generation;
	struct awaited_lock *awaited = &awaited_locks[number % AWAITED_LOCKS];
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;

	struct awaited_lock now = { number, weft_process.image,
				    CMM_LOAD_SHARED(weft_runtime.arena->epoch) };

	if (memcmp(awaited, &now, sizeof now) != 0) {
		*awaited = now;
		write_name(guard.slot, range, number);
	}
	guard_leave(&guard);
}

static void hand_off(struct arena_thread *slot, const struct arena_file_hold *hold, uint64_t now,
		     uintptr_t caller)
{
	uint32_t number = hold->lock.generation;

	if (now - hold->since < LONG_HOLD_TICKS &&
	    CMM_LOAD_SHARED(awaited_locks[number % AWAITED_LOCKS].number) != number)
		return;

	struct record handoff = {
		.type = RECORD_HANDOFF,
		.holder = hold->tid == slot->tid ? 0 : hold->tid,
		.time = now,
		.since = hold->since,
		.stack = hold->has_callers && hold->tid == slot->tid
				 ? hold->site
				 : stack_table_capture(slot, caller),
		.site = hold->site,
		.lock = hold->lock,
	};

	thread_refresh_name(slot);
	ring_write(&slot->ring, &handoff);
}

/* Goes on holding the bytes from @first to @last, which an unlock has left out. */
static void keep_part(struct arena_file_hold hold, int64_t first, int64_t last, uint64_t now)
{
	hold.range.first = first;
	hold.range.last = last;
	hold.since = now;
	hold.lock = file_lock_identity(&hold.range, hold.lock.flags & LOCK_READER);
	insert(hold);
}

static bool overlaps(const struct file_range *a, const struct file_range *b)
{
	return a->descriptor == b->descriptor && a->is_flock == b->is_flock &&
	       a->first <= b->last && b->first <= a->last;
}

static void end_hold(struct arena_file_hold *entry, const struct file_range *range,
		     uintptr_t caller)
{
	struct guard guard;

	if (!claim(entry, FILE_HOLD_LIVE))
		return;

	struct arena_file_hold hold = *entry;
	/* Another thread may have reused the entry since the caller looked at it. */
	bool is_ended = overlaps(&hold.range, range);

	cmm_smp_mb();
	CMM_STORE_SHARED(entry->state, is_ended ? FILE_HOLD_FREE : FILE_HOLD_LIVE);
	if (!is_ended || !guard_enter_with_slot(&guard))
		return;

	uint64_t now = process_now();

	hand_off(guard.slot, &hold, now, caller);
	if (hold.range.first < range->first)
		keep_part(hold, hold.range.first, range->first - 1, now);
	if (hold.range.last > range->last)
		keep_part(hold, range->last + 1, hold.range.last, now);
	guard_leave(&guard);
}

void weft_file_holds_release(const struct file_range *range, uintptr_t caller)
{
	if (!file_holds_possible())
		return;
	for_each_entry(entry)
	{
		if (overlaps(&entry->range, range))
			end_hold(entry, range, caller);
	}
}

void weft_file_holds_close(unsigned first, unsigned last, uintptr_t caller)
{
	for_each_entry(entry)
	{
		if (CMM_LOAD_SHARED(entry->state) != FILE_HOLD_LIVE ||
		    (unsigned)entry->range.descriptor < first ||
		    (unsigned)entry->range.descriptor > last)
			continue;
		/* A vfork child shares this table, but closes only its own copy of the descriptor.
		 */
		if (!weft_runtime.sandboxed && getpid() != weft_runtime.identity.pid)
			return;

		struct file_range range = entry->range;

		end_hold(entry, &range, caller);
	}
}
