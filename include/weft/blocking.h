/*
 * What the wrappers of libc's blocking calls leave in the arena: the call that each thread is in,
 * and an entry in its ring for each call that was recorded. Times are in ticks.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <urcu/arch.h>
#include <urcu/system.h>

#include "weft/record.h"

/* The outermost wrapped call that a thread is in. Only that thread writes it. */
struct open_call {
	uint64_t since;     /* 0 if there is no call. It is written after the other members. */
	uintptr_t caller;   /* The wrapper's return address. */
	uintptr_t cfa;      /* The wrapper's CFA, which is the caller's stack pointer. */
	uint32_t site;      /* The id of a stack that has only the caller. */
	int32_t descriptor; /* -1 if the call does not wait for exactly one. */
	uint8_t kind;
};

/* Copies another thread's call. Fails if there is none, or if it ended during the copy. */
static inline bool open_call_read(const struct open_call *shared, struct open_call *call)
{
	uint64_t since = CMM_LOAD_SHARED(shared->since);

	/* These pair with the barriers in blocking_begin(). */
	cmm_smp_rmb();
	*call = *shared;
	cmm_smp_rmb();
	call->since = since;
	return since && CMM_LOAD_SHARED(shared->since) == since;
}

#define ENTRY_BLOCKING_CALL SUBJECT_FIRST_TYPE(SUBJECT_BLOCKING)

/* A longer name keeps its end, which says most about a path. */
#define OBJECT_NAME_SIZE 256

/* The process stores what the kernel gave it, and the drain makes text of that. */
enum object_format {
	OBJECT_NONE,
	OBJECT_TEXT,    /* It has no final NUL. */
	OBJECT_ADDRESS, /* A struct sockaddr. */
	OBJECT_CLIENT,  /* The struct sockaddr at which a connection was accepted. */
	OBJECT_SOCKET,  /* The uint32_t inode of a socket that has no address. */
	OBJECT_CHILD,   /* An int32_t pid. */
};

/* What a call waited for. */
struct object_name {
	uint32_t format;
	uint32_t size;
	char bytes[OBJECT_NAME_SIZE];
};

/* The thread that ended a wait, and when it did so. It is all zeroes if that is unknown. */
struct waker {
	int32_t pid;
	int32_t tid;
	uint64_t time;
};

/* A ring entry for a call that has returned. It ends with the last word of the name. */
struct blocking_entry {
	uint8_t type;
	uint8_t kind;
	uint8_t flags; /* Of enum block_flag. */
	uint32_t stack;
	uint64_t time;
	uint64_t since;
	uint64_t weight;     /* For a sample of the short calls, the time that it stands for. */
	uint64_t running_ns; /* The thread's CPU clock, or 0. */
	struct waker waker;
	struct object_name object;
};

static inline size_t blocking_entry_size(size_t name_size)
{
	return offsetof(struct blocking_entry, object.bytes) + (name_size + 7) / 8 * 8;
}

#define RECENT_NAMES 4
#define RECENT_SITE_BITS 4

struct arena_thread_blocking {
	struct open_call open;
	/* The drain sets this, as only it knows how long a tick is. Such a call is always recorded.
	 */
	uint64_t long_ticks;

	/* Only the thread uses the rest. See runtime/blocking/blocking.c. */
	uint64_t short_ticks; /* The time in short calls that no sample stands for yet. */
	uint64_t sample_ticks;
	uint64_t budget_spent_until;
	struct recent_site {
		uint64_t key;
		uint32_t stack;
	} recent_sites[1 << RECENT_SITE_BITS];
	struct recent_name {
		uint32_t serial; /* That of the open file, or 0. */
		struct object_name name;
	} recent_names[RECENT_NAMES];
};
