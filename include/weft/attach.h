/*
 * The protocol by which weft starts and stops a recording in a process that is already running.
 *
 * The injector, in attach/, borrows one thread and makes it load libweft-record.so, with RTLD_NOW
 * and RTLD_GLOBAL. The thread then calls weft_attach(). The library stays loaded afterwards, so
 * each later request only calls that function again.
 *
 * The arena reaches the collector as weft/handover.h describes. If the process is in another
 * network namespace, the injector has made the collector listen there too.
 */
#pragma once

#include "weft/handover.h"

#define ATTACH_FUNCTION "weft_attach"
#define ATTACH_STATUS "weft_attach_status"

#define ATTACH_HANDOVER_SIZE 512
#define ATTACH_LIBRARY_SIZE 256

/*
 * An attached process has none of weft's variables. It adds LD_PRELOAD and then this one to the end
 * of the environment of each program that it starts, and that program removes both again. The value
 * is as in HANDOVER_VARIABLE.
 */
#define ATTACH_VARIABLE "WEFT_ATTACHED"

enum attach_action {
	/* An earlier recording, whose collector must have gone, is ended first. */
	ATTACH_START,
	/* A process also stops by itself once its arena is detached, or its collector has gone. */
	ATTACH_STOP,
};

/* It is valid only during the call. */
struct attach_request {
	uint64_t magic; /* ARENA_MAGIC. */
	uint32_t action;
	char handover[ATTACH_HANDOVER_SIZE]; /* A value of HANDOVER_VARIABLE, for ATTACH_START. */
	char library[ATTACH_LIBRARY_SIZE];   /* The path for the children to preload, or "". */
};

/* The library exports one of these as ATTACH_STATUS. The injector reads it without a stop. */
struct attach_status {
	uint64_t magic; /* ARENA_MAGIC, from the moment that the library is loaded. */
	/*
	 * The name of the collector's socket while the process is recorded, whether it was attached
	 * to, forked or started by `weft record`. Otherwise it is all zeroes.
	 */
	char collector[HANDOVER_NAME_LENGTH];
};

/*
 * Returns 0 or an errno value. EAGAIN means that nothing has changed, and that another moment or
 * another thread may do.
 *
 * The calling thread was stopped in a system call or in the program's own code, and may hold any of
 * the program's locks. It is not in a signal handler, the allocator, the dynamic linker or a
 * callback from libc, but it may be blocked below a wrapper. Other threads keep running.
 *
 * The thread is on a stack of 256 KiB that the injector has mapped, with every signal blocked but
 * signal 33 and one that it ignores. It holds the recursive lock that dlopen() and dlclose()
 * take. Its registers, errno and dlerror() are restored afterwards. The function must not unblock a
 * signal, or reach a cancellation point. It must not call nanosleep() either, which would make the
 * kernel forget how to restart the thread's own call.
 */
typedef int AttachFunction(const struct attach_request *request);
