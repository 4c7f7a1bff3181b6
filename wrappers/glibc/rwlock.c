#include "wrappers/glibc/rwlock.h"

#include "runtime/core/thread.h"
#include "runtime/locks/lock-stamp.h"
#include "wrappers/glibc/library.h"
#include "wrappers/glibc/real.h"

/* __readers says whether a writer has the lock or wants it, and counts the readers. */
#define GLIBC_WRITE_PHASE 1
#define GLIBC_WRITER_PRESENT 2
#define GLIBC_READER_SHIFT 3
/* This bit of a futex word says that a thread may be asleep on it. */
#define GLIBC_FUTEX_USED 2

#define ONE_READER (1 << GLIBC_READER_SHIFT)

static bool state_is_understood;

static unsigned state_of(const void *lock)
{
	return CMM_LOAD_SHARED(((const pthread_rwlock_t *)lock)->__data.__readers);
}

static int writer_of(const void *lock)
{
	return CMM_LOAD_SHARED(((const pthread_rwlock_t *)lock)->__data.__cur_writer);
}

static bool shows_waiters(const pthread_rwlock_t *lock)
{
	unsigned state = state_of(lock);

	if (!(state & GLIBC_WRITE_PHASE))
		return state & GLIBC_WRITER_PRESENT;
	return state >> GLIBC_READER_SHIFT ||
	       CMM_LOAD_SHARED(lock->__data.__writers_futex) & GLIBC_FUTEX_USED;
}

int rwlock_writer(const void *lock)
{
	return state_is_understood ? writer_of(lock) : 0;
}

unsigned rwlock_readers(const void *lock)
{
	unsigned state = state_of(lock);

	return state_is_understood && !(state & GLIBC_WRITE_PHASE) ? state >> GLIBC_READER_SHIFT
								   : 0;
}

bool rwlock_is_shared(const void *lock)
{
	return ((const pthread_rwlock_t *)lock)->__data.__shared;
}

bool rwlock_has_waiters(const void *lock)
{
	return !state_is_understood || shows_waiters(lock);
}

/* A waiter's bits are set only while it sleeps, so one thread can check only the holders' bits. */
static bool has_expected_states(pthread_rwlock_t *lock)
{
	bool as_writer = REAL(pthread_rwlock_trywrlock)(lock) == 0 &&
			 state_of(lock) == (GLIBC_WRITE_PHASE | GLIBC_WRITER_PRESENT) &&
			 writer_of(lock) == thread_id() && !shows_waiters(lock);

	if (REAL(pthread_rwlock_unlock)(lock) != 0 || !as_writer)
		return false;
	for (unsigned readers = 1; readers <= 2; readers++) {
		if (REAL(pthread_rwlock_tryrdlock)(lock) != 0 ||
		    state_of(lock) != readers * ONE_READER || writer_of(lock) ||
		    shows_waiters(lock))
			return false;
	}
	for (unsigned readers = 2; readers > 0; readers--)
		REAL(pthread_rwlock_unlock)(lock);
	return state_of(lock) == 0;
}

void rwlock_check_assumptions(void)
{
	pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
	uint32_t *stamp = lock_stamp_address((uintptr_t)&lock, LOCK_RWLOCK);

	/* Another library that wraps these calls, such as a sanitizer, may not be ready yet. */
	if (!library_is_glibc(REAL(pthread_rwlock_trywrlock)) ||
	    !library_is_glibc(REAL(pthread_rwlock_unlock)))
		return;
	*stamp = UINT32_MAX;
	state_is_understood = has_expected_states(&lock);
	weft_lock_stamp_allowed[LOCK_RWLOCK] = state_is_understood && *stamp == UINT32_MAX &&
					       REAL(pthread_rwlock_destroy)(&lock) == 0 &&
					       REAL(pthread_rwlock_init)(&lock, NULL) == 0 &&
					       *stamp == 0;
}
