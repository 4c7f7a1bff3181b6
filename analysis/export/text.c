/* The frame of the text report: its first line, the order of its sections, and its notes. */
#include <inttypes.h>

#include "analysis/export/text-sections.h"
#include "analysis/trace/folder.h"

#define COMMAND_WIDTH 48

static void print_summary(const Pen *pen, const Profile *profile)
{
	const char *command = ((const Process *)profile->processes->pdata[0])->command;
	glong room = MIN(COMMAND_WIDTH, pen->style->width / 2);
	bool cut = g_utf8_strlen(command, -1) > room;
	g_autofree char *shown = cut ? g_utf8_substring(command, 0, room - 3) : g_strdup(command);
	g_autofree char *duration = pen_duration(profile_duration_ns(profile));
	g_autofree char *size = folder_format_size(profile->trace_bytes);
	unsigned processes = profile_processes(profile);
	uint64_t threads = profile_threads(profile);

	pen_print(pen, INK_BOLD, "%s%s", *shown ? shown : "(unnamed)", cut ? "..." : "");
	pen_print(pen, INK_PLAIN, "   %s", duration);
	if (profile->hosts->len > 1)
		pen_print(pen, INK_PLAIN, "   %u hosts", profile->hosts->len);
	if (processes > 1)
		pen_print(pen, INK_PLAIN, "   %u processes", processes);
	if (threads)
		pen_print(pen, INK_PLAIN, "   %" PRIu64 " thread%s", threads, pen_plural(threads));
	pen_print(pen, INK_PLAIN, "   trace %s   ", size);
	if (profile_is_complete(profile))
		pen_print(pen, INK_PLAIN, "nothing lost");
	else
		pen_print(pen, INK_ALARM, "incomplete%s",
			  profile_has_loss(profile) ? ": see the notes" : "");
	pen_end_line(pen);
}

/* Each note is one line, however long, so that a script can search for a phrase. */
static void print_notes(const Pen *pen, const Profile *profile, bool blind_spots)
{
	bool has_heading = false;

	for (unsigned i = 0; i < profile->notes->len; i++) {
		const Note *note = profile->notes->pdata[i];

		if ((note->hides != 0) != blind_spots)
			continue;
		if (!has_heading)
			pen_heading(pen, blind_spots ? INK_ALARM : INK_BOLD,
				    blind_spots ? "NOT COVERED" : "NOTES");
		has_heading = true;
		pen_print(pen, INK_PLAIN, "-  %s", note->message);
		pen_end_line(pen);
	}
}

static bool shows(const TextStyle *style, Report report)
{
	return style->report == report || style->report == REPORT_OVERVIEW;
}

void export_text(const Profile *profile, const TextStyle *style, FILE *stream)
{
	Pen pen = { stream, style };

	if (style->report == REPORT_DEADLOCKS_ONLY) {
		text_print_deadlocks(&pen, profile);
		return;
	}
	print_summary(&pen, profile);
	print_notes(&pen, profile, true);
	if (style->report != REPORT_DEADLOCKS)
		text_print_hosts(&pen, profile);
	text_print_deadlocks(&pen, profile);
	if (style->report == REPORT_DEADLOCKS && !profile->deadlocks->len)
		pen_heading(&pen, INK_PLAIN, "DEADLOCKS   none when the trace ended");
	if (shows(style, REPORT_LOCKS)) {
		text_print_locks(&pen, profile);
		text_print_waits(&pen, profile);
	}
	if (shows(style, REPORT_LOCKS) || shows(style, REPORT_DEADLOCKS))
		text_print_inversions(&pen, profile);
	if (style->report == REPORT_DEADLOCKS && !profile->has_all_locks)
		pen_heading(&pen, INK_PLAIN, "LOCK ORDER   not checked: record with --locks=all");
	if (shows(style, REPORT_HEAP))
		text_print_heap(&pen, profile);
	if (shows(style, REPORT_CALLS))
		text_print_calls(&pen, profile);
	if (shows(style, REPORT_CPU))
		text_print_cpu(&pen, profile);
	print_notes(&pen, profile, false);
}
