#include "analysis/load/gaps.h"

#include <inttypes.h>

#include "analysis/profile/subject.h"
#include "analysis/subjects/cpu/cpu-profile.h"

static void note_count(Profile *profile, uint64_t count, const char *code, bool is_loss,
		       const char *what)
{
	if (count)
		profile_note(profile, code, is_loss, "%s: %" PRIu64, what, count);
}

static bool counts_as_loss(const Profile *profile, enum loss_cause cause)
{
	return cause != LOSS_CPU_SAMPLE || !cpu_profile(profile) ||
	       cpu_profile(profile)->was_asked_for;
}

static void describe_losses(Gaps *gaps, Profile *profile)
{
	static const char *const causes[LOSS_CAUSES + 1][2] = {
		[LOSS_RING_FULL] = { "ring-full",
				     "records dropped because the drain was stuck or too slow" },
		[LOSS_SIGNAL_HANDLER] = { "signal-handler",
					  "events dropped in signal handlers that interrupted weft" },
		[LOSS_THREAD_TABLE] = { "thread-table-full",
					"records dropped because the table of threads was full, or "
					"the thread had all but exited" },
		[LOSS_STACK_TABLE] = { "stack-table-full",
				       "stacks dropped because their table was full" },
		[LOSS_MODULE_TABLE] = { "module-table-full",
					"addresses left unnamed because the table of modules was full" },
		[LOSS_LAUNCH_TABLE] = { "launch-table-full",
					"programs started unnoticed, which may not have been traced" },
		[LOSS_DURING_EXEC] = { "during-exec", "events dropped during an exec that failed" },
		[LOSS_ARENA_DAMAGED] = { "arena-damaged",
					 "processes that overwrote weft's memory, and are not traced "
					 "from then on" },
		[LOSS_TALLY_TABLE] = { "tally-table-full",
				       "acquisitions and tries left uncounted because their table was full" },
		[LOSS_ORDER_TABLE] = { "order-table-full",
				       "lock orders left unchecked because their table was full" },
		[LOSS_SAMPLE_TABLE] = { "sample-table-full",
					"sampled allocations dropped because too many were live; with 'weft record', use a larger --heap=sample:SIZE" },
		[LOSS_CALL_TABLE] = { "call-table-full",
				      "calls billed to their callers because the table of call paths was full" },
		[LOSS_CPU_SAMPLE] = { "cpu-samples-lost",
				      "CPU samples that could not be taken or kept" },
		[LOSS_PROCESS_MISSED] = { "processes-missed",
					  "processes left out because the collector had no memory for them (see 'ulimit -v')" },
		[LOSS_PATCH_PLAN] = { "patch-plan",
				      "executables or libraries left unpatched or unfiltered, because the process had a seccomp filter or got no answer from the collector" },
		[LOSS_PATCHED_CALL] = { "patched-call",
					"calls of patched functions left out, because they came from code without unwind data or from too many places" },
		[LOSS_CAUSES] = { "other-loss", "records dropped for other reasons" },
	};
	bool is_explained = gaps->discarded || gaps->discarded_uncounted || gaps->damage ||
			    gaps->recording_failed;

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		note_count(profile, gaps->lost[i], causes[i][0], counts_as_loss(profile, i),
			   causes[i][1]);
	if (gaps->discarded || gaps->discarded_uncounted) {
		g_autofree char *count =
			g_strdup_printf("%s%" PRIu64, gaps->discarded_uncounted ? "at least " : "",
					gaps->discarded);

		profile_note(
			profile, "discarded", true,
			"LTTng's buffers were full, and it discarded %s events; in a session of "
			"your own, enlarge them with 'lttng enable-channel --subbuf-size'",
			gaps->discarded ? count : "some");
	}
	/* The events of an outage are missing too, and its note has said why. */
	if (outages_describe(&gaps->outages, profile))
		g_free(examples_take(&gaps->paused));
	else if (gaps->missing)
		profile_note(profile, "events-missing", true,
			     "weft:* events that were emitted and are not in the trace: %" PRIu64
			     "%s",
			     gaps->missing,
			     is_explained ? ""
					  : "; if the session is your own, the likely cause is a "
					    "filter on 'weft:*', or enabling only some of it");
	note_count(profile, gaps->late, "late-records", true,
		   "records that came too late to be put in order, so blame near them may be off");
	if (gaps->damage)
		profile_note(profile, "trace-damaged", true,
			     "the trace is damaged, and was read only up to the damage: %s",
			     gaps->damage);
	g_clear_pointer(&gaps->damage, g_free);
}

static void describe_missing_epochs(Gaps *gaps, Profile *profile)
{
	g_autofree char *early = examples_take(&gaps->ended_early);
	g_autofree char *others = examples_take(&gaps->without_epoch);

	/* The failure is the cause, and it has a note of its own. */
	if (gaps->recording_failed)
		return;
	if (early && gaps->has_epoch)
		profile_note(
			profile, "no-epoch", true,
			"ended before their first epoch, so that the trace has only their waits, with "
			"no stacks or names: %s",
			early);
	if (others || (early && !gaps->has_epoch))
		profile_note(
			profile, "events-not-enabled", true,
			"the trace has no weft:epoch for %s, so it lacks stacks, names and other "
			"events: most likely the session has a filter, or enables only some of "
			"'weft:*'; or else the process or the trace ended before an epoch began",
			others ? others : early);
}

static void describe_processes(Gaps *gaps, Profile *profile)
{
	profile_note_examples(
		profile, &gaps->cut_short, "cut-short", true, "the trace stops before the end of ",
		": the collector or an LTTng daemon was killed or stuck, the disk was full, or "
		"this is a piece of a trace");
	profile_note_examples(
		profile, &gaps->without_end, "no-end", true, "the trace has no end for ",
		": the session stopped or rotated first, or the process was killed, and the last few "
		"milliseconds may be missing");
	profile_note_examples(
		profile, &gaps->joined_late, "began-late", false,
		"the trace begins after the start of ",
		": what ended before that is not seen, nor is a wait or an allocation from before any session began");
	profile_note_examples(profile, &gaps->before_epoch, "piece", true,
			      "the trace is a piece, which starts between two epochs of ",
			      ": its first moments may lack waits, holders and stacks");
	profile_note_examples(profile, &gaps->paused, "paused", true,
			      "the session was paused during ", "");
	profile_note_examples(profile, &gaps->detached, "still-running", false,
			      "still running when the recording ended: ", "");
	profile_note_examples(
		profile, &gaps->untraced, "not-traced", true, "not traced: ",
		"; weft cannot follow into a static or setuid program, a cleared environment, a "
		"new root, a network namespace or a seccomp sandbox");
	profile_note_examples(
		profile, &gaps->unseen_forks, "not-traced", true,
		"the trace has nothing of these forked children: ",
		"; each ended before its first epoch, or before the session took its pid");
	profile_note_examples(
		profile, &gaps->start_missed, "start-missed", true,
		"the trace lacks the first moments of ",
		": the session took its pid only after it had started; to follow children from "
		"their start, record with 'weft record -- PROGRAM'");
}

void gaps_describe(Gaps *gaps, Profile *profile)
{
	describe_losses(gaps, profile);
	describe_missing_epochs(gaps, profile);
	describe_processes(gaps, profile);
	subjects_call(profile, add_last_notes, profile);
	symbol_gaps_describe(profile);
	script_gaps_describe(profile);
}
