#include "runtime/threads/life.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "runtime/core/stack-table.h"
#include "runtime/threads/own-clocks.h"
#include "unwind/machine.h"

/* The most CPUs that a kernel can be built for. */
#define CPUS_MAX 8192

static struct clock_reading before_image;

static struct arena_threads *shared(void)
{
	return &weft_runtime.arena->lives;
}

static bool is_wanted(void)
{
	return weft_runtime.settings.waits != WAITS_OFF && CMM_LOAD_SHARED(weft_process.image);
}

/* Returns NULL if the calling thread has no life in this image, or has ended it. */
static struct arena_life *own_life(void)
{
	if (weft_thread.life_image != weft_process.image || !weft_thread.life)
		return NULL;
	return &shared()->lives[weft_thread.life - 1];
}

static bool begin_system_calls(void)
{
	bool allowed = process_begin_system_calls();

	if (!allowed)
		CMM_STORE_SHARED(shared()->sandboxed, true);
	return allowed;
}

static void publish(struct arena_life *life, enum life_state state)
{
	/* Pairs with the barrier in the drain's read_life(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(life->state, state);
	uatomic_add_return(&shared()->changes, 1);
}

/* Reads the calling thread's name, and also its counters unless @reading is NULL. */
static void read_self(struct arena_life *life, struct clock_reading *reading, bool may_open_file)
{
	struct thread_clocks clocks = { 0 };

	if (begin_system_calls()) {
		machine_system_call(SYS_prctl, PR_GET_NAME, (uintptr_t)life->name, 0, 0);
		if (reading)
			clocks = own_clocks_read(may_open_file);
		process_end_system_calls();
	}
	if (reading)
		clock_reading_write(reading, process_now(), &clocks);
}

/* Returns NULL if the table is full. The sampler then finds the thread, if it lives long enough. */
static struct arena_life *claim(uint32_t image, int32_t creator)
{
	int index = bitmap_claim(shared()->lives_used, ARENA_LIVES);

	weft_thread.life = index + 1;
	weft_thread.life_tid = thread_id();
	weft_thread.life_image = image;
	if (index < 0) {
		uatomic_inc(&weft_runtime.arena->lost[LOSS_THREAD_TABLE]);
		return NULL;
	}

	struct arena_life *life = &shared()->lives[index];

	life->tid = weft_thread.life_tid;
	life->creator = creator;
	thread_watch_exit();
	return life;
}

struct thread_birth weft_life_announce(uintptr_t routine)
{
	if (!is_wanted())
		return (struct thread_birth){ 0 };
	uatomic_inc(&shared()->starting);
	return (struct thread_birth){ process_now(), routine, thread_id(), weft_process.image };
}

void weft_life_cancel(const struct thread_birth *birth)
{
	if (birth->image && birth->image == weft_process.image)
		uatomic_dec(&shared()->starting);
}

void weft_life_begin(const struct thread_birth *birth)
{
	/* weft may have detached since the thread was created. */
	if (!birth->image || birth->image != CMM_LOAD_SHARED(weft_process.image))
		return;

	int saved_errno = errno;
	/* A signal handler that locks or allocates may have given the thread its life already. */
	struct arena_life *life =
		weft_thread.life_image == birth->image ? NULL : claim(birth->image, birth->creator);

	if (life) {
		life->routine = stack_table_intern(&birth->routine, 1);
		clock_reading_write(&life->first, birth->time,
				    &(struct thread_clocks){ .known = THREAD_CLOCKS_ALL });
		read_self(life, NULL, false);
		publish(life, LIFE_BEGUN);
	}
	uatomic_dec(&shared()->starting);
	errno = saved_errno;
}

/* @first is a reading that has been taken already, or has the version 0. */
static void begin_now(uint32_t image, int32_t creator, const struct clock_reading *first)
{
	struct arena_life *life = claim(image, creator);

	if (!life)
		return;
	life->first = *first;
	read_self(life, first->version ? NULL : &life->first, false);
	publish(life, LIFE_BEGUN);
}

void life_prepare_image(void)
{
	if (weft_runtime.settings.waits == WAITS_OFF)
		return;

	struct thread_clocks clocks = own_clocks_read(true);

	clock_reading_write(&before_image, process_now(), &clocks);
}

static uint32_t count_cpus(void)
{
	/* This is static because the thread that forks may have a small stack. */
	static uint64_t mask[BITMAP_WORDS(CPUS_MAX)];
	long size = machine_system_call(SYS_sched_getaffinity, 0, sizeof mask, (uintptr_t)mask, 0);
	uint32_t count = 0;

	for (long i = 0; i < size / (long)sizeof *mask; i++)
		count += __builtin_popcountll(mask[i]);
	return count;
}

void life_begin_image(void)
{
	if (weft_runtime.settings.waits == WAITS_OFF)
		return;
	shared()->are_followed = true;
	shared()->cpus = count_cpus();
	/* The image has no number yet. A forked child has the id of the thread that forked it. */
	begin_now(weft_runtime.images + 1, process_is_attaching() ? 0 : weft_thread.life_tid,
		  &before_image);
}

void life_ensure(void)
{
	if (is_wanted() && weft_thread.life_image != weft_process.image)
		begin_now(weft_process.image, 0, &(struct clock_reading){ 0 });
}

void life_end(void)
{
	struct arena_life *life = own_life();

	if (!life)
		return;
	weft_thread.life = 0;
	read_self(life, &life->own, false);
	publish(life, LIFE_ENDED);
}

/*
 * A thread may end meanwhile, and its entry go to another. The drain therefore checks that a
 * reading's tid is that of the life.
 */
unsigned life_poll_clocks(void)
{
	unsigned count = 0;

	if (!is_wanted() || uatomic_cmpxchg(&weft_process.polling_clocks, 0, 1) != 0)
		return 0;
	if (begin_system_calls()) {
		bitmap_for_each(index, shared()->lives_used, ARENA_LIVES) {
			struct arena_life *life = &shared()->lives[index];

			if (CMM_LOAD_SHARED(life->state) != LIFE_BEGUN || life == own_life())
				continue;

			int32_t tid = CMM_LOAD_SHARED(life->tid);
			struct thread_clocks clocks = own_clocks_of(tid);

			clock_reading_write(&life->polled, process_now(), &clocks);
			CMM_STORE_SHARED(life->polled_tid, tid);
			count++;
		}
		process_end_system_calls();
	}
	uatomic_add_return(&shared()->changes, 1);
	uatomic_xchg(&weft_process.polling_clocks, 0);
	return count;
}

/* Returns false in a vfork child, and in a sandbox, which may forbid finding that out. */
static bool read_last_clocks(void)
{
	if (!is_wanted() || !begin_system_calls())
		return false;

	bool is_own = machine_system_call(SYS_getpid, 0, 0, 0, 0) == weft_runtime.identity.pid;

	process_end_system_calls();
	/* A child of clone() that shares the memory may have no thread-local storage. */
	if (!is_own)
		return false;

	struct arena_life *life = own_life();

	if (life)
		read_self(life, &life->own, true);
	life_poll_clocks();
	return true;
}

void weft_life_before_exec(void)
{
	read_last_clocks();
}

void weft_life_before_exit(void)
{
	if (read_last_clocks())
		CMM_STORE_SHARED(shared()->exit_time, process_now());
}
