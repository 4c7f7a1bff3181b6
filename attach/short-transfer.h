/*
 * A ptrace stop ends a blocking transfer after the bytes that have been copied so far, and many
 * programs take that for an error. weft stops no thread that it sees in a transfer. But a thread
 * may begin one between the look and the stop.
 */
#pragma once

#include <sys/user.h>

#include "attach/glibc.h"

/*
 * If the stop has cut a transfer short, this makes the thread transfer the rest, and then return
 * the sum. Returns whether @registers have changed.
 */
bool short_transfer_finish(const RemoteProcess *process, const struct glibc *glibc, pid_t tid,
			   struct user_regs_struct *registers);
