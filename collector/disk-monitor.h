/*
 * Watches the output folder and the disk that it is on. Once LTTng has failed to write a stream,
 * the stream is lost for good. So a recording is ended while there is still room for all that it
 * has emitted.
 */
#pragma once

#include "session/plan.h"

/* Fails if there is no room even for an empty trace. The plan must have a folder. */
bool disk_monitor_init(const Plan *plan, GError **error);

/*
 * Call this after each pass, with the bytes emitted so far. If the recording has to end, it reports
 * the reason through problems_add() and returns false.
 */
bool disk_monitor_check(uint64_t emitted);

/* Returns the size of the streams as of the last second, or 0. It stands still once they rotate. */
uint64_t disk_monitor_bytes_written(void);

/* Reports a problem and returns false if the folder has been removed, moved or replaced. */
bool disk_monitor_has_folder(void);

/* Fails if writing @bytes would leave the disk nearly full. Any thread may call it. */
bool disk_monitor_has_room(uint64_t bytes, GError **error);

/* Call this after the session has ended. It reports a problem if LTTng did not write everything. */
void disk_monitor_verify(void);
