/*
 * Lays out the screen. Each part is written to memory first, so that its lines can be counted. The
 * parts above and below the findings have limits of their own, and the findings get what is left.
 */
#include "analysis/export/screen.h"

#include <string.h>

#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/writer/plain-text.h"

#define GAP_LINES_MAX 9
#define NOTE_LINES_MAX 5
#define SENTENCE_LINES 3
#define BAR_WIDTH 40
#define BARS_MAX 5

typedef struct {
	TextWriter out;
	char *text;
	size_t size;
} Block;

static void block_open(Block *block, const TextWriter *out)
{
	*block = (Block){ .out.options = out->options };
	block->out.stream = open_memstream(&block->text, &block->size);
	if (!block->out.stream)
		g_error("out of memory");
}

static int block_lines(Block *block)
{
	int lines = 0;

	fflush(block->out.stream);
	for (size_t i = 0; i < block->size; i++)
		lines += block->text[i] == '\n';
	return lines;
}

static void block_clear(Block *block)
{
	fclose(block->out.stream);
	free(block->text);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Block, block_clear)

/* Prints the block if it has at most *@room lines, and takes them from *@room. */
static bool block_print(Block *block, const TextWriter *out, int *room)
{
	int lines = block_lines(block);

	if (lines > *room)
		return false;
	fwrite(block->text, 1, block->size, out->stream);
	*room -= lines;
	return true;
}

/* Prints the sentences that fit in @room lines under a heading. Returns how many do not. */
static unsigned print_list(const TextWriter *out, TextStyle style, const char *heading,
			   const GPtrArray *sentences, int room)
{
	if (sentences->len)
		text_heading(out, style, "%s", heading);
	for_each_item(const char *, sentence, sentences) {
		g_auto(Block) block;

		block_open(&block, out);
		text_print(&block.out, STYLE_PLAIN, "-  ");
		text_wrap(&block.out, STYLE_PLAIN, TEXT_RANK_WIDTH, TEXT_RANK_WIDTH,
			  MIN(MAX(room, 1), SENTENCE_LINES), sentence);
		if (!block_print(&block, out, &room))
			return sentences->len - sentence_index;
	}
	return 0;
}

/* Prints what weft could not see, what it lost, and what was not recorded, in that order. */
static unsigned print_gaps(const TextWriter *out, const Profile *profile, const Findings *findings)
{
	g_autoptr(GPtrArray) sentences = g_ptr_array_new();

	for_each_item(const Note *, note, profile->notes) {
		if (note->hidden_subjects)
			g_ptr_array_add(sentences, note->message);
	}
	for_each_item(const Note *, note, profile->notes) {
		if (note->is_loss && !note->hidden_subjects)
			g_ptr_array_add(sentences, note->message);
	}
	g_ptr_array_extend(sentences, findings->lacks, NULL, NULL);

	unsigned more = print_list(out, profile_is_complete(profile) ? STYLE_BOLD : STYLE_ALARM,
				   "NOT COVERED", sentences, GAP_LINES_MAX);

	if (more) {
		text_print(out, STYLE_ALARM, "-  and %u more", more);
		text_end_line(out);
	}
	return more;
}

/*
 * Returns the first frame at which a finding lacks its line, or NULL. Unless @message is NULL, it
 * must name the frame's module.
 */
static const Frame *find_lineless(const Findings *findings, const char *message)
{
	for_each_item(const Finding *, finding, findings->list) {
		for_each_element(const Evidence *, evidence, finding->evidence) {
			const Stack *stack = evidence->stack;
			const Frame *frame = stack ? stack->frames[stack_first_own(stack)] : NULL;

			if (frame && frame->binary && !frame->place.file &&
			    (!message || strstr(message, frame->module)))
				return frame;
		}
	}
	return NULL;
}

/* The notes on missing debug information are long, and most installed programs have some. */
static char *summarize_debug_notes(const Profile *profile, const Findings *findings)
{
	for_each_item(const Note *, note, profile->notes) {
		const Frame *frame = g_str_equal(note->code, "no-debug-info")
					     ? find_lineless(findings, note->message)
					     : NULL;

		if (!frame)
			continue;

		g_autofree char *name = g_path_get_basename(frame->module);

		return g_strdup_printf(
			"%s has no debug information, so no lines; --all says how to get it", name);
	}
	return NULL;
}

