/* The rwlock wrappers. A writer blocks in glibc's call, so it keeps its preference over readers. */
#include "wrappers/glibc/rwlock.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/lock.h"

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

#define RWLOCK_TYPE                                                    \
	.kind = LOCK_RWLOCK, .unlock = unlock, .owner = rwlock_writer, \
	.may_be_shared = rwlock_is_shared, .has_waiters = rwlock_has_waiters

static const struct lock_type read_type = { RWLOCK_TYPE, .flags = LOCK_READER, .try = try_to_read,
					    .block = block_to_read,
					    .releasable_holds = rwlock_readers };
static const struct lock_type write_type = { RWLOCK_TYPE, .try = try_to_write,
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
	return lock_acquire(&read_type, lock, NULL, CALLER());
}

WEFT_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return lock_acquire(&write_type, lock, NULL, CALLER());
}

WEFT_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return lock_try(&read_type, lock, try_to_read, CALLER());
}

WEFT_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return lock_try(&write_type, lock, try_to_write, CALLER());
}

WEFT_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return acquire_until(&read_type, lock, (struct deadline){ CLOCK_REALTIME, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return acquire_until(&write_type, lock, (struct deadline){ CLOCK_REALTIME, time },
			     CALLER());
}

WEFT_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
					   const struct timespec *time)
{
	return acquire_until(&read_type, lock, (struct deadline){ clock, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
					   const struct timespec *time)
{
	return acquire_until(&write_type, lock, (struct deadline){ clock, time }, CALLER());
}

WEFT_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	return lock_release(rwlock_writer(lock) ? &write_type : &read_type, lock, CALLER());
}
