/*
 * The sampler's access to a process's arena (see weft/threads.h). The collector has the arena
 * mapped. The drop-in's arena is private, and is read and written through /proc/PID/mem.
 *
 * A descriptor for that file stays with the program that was running when it was opened. So after
 * an exec it reads and writes nothing, and can never reach a set-user-ID program.
 */
#pragma once

#include "os/descriptor.h"
#include "weft/arena.h"

struct arena_link {
	struct arena *mapped; /* It is NULL for the drop-in. */
	bool is_outside;      /* The process has no arena: the mapped one is only ours. */
	Descriptor memory;    /* With a mapped arena, this is opened only to read extents. */
	uint64_t address;     /* Where the drop-in has its arena. */
	struct sampler_status status; /* arena_link_publish() writes this. */
	uint32_t published_head;
	uint32_t tail;
};

enum link_state {
	LINK_READY,
	LINK_WAITING, /* The process is still starting, or another recording is sampling it. */
	LINK_FORBIDDEN,
	LINK_BROKEN, /* The process has ended, or runs another program. */
};

void arena_link_init(struct arena_link *link, struct arena *mapped);

/* Tells the drain that the sampler has gone. */
void arena_link_deinit(struct arena_link *link);

/* Call this before each round. @tid is any living thread in the folder @tasks. */
enum link_state arena_link_prepare(struct arena_link *link, int tasks, pid_t tid, uint64_t now);

/* Opens the process's memory for reading. Returns -1 if it should have this arena and has not. */
int arena_link_open_memory(const struct arena_link *link, int tasks, pid_t tid);

bool arena_link_read(const struct arena_link *link, size_t offset, void *buffer, size_t size);
bool arena_link_write(const struct arena_link *link, size_t offset, const void *data, size_t size);

/* What a thread's wrappers say that it is doing. */
struct wrapped_wait {
	enum {
		NOT_WRAPPED,
		WRAPPED_CALL,
		WRAPPED_WAIT
	} type;
	/* The wrapper's return address, or 0 if the wrapper has recorded the whole stack already.
	 */
	uint64_t caller;
	uint64_t cfa; /* It is 0 if it is not known. */
};

struct wrapped_wait arena_link_read_slot(const struct arena_link *link, int32_t tid);

static inline bool arena_link_has_room(const struct arena_link *link)
{
	return link->status.head - link->tail < SAMPLER_QUEUE_SIZE;
}

/* The drain sees a sample only after the next arena_link_publish(). */
void arena_link_add_sample(struct arena_link *link, const struct thread_sample *sample);
void arena_link_publish(struct arena_link *link, uint64_t now);
