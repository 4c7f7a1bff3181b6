#include "runtime/futex/queue-lock.h"

#include <sys/uio.h>

#include "runtime/core/module-table.h"
#include "runtime/core/thread.h"
#include "unwind/stack-bounds.h"
#include "weft/futex.h"

/* The libraries' frames between the program's call and the wait take less than this. */
#define FRAMES_BYTES_MAX 4096

/* TBB's futex is in a node on the waiter's stack, this far above the mutex's address. */
#define TBB_ADDRESS_OFFSET 24

/*
 * abseil has a ThreadIdentity for each thread, which is never freed. It starts with the link to the
 * next in a circular queue. Its pointer to the wait's parameters has moved between versions.
 */
#define ABSEIL_IDENTITY_ALIGNMENT 256
#define ABSEIL_FUTEX_OFFSET 64
#define ABSEIL_QUEUE_MAX 4096

/* The bits of a Mutex. While threads wait, the rest of it points to the last of them. */
#define ABSEIL_READER 1
#define ABSEIL_HAS_WAITERS 4
#define ABSEIL_WRITER 8

/* The start of one of abseil's two constants that say how to take a Mutex. */
struct abseil_mode {
	intptr_t needs_zero;
	intptr_t sets;
};

/* The start of abseil's SynchWaitParams, which lies on the waiter's stack. */
struct abseil_wait {
	const struct abseil_mode *mode;
	uintptr_t condition; /* That of Await() or LockWhen(). */
	uint64_t timeout;
	uintptr_t condvar_mutex;
	uintptr_t identity;
};

static bool may_be_pointer(uintptr_t value)
{
	return value >= STACK_PAGE_BYTES && value >> 48 == 0;
}

static bool is_in_callers(uintptr_t address)
{
	return address - (uintptr_t)__builtin_frame_address(0) < FRAMES_BYTES_MAX;
}

static uintptr_t identity_of(uintptr_t address)
{
	return address & -(uintptr_t)ABSEIL_IDENTITY_ALIGNMENT;
}

/* In a sandbox the kernel is not asked, and it has to be enough that the address is in a module. */
static bool is_abseil_mode(const struct abseil_mode *mode, struct queue_lock_cache *cache)
{
	uintptr_t sets = (uintptr_t)mode + offsetof(struct abseil_mode, sets);
	struct dl_find_object object;

	return sets % sizeof sets == 0 && find_object((void *)sets, &object) == 0 &&
	       stack_bounds_check(sets, &cache->mode_page) &&
	       (mode->sets == ABSEIL_READER || mode->sets == ABSEIL_WRITER);
}

/*
 * Returns NULL unless the identity and the parameters point to each other. Any program's list of
 * waiters may do so too, and so no other pointer in them is followed unchecked.
 */
static const struct abseil_wait *find_abseil_wait(uintptr_t identity,
						  struct queue_lock_cache *cache)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);

	for (size_t offset = 0; offset < ABSEIL_FUTEX_OFFSET; offset += sizeof(uintptr_t)) {
		uintptr_t wait = stack_bounds_peek(identity + offset);
		uintptr_t back;

		if (!is_in_callers(wait) || wait % sizeof wait)
			continue;

		struct address_range stack = stack_bounds_range(sp, stack_bounds_ceiling(sp));

		if (stack_bounds_load(&stack, wait + offsetof(struct abseil_wait, identity),
				      &back) &&
		    back == identity &&
		    is_abseil_mode(((const struct abseil_wait *)wait)->mode, cache))
			return (const struct abseil_wait *)wait;
	}
	return NULL;
}

/* @candidate may point anywhere, so the kernel reads it. */
static bool queues_thread(uintptr_t candidate, uintptr_t identity)
{
	uintptr_t state;
	struct iovec local = { &state, sizeof state };
	struct iovec remote = { (void *)candidate, sizeof state };

	if (!may_be_pointer(candidate) || candidate % sizeof state ||
	    process_vm_readv(weft_thread.tid, &local, 1, &remote, 1, 0) != sizeof state ||
	    !(state & ABSEIL_HAS_WAITERS))
		return false;

	uintptr_t queued = identity;
	uintptr_t checked_page = page_of(identity);

	for (size_t i = 0; queued && i < ABSEIL_QUEUE_MAX; i++) {
		if (queued == identity_of(state))
			return true;
		if (queued != identity_of(queued) || !stack_bounds_check(queued, &checked_page))
			break;
		queued = CMM_LOAD_SHARED(*(uintptr_t *)queued);
		if (queued == identity)
			break;
	}
	return false;
}

/*
 * abseil needs the Mutex again after the wait, so its address is in one of the frames below the
 * parameters. Returns 0 if the thread has already been taken off the queue.
 */
static __attribute__((noinline)) uintptr_t search_frames(const struct abseil_wait *wait,
							 struct queue_lock_cache *cache)
{
	const uintptr_t *top = (const uintptr_t *)wait;
	size_t words = top - (const uintptr_t *)__builtin_frame_address(0);

	if (cache->depth <= words && queues_thread(*(top - cache->depth), wait->identity))
		return *(top - cache->depth);
	for (size_t depth = 1; depth <= words; depth++) {
		if (queues_thread(*(top - depth), wait->identity)) {
			cache->depth = depth;
			return *(top - depth);
		}
	}
	return 0;
}

static __attribute__((noinline)) struct queue_lock
describe_abseil_wait(uintptr_t word, const struct abseil_wait *wait, struct queue_lock_cache *cache)
{
	/* This saves on the stack the registers that may still have the Mutex. */
	__builtin_unwind_init();
	if (wait->condition || wait->condvar_mutex)
		return (struct queue_lock){ word, .hints = FUTEX_IS_THREADS_EVENT };

	uintptr_t mutex = weft_runtime.sandboxed ? 0 : search_frames(wait, cache);

	return (struct queue_lock){ mutex ?: word,
				    wait->mode->sets == ABSEIL_READER ? LOCK_READER : 0,
				    FUTEX_IS_LOCK };
}

struct queue_lock queue_lock_find(const struct futex_call *call, struct queue_lock_cache *cache)
{
	uintptr_t word = call->word;

	if (call->library == FUTEX_CALLER_TBB && is_in_callers(word)) {
		uintptr_t mutex = stack_bounds_peek(word - TBB_ADDRESS_OFFSET);

		return (struct queue_lock){ .address = may_be_pointer(mutex) ? mutex : word };
	}

	bool may_be_abseil = word % ABSEIL_IDENTITY_ALIGNMENT == ABSEIL_FUTEX_OFFSET &&
			     call->hints & FUTEX_EXPECTS_ZERO &&
			     stack_bounds_check(word, &cache->readable_page);
	const struct abseil_wait *wait =
		may_be_abseil ? find_abseil_wait(identity_of(word), cache) : NULL;

	return wait ? describe_abseil_wait(word, wait, cache)
		    : (struct queue_lock){ .address = word };
}
