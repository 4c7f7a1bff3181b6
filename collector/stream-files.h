/* The files of packets that LTTng writes, as far as they can be understood without the metadata. */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* What @path takes on the disk: each file and folder counts in whole pages. */
uint64_t stream_files_disk_usage(const char *path);

/*
 * LTTng tells nobody that it could not write. This fails if the trace in @folder is empty, has a
 * torn packet, or stops before the time @until. It looks at a large trace only for a few seconds.
 */
bool stream_files_verify(const char *folder, uint64_t until, GError **error);

/*
 * Removes the oldest files under @folder, until @bytes are freed or each stream has only its
 * newest. Returns the time from which nothing has been removed, or 0 if nothing was at all.
 */
uint64_t stream_files_trim(const char *folder, uint64_t bytes);

/*
 * Makes a trace in the folder @to, of the packets under @from that end after @since and no later
 * than @until. Removes each file that has no later packet. Sets *@count to the number of packets.
 */
bool stream_files_extract(const char *from, const char *to, uint64_t since, uint64_t until,
			  unsigned *count);
