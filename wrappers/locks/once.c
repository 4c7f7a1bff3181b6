/*
 * Wraps pthread_once(), call_once() and the guards of C++'s function-local statics. Each is a lock
 * that the thread which runs the initializer holds, and that the others wait for.
 *
 * None of them can be tried, or says who holds it. So a thread claims the flag in a table before it
 * makes the real call, and one that finds another's claim records a wait. If two flags collide in
 * the table, the waits for the second are not recorded here.
 */
#include "wrappers/backend.h"
#include "wrappers/glibc/library.h"
#include "wrappers/glibc/real.h"
#include "wrappers/glibc/waitable.h"
#include "wrappers/locks/idle-wait.h"
#include "wrappers/start.h"

#define CLAIMS 1024
#define GUARD_PREFIX "__cxa_guard_"

union claim {
	struct {
		uint32_t flag; /* The low half of its address. */
		uint32_t tid : 24;
		uint32_t image : 8; /* A forked child must ignore its parent's claims. */
	};
	uint64_t word;
};

static uint64_t claims[CLAIMS];

static uint64_t *claim_of(const void *flag)
{
	return &claims[((uintptr_t)flag * HASH_MULTIPLIER >> 32) % CLAIMS];
}

static union claim own_claim(const void *flag)
{
	return (union claim){ { (uintptr_t)flag, thread_id(), weft_process.image } };
}

static bool is_current(union claim claim)
{
	return claim.tid && claim.image == (uint8_t)weft_process.image;
}

/* Returns the thread that has claimed the flag, or 0. */
static int32_t find_claimant(const void *flag)
{
	union claim claim = { .word = CMM_LOAD_SHARED(*claim_of(flag)) };

	return is_current(claim) && claim.flag == (uint32_t)(uintptr_t)flag ? claim.tid : 0;
}

static bool is_unclaimed(void *flag)
{
	return !find_claimant(flag);
}

/* Claims the flag if its entry is free. With @take_over, it also replaces a claim on that flag. */
static bool try_claim(const void *flag, bool take_over)
{
	union claim seen = { .word = CMM_LOAD_SHARED(*claim_of(flag)) };

	return (!is_current(seen) || (take_over && seen.flag == (uint32_t)(uintptr_t)flag)) &&
	       uatomic_cmpxchg(claim_of(flag), seen.word, own_claim(flag).word) == seen.word;
}

/* This is a full barrier, as an unlock must be; see runtime/locks/waiters.h. */
static int drop_claim(void *flag)
{
	(void)uatomic_cmpxchg(claim_of(flag), own_claim(flag).word, 0);
	return 0;
}

static const struct lock_type once_type = { .kind = LOCK_ONCE, .unlock = drop_claim };

/* weft's own code uses once flags too, through the unwinder of libgcc and through LTTng. */
static bool is_traced(uintptr_t caller)
{
	return lock_traces_sync(caller) && !weft_thread.guard_cfa;
}

/* Call this before the real function. If another thread is initializing, it begins a wait. */
static void arrive(struct idle_wait *wait, void *flag, uintptr_t caller)
{
	int32_t claimant = try_claim(flag, false) ? 0 : find_claimant(flag);

	if (claimant)
		idle_wait_begin(wait, is_unclaimed, claimant, caller);
}

/* The thread is to run the initializer. It may have waited for another, who has given up. */
static void begin_initializing(struct idle_wait *wait, void *flag, uintptr_t caller)
{
	wait->status = 0;
	idle_wait_end(wait);
	try_claim(flag, true);
	lock_begin_hold(&once_type, flag, 0, wait->ended, caller, 0);
}

/* A call of pthread_once() that is under way. */
struct once_call {
	pthread_once_t *flag;
	void (*routine)(void);
	uintptr_t caller;
	struct idle_wait *wait;
	struct once_call
		*interrupted; /* That of the code which a signal handler has interrupted. */
};

/* A once routine has no parameters, so this passes the call to run_routine(). */
static __thread struct once_call *current_call __attribute__((tls_model("initial-exec")));

static void end_routine(struct once_call **call)
{
	lock_release(&once_type, (*call)->flag, (*call)->caller);
}

/* The hold also ends if the routine throws an exception, or if its thread is cancelled. */
static void run_routine(void)
{
	struct once_call *call __attribute__((cleanup(end_routine))) = current_call;

	begin_initializing(call->wait, call->flag, call->caller);
	call->routine();
}

