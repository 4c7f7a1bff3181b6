/* What weft check and weft diff make of a blind spot, for every limit and every subject. */
#include "analysis/compare/check.h"
#include "analysis/compare/difference.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/subjects/subjects.h"

static const Metric *const lock_metrics[] = { &lock_wait_metric, &lock_blame_metric,
					      &lock_wait_count_metric, &other_wait_count_metric };
static const Metric *const heap_metrics[] = { &alloc_count_metric, &alloc_bytes_metric,
					      &peak_bytes_metric, &live_bytes_metric };

/* Returns the profile of a whole run with no wait, which leaks one block of 100 bytes. */
static Profile *new_profile(const Subject *hidden, bool has_pause)
{
	Profile *profile = profile_new(all_subjects);
	Image *image = image_new(profile, "", 1, 0);

	image_begin(image, 1);
	image->end = END_EXITED;
	heap_of(image)->recorded = true;
	/* The heap was not recorded for a while, which loses no event. */
	heap_of(image)->gap_until = has_pause ? 2 : 0;
	heap_add(heap_of(image), &(HeapOp){ .time = 3, .address = 1, .size = 100 });
	heap_subject.finish_image(image, 4);
	image_free(image);
	heap_subject.finish(profile);
	lock_profile(profile)->has_lock_events = lock_profile(profile)->has_all_locks = true;
	if (hidden)
		profile_note_blind_spot(profile, "blind", profile_subject_bit(profile, hidden),
					"some calls are not seen");
	return profile;
}

static Outcome outcome_of(const Profile *profile, const Profile *baseline, Limit limit)
{
	g_autoptr(Summary) summary = summary_of(baseline, "baseline");
	CheckResult *result =
		check_limit(&(CheckInput){ profile, profile, .baseline = summary }, &limit);
	Outcome outcome = result->outcome;

	g_assert_true((outcome == OUTCOME_UNKNOWN) == (result->reasons->len > 0));
	check_result_free(result);
	return outcome;
}

static ChangeKind compare(const Profile *before, const Profile *after, const Metric *metric)
{
	g_autoptr(Summary) first = summary_of(before, "before");
	g_autoptr(Summary) second = summary_of(after, "after");
	g_autoptr(Difference) difference = difference_new(first, second, metric, false);

	return difference_verdict(difference, difference->metrics->pdata[0]);
}

static void check_metric(const Profile *clear, const Profile *blind, const Metric *metric,
			 bool is_hidden)
{
	Outcome outcome = is_hidden ? OUTCOME_UNKNOWN : OUTCOME_PASS;
	ChangeKind kind = is_hidden ? CHANGE_INCOMPARABLE : CHANGE_SAME;

	for (LimitKind limit_kind = LIMIT_MAX; limit_kind <= LIMIT_GROWTH_PERCENT; limit_kind++) {
		Limit limit = { limit_kind, metric, 1000000, 50 };

		g_assert_cmpint(outcome_of(clear, clear, limit), ==, OUTCOME_PASS);
		g_assert_cmpint(outcome_of(blind, clear, limit), ==, outcome);
		if (limit_is_on_growth(&limit))
			g_assert_cmpint(outcome_of(clear, blind, limit), ==, outcome);
	}
	g_assert_cmpint(compare(clear, blind, metric), ==, kind);
	g_assert_cmpint(compare(blind, clear, metric), ==, kind);
}

static void test_blind_spots(void)
{
	static const Subject *const hidden[] = { &lock_subject, &heap_subject, &cpu_subject };
	g_autoptr(Profile) clear = new_profile(NULL, false);

	for (size_t i = 0; i < G_N_ELEMENTS(hidden); i++) {
		g_autoptr(Profile) blind = new_profile(hidden[i], false);
		bool hides_locks = hidden[i] == &lock_subject;

		for (size_t j = 0; j < G_N_ELEMENTS(lock_metrics); j++)
			check_metric(clear, blind, lock_metrics[j], hides_locks);
		for (size_t j = 0; j < G_N_ELEMENTS(heap_metrics); j++)
			check_metric(clear, blind, heap_metrics[j], hidden[i] == &heap_subject);
		for (LimitKind kind = LIMIT_DEADLOCKS; kind <= LIMIT_INVERSIONS; kind++)
			g_assert_cmpint(outcome_of(blind, clear, (Limit){ .kind = kind }), ==,
					hides_locks ? OUTCOME_UNKNOWN : OUTCOME_PASS);
	}
}

/* An allocation that was seen did happen, but its free may have gone unseen. */
static void test_breaches(void)
{
	g_autoptr(Profile) clear = new_profile(NULL, false);
	g_autoptr(Profile) blind = new_profile(&heap_subject, false);

	for (size_t i = 0; i < G_N_ELEMENTS(heap_metrics); i++) {
		Limit zero = { LIMIT_MAX, .metric = heap_metrics[i] };

		g_assert_cmpint(outcome_of(clear, clear, zero), ==, OUTCOME_BREACH);
		g_assert_cmpint(outcome_of(blind, clear, zero), ==,
				zero.metric == &alloc_count_metric ||
						zero.metric == &alloc_bytes_metric
					? OUTCOME_BREACH
					: OUTCOME_UNKNOWN);
	}
}

