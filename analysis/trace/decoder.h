/*
 * Runs libbabeltrace2 in a child process, which sends a stream of bytes to the parent.
 *
 * The library trusts its input: one wrong bit can make it abort, loop, or build an array of four
 * billion fields. The child then dies, or is killed for exceeding a limit. The bytes go through
 * shared memory, so the parent still gets all that was written before that.
 */
#pragma once

#include "analysis/error.h"

/* The child may use this much for a step of size 1. A valid event takes microseconds. */
#define DECODER_STEP_SECONDS_MAX 2
#define DECODER_STEP_MIB_MAX 256

typedef struct Decoder Decoder;

/* Forks, and calls @decode in the child. Returns NULL if the child cannot be started. */
Decoder *decoder_start(void (*decode)(Decoder *decoder, void *data), void *data, GError **error);

/* Returns false if the stream ends before @size bytes. */
bool decoder_read(Decoder *decoder, void *bytes, size_t size);

/*
 * Ends the child and frees the decoder, even in mid-stream. Returns why the child failed, or NULL.
 */
char *decoder_finish(Decoder *decoder);

/* Only the child calls the functions below. */

/* Starts a new step of work, which may use @size times the limits above. */
void decoder_begin_step(Decoder *decoder, unsigned size);

void decoder_write(Decoder *decoder, const void *bytes, size_t size);
