/* Writes the text reports: the first line, the notes, and the subjects' sections in order. */
#include <inttypes.h>
#include <string.h>

#include "analysis/export/export.h"
#include "analysis/export/screen.h"
#include "analysis/profile/wall-clock.h"
#include "analysis/subjects/hosts/hosts-profile.h"
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/trace/folder.h"
#include "analysis/writer/plain-text.h"

#define COMMAND_WIDTH 48
#define COMMAND_WIDTH_MIN 16
#define FIELD_GAP "   "

static void print_first_line(const TextWriter *out, const Profile *profile,
			     const Findings *findings)
{
	const char *command = ((const Process *)profile->processes->pdata[0])->command;
	g_autofree char *duration = format_duration(profile_duration_ns(profile));
	g_autofree char *size = folder_format_size(profile->trace_bytes);
	g_autoptr(GString) facts = g_string_new(NULL);
	unsigned processes = profile_processes(profile);
	uint64_t threads = profile_threads(profile);
	bool is_complete = profile_is_complete(profile);
	const char *state = is_complete                              ? "nothing lost"
			    : profile_has_loss(profile) && !findings ? "incomplete: see the notes"
								     : "incomplete";

	g_string_printf(facts, "   %s", duration);
	if (profile->hosts->len > 1)
		g_string_append_printf(facts, "   %u hosts", profile->hosts->len);
	if (processes > 1)
		g_string_append_printf(facts, "   %u processes", processes);
	if (threads)
		g_string_append_printf(facts, "   %" PRIu64 " thread%s", threads,
				       format_plural(threads));
	if (!findings)
		g_string_append_printf(facts, "   trace %s", size);

	g_autofree char *end = findings && findings->unexplained_percent
				       ? g_strdup_printf("%s, %u%% unexplained", state,
							 findings->unexplained_percent)
				       : g_strdup(state);
	long width = out->options->width;
	long room = width - (long)(facts->len + strlen(FIELD_GAP) + strlen(end));
	g_autofree char *plain = plain_text(*command ? command : "(unnamed)");
	g_autofree char *shown = plain_fit(plain, CLAMP(room, COMMAND_WIDTH_MIN, COMMAND_WIDTH));

	if (plain_width(shown) > room) {
		g_autofree char *line = g_strconcat(shown, facts->str, FIELD_GAP, end, NULL);

		text_fields(out, STYLE_BOLD, STYLE_PLAIN, line);
		return;
	}
	text_print(out, STYLE_BOLD, "%s", shown);
	text_print(out, STYLE_PLAIN, "%s" FIELD_GAP, facts->str);
	text_print(out, is_complete ? STYLE_PLAIN : STYLE_ALARM, "%s", end);
	text_end_line(out);
}

static char *describe_window(const Profile *profile)
{
	const Selection *selection = &profile->selection;
	uint64_t began_ns = profile->began_ns;
	int64_t ended_ns = profile->began_ns;

	for_each_item(const Process *, process, profile->processes)
		ended_ns = MAX(ended_ns, process->ended_ns);
	if (selection->to_ns)
		ended_ns = MIN(ended_ns, (int64_t)(began_ns + selection->to_ns));
	return wall_clock_format_range((int64_t)(began_ns + selection->from_ns), ended_ns);
}

void text_print_summary(const TextWriter *out, const Profile *profile, const Findings *findings)
{
	g_auto(GStrv) labels = recordings_common_labels(profile->recordings, NULL);
	g_autofree char *list = g_strjoinv(" ", labels);
	g_autofree char *window = out->options->wall_clock ? describe_window(profile) : NULL;
	g_autofree char *line =
		g_strconcat(window ?: "", window && *list ? FIELD_GAP : "", list, NULL);

	print_first_line(out, profile, findings);
	if (*line)
		text_finish_line(out, STYLE_PLAIN, 0, line);
}

/* Each note is one line, however long, so that a script can search for a phrase. */
static void print_notes(const TextWriter *out, const Profile *profile, bool blind_spots)
{
	bool has_heading = false;

	for_each_item(const Note *, note, profile->notes) {
		if ((note->hidden_subjects != 0) != blind_spots)
			continue;
		if (!has_heading)
			text_heading(out, blind_spots ? STYLE_ALARM : STYLE_BOLD,
				     blind_spots ? "NOT COVERED" : "NOTES");
		has_heading = true;
		text_print(out, STYLE_PLAIN, "-  %s", note->message);
		text_end_line(out);
	}
}

void export_alarms(const Profile *profile, const TextOptions *options, FILE *stream)
{
	TextWriter out = { stream, options };

	subjects_call(profile, write_alarms, &out, profile);
}

void export_screen(const Profile *profile, const TextOptions *options, FILE *stream)
{
	g_autoptr(Findings) findings = findings_new(profile);

	screen_print(&(TextWriter){ stream, options }, profile, findings);
}

void export_text(const Profile *profile, const Report *report, const TextOptions *options,
		 FILE *stream)
{
	TextWriter out = { stream, options };
	g_autoptr(Findings) findings = report ? NULL : findings_new(profile);

	text_print_summary(&out, profile, NULL);
	print_notes(&out, profile, true);
	if (findings)
		screen_print_all_findings(&out, findings);
	if (!report || !report->omits_hosts)
		text_print_hosts(&out, profile, report);
	export_alarms(profile, options, stream);
	if (report)
		report->write_text(&out, profile);
	for_each_subject(subject, profile->subjects) {
		if (subject == &hosts_subject && !hosts_profile(profile))
			continue;
		if (!report && subject->reports &&
		    (subject != &spans_subject || spans_profile(profile)->events->len) &&
		    (!profile->selection.under || subject->reports[0]->honours_under))
			subject->reports[0]->write_text(&out, profile);
	}
	print_notes(&out, profile, false);
}
