#include "runtime/locks/lock-fork.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-site.h"
#include "runtime/locks/lock-table.h"

#define LISTED_HOLDS_MAX 256

/* A daemon forks twice, and may hold a lock throughout. */
#define FORMER_IDS_MAX 4

struct listed_hold {
	uintptr_t lock; /* 0 once it has been released. */
	int32_t tid;
	uint32_t depth;
	uintptr_t frames[LOCK_SITE_FRAMES];
};

struct hold_list {
	uint32_t count;
	bool had_other_threads;
	struct listed_hold holds[LISTED_HOLDS_MAX];
};

/* The thread that is forking, and its list. If two threads fork at once, only one makes a list. */
static int32_t forking_tid;
static struct hold_list before_fork;

static struct hold_list inherited;

/* The survivor is the thread that called fork(). It may have taken locks under its former ids. */
static int32_t survivor_tid;
static int32_t survivor_former_ids[FORMER_IDS_MAX];
static unsigned survivor_forks;

static __thread int32_t tid_before_fork __attribute__((tls_model("initial-exec")));

static void list_holds_of(const struct arena_thread *slot, int32_t tid)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);

	for (uint32_t age = MIN(count, ARENA_HOLDS); age && before_fork.count < LISTED_HOLDS_MAX;
	     age--) {
		struct arena_hold hold = slot->holds[(count - age) % ARENA_HOLDS];
		struct listed_hold *listed = &before_fork.holds[before_fork.count];

		cmm_barrier();
		if (!hold_is_live(&hold))
			continue;
		listed->lock = hold.lock;
		listed->tid = tid;
		listed->depth = lock_site_frames(&hold, listed->frames);
		before_fork.count += listed->depth > 0;
	}
}

static void prepare(void)
{
	tid_before_fork = thread_id();
	if (!CMM_LOAD_SHARED(weft_process.image) ||
	    uatomic_cmpxchg(&forking_tid, 0, tid_before_fork) != 0)
		return;
	before_fork.count = 0;
	before_fork.had_other_threads = false;
	bitmap_for_each(index, weft_runtime.arena->threads_used, ARENA_THREADS) {
		const struct arena_thread *slot = thread_slot_at(index);
		int32_t tid = CMM_LOAD_SHARED(slot->tid);

		before_fork.had_other_threads |= tid != tid_before_fork;
		list_holds_of(slot, tid);
	}
}

static void resume_parent(void)
{
	(void)uatomic_cmpxchg(&forking_tid, tid_before_fork, 0);
}

static void start_child(void)
{
	if (tid_before_fork != survivor_tid) {
		memset(survivor_former_ids, 0, sizeof survivor_former_ids);
		inherited.had_other_threads |= survivor_tid != 0;
	}
	survivor_former_ids[survivor_forks++ % FORMER_IDS_MAX] = tid_before_fork;
	survivor_tid = thread_id();
	if (forking_tid == tid_before_fork) {
		for (uint32_t i = 0; i < before_fork.count && inherited.count < LISTED_HOLDS_MAX;
		     i++)
			inherited.holds[inherited.count++] = before_fork.holds[i];
		inherited.had_other_threads |= before_fork.had_other_threads;
	} else if (forking_tid) {
		inherited.had_other_threads = true;
	}
	forking_tid = 0;
}

bool lock_fork_init(void)
{
	return pthread_atfork(prepare, resume_parent, start_child) == 0;
}

void lock_fork_forget(void)
{
	inherited.count = 0;
}

/* Returns whether @tid is one of the survivor's former ids. */
static bool is_survivor(int32_t tid)
{
	for (size_t i = 0; tid && i < FORMER_IDS_MAX; i++) {
		if (survivor_former_ids[i] == tid)
			return true;
	}
	return false;
}

/* A @tid of 0 matches any thread. */
static struct listed_hold *find(uintptr_t lock, int32_t tid)
{
	for (uint32_t i = 0; i < inherited.count; i++) {
		struct listed_hold *hold = &inherited.holds[i];

		if (CMM_LOAD_SHARED(hold->lock) == lock && (!tid || hold->tid == tid))
			return hold;
	}
	return NULL;
}

static bool has_exited(int32_t tid)
{
	return !weft_runtime.sandboxed && tgkill(weft_runtime.identity.pid, tid, 0) != 0 &&
	       errno == ESRCH;
}

/* A spinlock has no flag that says whether other processes use it, so check its mapping. */
static bool is_private(struct arena_thread *slot, struct lock_identity lock)
{
	if (lock.kind == LOCK_SPINLOCK) {
		lock.flags |= LOCK_SHARED;
		lock_table_find_generation(slot, &lock);
	}
	return !(lock.flags & LOCK_SHARED);
}

void lock_fork_explain_wait(struct arena_thread *slot, struct record *wait)
{
	bool was_forked = weft_runtime.images > MAX(weft_runtime.attached_image, 1);
	const struct listed_hold *hold = find(wait->lock.address, wait->holder);

	if (!(wait->holder || hold || inherited.had_other_threads) || !is_private(slot, wait->lock))
		return;
	if (wait->holder && !hold && !is_survivor(wait->holder) && !has_exited(wait->holder))
		return;
	/*
	 * A fork handler may have reset the lock by assigning an initializer, which weft cannot
	 * see. So a hold in this process takes precedence over an inherited one.
	 */
	if (hold && (wait->holder || !holds_are_listed(wait->lock.address))) {
		wait->holder = hold->tid;
		wait->site = stack_table_intern(hold->frames, hold->depth);
	}
	if (is_survivor(wait->holder))
		wait->holder = survivor_tid;
	else
		wait->lock.flags |= was_forked ? LOCK_INHERITED : LOCK_ABANDONED;
}

int32_t weft_lock_fork_remove(const void *lock, uint64_t *site)
{
	struct listed_hold *hold = find((uintptr_t)lock, 0);

	if (!hold || uatomic_cmpxchg(&hold->lock, (uintptr_t)lock, 0) != (uintptr_t)lock)
		return 0;
	*site = hold->frames[0] + 1;
	return is_survivor(hold->tid) ? survivor_tid : hold->tid;
}
