/*
 * Runs libbabeltrace2 in a child process, which sends the reader a stream of bytes.
 *
 * The library trusts its input: one wrong bit can make it abort, loop, or build an array of four
 * billion fields. The child then dies, or is killed for passing a limit. The bytes go through
 * shared memory, so the reader still gets all that was written before that.
 */
#pragma once

#include "analysis/error.h"

/* What libbabeltrace2 may use for a step of size 1. A sound event takes microseconds. */
#define DECODER_STEP_SECONDS_MAX 2
#define DECODER_STEP_MIB_MAX 256

typedef struct Decoder Decoder;

/* Calls @decode in the child. Returns NULL if there can be no child. */
Decoder *decoder_start(void (*decode)(Decoder *decoder, void *data), void *data, GError **error);

/* Returns false if the stream ends before @size bytes. */
bool decoder_read(Decoder *decoder, void *bytes, size_t size);

/* Ends the child and frees the decoder, at any point. Returns NULL, or how the child broke down. */
char *decoder_finish(Decoder *decoder);

/* The rest is for @decode. */

/* Until the next step begins, libbabeltrace2 may use @size times the limits above. */
void decoder_begin_step(Decoder *decoder, unsigned size);

void decoder_write(Decoder *decoder, const void *bytes, size_t size);
