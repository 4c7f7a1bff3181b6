/* Writes one finding: its title, its evidence, its cure, and the command that shows more. */
#include <string.h>

#include "analysis/export/screen.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-command.h"

#define GAP 3
#define FRAMES_SHOWN 4
#define SENTENCE_LINES 3
#define COMMAND_LINES 5
#define PLACE_WIDTH_MIN 12

int screen_print_bar(const TextWriter *out, TextStyle style, double share, int width)
{
	int cells = (int)ceil(MIN(share, 1) * width);
	g_autoptr(GString) bar = g_string_new(NULL);

	for (int i = 0; i < cells; i++)
		g_string_append(bar, g_get_charset(NULL) ? "█" : "#");
	text_print(out, style, "%s", bar->str);
	return cells;
}

static char *format_command(const Report *report, const char *option,
			    const char *const *input_words, long width, int indent)
{
	g_auto(GStrv) words = findings_command(report, option, input_words);

	return command_format((const char *const *)words, width, indent);
}

void screen_print_command(const TextWriter *out, int column, const Report *report,
			  const char *option)
{
	long room = out->options->width - column;
	g_autofree char *command =
		format_command(report, option, out->options->input_words, room, column);
	g_auto(GStrv) lines = g_strsplit(command, "\n", -1);

	text_print(out, STYLE_PLAIN, "%*s", column, "");
	if (g_strv_length(lines) > COMMAND_LINES) {
		g_autofree char *bare = format_command(report, option, NULL, G_MAXINT, 0);
		g_autofree char *advice = g_strconcat("add the same options to: ", bare, NULL);

		text_wrap(out, STYLE_DIM, column, column, SENTENCE_LINES, advice);
		return;
	}
	for (size_t i = 0; lines[i]; i++) {
		text_print(out, STYLE_COMMAND, "%s", lines[i]);
		text_end_line(out);
	}
}

static char *format_place(const Frame *frame)
{
	g_autoptr(GString) place = g_string_new(NULL);

	frame_append_place(frame, place);
	return plain_text(place->str);
}

/* In stripped code, a caller that has a name says more than the addresses before it. */
static bool is_skipped(const Stack *stack, size_t index, size_t depth)
{
	if (stack->frames[index]->is_system)
		return true;
	for (size_t i = index; i < depth; i++) {
		if (frame_is_named_own(stack->frames[i]))
			return i > index;
	}
	return false;
}

/* Prints as many callers of the frame @first as fit in @room, and returns their width. */
static long print_callers(const TextWriter *out, const Stack *stack, size_t first, long room)
{
	bool all = out->options->all_frames;
	size_t depth = all ? stack->depth : stack_own_depth(stack);
	bool fold = !all && !stack->frames[first]->is_system;
	bool skipped = false;
	unsigned shown = 1;
	long width = 0;

	for (size_t i = first + 1; i < depth && (all || shown < FRAMES_SHOWN); i++) {
		if (fold && is_skipped(stack, i, depth)) {
			skipped = true;
			continue;
		}

		g_autofree char *place = format_place(stack->frames[i]);
		g_autofree char *piece = g_strconcat(skipped ? " < ... < " : " < ", place, NULL);

		if (width + plain_width(piece) > room)
			break;
		text_print(out, STYLE_PLAIN, "%s", piece);
		width += plain_width(piece);
		skipped = false;
		shown++;
	}
	return width;
}

void screen_print_evidence(const TextWriter *out, long column, const Evidence *evidence)
{
	const Stack *stack = evidence->stack;
	g_autofree char *remark = plain_text(evidence->remark ?: "");

	text_print(out, STYLE_PLAIN, "%-*s ", TEXT_ROLE_WIDTH, evidence->role);
	column += TEXT_ROLE_WIDTH + 1;
	if (!stack) {
		text_wrap(out, STYLE_PLAIN, column, column, 2, remark);
		return;
	}

	size_t first = out->options->all_frames ? 0 : stack_first_own(stack);
	long room = MAX(out->options->width - column, PLACE_WIDTH_MIN);
	g_autofree char *whole = format_place(stack->frames[first]);
	g_autofree char *place = plain_fit(whole, room);
	long remark_width = *remark ? GAP + plain_width(remark) : 0;
	bool shares_line = plain_width(place) + remark_width <= room;

	room -= plain_width(place);
	text_print(out, STYLE_BOLD, "%s", place);
	print_callers(out, stack, first, shares_line ? room - remark_width : room);
	if (*remark && shares_line)
		text_print(out, STYLE_DIM, "%*s%s", GAP, "", remark);
	text_end_line(out);
	if (*remark && !shares_line) {
		text_print(out, STYLE_PLAIN, "%*s", (int)column, "");
		text_finish_line(out, STYLE_DIM, column, remark);
	}
}

