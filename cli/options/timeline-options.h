/* The options that drop short or deep calls from a timeline, for replay and for Perfetto. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/timeline/timeline-filter.h"
#include "cli/options/options.h"
#include "cli/options/quantity.h"
#include "os/notice.h"

typedef struct {
	char *depth;
	char *min_duration;
} TimelineOptions;

/* clang-format off */
#define TIMELINE_OPTIONS(options) \
	{ "depth", 0, 0, G_OPTION_ARG_FILENAME, &(options)->depth, \
	  "Only this many levels of calls", "N" }, \
	{ "min-duration", 0, 0, G_OPTION_ARG_FILENAME, &(options)->min_duration, \
	  "Only what took at least this long, such as 10us", "TIME" }
/* clang-format on */

static inline bool timeline_options_parse(const TimelineOptions *options, TimelineLimits *limits,
					  GError **error)
{
	guint64 depth = 0;

	if (options->depth &&
	    !g_ascii_string_to_unsigned(options->depth, 10, 1, G_MAXUINT, &depth, NULL))
		return fail_usage(error, "--depth takes a number of levels from 1, not '%s'",
				  options->depth);
	limits->depth = depth;
	return quantity_parse_time("--min-duration", options->min_duration,
				   &limits->min_duration_ns, error);
}

static inline void timeline_options_clear(TimelineOptions *options)
{
	g_free(options->depth);
	g_free(options->min_duration);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimelineOptions, timeline_options_clear)

/* The recording's --min-wait leaves things out of a timeline, much as --min-duration does. */
static inline void timeline_options_warn_of_sums(const Profile *profile)
{
	if (lock_profile(profile)->min_wait_ns)
		notice_print("the timeline lacks the waits and holds that --min-wait summed up");
}
