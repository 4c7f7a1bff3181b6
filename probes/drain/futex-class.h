/*
 * Decides what a futex is from the stack that waits on it. Each stack is classified once, by the
 * symbols of its innermost frames, and the records carry the result. So a report's totals do not
 * change when a binary goes missing.
 */
#pragma once

#include "probes/drain/mapped-table.h"
#include "probes/drain/module-file.h"

enum futex_class {
	FUTEX_UNCLASSIFIED,
	FUTEX_UNKNOWN,
	FUTEX_MUTEX, /* A thread that has waited for it always wakes the futex when it unlocks. */
	FUTEX_LOCK,  /* Any other lock. */
	FUTEX_RUST_READER,
	FUTEX_RUST_WRITER, /* It sleeps on the word after the lock's first. */
	FUTEX_ONCE,
	FUTEX_EVENT,
	FUTEX_THREADS_EVENT, /* The futex is the thread's, whatever it waits for. */

	/* These three, and FUTEX_UNKNOWN, are locks if their waiters give them back. */
	FUTEX_SEMAPHORE,
	FUTEX_ATOMIC, /* libstdc++'s wait, inlined so far that it may be a semaphore's. */
	FUTEX_GIVEN_BACK_SEMAPHORE,
	FUTEX_CLASSES
};

#define FUTEX_FRAME_BITS 10

/* What is known about the code at one address. */
struct futex_frame {
	uint64_t address;
	uint16_t module;
	uint8_t rule;       /* The index of the rule that it matches plus one, or 0. */
	bool passes_two[2]; /* Its call has the constant 2 as the fourth or the second argument. */
	bool is_in_glib;
};

/* It starts as zeroes. */
struct futex_classes {
	struct module_file file;
	char name[512];
	struct futex_frame frames[1 << FUTEX_FRAME_BITS];
	struct mapped_table *by_stack;
};

/* @hints are those of a wait with this stack. */
enum futex_class futex_class_of(struct drain *drain, uint32_t stack, unsigned hints);
void futex_class_set(struct drain *drain, uint32_t stack, enum futex_class futex_class);
