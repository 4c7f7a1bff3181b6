#include "runtime/blocking/outcome.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/blocking/object.h"

/* A wait ends at the first descriptor that gets ready, so few are ready after a long one. */
#define READY_MAX 8

#define EPOLL_HINT_BITS 14

/* Each has the low half of a hash of an epoll descriptor and user data, above a descriptor. */
static uint64_t epoll_hints[1 << EPOLL_HINT_BITS];

/* The best answer so far, while the ready descriptors of a poll() or the like are examined. */
struct readiness {
	const struct blocking_entry *entry;
	unsigned count;
	int descriptor; /* -1 if none was seen. */
	struct waker waker;
};

/* A thread cannot end its own wait, though it may have used the same key. */
static struct waker unless_self(struct waker waker)
{
	bool is_self = waker.pid == weft_runtime.identity.pid && waker.tid == weft_thread.tid;

	return is_self ? (struct waker){ 0 } : waker;
}

static struct waker find_stamp(const struct blocking_entry *entry, uint64_t key)
{
	return unless_self(waker_table_find(&weft_wakers.table, key, entry->since, entry->time));
}

/* Returns the thread that last stamped @key, however long ago that was. */
static struct waker find_last_stamp(const struct blocking_entry *entry, uint64_t key)
{
	struct waker_stamp stamp;

	if (!waker_table_read(&weft_wakers.table, key, &stamp))
		return (struct waker){ 0 };
	return unless_self(waker_from_stamp(&stamp, entry->time, entry->time));
}

/* Returns a child that has ended and is not reaped yet, and leaves it so. */
static struct waker find_ended_child(const struct blocking_entry *entry)
{
	siginfo_t info = { 0 };

	if (CMM_LOAD_SHARED(weft_runtime.sandboxed) ||
	    syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT, NULL) != 0 ||
	    !info.si_pid)
		return (struct waker){ 0 };
	return (struct waker){ info.si_pid, info.si_pid, entry->time };
}

/* The kernel sends SIGCHLD, so nobody stamps it. */
static struct waker find_signaller(const struct blocking_entry *entry)
{
	struct waker waker = find_stamp(entry, waker_key(KEY_SIGNAL, weft_runtime.identity.pid));

	return waker.pid ? waker : find_ended_child(entry);
}

/* A connect() stamps its address only once it has returned, which can be after the accept() has. */
static struct waker find_connector(const struct blocking_entry *entry, uint64_t key)
{
	struct waker_stamp stamp;
	bool is_connecting =
		waker_table_read(&weft_wakers.table, waker_key(KEY_CONNECTING, 0), &stamp) &&
		!stamp.ended && stamp.began >= entry->since;
	struct waker waker = find_stamp(entry, key);

	if (!waker.pid && is_connecting)
		waker = unless_self(waker_from_stamp(&stamp, entry->since, entry->time));
	return waker;
}

/* @is_at_end says that the other end was closed, perhaps by the exit of its last user. */
static struct waker find_for_file(const struct blocking_entry *entry, const struct open_file *file,
				  enum direction direction, bool is_at_end)
{
	uint64_t peer = file_table_peer_key(file);
	uint64_t key = peer | direction_opposite(direction);

	if (file->kind == WAIT_SIGNAL)
		return find_signaller(entry);
	if (file->kind == WAIT_CHILD)
		return find_ended_child(entry);
	if (!peer)
		return (struct waker){ 0 };
	if (file->flags & FILE_LISTENS)
		return find_connector(entry, key);

	struct waker waker = unless_self(
		waker_table_find_for_file(&weft_wakers.table, key, entry->since, entry->time));

	return !waker.pid && is_at_end ? find_last_stamp(entry, key) : waker;
}

/* A call that cannot wait is still long if the thread that it wakes takes over the CPU. */
static bool is_nonblocking(int descriptor, const struct open_file *file)
{
	if ((file->kind != WAIT_SOCKET && file->kind != WAIT_PIPE) ||
	    CMM_LOAD_SHARED(weft_runtime.sandboxed))
		return false;

	long flags = syscall(SYS_fcntl, descriptor, F_GETFL);

	return flags >= 0 && flags & O_NONBLOCK;
}

