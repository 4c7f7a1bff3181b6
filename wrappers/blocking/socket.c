/* Wraps the calls that only sockets have. */
#undef _FORTIFY_SOURCE /* It would define some of these functions inline. */

#include <errno.h>

#include "wrappers/blocking-call.h"

WEFT_EXPORT ssize_t recv(int socket, void *buffer, size_t size, int flags)
{
	return RECEIVING(socket, REAL(recv)(socket, buffer, size, flags));
}

WEFT_EXPORT ssize_t __recv_chk(int socket, void *buffer, size_t size, size_t room, int flags)
{
	return RECEIVING(socket, REAL(__recv_chk)(socket, buffer, size, room, flags));
}

WEFT_EXPORT ssize_t recvfrom(int socket, void *buffer, size_t size, int flags,
			     __SOCKADDR_ARG address, socklen_t *address_size)
{
	return RECEIVING(socket,
			 REAL(recvfrom)(socket, buffer, size, flags, address, address_size));
}

WEFT_EXPORT ssize_t __recvfrom_chk(int socket, void *buffer, size_t size, size_t room, int flags,
				   __SOCKADDR_ARG address, socklen_t *address_size)
{
	return RECEIVING(socket, REAL(__recvfrom_chk)(socket, buffer, size, room, flags, address,
						      address_size));
}

#ifndef WEFT_DROPIN /* The drop-in has it in wrappers/descriptors.c. */
WEFT_EXPORT ssize_t recvmsg(int socket, struct msghdr *message, int flags)
{
	return RECEIVING(socket, REAL(recvmsg)(socket, message, flags));
}
#endif

WEFT_EXPORT int recvmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags,
			 struct timespec *timeout)
{
	return RECEIVING(socket, REAL(recvmmsg)(socket, messages, count, flags, timeout));
}

WEFT_EXPORT ssize_t send(int socket, const void *buffer, size_t size, int flags)
{
	return SENDING(socket, REAL(send)(socket, buffer, size, flags));
}

WEFT_EXPORT ssize_t sendto(int socket, const void *buffer, size_t size, int flags,
			   __CONST_SOCKADDR_ARG address, socklen_t address_size)
{
	return SENDING(socket, REAL(sendto)(socket, buffer, size, flags, address, address_size));
}

WEFT_EXPORT ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
	return SENDING(socket, REAL(sendmsg)(socket, message, flags));
}

WEFT_EXPORT int sendmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags)
{
	return SENDING(socket, REAL(sendmmsg)(socket, messages, count, flags));
}

static int note_accepted(int socket)
{
	weft_file_table_note_new(socket, FILE_ACCEPTED);
	return socket;
}

WEFT_EXPORT int accept(int listener, __SOCKADDR_ARG address, socklen_t *address_size)
{
	return note_accepted(RECEIVING(listener, REAL(accept)(listener, address, address_size)));
}

WEFT_EXPORT int accept4(int listener, __SOCKADDR_ARG address, socklen_t *address_size, int flags)
{
	return note_accepted(
		RECEIVING(listener, REAL(accept4)(listener, address, address_size, flags)));
}

/* The address is read only after the call, which returns EFAULT where weft would crash. */
static int note_connected(int result, const struct blocking_call *call, int socket,
			  const struct sockaddr *address, socklen_t size)
{
	weft_file_table_note_new(socket, 0);
	if (blocking_is_open(call) && (result == 0 || errno == EINPROGRESS)) {
		uint64_t key = weft_wakers_listener_key(address, size);

		if (key)
			wakers_stamp(key | DIRECTION_WRITE, call->open.since, process_now());
	}
	return result;
}

WEFT_EXPORT int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	return BLOCKING_WITH_KEY(WAIT_SOCKET, waker_key(KEY_CONNECTING, 0),
				 note_connected(REAL(connect)(socket, address, size), &call, socket,
						address.__sockaddr__, size),
				 .type = OUTCOME_CONNECT, .address = address.__sockaddr__,
				 .address_size = size);
}

WEFT_EXPORT int shutdown(int socket, int how)
{
	if (how != SHUT_RD)
		blocking_note_wakeup(socket, DIRECTION_WRITE);
	return REAL(shutdown)(socket, how);
}