static void end_call(struct once_call *call)
{
	current_call = call->interrupted;
	drop_claim(call->flag);
}

static NOINLINE int run_once(pthread_once_t *flag, void (*routine)(void), uintptr_t caller)
{
	if (!is_traced(caller))
		return REAL(pthread_once)(flag, routine);

	IDLE_WAIT(wait, flag, LOCK_ONCE, 0);
	struct once_call call
		__attribute__((cleanup(end_call))) = { flag, routine, caller, &wait, current_call };

	arrive(&wait, flag, caller);
	current_call = &call;
	wait.status = REAL(pthread_once)(flag, run_routine);
	return wait.status;
}

/* Even a call with nothing to do is forwarded, because ThreadSanitizer has to see it. */
WEFT_EXPORT int pthread_once(pthread_once_t *flag, void (*routine)(void))
{
	return caa_likely(once_is_done(flag)) ? REAL(pthread_once)(flag, routine)
					      : run_once(flag, routine, CALLER());
}

/* In glibc, C11's flag is the same as pthread's. */
WEFT_EXPORT void call_once(once_flag *flag, void (*routine)(void))
{
	if (caa_likely(once_is_done((pthread_once_t *)flag)))
		REAL(pthread_once)((pthread_once_t *)flag, routine);
	else
		run_once((pthread_once_t *)flag, routine, CALLER());
}

/* The compiler calls these only until the variable has been initialized. */
WEFT_EXPORT int __cxa_guard_acquire(void *flag);
WEFT_EXPORT void __cxa_guard_release(void *flag);
WEFT_EXPORT void __cxa_guard_abort(void *flag);

struct guard_functions {
	int (*acquire)(void *flag);
	void (*release)(void *flag);
	void (*abort)(void *flag);
};

static struct guard_functions next_guards;

static struct guard_functions find_guards(void *library)
{
	return (struct guard_functions){ dlsym(library, GUARD_PREFIX "acquire"),
					 dlsym(library, GUARD_PREFIX "release"),
					 dlsym(library, GUARD_PREFIX "abort") };
}

static bool is_guard_function(const char *name)
{
	return strncmp(name, GUARD_PREFIX, strlen(GUARD_PREFIX)) == 0;
}

/* If the program starts without a C++ library, a plugin that brings one must get its functions. */
void static_guards_resolve(void)
{
	static bool begun;

	if (begun)
		return;
	begun = true;

	int saved_errno = errno;
	uintptr_t guard = guard_mute();

	/* A failed look-up is slow, so one is enough. */
	void *acquire = real_find(GUARD_PREFIX "acquire");

	if (acquire)
		next_guards = (struct guard_functions){ acquire, real_find(GUARD_PREFIX "release"),
							real_find(GUARD_PREFIX "abort") };
	else
		exports_withdraw(is_guard_function);
	guard_unmute(guard);
	errno = saved_errno;
}

/* Returns the functions that the code at @caller would have been bound to without weft. */
static struct guard_functions guards_for(uintptr_t caller)
{
	static_guards_resolve();
	if (caa_likely(next_guards.acquire))
		return next_guards;

	/* Ours could not be withdrawn. glibc's handle of a library is its link map. */
	return find_guards((void *)library_of((const void *)caller));
}

int __cxa_guard_acquire(void *flag)
{
	uintptr_t caller = CALLER();
	struct guard_functions real_guards = guards_for(caller);

	if (!is_traced(caller))
		return real_guards.acquire(flag);

	IDLE_WAIT(wait, flag, LOCK_ONCE, 0);

	arrive(&wait, flag, caller);

	int must_initialize = real_guards.acquire(flag);

	wait.status = 0;
	if (must_initialize)
		begin_initializing(&wait, flag, caller);
	else
		drop_claim(flag);
	return must_initialize;
}

/* The real function runs after the hand-off has been recorded, as a once routine's return does. */
static void leave_guard(void *flag, void (*real_function)(void *), uintptr_t caller)
{
	if (is_traced(caller) ||
	    (thread_has_slot() && holds_find_site(weft_thread.slot, (uintptr_t)flag)))
		lock_release(&once_type, flag, caller);
	real_function(flag);
}

void __cxa_guard_release(void *flag)
{
	leave_guard(flag, guards_for(CALLER()).release, CALLER());
}

void __cxa_guard_abort(void *flag)
{
	leave_guard(flag, guards_for(CALLER()).abort, CALLER());
}
