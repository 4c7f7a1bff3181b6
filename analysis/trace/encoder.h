/* Turns libbabeltrace2's messages into those of message.h. It runs only in the decoder's child. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "analysis/trace/decoder.h"
#include "analysis/trace/message.h"

/* Call this once, before the other functions. */
void encoder_init(void);

/* Sends @message if the parent needs it, and releases the caller's reference to it. */
void encoder_put(Decoder *decoder, const bt_message *message);

/* Sends a message whose body is a string. */
void encoder_put_text(Decoder *decoder, enum trace_message_kind kind, const char *text);
