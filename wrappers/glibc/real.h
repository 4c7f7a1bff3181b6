/*
 * The real functions, to which the wrappers forward. Each library has its own table, because what
 * dlsym(RTLD_NEXT) finds depends on the library that calls it.
 *
 * The functions are all looked up at once, by the constructor or by the first wrapper that runs
 * before it. A later dlsym() would erase an error that the program has yet to read with dlerror().
 */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <threads.h>
#include <unistd.h>
#include <urcu/compiler.h>

#include "wrappers/glibc/blocking-calls.h"

#define WEFT_EXPORT __attribute__((visibility("default")))
#define NOINLINE __attribute__((noinline))
#define CALLER() ((uintptr_t)__builtin_return_address(0))

#ifdef WEFT_DROPIN
#include <lttng/ust-fork.h>

int lttng_ust_add_fd_to_tracker(int descriptor);
void lttng_ust_delete_fd_from_tracker(int descriptor);
void lttng_ust_lock_fd_tracker(void);
void lttng_ust_unlock_fd_tracker(void);

/* glibc declares it only under _FORTIFY_SOURCE. */
int __vasprintf_chk(char **text, int flag, const char *format, va_list arguments);
#endif

void __cxa_finalize(void *library);
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

/* clang-format off */
#ifdef WEFT_DROPIN
#define REAL_BACKEND_CALLS(X) \
	X(pthread_cancel) X(dl_iterate_phdr) \
	X(fork) X(clone) X(forkpty) X(daemon) \
	X(signal) X(sigset) X(killpg) \
	X(getenv) X(vasprintf) X(__vasprintf_chk) \
	X(fdopen) \
	X(lttng_ust_add_fd_to_tracker) X(lttng_ust_delete_fd_from_tracker) \
	X(lttng_ust_lock_fd_tracker) X(lttng_ust_unlock_fd_tracker)
#else
#define REAL_BACKEND_CALLS(X) \
	X(mmap) X(mmap64) X(munmap) X(mremap) X(brk) X(sbrk) X(mlockall) X(timer_create)
#endif

/* Programs look for these at run time, so they are wrapped only where glibc has them. */
#if __GLIBC_PREREQ(2, 39)
#define REAL_PIDFD_CALLS(X) X(pidfd_spawn) X(pidfd_spawnp)
#else
#define REAL_PIDFD_CALLS(X)
#endif

/* The allocator comes first, because dlsym() allocates if (and only if) a look-up fails. */
#define REAL_CALLS(X) \
	X(malloc) X(free) X(calloc) X(realloc) X(reallocarray) X(memalign) X(posix_memalign) \
	X(aligned_alloc) X(valloc) X(pvalloc) \
	X(__cyg_profile_func_enter) X(__cyg_profile_func_exit) \
	REAL_BACKEND_CALLS(X) REAL_BLOCKING_CALLS(X) \
	X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_unlock) \
	X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
	X(pthread_mutex_init) X(pthread_mutex_destroy) X(mtx_init) X(mtx_destroy) \
	X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
	X(pthread_cond_signal) X(pthread_cond_broadcast) \
	X(pthread_cond_init) X(pthread_cond_destroy) X(cnd_init) X(cnd_destroy) \
	X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_clockrdlock) \
	X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_clockwrlock) \
	X(pthread_rwlock_unlock) X(pthread_rwlock_init) X(pthread_rwlock_destroy) \
	X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock) \
	X(pthread_spin_init) X(pthread_spin_destroy) \
	X(sem_wait) X(sem_trywait) X(sem_timedwait) X(sem_clockwait) X(sem_post) \
	X(sem_init) X(sem_destroy) X(sem_close) \
	X(pthread_once) X(flockfile) X(ftrylockfile) X(funlockfile) X(flock) X(fcntl) X(lockf) \
	X(pthread_barrier_wait) X(pthread_barrier_init) X(pthread_barrier_destroy) \
	X(pthread_join) X(pthread_clockjoin_np) \
	X(execve) X(execv) X(execvp) X(execvpe) X(execveat) X(fexecve) \
	X(posix_spawn) X(posix_spawnp) REAL_PIDFD_CALLS(X) X(system) X(popen) \
	X(pthread_create) X(thrd_create) X(_exit) \
	X(pthread_setname_np) X(sigaction) X(sigaltstack) \
	X(_Fork) X(__cxa_finalize) X(dlclose) X(prctl) X(syscall)
/* clang-format on */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset */
struct real_calls {
#define REAL_MEMBER(name) __typeof__(name) *name;
	REAL_CALLS(REAL_MEMBER)
#undef REAL_MEMBER
};
#pragma GCC diagnostic pop

extern __attribute__((visibility("hidden"))) struct real_calls real;

__attribute__((cold)) void real_resolve(void);

/* Returns the function that the program would call without this library, or NULL. */
void *real_find(const char *name);

#define REAL(name) (caa_likely(real.name) ? real.name : (real_resolve(), real.name))
