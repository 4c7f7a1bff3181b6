/* Starts a child that goes on running weft's own code, and talks to its parent over a socket. */
#pragma once

#include <sys/types.h>

#include "analysis/error.h"

/* Returns what fork() does. In each process, *@channel is its own end of a stream socket. */
pid_t fork_with_socket(int *channel, GError **error);

/* Closes every descriptor above @last_standard except @kept, which may be -1. */
void fork_close_inherited(int kept, int last_standard);
