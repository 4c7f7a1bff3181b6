/*
 * Notices programs that a recorded process starts but that never reach the collector, so that the
 * user learns of them while the recording still runs. The report finds the same ones in the trace.
 *
 * A process notes each launch in its arena. The launch is confirmed when a new image connects, or
 * when a second note says that the exec failed. Notes and connections arrive in any order, so they
 * are matched by pid and compared by their times.
 */
#pragma once

#include "collector/listener.h"

void untraced_init(void);

/* @same_pids says that the launching process is in the collector's pid namespace. */
void untraced_note_launch(const struct arena_launch *note, bool same_pids);
void untraced_note_new_image(const struct new_image *new_image);

/* @certain says that the process has been seen to have no arena mapped. */
typedef void UntracedFound(pid_t pid, bool certain);

/*
 * Call this after each pass. It tells the user of each untraced program that it finds, and calls
 * @found if it knows the pid. With @last, every launch that is still unconfirmed counts as
 * untraced, and nothing is printed or called.
 */
void untraced_check(bool last, UntracedFound *found);

/* Describes the untraced programs, with advice. Returns NULL if there are none. */
char *untraced_describe(bool only_running);
