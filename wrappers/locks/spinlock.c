/* The spinlock wrappers. A spinlock does not show who holds it, or whether processes share it. */
#include "wrappers/glibc/real.h"
#include "wrappers/locks/lock.h"

static int try(void *lock)
{
	return REAL(pthread_spin_trylock)(lock);
}

static int spin(void *lock, const struct deadline *none)
{
	(void)none;
	return REAL(pthread_spin_lock)(lock);
}

static int unlock(void *lock)
{
	return REAL(pthread_spin_unlock)(lock);
}

/* Any thread may unlock it. */
static unsigned releasable_holds(const void *lock)
{
	(void)lock;
	return 1;
}

static const struct lock_type type = {
	.kind = LOCK_SPINLOCK,
	.try = try,
	.block = spin,
	.unlock = unlock,
	.releasable_holds = releasable_holds,
};

WEFT_EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
	return lock_acquire(&type, (void *)lock, NULL, CALLER());
}

WEFT_EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
	return lock_try(&type, (void *)lock, try, CALLER());
}

WEFT_EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
	return lock_release(&type, (void *)lock, CALLER());
}
