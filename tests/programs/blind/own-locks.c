// Mutexes that spin, and never call glibc's.
#include <pthread.h>
#include <sched.h>

__attribute__((noinline)) int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	while (__atomic_exchange_n(&mutex->__data.__lock, 1, __ATOMIC_ACQUIRE))
		sched_yield();
	return 0;
}

__attribute__((noinline)) int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	__atomic_store_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE);
	return 0;
}
