/*
 * Notices the programs that a recorded process starts, and that never reach the collector, while
 * there is still time to do something about it. The report finds the same ones in the trace.
 *
 * A launch is answered by the greeting of a new image, or by the note that it failed. These come by
 * different ways and in any order, so they are matched by pid and compared by their times.
 */
#pragma once

#include "collector/listener.h"

typedef struct Untraced Untraced;

Untraced *untraced_new(void);
void untraced_free(Untraced *untraced);

/* With @same_pids, the process that made the launch numbers pids as we do. */
void untraced_note_launch(Untraced *untraced, const struct arena_launch *launch, bool same_pids);
void untraced_note_new_image(Untraced *untraced, const struct new_image *new_image);

/* With @certain, the process has been seen to have no arena any more. */
typedef void UntracedFound(pid_t pid, bool certain, void *data);

/*
 * To be called after each pass. Tells the user of each new one, and @found of those that are still
 * running. The @last call waits for no more answers.
 */
void untraced_check(Untraced *untraced, bool last, UntracedFound *found, void *data);

/* Names all so far, or those that are still @running, with the cure. NULL if there are none. */
char *untraced_describe(const Untraced *untraced, bool running);