/* Whether a note that reports no gap changes how the screen is to be read. */
static bool is_material(const Note *note, const Findings *findings)
{
	static const char *const on_names[] = {
		"binary-missing",
		"binary-changed",
		"debug-files-missing",
		"debug-info-unreadable",
		NULL,
	};
	static const char *const on_scope[] = {
		"snapshot",
		"began-late",
		"still-running",
		"locks-partial",
		"cpu-gap",
		"cpu-unsampled",
		"cpu-samples-lost",
		"classic-contexts",
		"classic-modules",
		"span-unpaired",
		NULL,
	};

	if (g_strv_contains(on_names, note->code))
		return find_lineless(findings, NULL);
	return g_strv_contains(on_scope, note->code);
}

static unsigned print_notes(const TextWriter *out, const Profile *profile, const Findings *findings)
{
	g_autoptr(GPtrArray) sentences = g_ptr_array_new();
	g_autofree char *on_debug_info = summarize_debug_notes(profile, findings);

	for_each_item(const Note *, note, profile->notes) {
		if (!note_is_gap(note) && is_material(note, findings))
			g_ptr_array_add(sentences, note->message);
	}
	if (on_debug_info)
		g_ptr_array_add(sentences, on_debug_info);
	return print_list(out, STYLE_BOLD, "NOTES", sentences, NOTE_LINES_MAX);
}

static bool is_material_part(const TimeAccount *account, const TimePart *part)
{
	return part->ns >= account->total_ns / 100;
}

static char *format_account_title(const TextWriter *out, const TimeAccount *account)
{
	g_autofree char *plain = plain_text(account->title);
	g_autofree char *title = plain_fit(plain, out->options->width / 2);
	g_autofree char *total = format_duration(account->total_ns);

	return account->total_ns ? g_strdup_printf("%s, %s:", title, total)
				 : g_strdup_printf("%s:", title);
}

static void print_account(const TextWriter *out, const TimeAccount *account)
{
	g_autofree char *title = format_account_title(out, account);
	g_autoptr(GString) line = g_string_new(title);

	for_each_element(const TimePart *, part, account->parts) {
		g_autofree char *time = format_duration(part->ns);
		long width = plain_width(line->str) + (long)(strlen(part->name) + strlen(time)) + 4;

		/* A small part is not worth a second line. */
		if (!is_material_part(account, part) ||
		    (width > out->options->width && part->ns < account->total_ns / 10))
			break;
		g_string_append_printf(line, "   %s %s", part->name, time);
	}
	text_fields(out, STYLE_BOLD, STYLE_PLAIN, line->str);
}

static void print_bars(const TextWriter *out, const TimeAccount *account)
{
	g_autofree char *title = format_account_title(out, account);
	uint64_t rest_ns = account->total_ns;

	text_finish_line(out, STYLE_BOLD, 0, title);
	for_each_element(const TimePart *, part, account->parts) {
		bool is_rest = part_index == BARS_MAX - 1 && account->parts->len > BARS_MAX;
		uint64_t ns = is_rest ? rest_ns : part->ns;
		g_autofree char *time = format_duration(ns);
		g_autofree char *percent = format_percent(ns, account->total_ns);
		g_autofree char *start = g_strdup_printf(
			"   %-15s %8s %4s  ", is_rest ? "the rest" : part->name, time, percent);

		if (part_index >= BARS_MAX || !is_material_part(account, part))
			return;
		text_print(out, STYLE_PLAIN, "%s", start);
		screen_print_bar(out, STYLE_BAR, (double)ns / (double)account->total_ns,
				 (int)MIN(BAR_WIDTH, out->options->width - (long)strlen(start)));
		text_end_line(out);
		rest_ns -= MIN(rest_ns, ns);
	}
}

static void print_sentence(const TextWriter *out, const char *sentence)
{
	if (sentence)
		text_wrap(out, STYLE_PLAIN, 0, 0, SENTENCE_LINES, sentence);
}

