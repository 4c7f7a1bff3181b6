/* For `go tool pprof` and whatever else reads its format. */
#pragma once

#include "analysis/export/export.h"

/* One column for each of the @count metrics. The first with anything in it is the default. */
void export_pprof(const Profile *profile, const Metric *const *metrics, size_t count,
		  bool all_frames, FILE *stream);
