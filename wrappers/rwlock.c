/*
 * The rwlock wrappers. A writer that fails its try blocks in glibc's own call, so that it queues
 * there and keeps its preference over new readers.
 */
#include "wrappers/lock.h"
#include "wrappers/real.h"

/* In glibc's __readers: who has the lock, whether a writer wants it, and the count of readers. */
#define GLIBC_WRITE_PHASE 1
#define GLIBC_WRITER_PRESENT 2
#define GLIBC_READER_SHIFT 3
/* In its futex words. */
#define GLIBC_FUTEX_USED 2

static int try_to_read(void *lock)
{
	return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_to_write(void *lock)
{
	return REAL(pthread_rwlock_trywrlock)(lock);
}

static int block_to_read(void *lock, const struct deadline *deadline)
{
	if (deadline)
		return REAL(pthread_rwlock_clockrdlock)(lock, deadline->clock, deadline->time);
	return REAL(pthread_rwlock_rdlock)(lock);
}

static int block_to_write(void *lock, const struct deadline *deadline)
{
	if (deadline)
		return REAL(pthread_rwlock_clockwrlock)(lock, deadline->clock, deadline->time);
	return REAL(pthread_rwlock_wrlock)(lock);
}

static int unlock(void *lock)
{
	return REAL(pthread_rwlock_unlock)(lock);
}

static int writer_of(const void *lock)
{
	return CMM_LOAD_SHARED(((const pthread_rwlock_t *)lock)->__data.__cur_writer);
}

static bool is_shared(const void *lock)
{
	return ((const pthread_rwlock_t *)lock)->__data.__shared;
}

static bool has_waiters(const void *pointer)
{
	const pthread_rwlock_t *lock = pointer;
	unsigned state = CMM_LOAD_SHARED(lock->__data.__readers);

	if (!(state & GLIBC_WRITE_PHASE))
		return state & GLIBC_WRITER_PRESENT;
	return state >> GLIBC_READER_SHIFT ||
	       CMM_LOAD_SHARED(lock->__data.__writers_futex) & GLIBC_FUTEX_USED;
}

#define RWLOCK_TYPE                                                                            \
	.kind = LOCK_RWLOCK, .unlock = unlock, .owner = writer_of, .may_be_shared = is_shared, \
	.has_waiters = has_waiters

static const struct lock_type reading = { RWLOCK_TYPE, .flags = LOCK_READER, .try = try_to_read,
					  .block = block_to_read };
static const struct lock_type writing = { RWLOCK_TYPE, .try = try_to_write,
					  .block = block_to_write };

static int acquire_until(const struct lock_type *type, void *lock, struct deadline deadline,
			 uintptr_t caller)
{
	if (!deadline_is_valid(&deadline))
		return type->block(lock, &deadline);
	return lock_acquire(type, lock, &deadline, caller);
}

WEFT_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return lock_acquire(&reading, lock, NULL, CALLER());
}

WEFT_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return lock_acquire(&writing, lock, NULL, CALLER());
}

WEFT_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return lock_try(&reading, lock, try_to_read, CALLER());
}

WEFT_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return lock_try(&writing, lock, try_to_write, CALLER());
}

WEFT_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return acquire_until(&reading, lock, (struct deadline){ CLOCK_REALTIME, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return acquire_until(&writing, lock, (struct deadline){ CLOCK_REALTIME, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
					   const struct timespec *time)
{
	return acquire_until(&reading, lock, (struct deadline){ clock, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
					   const struct timespec *time)
{
	return acquire_until(&writing, lock, (struct deadline){ clock, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	return lock_release(writer_of(lock) ? &writing : &reading, lock, CALLER());
}