static void print_time(const TextWriter *out, const Findings *findings)
{
	if (findings->accounts->len || findings->verdict)
		text_end_line(out);
	for_each_element(const TimeAccount *, account, findings->accounts) {
		if (out->options->is_terminal && account_index == 0 && account->total_ns)
			print_bars(out, account);
		else
			print_account(out, account);
	}
	print_sentence(out, findings->ranking);
	print_sentence(out, findings->verdict);
}

static void print_slowest_span(const TextWriter *out, const Profile *profile)
{
	const Latency *slowest = NULL;

	for_each_item(const Latency *, latency, spans_profile(profile)->rows) {
		if (!slowest || latency->lengths.max > slowest->lengths.max)
			slowest = latency;
	}
	if (!slowest || profile->selection.under)
		return;

	g_autofree char *sentence = latency_describe_slowest(profile, slowest);

	text_end_line(out);
	print_sentence(out, sentence);
	screen_print_command(out, TEXT_RANK_WIDTH, &spans_report, NULL);
}

static void print_memory(const TextWriter *out, const Findings *findings)
{
	if (!findings->memory.role)
		return;
	text_end_line(out);
	screen_print_evidence(out, 0, &findings->memory);
}

void screen_print_all_findings(const TextWriter *out, const Findings *findings)
{
	print_list(out, STYLE_BOLD, "NOT RECORDED", findings->lacks, G_MAXINT);
	print_time(out, findings);
	for (unsigned i = 0; i < MIN(findings->list->len, text_row_limit(out, UINT_MAX)); i++)
		screen_print_finding(out, findings, findings->list->pdata[i], i + 1);
}

static void print_more(const TextWriter *out, unsigned findings, unsigned notes)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (findings)
		g_string_printf(text, "%u more finding%s%s", findings, format_plural(findings),
				notes ? " and " : "");
	if (notes)
		g_string_append_printf(text, "%u more note%s", notes, format_plural(notes));
	if (!text->len)
		return;
	text_end_line(out);
	text_finish_line(out, STYLE_DIM, 0, g_string_append_c(text, ':')->str);
	screen_print_command(out, TEXT_RANK_WIDTH, NULL, "--all");
}

/* Prints the findings that fit in *@room lines, and returns how many those are. */
static unsigned print_findings(const TextWriter *out, const Findings *findings, int *room,
			       unsigned more_notes)
{
	unsigned wanted = MIN(findings->list->len, text_row_limit(out, UINT_MAX));
	unsigned shown = 0;

	for (; shown < wanted; shown++) {
		g_auto(Block) block;
		g_auto(Block) more;

		block_open(&block, out);
		block_open(&more, out);
		screen_print_finding(&block.out, findings, findings->list->pdata[shown], shown + 1);
		print_more(&more.out, findings->list->len - shown - 1, more_notes);
		if (block_lines(&block) + block_lines(&more) > *room)
			break;
		block_print(&block, out, room);
	}
	return shown;
}

void screen_print(const TextWriter *wide, const Profile *profile, const Findings *findings)
{
	TextOptions options = *wide->options;
	TextWriter out = { wide->stream, &options };
	g_auto(Block) top;
	g_auto(Block) bottom;
	g_auto(Block) more;
	int room = SCREEN_LINES;

	options.width = MIN(options.width, SCREEN_COLUMNS);
	block_open(&top, &out);
	block_open(&bottom, &out);
	block_open(&more, &out);
	text_print_summary(&top.out, profile, findings);

	unsigned more_notes = print_gaps(&top.out, profile, findings);

	print_time(&top.out, findings);
	print_slowest_span(&top.out, profile);
	print_memory(&bottom.out, findings);
	more_notes += print_notes(&bottom.out, profile, findings);
	room -= block_lines(&top);
	fwrite(top.text, 1, top.size, out.stream);

	int room_for_findings = room - block_lines(&bottom);
	unsigned shown = print_findings(&out, findings, &room_for_findings, more_notes);

	room = room_for_findings + block_lines(&bottom);
	print_more(&more.out, findings->list->len - shown, more_notes);
	room -= block_lines(&more);
	block_print(&bottom, &out, &room);
	fwrite(more.text, 1, more.size, out.stream);
}
