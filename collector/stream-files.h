/*
 * Checks, trims and divides the stream files that LTTng writes. It reads only the packets' headers,
 * so it needs neither the metadata nor libbabeltrace2.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* Returns the disk space that @path takes. Each file and folder counts in whole pages. */
uint64_t stream_files_disk_usage(const char *path);

/*
 * LTTng does not report a failed write, so this checks the result. It fails if the trace in @folder
 * is empty, has an incomplete packet, or stops before the time @until. It gives up on a large trace
 * after a few seconds, and then succeeds.
 */
bool stream_files_verify(const char *folder, uint64_t until, GError **error);

/*
 * If a process dies in the middle of a tracepoint, LTTng never writes that packet or any later one
 * of that CPU, and reports no loss. This returns whether any stream of the application's own events
 * stops before the time @until. It too gives up after a few seconds.
 */
bool stream_files_have_stuck_buffer(const char *folder, uint64_t until);

#define STUCK_BUFFER_PROBLEM                                                                   \
	"some of the application's own events are missing: a process died in the middle of a " \
	"tracepoint, and LTTng cannot read that CPU's buffer from shortly before then"

/*
 * Removes the oldest files under @folder, until @bytes are freed or each stream has only its newest
 * file. Returns the time from which the trace is still whole, or 0 if it removed nothing.
 */
uint64_t stream_files_trim(const char *folder, uint64_t bytes);

/*
 * Makes a trace in the folder @to from the packets under @from that end after @since and no later
 * than @until. It removes each source file that has no later packet. Sets *@count to the number of
 * packets copied.
 */
bool stream_files_extract(const char *from, const char *to, uint64_t since, uint64_t until,
			  unsigned *count);

/*
 * New events can overwrite a buffer's oldest packets while LTTng copies them into a snapshot, which
 * leaves a gap. This makes each stream in @folder begin after its last gap. It ignores a gap that
 * ends after the time @moment, because the events of that time would go too.
 */
void stream_files_trim_to_last_gap(const char *folder, uint64_t moment);