static char *format_amount_of(const Finding *finding)
{
	if (finding->effect == EFFECT_POTENTIAL)
		return g_strdup("");
	return format_figure_within(finding->amount,
				    finding->effect == EFFECT_MEMORY ? UNIT_BYTES : UNIT_NS,
				    finding->is_estimate, TEXT_ROLE_WIDTH);
}

/* Returns whether the command had room at the end of the line. */
static bool print_title(const TextWriter *out, const Finding *finding, unsigned rank)
{
	g_autofree char *amount = format_amount_of(finding);
	g_autofree char *number = g_strdup_printf("%u", rank);
	g_autofree char *start = g_strdup_printf("%s %*s  ", number,
						 FINDING_COLUMN - 3 - (int)strlen(number), amount);
	g_autofree char *title = plain_text(finding->title);
	g_autofree char *command = format_command(finding->report, finding->option,
						  out->options->input_words, G_MAXINT, 0);
	long column = (long)strlen(start);
	long spare = out->options->width - column - plain_width(title) - plain_width(command);
	TextStyle style = finding->is_disease ? STYLE_ALARM : STYLE_BOLD;

	text_print(out, STYLE_BOLD, "%s", start);
	if (spare < GAP) {
		text_wrap(out, style, column, FINDING_COLUMN, 2, title);
		return false;
	}
	text_print(out, style, "%s", title);
	text_print(out, STYLE_PLAIN, "%*s", (int)spare, "");
	text_print(out, STYLE_COMMAND, "%s", command);
	text_end_line(out);
	return true;
}

/* On a terminal, the margin under the amount shows the finding's share as a bar. */
static void print_margin(const TextWriter *out, const Findings *findings, const Finding *finding,
			 bool is_first)
{
	int column = 0;

	if (is_first && out->options->is_terminal && finding->effect == findings->main_effect) {
		text_print(out, STYLE_PLAIN, "%*s", TEXT_RANK_WIDTH, "");
		column = TEXT_RANK_WIDTH +
			 screen_print_bar(out, STYLE_BAR,
					  (double)finding->amount /
						  (double)MAX(findings->whole_ns, 1),
					  FINDING_COLUMN - TEXT_RANK_WIDTH - 2);
	}
	text_print(out, STYLE_PLAIN, "%*s", FINDING_COLUMN - column, "");
}

static void print_sentence(const TextWriter *out, const char *sentence)
{
	if (!sentence)
		return;
	text_print(out, STYLE_PLAIN, "%*s", FINDING_COLUMN, "");
	text_wrap(out, STYLE_PLAIN, FINDING_COLUMN, FINDING_COLUMN, SENTENCE_LINES, sentence);
}

void screen_print_finding(const TextWriter *out, const Findings *findings, const Finding *finding,
			  unsigned rank)
{
	text_end_line(out);

	bool has_command = print_title(out, finding, rank);
	g_autofree char *both =
		finding->cure ? g_strjoin(" ", finding->cure, finding->gain, NULL) : NULL;

	for_each_element(const Evidence *, evidence, finding->evidence) {
		print_margin(out, findings, finding, evidence_index == 0);
		screen_print_evidence(out, FINDING_COLUMN, evidence);
	}
	if (both && plain_width(both) <= out->options->width - FINDING_COLUMN) {
		print_sentence(out, both);
	} else {
		print_sentence(out, finding->cure);
		print_sentence(out, finding->gain);
	}
	if (!has_command)
		screen_print_command(out, FINDING_COLUMN, finding->report, finding->option);
}
