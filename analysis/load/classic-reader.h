/*
 * Builds a profile from classic events, weft's or the stock helpers', with LTTng's state dump for
 * the modules. How much they show depends on the contexts that the session added.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/event.h"

typedef struct ClassicReader ClassicReader;

ClassicReader *classic_reader_new(Profile *profile);

/* Ignores other events. */
void classic_reader_add(ClassicReader *reader, const Event *event);

/* LTTng has discarded events here. */
void classic_reader_skip(ClassicReader *reader);

/*
 * Frees the reader. A process that also has weft:* events must be in the profile by now: those say
 * more, and its classic ones are then left out. In a trace that @is_lossy, any process may lack
 * events.
 */
void classic_reader_finish(ClassicReader *reader, bool is_lossy);
