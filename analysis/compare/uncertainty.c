#include "analysis/compare/uncertainty.h"

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

uint64_t uncertainty_margin(const Accuracy *accuracy, Estimate part)
{
	double variance = part.variance;

	/* A clock's ticks add up to the total for certain. Chance decides only who gets them. */
	if (accuracy->tick_ns && accuracy->total && !accuracy->is_part)
		variance *= 1 - (double)part.value / (double)accuracy->total;
	return (uint64_t)MIN(
		ceil(MARGIN_DEVIATIONS * (sqrt(MAX(variance, 0)) + (double)accuracy->tick_ns)),
		0x1p62);
}

/* Returns the only subject that the note is about, or NULL if it may be about any. */
static const Subject *find_owner(const Profile *profile, const Note *note)
{
	for_each_subject(subject, profile->subjects) {
		for (const char *const *code = subject->own_notes; code && *code; code++) {
			if (g_pattern_match_simple(*code, note->code))
				return subject;
		}
	}
	return NULL;
}

static bool is_about_start(const Note *note)
{
	return g_str_equal(note->code, "began-late") || g_str_equal(note->code, "attached");
}

static bool leaves_gap(const Profile *profile, const Note *note, const Metric *metric,
		       const Accuracy *accuracy)
{
	const Subject *owner = find_owner(profile, note);

	if (note->hidden_subjects)
		return note->hidden_subjects & profile_subject_bit(profile, metric->subject);
	if (owner)
		return owner == metric->subject;
	/* A user who gives --from or --to has said which part of the run counts. */
	if (is_about_start(note))
		return !profile->selection.from_ns;
	if (g_str_equal(note->code, "still-running"))
		return !profile->selection.to_ns;
	/* The locks, the heap, the calls and the CPU samples are added up without that file. */
	if (g_str_equal(note->code, "no-temporary-file"))
		return metric->subject == &threads_subject || metric->subject == &path_subject;
	/* The time of a span is known whichever thread it is on, but not who allocated or locked.
	 */
	if (g_str_equal(note->code, "under-moved"))
		return metric->subject != &threads_subject && metric->subject != &path_subject;
	/* Every metric that is counted in ticks depends on the timers of the CPU samples. */
	if (g_str_has_prefix(note->code, "cpu-"))
		return accuracy->tick_ns;
	return note->is_loss || g_str_equal(note->code, "classic-contexts");
}

void uncertainty_list_gaps(const Profile *profile, const Metric *metric, GPtrArray *reasons)
{
	Accuracy accuracy = metric_accuracy(profile, metric);

	for_each_item(const Note *, note, profile->notes) {
		const char *remedy = is_about_start(note)
					     ? "; to judge a part of a run, say which with --from"
				     : g_str_equal(note->code, "still-running")
					     ? "; to judge a part of a run, say which with --to"
					     : "";

		if (leaves_gap(profile, note, metric, &accuracy))
			g_ptr_array_add(reasons, g_strconcat(note->message, remedy, NULL));
	}
	if (accuracy.why_too_low)
		g_ptr_array_add(reasons, g_strdup(accuracy.why_too_low));
}

uint64_t uncertainty_of_sums(const Profile *profile, const Metric *metric)
{
	const SumTotals *summed = &lock_profile(profile)->summed;
	bool has_waits = metric->subject == &lock_subject || metric->subject == &threads_subject ||
			 metric->subject == &path_subject;

	if (!has_waits || metric == &typical_hold_time_metric)
		return 0;
	return metric->unit == UNIT_NS ? summed->doubtful_ns : summed->doubtful_waits;
}

char *uncertainty_describe_untimed(const char *function)
{
	return g_strdup_printf(
		"%s was counted only, being too small to time; record with --time-all", function);
}
