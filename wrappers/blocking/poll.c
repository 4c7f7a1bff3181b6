/* Wraps the calls that wait until one of several descriptors is ready. With none, they sleep. */
#undef _FORTIFY_SOURCE /* It would define some of these functions inline. */

#include "wrappers/blocking-call.h"

#define POLLING(array, count, real_call)                                            \
	BLOCKING((count) ? WAIT_POLL : WAIT_SLEEP, real_call, .type = OUTCOME_POLL, \
		 .polled = (array), .polled_count = (count))

#define SELECTING(count, reads, writes, exceptions, real_call)                              \
	BLOCKING((count) && ((reads) || (writes) || (exceptions)) ? WAIT_POLL : WAIT_SLEEP, \
		 real_call, .type = OUTCOME_SELECT, .limit = (count), .readable = (reads),  \
		 .writable = (writes), .exceptional = (exceptions))

#define EPOLLING(descriptor, array, real_call)                                       \
	BLOCKING(WAIT_POLL, real_call, .type = OUTCOME_EPOLL, .epoll = (descriptor), \
		 .events = (array))

WEFT_EXPORT int poll(struct pollfd *polled, nfds_t count, int timeout_ms)
{
	return POLLING(polled, count, REAL(poll)(polled, count, timeout_ms));
}

WEFT_EXPORT int __poll_chk(struct pollfd *polled, nfds_t count, int timeout_ms, size_t room)
{
	return POLLING(polled, count, REAL(__poll_chk)(polled, count, timeout_ms, room));
}

WEFT_EXPORT int ppoll(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
		      const sigset_t *mask)
{
	return POLLING(polled, count, REAL(ppoll)(polled, count, timeout, mask));
}

WEFT_EXPORT int __ppoll_chk(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
			    const sigset_t *mask, size_t room)
{
	return POLLING(polled, count, REAL(__ppoll_chk)(polled, count, timeout, mask, room));
}

WEFT_EXPORT int select(int count, fd_set *reads, fd_set *writes, fd_set *exceptions,
		       struct timeval *timeout)
{
	return SELECTING(count, reads, writes, exceptions,
			 REAL(select)(count, reads, writes, exceptions, timeout));
}

WEFT_EXPORT int pselect(int count, fd_set *reads, fd_set *writes, fd_set *exceptions,
			const struct timespec *timeout, const sigset_t *mask)
{
	return SELECTING(count, reads, writes, exceptions,
			 REAL(pselect)(count, reads, writes, exceptions, timeout, mask));
}

WEFT_EXPORT int epoll_ctl(int epoll, int operation, int descriptor, struct epoll_event *event)
{
	int result = REAL(epoll_ctl)(epoll, operation, descriptor, event);

	if (result == 0 && operation != EPOLL_CTL_DEL && weft_runtime.settings.waits != WAITS_OFF)
		weft_outcome_note_epoll(epoll, descriptor, event->data.u64);
	return result;
}

WEFT_EXPORT int epoll_wait(int epoll, struct epoll_event *events, int count, int timeout_ms)
{
	return EPOLLING(epoll, events, REAL(epoll_wait)(epoll, events, count, timeout_ms));
}

WEFT_EXPORT int epoll_pwait(int epoll, struct epoll_event *events, int count, int timeout_ms,
			    const sigset_t *mask)
{
	return EPOLLING(epoll, events, REAL(epoll_pwait)(epoll, events, count, timeout_ms, mask));
}

#if __GLIBC_PREREQ(2, 35)
WEFT_EXPORT int epoll_pwait2(int epoll, struct epoll_event *events, int count,
			     const struct timespec *timeout, const sigset_t *mask)
{
	return EPOLLING(epoll, events, REAL(epoll_pwait2)(epoll, events, count, timeout, mask));
}
#endif