static void explain_file(struct blocking_entry *entry, struct arena_thread *slot,
			 const struct call_file *call, long result, int error)
{
	const struct open_file *file = file_table_verify(call->descriptor, call->serial);
	bool is_at_end = result == 0 || error == EPIPE || error == ECONNRESET;

	if (!file)
		return;
	if (entry->kind != WAIT_FSYNC && entry->kind != WAIT_IPC)
		entry->kind = file->kind;
	object_name_file(&entry->object, slot, call->descriptor, file);
	if (is_nonblocking(call->descriptor, file))
		entry->flags |= BLOCK_NONBLOCKING;
	if (result >= 0 || is_at_end)
		entry->waker = find_for_file(entry, file, call->direction, is_at_end);
}

static void explain_open(struct blocking_entry *entry, struct arena_thread *slot,
			 const struct call_outcome *outcome, int error)
{
	if (outcome->result >= 0) {
		const struct open_file *file = file_table_find(outcome->result);

		entry->kind = file->kind;
		object_name_file(&entry->object, slot, outcome->result, file);
	} else if (error == ENOENT || error == EINTR || error == EACCES) {
		object_set(&entry->object, OBJECT_TEXT, outcome->text, strlen(outcome->text));
	}
}

static void explain_connect(struct blocking_entry *entry, const struct call_outcome *outcome,
			    int error)
{
	if (!error || error == ETIMEDOUT || error == ECONNREFUSED || error == EHOSTUNREACH ||
	    error == EINPROGRESS || error == EAGAIN || error == EINTR)
		object_set(&entry->object, OBJECT_ADDRESS, outcome->address,
			   MIN(outcome->address_size, sizeof(struct sockaddr_storage)));
}

/* Returns false once enough descriptors have been examined. The earliest waker wins. */
static bool add_ready(struct readiness *ready, int descriptor, unsigned events)
{
	const struct open_file *file = file_table_find(descriptor);
	bool is_at_end = events & (POLLHUP | POLLRDHUP | POLLERR);
	struct waker waker = { 0 };

	if (events & ~POLLOUT)
		waker = find_for_file(ready->entry, file, DIRECTION_READ, is_at_end);
	if (!waker.pid && events & (POLLOUT | POLLERR))
		waker = find_for_file(ready->entry, file, DIRECTION_WRITE, is_at_end);
	if (ready->descriptor < 0 ||
	    (waker.pid && (!ready->waker.pid || waker.time < ready->waker.time))) {
		ready->descriptor = descriptor;
		ready->waker = waker;
	}
	return ++ready->count < READY_MAX;
}

static void add_polled(struct readiness *ready, const struct call_outcome *outcome)
{
	long left = outcome->result;

	for (nfds_t i = 0; i < outcome->polled_count && left > 0; i++) {
		const struct pollfd *polled = &outcome->polled[i];

		if (polled->revents)
			left = add_ready(ready, polled->fd, polled->revents) ? left - 1 : 0;
	}
	if (outcome->polled_count == 1)
		ready->descriptor = outcome->polled[0].fd;
}

/* A set may be larger or smaller than an fd_set, so FD_ISSET() would not do. */
static bool is_in_set(const fd_set *set, int descriptor)
{
	return set &&
	       ((const unsigned long *)set)[descriptor / NFDBITS] >> descriptor % NFDBITS & 1;
}

/*
 * The kernel reads a set only as far as its table of descriptors goes, whatever the limit is. So
 * this stops at the last descriptor that the result accounts for.
 */
static void add_selected(struct readiness *ready, const struct call_outcome *outcome)
{
	long left = outcome->result;

	for (int descriptor = 0; descriptor < outcome->limit && left > 0; descriptor++) {
		bool can_read = is_in_set(outcome->readable, descriptor);
		bool can_write = is_in_set(outcome->writable, descriptor);

		left -= can_read + can_write + is_in_set(outcome->exceptional, descriptor);
		if ((can_read || can_write) &&
		    !add_ready(ready, descriptor, can_read * POLLIN | can_write * POLLOUT))
			return;
	}
}

