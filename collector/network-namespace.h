/* An abstract socket is known only in one network namespace, so a container needs its own. */
#pragma once

#include <sys/types.h>

/* Returns a Unix socket of @type in the network namespace of @pid, or -1 and sets errno. */
int network_namespace_socket(pid_t pid, int type);
