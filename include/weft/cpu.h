/*
 * The part of the arena that holds CPU samples. A signal handler writes them, and it may interrupt
 * a thread that is writing to its ring. So each thread has a separate queue for samples.
 */
#pragma once

#include "weft/record.h"

/* At the default rate this holds half a second of samples, or a hundred passes of the drain. */
#define CPU_QUEUE_SIZE 128

/* Reading a process's CPU clock takes up to 0.2 us for each thread, so it is done this rarely. */
#define CPU_CLOCK_INTERVAL_PER_THREAD_NS 100000ULL

#define CPU_PID_NAMESPACE "/proc/self/ns/pid"

/* Why a thread has no CPU timer. These numbers are written to the trace. */
enum cpu_obstacle {
	CPU_NO_OBSTACLE = 0,
	CPU_SANDBOX = 1,     /* A seccomp filter might forbid the return from a signal handler. */
	CPU_SMALL_STACK = 2, /* Its alternate signal stack has no room for the handler. */
	CPU_NO_TIMER = 3,    /* The kernel refused a timer, or memory for a signal stack. */
	CPU_OBSTACLES
};

/* @address is kept out of the stack, or each sampled instruction would need a stack of its own. */
struct cpu_sample {
	uint64_t time;
	uint64_t address; /* 0 if the thread was working for weft. */
	uint32_t callers; /* A stack id. */
	uint16_t module;
	uint16_t periods; /* How many timer periods the sample stands for. */
};

struct arena_thread_cpu {
	uint32_t obstacle; /* The most recent cpu_obstacle. */
	uint32_t head;     /* The number of samples written so far. */
	uint32_t tail;     /* The number of samples read so far. */
	struct cpu_sample queue[CPU_QUEUE_SIZE];
};

struct arena_cpu {
	uint64_t period_ns;      /* 0 unless stacks are sampled. */
	uint64_t used_before_ns; /* The process's CPU clock when this image began. */
	/* The inode of the pid namespace. The drain can read the CPU clock only from inside it. */
	uint64_t pid_namespace;
	uint32_t is_optional; /* Nothing that the user has asked for needs the timers. */
};
