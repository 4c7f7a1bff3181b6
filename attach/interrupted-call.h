/*
 * Undoes what a ptrace stop does to a system call. The kernel restarts most calls by itself. But it
 * makes some fail with EINTR, and forgets how long they had waited.
 */
#pragma once

#include <sys/user.h>

#include "attach/glibc.h"
#include "sampler/unwinder/stack-walk.h"

/* What a stop costs a thread that is blocked in the call. A later kind costs less. */
enum call_kind {
	CALL_OTHER,
	CALL_TRANSFER,  /* Part of the data may have been copied. */
	CALL_RECEIVING, /* If the socket has a time limit, that starts again. */
	CALL_TIMED,     /* weft has to work out how much of the time limit is left. */
	CALL_WAITING,   /* The kernel restarts it exactly. */
};

enum call_kind interrupted_call_kind(const struct blocked_position *position);

/* Returns the registers of a stopped thread in the form that /proc has for a blocked one. */
struct blocked_position interrupted_call_position(const struct user_regs_struct *registers);

/* Returns whether the kernel will restart a call when the thread goes on with @registers. */
bool interrupted_call_restarts(const struct user_regs_struct *registers);

/*
 * If the call has failed with EINTR, this makes the kernel restart it, with @elapsed_ns less to
 * wait. It still fails if a signal handler runs first. Returns whether @registers have changed.
 */
bool interrupted_call_restart(const RemoteProcess *process, const struct glibc *glibc,
			      struct user_regs_struct *registers, uint64_t elapsed_ns);

/*
 * Does the kernel's part in a restart, for a thread that will load @registers by itself. Returns
 * whether a signal handler has to make the call fail with EINTR.
 */
bool interrupted_call_rewind(struct user_regs_struct *registers);
