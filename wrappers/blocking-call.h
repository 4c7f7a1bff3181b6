/*
 * The macros that wrap a call of libc's that may block. Each evaluates @real_call between two
 * readings of the clock, and gives its result. Any further arguments initialize a struct
 * call_outcome. They are evaluated only if the call may be recorded, and can refer to `result`.
 *
 * They must be used in the exported function itself, whose caller the recorded stack begins with.
 * They add no cancellation point, and keep errno.
 */
#pragma once

#include <errno.h>

#include "runtime/blocking/blocking.h"
#include "runtime/locks/file-holds.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

static inline void blocking_call_cleanup(const struct blocking_call *call)
{
	if (caa_unlikely(call->open.since))
		weft_blocking_abandon(call);
}

#define TIMED_CALL(wait_kind, file_descriptor, file_direction, begin, real_call, ...)            \
	({                                                                                       \
		__attribute__((cleanup(blocking_call_cleanup))) struct blocking_call call = {    \
			.open = { .caller = CALLER(),                                            \
				  .cfa = (uintptr_t)__builtin_dwarf_cfa(),                       \
				  .descriptor = (file_descriptor),                               \
				  .kind = (wait_kind) },                                         \
			.file = { (file_descriptor), .direction = (file_direction) },            \
		};                                                                               \
                                                                                                 \
		if (backend_traces_waits() && !backend_ignores_caller(call.open.caller) &&       \
		    blocking_may_begin(call.open.cfa, call.open.caller))                         \
			(begin);                                                                 \
                                                                                                 \
		__auto_type result = (real_call);                                                \
                                                                                                 \
		if (blocking_end(&call))                                                         \
			weft_blocking_finish(                                                    \
				&call, &(struct call_outcome){ .result = result, __VA_ARGS__ }); \
		call.open.since = 0;                                                             \
		result;                                                                          \
	})

/* A call that has no descriptor. */
#define BLOCKING(kind, real_call, ...) \
	TIMED_CALL(kind, -1, DIRECTION_READ, blocking_begin(&call, 0), real_call, __VA_ARGS__)

/* One that also stamps @key in the waker table. */
#define BLOCKING_WITH_KEY(kind, key, real_call, ...) \
	TIMED_CALL(kind, -1, DIRECTION_READ, blocking_begin(&call, key), real_call, __VA_ARGS__)

/* A call on a descriptor. WAIT_FILE stands for whatever kind the descriptor has. */
#define BLOCKING_ON_FILE(kind, descriptor, direction, real_call, ...)                     \
	TIMED_CALL(kind, descriptor, direction, blocking_begin_on_file(&call), real_call, \
		   __VA_ARGS__)

#define READING(descriptor, real_call) \
	BLOCKING_ON_FILE(WAIT_FILE, descriptor, DIRECTION_READ, real_call)
#define WRITING(descriptor, real_call) \
	BLOCKING_ON_FILE(WAIT_FILE, descriptor, DIRECTION_WRITE, real_call)

/* These pass the kind, because in a sandbox weft cannot ask what a descriptor is. */
#define RECEIVING(socket, real_call) \
	BLOCKING_ON_FILE(WAIT_SOCKET, socket, DIRECTION_READ, real_call)
#define SENDING(socket, real_call) BLOCKING_ON_FILE(WAIT_SOCKET, socket, DIRECTION_WRITE, real_call)

/* Stamps a call that may wake the other end of @descriptor, but is not timed as a call on it. */
static inline void blocking_note_wakeup(int descriptor, enum direction direction)
{
	if (!backend_traces_waits() || !thread_has_slot() || weft_thread.guard_cfa)
		return;

	uint64_t key = file_table_find(descriptor)->key;
	uint64_t now = process_now();

	if (key)
		wakers_stamp(key | direction, now, now);
}

/* Call this before sending a signal. The number 0 only tests that the process exists. */
static inline void blocking_note_signal(pid_t pid, int number)
{
	if (number && backend_traces_waits())
		weft_wakers_note_signal(pid);
}

/* Call this before the program closes a range of descriptors. */
static inline void before_closing(unsigned first, unsigned last, uintptr_t caller)
{
	file_holds_before_close(first, last, caller);
	weft_file_table_note_closing(first, last);
}

/* Returns -1 for a stream in memory. Unlike fileno(), it never sets errno. */
static inline int stream_descriptor(FILE *stream)
{
	int saved_errno = errno;
	int descriptor = fileno_unlocked(stream);

	errno = saved_errno;
	return descriptor;
}
