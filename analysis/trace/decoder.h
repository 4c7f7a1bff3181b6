/*
 * Runs libbabeltrace2 on a thread of its own, and queues its messages for the reader.
 *
 * The library trusts its input: one wrong bit can make it abort, loop, or build an array of four
 * billion fields. Then its thread is stopped where it stands, and the messages so far still count.
 * That thread allocates from a heap of its own, so whatever it was doing leaves the reader's whole.
 */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <stdbool.h>

/* What libbabeltrace2 may use for a step of size 1. A sound event takes microseconds. */
#define DECODER_STEP_SECONDS_MAX 2
#define DECODER_STEP_MIB_MAX 256

typedef struct Decoder Decoder;

/* One at a time: it handles the signals of a crash for as long as it lasts. */
Decoder *decoder_start(void (*decode)(Decoder *decoder, void *data), void *data);

/* The next message, valid until the next call; NULL at the end. */
const bt_message *decoder_next(Decoder *decoder);

/* Frees it, at any point. Returns NULL, or how libbabeltrace2 broke down. */
char *decoder_finish(Decoder *decoder);

/* The rest is for @decode. */

/* Until the next, libbabeltrace2 may use @size times the limits above. */
void decoder_begin_step(Decoder *decoder, unsigned size);

/* Takes the reference. Returns false once the reader wants no more. */
bool decoder_put(Decoder *decoder, const bt_message *message);

/* Waits until the reader is done with all messages. It has to be before their graph goes. */
void decoder_flush(Decoder *decoder);
