/*
 * The drop-in's wrappers that hide liblttng-ust's descriptors from the program. Closing one fails
 * as it would for any unused number, and dup2() onto one first makes liblttng-ust give it up.
 * dropin/descriptor.c has the state that the four preloaded libraries share.
 *
 * They also do the work of the wrappers in blocking/ that have the same names.
 */
#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "wrappers/blocking-call.h"

/* In a vfork child a number stays on the parent's list, so the retries need a limit. */
#define REPLACE_TRIES 3

/* The socket from which this thread of liblttng-ust's has just received descriptors, or -1. */
static __thread __attribute__((tls_model("initial-exec"))) int receiving_socket = -1;

/*
 * When liblttng-ust has no memory to map a buffer, it closes the buffer's descriptor but leaves it
 * on its list, and would abort once that number is used again. Only a thread that does not hold
 * liblttng-ust's lock can query the list. While the lock is released the program could close the
 * new descriptor, so that risk is taken only under RLIMIT_AS.
 */
static void unlist_if_stale(int descriptor)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
		return;
	REAL(lttng_ust_unlock_fd_tracker)();

	bool is_listed = weft_descriptor_is_lttngs(descriptor);

	REAL(lttng_ust_lock_fd_tracker)();
	if (is_listed)
		REAL(lttng_ust_delete_fd_from_tracker)(descriptor);
}

/* liblttng-ust passes each new descriptor through here, and goes on with the one returned. */
WEFT_EXPORT int lttng_ust_add_fd_to_tracker(int descriptor)
{
	int moved = weft_descriptor_move(descriptor, REAL(close));

	if (moved < 0 && receiving_socket < 0)
		return -EMFILE;
	/*
	 * liblttng-ust mishandles the refusal of a descriptor that it has received: 2.13 leaves a
	 * closed one on its list, and 2.16 releases its lock twice and aborts later. When it loses
	 * the connection instead, it closes everything in good order.
	 */
	if (moved < 0) {
		moved = descriptor;
		shutdown(receiving_socket, SHUT_RDWR);
	}
	unlist_if_stale(moved);
	return REAL(lttng_ust_add_fd_to_tracker)(moved);
}

/* liblttng-ust holds this lock while it opens a descriptor and adds it to its list. */
WEFT_EXPORT void lttng_ust_lock_fd_tracker(void)
{
	weft_descriptor_begin_opening();
	REAL(lttng_ust_lock_fd_tracker)();
}

WEFT_EXPORT void lttng_ust_unlock_fd_tracker(void)
{
	REAL(lttng_ust_unlock_fd_tracker)();
	weft_descriptor_end_opening();
}

static void end_receiving(void)
{
	if (receiving_socket >= 0)
		weft_descriptor_end_opening();
	receiving_socket = -1;
}

/*
 * liblttng-ust 2.16 receives descriptors first, and takes its lock only afterwards. So the program
 * is kept from closing descriptors from the arrival of such a message until the thread asks for the
 * next message or closes the socket.
 */
WEFT_EXPORT ssize_t recvmsg(int socket, struct msghdr *message, int flags)
{
	struct msghdr peek = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 }, .msg_iovlen = 1 };

	if (!weft_thread.is_lttng_thread)
		return RECEIVING(socket, REAL(recvmsg)(socket, message, flags));
	end_receiving();
	if (!message->msg_controllen)
		return REAL(recvmsg)(socket, message, flags);
	if (REAL(recvmsg)(socket, &peek, MSG_PEEK | (flags & MSG_DONTWAIT)) < 0)
		return -1;
	weft_descriptor_begin_opening();
	receiving_socket = socket;

	ssize_t size = REAL(recvmsg)(socket, message, flags);

	if (size <= 0 || !message->msg_controllen)
		end_receiving();
	return size;
}

static int fail(int error)
{
	errno = error;
	return -1;
}

WEFT_EXPORT int close(int descriptor)
{
	if (descriptor == receiving_socket)
		end_receiving();
	before_closing(descriptor, descriptor, CALLER());
	weft_descriptor_begin_closing();

	int result = weft_descriptor_is_lttngs(descriptor) ? fail(EBADF) : REAL(close)(descriptor);

	weft_descriptor_end_closing();
	return result;
}

/* fclose() would close the descriptor without passing through the wrapper above. */
WEFT_EXPORT FILE *fdopen(int descriptor, const char *mode)
{
	if (!weft_descriptor_is_lttngs(descriptor))
		return REAL(fdopen)(descriptor, mode);
	errno = EBADF;
	return NULL;
}

/* Closes the program's descriptors below liblttng-ust's last one, and moves *@first past that. */
static int close_between(unsigned *first, unsigned last, int flags)
{
	for (int kept; (kept = weft_descriptor_next(*first, last)) >= 0; *first = kept + 1) {
		if ((unsigned)kept > *first && REAL(close_range)(*first, kept - 1, flags) != 0)
			return -1;
	}
	return 0;
}

WEFT_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (!(flags & CLOSE_RANGE_CLOEXEC))
		before_closing(first, last, CALLER());
	if (first > last || flags & ~CLOSE_RANGE_UNSHARE)
		return REAL(close_range)(first, last, flags);
	weft_descriptor_begin_closing();

	int result = close_between(&first, last, flags);

	if (result == 0 && first <= last)
		result = REAL(close_range)(first, last, flags);
	weft_descriptor_end_closing();
	return result;
}

WEFT_EXPORT void closefrom(int lowest)
{
	unsigned first = lowest < 0 ? 0 : lowest;

	before_closing(first, ~0U, CALLER());
	weft_descriptor_begin_closing();
	for (int kept; (kept = weft_descriptor_next(first, ~0U)) >= 0; first = kept + 1) {
		if ((unsigned)kept == first || REAL(close_range)(first, kept - 1, 0) == 0)
			continue;
		/* This must also work on a kernel without close_range. */
		for (; first < (unsigned)kept; first++)
			REAL(syscall)(SYS_close, first);
	}
	REAL(closefrom)(first);
	weft_descriptor_end_closing();
}

static int replace(int source, int target, int flags, bool as_dup2)
{
	if (weft_descriptor_is_lttngs(source))
		return fail(EBADF);
	/* Until weft_descriptor_begin_closing() returns, liblttng-ust may take the number again. */
	for (int tries = 1;; tries++) {
		if (!weft_descriptor_vacate(target))
			return fail(EBUSY);
		weft_descriptor_begin_closing();
		if (tries == REPLACE_TRIES || !weft_descriptor_is_lttngs(target))
			break;
		weft_descriptor_end_closing();
	}

	int result = as_dup2 ? REAL(dup2)(source, target) : REAL(dup3)(source, target, flags);

	weft_descriptor_end_closing();
	weft_file_table_note_replaced(result);
	return result;
}

WEFT_EXPORT int dup2(int source, int target)
{
	return replace(source, target, 0, true);
}

WEFT_EXPORT int dup3(int source, int target, int flags)
{
	return replace(source, target, flags, false);
}

/* liblttng-ust sleeps 5 s before it connects again, which a dup2() must not wait for. */
WEFT_EXPORT unsigned sleep(unsigned seconds)
{
	return weft_descriptor_must_hurry() ? 0 : BLOCKING(WAIT_SLEEP, REAL(sleep)(seconds));
}
