/* In the decoder's child: turns libbabeltrace2's messages into those of message.h. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "analysis/trace/decoder.h"
#include "analysis/trace/message.h"

/* Call this once, before the other functions. */
void encoder_init(void);

/* Takes the reference. */
void encoder_put(Decoder *decoder, const bt_message *message);

/* For the kinds of message that are a string. */
void encoder_put_text(Decoder *decoder, enum trace_message_kind kind, const char *text);
