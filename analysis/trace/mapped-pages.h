/*
 * Keeps the memory of the decoder's child small.
 *
 * libbabeltrace2 maps 8 MiB of each stream at a time, and there is a stream for each CPU of each
 * host. The pages that it has read would otherwise stay resident.
 */
#pragma once

#include <glib.h>

/*
 * Drops the mapped pages of the files in the folders @traces. A page that is needed again comes
 * back from the page cache. Only the decoder's child may call this.
 */
void mapped_pages_release(const GPtrArray *traces);
