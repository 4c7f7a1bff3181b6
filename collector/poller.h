/* The collector waits for everything in one epoll descriptor. A tag says which source is ready. */
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

/* Any other tag is the pid of a process that has ended. */
#define TAG_LISTENER 0
#define TAG_CHANNEL UINT32_MAX
#define TAG_SIGNAL (UINT32_MAX - 1)
#define TAG_CONTROL (UINT32_MAX - 2)

static inline void poller_watch(int poller, int descriptor, uint32_t tag)
{
	epoll_ctl(poller, EPOLL_CTL_ADD, descriptor,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = tag });
}
