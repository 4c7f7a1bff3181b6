/*
 * Watches the output folder and the disk that it is on. A stream that LTTng has once failed to
 * write is lost for good, so a recording ends while there is still room for all that it has
 * emitted.
 */
#pragma once

#include "session/plan.h"

typedef struct DiskMonitor DiskMonitor;

/* Fails if there is no room even for an empty trace. It lasts as long as the collector. */
DiskMonitor *disk_monitor_new(const Plan *plan, GError **error);

/*
 * To be called after each pass, with the bytes emitted so far. Returns false, having added the
 * trouble, if the recording has to end.
 */
bool disk_monitor_check(DiskMonitor *disk, uint64_t emitted);

/* Adds the trouble if the folder is no longer the one that the recording began in. */
bool disk_monitor_has_folder(const DiskMonitor *disk);

/* Fails if writing @bytes would leave the disk nearly full. Any thread may call it. */
bool disk_monitor_has_room(const DiskMonitor *disk, uint64_t bytes, GError **error);

/* Once the session has ended: adds the trouble if LTTng has not written all that was emitted. */
void disk_monitor_verify(const DiskMonitor *disk);
