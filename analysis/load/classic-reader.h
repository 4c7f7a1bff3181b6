/*
 * Reads classic events into a profile. They may come from weft's drop-in or from LTTng's own
 * helpers. LTTng's state dump gives the modules, and how much else the events show depends on the
 * contexts that the session added.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/event.h"

typedef struct ClassicReader ClassicReader;

ClassicReader *classic_reader_new(Profile *profile);

/* It ignores events of other kinds. */
void classic_reader_add(ClassicReader *reader, const Event *event);

/* Tells the reader that LTTng has discarded events at this point. */
void classic_reader_skip(ClassicReader *reader);

/*
 * Finishes the images and frees the reader. A process that also has weft:* events must be in the
 * profile by now, so that its classic events can be left out. If the trace @is_lossy, any process
 * may lack events.
 */
void classic_reader_finish(ClassicReader *reader, bool is_lossy);