static void test_pause(void)
{
	g_autoptr(Profile) clear = new_profile(NULL, false);
	g_autoptr(Profile) paused = new_profile(NULL, true);

	g_assert_true(metric_accuracy(paused, &live_bytes_metric).is_unknown);
	for (size_t i = 0; i < G_N_ELEMENTS(heap_metrics); i++)
		check_metric(clear, paused, heap_metrics[i], true);
}

/* Returns the summary of two runs like @profile, as it is after being saved. */
static Summary *save_and_read(const Profile *profile, bool only_totals)
{
	g_autoptr(Summary) run = summary_of(profile, "run");
	g_autoptr(GPtrArray) runs = g_ptr_array_new();
	g_autofree char *path = NULL;
	FILE *stream = fdopen(g_file_open_tmp(NULL, &path, NULL), "w");

	g_ptr_array_add(runs, run);
	g_ptr_array_add(runs, run);

	g_autoptr(Summary) merged = summary_merge(runs);
	g_autoptr(Summary) totals = summary_totals(merged);

	summary_write(only_totals ? totals : merged, stream);
	fclose(stream);

	Summary *saved = summary_read(path, NULL);

	remove(path);
	g_assert_nonnull(saved);
	return saved;
}

/* Returns a profile with no certain wait, and with summed ones that cross --from or --to. */
static Profile *new_doubtful_profile(uint64_t waits, uint64_t ns)
{
	Profile *profile = new_profile(NULL, false);

	lock_profile(profile)->summed = (SumTotals){ .doubtful_waits = waits, .doubtful_ns = ns };
	return profile;
}

/* Compares the summary with one of a run that had only certain waits, of @ns in all. */
static ChangeKind compare_with_waits(const Summary *before, uint64_t ns)
{
	g_autoptr(Profile) clear = new_profile(NULL, false);
	g_autoptr(Summary) after = summary_of(clear, "after");

	summary_add_stack(after, &lock_wait_metric, "f", "f", (StackPart){ .estimate.value = ns });

	g_autoptr(Difference) difference = difference_new(before, after, &lock_wait_metric, false);
	const MetricDifference *part = difference->metrics->pdata[0];

	g_assert_true(part->total.kind != CHANGE_INCOMPARABLE || difference->notes->len);
	return part->total.kind;
}

static void test_doubtful_sums_in_diff(void)
{
	g_autoptr(Profile) much = new_doubtful_profile(1000, 1000000000);
	g_autoptr(Profile) little = new_doubtful_profile(1, 1000);
	g_autoptr(Summary) with_much = save_and_read(much, false);
	g_autoptr(Summary) with_little = save_and_read(little, false);

	g_assert_cmpint(compare_with_waits(with_much, 0), ==, CHANGE_INCOMPARABLE);
	g_assert_cmpint(compare_with_waits(with_much, 500000000), ==, CHANGE_INCOMPARABLE);
	g_assert_cmpint(compare_with_waits(with_much, 5000000000), ==, CHANGE_WORSE);
	g_assert_cmpint(compare_with_waits(with_little, 1000000), ==, CHANGE_NOISE);
	g_assert_cmpint(compare_with_waits(with_little, 500000000), ==, CHANGE_WORSE);
	g_assert_cmpint(compare(much, much, &alloc_count_metric), ==, CHANGE_SAME);
}

/* The baseline has 100 waits, give or take 40. The trace may have up to 60, or 61. */
static void test_doubtful_sums_in_baseline(void)
{
	g_autoptr(Profile) doubtful = new_doubtful_profile(40, 40000);
	Limit no_growth = { LIMIT_GROWTH, .metric = &lock_wait_count_metric };

	for (int only_totals = 0; only_totals <= 1; only_totals++) {
		g_autoptr(Summary) baseline = save_and_read(doubtful, only_totals);

		summary_add_stack(baseline, no_growth.metric, "f", "f",
				  (StackPart){ .estimate.value = 100 });
		for (uint64_t waits = 60; waits <= 61; waits++) {
			g_autoptr(Profile) profile = new_doubtful_profile(waits, 1000);
			CheckResult *result =
				check_limit(&(CheckInput){ profile, profile, .baseline = baseline },
					    &no_growth);

			g_assert_cmpint(result->outcome, ==,
					waits == 60 ? OUTCOME_PASS : OUTCOME_UNKNOWN);
			check_result_free(result);
		}
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/check/a-blind-spot-never-passes", test_blind_spots);
	g_test_add_func("/check/unseen-frees-prove-no-breach", test_breaches);
	g_test_add_func("/check/a-pause-in-the-heap-is-a-gap", test_pause);
	g_test_add_func("/check/diff-allows-for-doubtful-sums", test_doubtful_sums_in_diff);
	g_test_add_func("/check/a-baseline-keeps-its-doubt", test_doubtful_sums_in_baseline);
	return g_test_run();
}
