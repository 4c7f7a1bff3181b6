/*
 * libbabeltrace2 maps 8 MiB of each stream at a time, and there is a stream for each CPU of each
 * host. What it has read of those would stay in the process's memory.
 */
#pragma once

#include <glib.h>

/*
 * Lets go of the mapped pages of the files in the folders @traces; any that is needed again comes
 * back from the page cache. Only for the process that runs libbabeltrace2.
 */
void mapped_pages_release(const GPtrArray *traces);
