/*
 * Wraps the calls that wait for time to pass, for a signal, for a child, or for another process
 * through System V or POSIX IPC. system() is in wrappers/exec.c.
 */
#include "wrappers/blocking-call.h"

#define REAPING(real_call) \
	BLOCKING(WAIT_CHILD, note_reaped(real_call), .type = OUTCOME_CHILD, .child = result)

#define QUEUEING(queue, direction, real_call)                                              \
	BLOCKING_WITH_KEY(WAIT_IPC, (queue) | (direction), real_call, .type = OUTCOME_KEY, \
			  .key = (queue) | direction_opposite(direction))

/* Posting and waiting are one call, so they stamp one key. */
#define OPERATING(set, real_call)                                                 \
	BLOCKING_WITH_KEY(WAIT_IPC, waker_key(KEY_SEMAPHORE_SET, set), real_call, \
			  .type = OUTCOME_KEY, .key = waker_key(KEY_SEMAPHORE_SET, set))

#ifndef WEFT_DROPIN /* The drop-in has these in wrappers/descriptors.c and wrappers/signals.c. */
WEFT_EXPORT unsigned sleep(unsigned seconds)
{
	return BLOCKING(WAIT_SLEEP, REAL(sleep)(seconds));
}

WEFT_EXPORT int kill(pid_t pid, int number)
{
	blocking_note_signal(pid, number);
	return REAL(kill)(pid, number);
}

WEFT_EXPORT int sigqueue(pid_t pid, int number, union sigval value)
{
	blocking_note_signal(pid, number);
	return REAL(sigqueue)(pid, number, value);
}
#endif

WEFT_EXPORT int tgkill(pid_t pid, pid_t tid, int number)
{
	blocking_note_signal(pid, number);
	return REAL(tgkill)(pid, tid, number);
}

WEFT_EXPORT int usleep(useconds_t microseconds)
{
	return BLOCKING(WAIT_SLEEP, REAL(usleep)(microseconds));
}

WEFT_EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
	return BLOCKING(WAIT_SLEEP, REAL(nanosleep)(time, left));
}

WEFT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
				struct timespec *left)
{
	return BLOCKING(WAIT_SLEEP, REAL(clock_nanosleep)(clock, flags, time, left));
}

WEFT_EXPORT int thrd_sleep(const struct timespec *time, struct timespec *left)
{
	/* Its negative results come with no errno, so they are negated while the call is timed. */
	return -BLOCKING(WAIT_SLEEP, -REAL(thrd_sleep)(time, left));
}

WEFT_EXPORT int pause(void)
{
	return BLOCKING(WAIT_SIGNAL, REAL(pause)());
}

WEFT_EXPORT int sigsuspend(const sigset_t *mask)
{
	return BLOCKING(WAIT_SIGNAL, REAL(sigsuspend)(mask));
}

WEFT_EXPORT int sigwait(const sigset_t *signals, int *number)
{
	return BLOCKING(WAIT_SIGNAL, REAL(sigwait)(signals, number));
}

WEFT_EXPORT int sigwaitinfo(const sigset_t *signals, siginfo_t *info)
{
	return BLOCKING(WAIT_SIGNAL, REAL(sigwaitinfo)(signals, info));
}

WEFT_EXPORT int sigtimedwait(const sigset_t *signals, siginfo_t *info,
			     const struct timespec *timeout)
{
	return BLOCKING(WAIT_SIGNAL, REAL(sigtimedwait)(signals, info, timeout));
}

static pid_t note_reaped(pid_t child)
{
	if (backend_traces_waits())
		weft_wakers_note_child(child);
	return child;
}

WEFT_EXPORT pid_t wait(int *status)
{
	return REAPING(REAL(wait)(status));
}

WEFT_EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
	return REAPING(REAL(waitpid)(pid, status, options));
}

WEFT_EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
	return REAPING(REAL(wait3)(status, options, usage));
}

WEFT_EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	return REAPING(REAL(wait4)(pid, status, options, usage));
}

WEFT_EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	return BLOCKING(WAIT_CHILD, REAL(waitid)(type, id, info, options), .type = OUTCOME_CHILD,
			.child = result == 0 && info ? info->si_pid : 0);
}

WEFT_EXPORT int pclose(FILE *stream)
{
	int descriptor = stream_descriptor(stream);
	uint64_t pipe = backend_traces_waits() ? file_table_find(descriptor)->key : 0;

	weft_file_table_note_closing(descriptor, descriptor);
	return BLOCKING(WAIT_CHILD, REAL(pclose)(stream), .type = OUTCOME_PCLOSE, .key = pipe);
}

WEFT_EXPORT ssize_t msgrcv(int queue, void *message, size_t size, long type, int flags)
{
	return QUEUEING(waker_key(KEY_MESSAGE_QUEUE, queue), DIRECTION_READ,
			REAL(msgrcv)(queue, message, size, type, flags));
}

WEFT_EXPORT int msgsnd(int queue, const void *message, size_t size, int flags)
{
	return QUEUEING(waker_key(KEY_MESSAGE_QUEUE, queue), DIRECTION_WRITE,
			REAL(msgsnd)(queue, message, size, flags));
}

WEFT_EXPORT int semop(int set, struct sembuf *operations, size_t count)
{
	return OPERATING(set, REAL(semop)(set, operations, count));
}

WEFT_EXPORT int semtimedop(int set, struct sembuf *operations, size_t count,
			   const struct timespec *timeout)
{
	return OPERATING(set, REAL(semtimedop)(set, operations, count, timeout));
}

/* To fstat(), a POSIX message queue is a regular file, and those have no key of their own. */
static uint64_t key_of_queue(mqd_t queue)
{
	return waker_key(KEY_MESSAGE_QUEUE, (uint64_t)file_table_find(queue)->inode << 32);
}

static void begin_on_queue(struct blocking_call *call)
{
	call->file.serial = file_table_find(call->file.descriptor)->serial;
	blocking_begin(call, call->file.serial
				     ? key_of_queue(call->file.descriptor) | call->file.direction
				     : 0);
}

#define POSIX_QUEUEING(queue, direction, real_call)                              \
	TIMED_CALL(WAIT_IPC, queue, direction, begin_on_queue(&call), real_call, \
		   .type = OUTCOME_KEY,                                          \
		   .key = key_of_queue(queue) | direction_opposite(direction))

WEFT_EXPORT ssize_t mq_receive(mqd_t queue, char *message, size_t size, unsigned *priority)
{
	return POSIX_QUEUEING(queue, DIRECTION_READ,
			      REAL(mq_receive)(queue, message, size, priority));
}

WEFT_EXPORT ssize_t mq_timedreceive(mqd_t queue, char *message, size_t size, unsigned *priority,
				    const struct timespec *deadline)
{
	return POSIX_QUEUEING(queue, DIRECTION_READ,
			      REAL(mq_timedreceive)(queue, message, size, priority, deadline));
}

WEFT_EXPORT int mq_send(mqd_t queue, const char *message, size_t size, unsigned priority)
{
	return POSIX_QUEUEING(queue, DIRECTION_WRITE,
			      REAL(mq_send)(queue, message, size, priority));
}

WEFT_EXPORT int mq_timedsend(mqd_t queue, const char *message, size_t size, unsigned priority,
			     const struct timespec *deadline)
{
	return POSIX_QUEUEING(queue, DIRECTION_WRITE,
			      REAL(mq_timedsend)(queue, message, size, priority, deadline));
}