static uint64_t *epoll_hint(uint64_t hash)
{
	return &epoll_hints[hash >> (64 - EPOLL_HINT_BITS)];
}

void weft_outcome_note_epoll(int epoll, int descriptor, uint64_t data)
{
	uint64_t hash = waker_key(epoll, data);

	CMM_STORE_SHARED(*epoll_hint(hash), hash << 32 | (uint32_t)descriptor);
}

/* epoll's event bits are the same as poll()'s. */
static void add_epoll_events(struct readiness *ready, const struct call_outcome *outcome)
{
	for (long i = 0; i < MIN(outcome->result, READY_MAX); i++) {
		uint64_t hash = waker_key(outcome->epoll, outcome->events[i].data.u64);
		uint64_t hint = CMM_LOAD_SHARED(*epoll_hint(hash));

		if (hint >> 32 == (uint32_t)hash)
			add_ready(ready, (int)hint, outcome->events[i].events);
	}
}

static void explain_readiness(struct blocking_entry *entry, struct arena_thread *slot,
			      const struct call_outcome *outcome)
{
	struct readiness ready = { entry, .descriptor = -1 };

	if (outcome->result < 0 || entry->kind == WAIT_SLEEP)
		return;
	if (outcome->result == 0)
		entry->flags |= BLOCK_TIMED_OUT;
	if (outcome->type == OUTCOME_POLL)
		add_polled(&ready, outcome);
	else if (outcome->type == OUTCOME_SELECT)
		add_selected(&ready, outcome);
	else
		add_epoll_events(&ready, outcome);
	entry->waker = ready.waker;
	if (ready.descriptor >= 0)
		object_name_file(&entry->object, slot, ready.descriptor,
				 file_table_find(ready.descriptor));
}

static void explain_child(struct blocking_entry *entry, int32_t child)
{
	if (child <= 0)
		return;
	entry->waker = (struct waker){ child, child, entry->time };
	object_set(&entry->object, OBJECT_CHILD, &child, sizeof child);
}

static void explain_system(struct blocking_entry *entry, const char *command)
{
	if (!command)
		return;
	explain_child(entry,
		      find_stamp(entry, wakers_shell_key(weft_runtime.identity.pid, command)).pid);
	object_set(&entry->object, OBJECT_TEXT, command, strnlen(command, OBJECT_NAME_SIZE));
}

static void explain_pclose(struct blocking_entry *entry, uint64_t pipe)
{
	uint64_t key = waker_key(waker_key(KEY_SHELL, weft_runtime.identity.pid), pipe);

	explain_child(entry, find_last_stamp(entry, key).pid);
}

void outcome_explain(struct blocking_entry *entry, struct arena_thread *slot,
		     const struct call_file *file, const struct call_outcome *outcome, int error)
{
	error = outcome->result < 0 ? error : 0;
	switch (outcome->type) {
	case OUTCOME_PLAIN:
		if (file->descriptor >= 0)
			explain_file(entry, slot, file, outcome->result, error);
		else if (entry->kind == WAIT_SIGNAL && !error)
			entry->waker = find_signaller(entry);
		break;
	case OUTCOME_OPEN:
		explain_open(entry, slot, outcome, error);
		break;
	case OUTCOME_CONNECT:
		explain_connect(entry, outcome, error);
		break;
	case OUTCOME_POLL:
	case OUTCOME_SELECT:
	case OUTCOME_EPOLL:
		explain_readiness(entry, slot, outcome);
		break;
	case OUTCOME_KEY:
		if (file->descriptor >= 0)
			explain_file(entry, slot, file, outcome->result, error);
		if (!error)
			entry->waker = find_stamp(entry, outcome->key);
		break;
	case OUTCOME_CHILD:
		explain_child(entry, outcome->child);
		break;
	case OUTCOME_SYSTEM:
		explain_system(entry, outcome->text);
		break;
	case OUTCOME_PCLOSE:
		explain_pclose(entry, outcome->key);
		break;
	}
	if (error == EINTR)
		entry->waker = find_signaller(entry);
	else if (error == ETIMEDOUT || error == EAGAIN)
		entry->flags |= BLOCK_TIMED_OUT;
}
