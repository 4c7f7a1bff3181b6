/*
 * CPU samples in the arena. A signal handler writes them, at any point of a thread's other
 * recording, so they have a queue of their own beside its ring.
 */
#pragma once

#include "weft/record.h"

/* Half a second of one thread's samples at the default rate: a hundred passes of the drain. */
#define CPU_QUEUE_SIZE 128

#define CPU_PID_NAMESPACE "/proc/self/ns/pid"

/* Why a thread has no CPU timer. These numbers reach the trace. */
enum cpu_obstacle {
	CPU_NO_OBSTACLE = 0,
	CPU_SANDBOX = 1,     /* A seccomp filter might forbid the return from a signal handler. */
	CPU_SMALL_STACK = 2, /* Its alternate signal stack has no room for one. */
	CPU_NO_TIMER = 3,    /* The kernel refused a timer, or memory for a signal stack. */
	CPU_OBSTACLES
};

/* The interrupted address is not in the stack, or each would fill the table with a copy of it. */
struct cpu_sample {
	uint64_t time;
	uint64_t address; /* 0 if the thread was working for weft. */
	uint32_t callers; /* A stack. */
	uint16_t module;
	uint16_t periods; /* How many of them it stands for. */
};

struct arena_thread_cpu {
	uint32_t obstacle; /* The last that it met. */
	uint32_t head;     /* Samples ever written. */
	uint32_t tail;     /* Samples ever read. */
	struct cpu_sample queue[CPU_QUEUE_SIZE];
};

struct arena_cpu {
	uint64_t period_ns;      /* 0 unless stacks are sampled. */
	uint64_t used_before_ns; /* The process's CPU clock when this image began. */
	uint64_t pid_namespace;  /* Its inode: the drain can read that clock only in the same. */
};
