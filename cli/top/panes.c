#include "cli/top/panes.h"

#include "analysis/profile/scope.h"
#include "analysis/subjects/subjects.h"
#include "weft/clock.h"

#define COMMAND_WIDTH 32

static void print_line(const TextWriter *out, TextStyle style, const char *text)
{
	text_print(out, style, "%s", text);
	text_end_line(out);
}

/* The summary names this process for all of them. It is typically the shell that ran the rest. */
static const Process *find_longest_lived(const GPtrArray *processes)
{
	const Process *longest = processes->pdata[0];

	for (unsigned i = 1; i < processes->len; i++) {
		const Process *other = processes->pdata[i];

		if (other->ended_ns - other->began_ns >
		    longest->ended_ns - longest->began_ns + (int64_t)NS_PER_S)
			longest = other;
	}
	return longest;
}

static void print_summary(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%T");

	text_print(out, STYLE_PLAIN, "%s   ", time);
	if (!profile) {
		print_line(out, STYLE_ALARM, "no events: the processes are stopped, or not traced");
		return;
	}

	const Process *first = find_longest_lived(profile->processes);
	g_autofree char *command = g_utf8_substring(
		first->command, 0, MIN(COMMAND_WIDTH, g_utf8_strlen(first->command, -1)));
	g_autofree char *span = format_duration(span_ns);

	text_print(out, STYLE_BOLD, "%s%s", command,
		   g_str_equal(command, first->command) ? "" : "...");
	text_print(out, STYLE_PLAIN, "   pid %d", first->pid);
	if (profile->processes->len > 1)
		text_print(out, STYLE_PLAIN, " and %u more", profile->processes->len - 1);
	text_print(out, STYLE_PLAIN, "   the last %s", span);
	if (profile->under)
		text_print(out, STYLE_PLAIN, " under %s", profile->under->function);
	text_end_line(out);
}

static void print_losses(const TextWriter *out, const Profile *profile,
			 G_GNUC_UNUSED uint64_t span_ns)
{
	/* This is no error, because the function's library may not have been seen yet. */
	g_autofree char *missing = scopes_describe_missing(profile, true);

	if (missing)
		print_line(out, STYLE_ALARM, missing);
	for_each_item(const Note *, note, profile->notes) {
		if (!note_is_gap(note))
			continue;
		text_print(out, STYLE_ALARM, "INCOMPLETE  ");
		print_line(out, STYLE_PLAIN, note->message);
	}
}

static void print_notes(const TextWriter *out, const Profile *profile,
			G_GNUC_UNUSED uint64_t span_ns)
{
	/* These notes are true of any window, so they are left out. */
	static const char *const obvious[] = { "began-late", "still-running", "unfinished-waits",
					       "heap-unknown-frees", NULL };

	for_each_item(const Note *, note, profile->notes) {
		if (!g_strv_contains(obvious, note->code))
			text_stack(out, "-", note->is_loss ? "lost" : "", NULL, note->message);
	}
}

static int compare_positions(const void *first, const void *second)
{
	return ((const Pane *)first)->position - ((const Pane *)second)->position;
}

const Pane *panes_list(void)
{
	static const Pane own[] = {
		{ PANE_TEXT, 0, NULL, print_summary },
		{ PANE_WARNING, 20, NULL, print_losses },
		{ PANE_TEXT, 100, "notes", print_notes },
	};
	static GArray *all;

	if (!all) {
		all = g_array_new(true, true, sizeof(Pane));
		g_array_append_vals(all, own, G_N_ELEMENTS(own));
		for_each_subject(subject, all_subjects) {
			for (const Pane *pane = subject->panes; pane && pane->write; pane++)
				g_array_append_vals(all, pane, 1);
		}
		g_array_sort(all, compare_positions);
		g_assert(all->len <= PANES_MAX);
	}
	return (const Pane *)all->data;
}

/* With --under, a subject that cannot be narrowed to the function shows only its alarms. */
static bool is_shown(const Profile *profile, const Pane *shown)
{
	for_each_subject(subject, profile->subjects) {
		for (const Pane *pane = subject->panes; pane && pane->write; pane++) {
			if (profile->under && pane->write == shown->write)
				return pane->kind == PANE_ALARM ||
				       subject->reports[0]->honours_under;
		}
	}
	return true;
}

char *panes_format(const Window *window, const TextOptions *options)
{
	char *text = NULL;
	size_t size;
	TextWriter out = { open_memstream(&text, &size), options };

	print_summary(&out, window->profile, window->span_ns);
	for (const Pane *pane = panes_list() + 1; pane->write; pane++) {
		fputs(PANE_SEPARATOR, out.stream);
		if (window->profile && is_shown(window->profile, pane))
			pane->write(&out, window->profile, window->span_ns);
	}
	fclose(out.stream);
	return text;
}
