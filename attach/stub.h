/*
 * The stub is the machine code that a borrowed thread runs. It needs no help to find its way back,
 * so the tracer may die at any moment. It stops for the tracer only at system calls and at a signal
 * that the process ignores. Unlike breakpoints, those are harmless if nobody is watching.
 *
 * It is written to the unused bytes between the end of a module's code and the end of that page. It
 * stays there, because a thread that has lost its tracer may still be in it.
 */
#pragma once

#include <time.h>

#include "attach/glibc.h"
#include "weft/attach.h"

/* A function may keep data in this many bytes below its stack pointer. */
#define RED_ZONE 128

#define SYSCALL_SIZE 2

/* The value of stub_frame.result if the library could not be loaded, or lacks the function. */
#define STUB_NOT_LOADED (-1)

/* The addresses of places in the installed stub. */
struct stub {
	uint64_t call;            /* Start here, with the stack pointer at a struct stub_frame. */
	uint64_t finish_transfer; /* Start here, with it at a struct stub_transfer. */

	/* Each of the rest follows a system call. */
	uint64_t created;   /* The call returns a new memfd. Fill it, and then set the path. */
	uint64_t signalled; /* The call sends the thread stub_frame.end_signal. */
	uint64_t done; /* Only the signal mask and the general registers remain to be restored. */
};

/* The general registers, in the order in which the stub pops them. */
/* clang-format off */
#define STUB_REGISTERS(X) \
	X(rax) X(rbx) X(rcx) X(rdx) X(rsi) X(rdi) X(rbp) \
	X(r8) X(r9) X(r10) X(r11) X(r12) X(r13) X(r14) X(r15)

/* The functions of libc that the stub calls. */
#define STUB_FUNCTIONS(X) \
	X(__errno_location) X(pthread_mutex_trylock) X(pthread_mutex_unlock) \
	X(dlopen) X(dlsym) X(dlerror)
/* clang-format on */

#define STUB_MEMBER(name) uint64_t name;

/* It lies just below the thread's red zone, and is smaller than the frame of a signal. */
struct stub_frame {
	/* How the thread goes on by itself. An interrupted system call is made again. */
	struct {
		STUB_REGISTERS(STUB_MEMBER)
		uint64_t flags;
		uint64_t pc;
	} resume;
	uint64_t fails_on_signal; /* If a handler has run, that call returns EINTR instead. */
	uint64_t own_mask;
	uint64_t borrowed_mask;
	uint64_t end_signal; /* It tells the tracer that the work is over. It may be 0. */
	struct timespec no_time;

	struct {
		STUB_FUNCTIONS(STUB_MEMBER)
	} libc;
	uint64_t load_lock;
	uint64_t dlerror_offset;

	char memfd_name[48];
	char path[256];
	char function[sizeof ATTACH_FUNCTION];
	struct attach_request request;
	int64_t result;   /* It is 0, an errno value or STUB_NOT_LOADED. */
	uint64_t message; /* What dlerror() has returned. */
};

/* The rest of a transfer that a stop has cut short. It lies just below the red zone too. */
struct stub_transfer {
	uint64_t done; /* This many bytes are added to the result. */
	uint64_t rdi, rsi, rdx, pc;
	/* The arguments of the second call may point at these. */
	struct msghdr message;
	struct iovec parts[64];
};

/* Fails if no module has room, or if the process has gone on to another program. */
bool stub_install(const RemoteProcess *process, const struct glibc *glibc, struct stub *stub);
