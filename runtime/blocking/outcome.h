/* Works out what a recorded call waited for, and who ended the wait. */
#pragma once

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "runtime/blocking/file-table.h"

/* Says which members of struct call_outcome explain a call. */
enum outcome_type {
	OUTCOME_PLAIN,   /* It has at most a descriptor. */
	OUTCOME_OPEN,    /* It opened @text. */
	OUTCOME_CONNECT, /* It connected its descriptor to @address. */
	OUTCOME_POLL,
	OUTCOME_SELECT,
	OUTCOME_EPOLL,
	OUTCOME_KEY,    /* Its waker stamps @key. */
	OUTCOME_CHILD,  /* It waited for @child, which is 0 if none has ended. */
	OUTCOME_SYSTEM, /* It ran the command @text. */
	OUTCOME_PCLOSE, /* It closed the pipe that has @key. */
};

/*
 * What a wrapper knows once its call has returned. The pointers are the program's, and are followed
 * only if the result shows that the kernel could read them.
 */
struct call_outcome {
	enum outcome_type type;
	long result; /* If it is negative, errno says why. */
	union {
		const char *text;
		uint64_t key;
		int32_t child;
		struct {
			const struct sockaddr *address;
			socklen_t address_size;
		};
		struct {
			const struct pollfd *polled;
			nfds_t polled_count;
		};
		struct {
			int limit;
			const fd_set *readable;
			const fd_set *writable;
			const fd_set *exceptional;
		};
		struct {
			int epoll;
			const struct epoll_event *events;
		};
	};
};

/* The descriptor of a call, as it was when the call began. */
struct call_file {
	int descriptor; /* -1 if the call has none. */
	uint32_t serial;
	enum direction direction;
};

/*
 * Fills in the object and the waker of an entry that has its times and its kind, and may correct
 * the kind and add flags. @error is the call's errno. Guard held.
 */
void outcome_explain(struct blocking_entry *entry, struct arena_thread *slot,
		     const struct call_file *file, const struct call_outcome *outcome, int error);

/* epoll_wait() returns only the program's own @data, so this notes the descriptor that has it. */
WEFT_SHARED void weft_outcome_note_epoll(int epoll, int descriptor, uint64_t data);
