#include "analysis/writer/text-writer.h"

#include <string.h>

#include "analysis/profile/wall-clock.h"
#include "analysis/writer/plain-text.h"
#include "weft/clock.h"

#define STACK_COLUMN 19
#define FRAMES_SHOWN 16
#define FIELD_GAP "   "
#define LAST_WIDTH_MIN 12

/* This is longer than any of weft's sentences, so only a huge name is cut rather than wrapped. */
#define PHRASE_WIDTH_MAX 400

static void write_text(const TextWriter *out, TextStyle style, const char *plain)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "1",     [STYLE_DIM] = "2",  [STYLE_ALARM] = "1;31",
		[STYLE_COMMAND] = "36", [STYLE_BAR] = "33",
	};

	if (out->options->colour && style != STYLE_PLAIN)
		fprintf(out->stream, "\033[%sm%s\033[0m", codes[style], plain);
	else
		fputs(plain, out->stream);
}

void text_print(const TextWriter *out, TextStyle style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *plain = plain_text(text);

	va_end(arguments);
	write_text(out, style, plain);
}

void text_end_line(const TextWriter *out)
{
	fputc('\n', out->stream);
}

char *text_format_time(const TextWriter *out, const Profile *profile, uint64_t ns)
{
	return out->options->wall_clock
		       ? wall_clock_format((int64_t)(profile->began_ns + ns), "%T.%f")
		       : g_strdup_printf("%.6f s", (double)ns / NS_PER_S);
}

void text_more_rows(const TextWriter *out, int indent, unsigned total, unsigned listed)
{
	if (total <= listed)
		return;
	text_print(out, STYLE_DIM, "%*sand %u more (--top shows them)", indent, "", total - listed);
	text_end_line(out);
}

void text_more_details(const TextWriter *out, unsigned total, unsigned listed)
{
	g_autofree char *text = g_strdup_printf("and %u more", total - listed);

	if (total > listed)
		text_stack(out, "", "", NULL, text);
}

void text_more_shares(const TextWriter *out, unsigned count, uint64_t part, uint64_t whole)
{
	g_autofree char *share = format_percent(part, whole);

	text_print(out, STYLE_PLAIN, "  %4s  %u more", share, count);
	text_end_line(out);
}

/* A line that is being filled. When it is full, the text goes on in the next line at @indent. */
struct flow {
	const TextWriter *out;
	long indent;
	long column;
	bool is_empty;
};

/* Breaks the line before a piece that does not fit, and shortens one that is wider than a line. */
static void flow_piece(struct flow *flow, const char *gap, TextStyle style, const char *piece)
{
	const TextWriter *out = flow->out;
	g_autofree char *whole = plain_text(piece);
	g_autofree char *plain = plain_fit(whole, out->options->width - flow->indent);
	long width = plain_width(plain);

	if (!flow->is_empty && flow->column + (long)strlen(gap) + width > out->options->width)
		flow->column = fprintf(out->stream, "\n%*s", (int)flow->indent, "") - 1;
	else if (!flow->is_empty)
		flow->column += fprintf(out->stream, "%s", gap);
	write_text(out, style, plain);
	flow->column += width;
	flow->is_empty = false;
}

/* Writes the phrase in one piece if a line has room for it, and otherwise word by word. */
static void flow_phrase(struct flow *flow, TextStyle style, const char *phrase)
{
	g_autofree char *plain = plain_text(phrase);
	long room = flow->out->options->width - flow->indent;
	g_autofree char *bounded = plain_fit(plain, PHRASE_WIDTH_MAX);
	g_auto(GStrv) words = g_strsplit(bounded, " ", plain_width(plain) <= room ? 1 : -1);

	for (size_t i = 0; words[i]; i++)
		flow_piece(flow, i ? " " : FIELD_GAP, style, words[i]);
}

void text_fields(const TextWriter *out, TextStyle first, TextStyle others, const char *text)
{
	g_auto(GStrv) fields = g_strsplit(text, FIELD_GAP, -1);
	struct flow flow = { out, TEXT_RANK_WIDTH, .is_empty = true };

	for (size_t i = 0; fields[i]; i++)
		flow_phrase(&flow, i ? others : first, fields[i]);
	text_end_line(out);
}

void text_heading(const TextWriter *out, TextStyle style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *plain = plain_text(text);

	va_end(arguments);
	text_end_line(out);
	if (plain_width(plain) > out->options->width) {
		text_fields(out, style, style, plain);
		return;
	}
	write_text(out, style, plain);
	text_end_line(out);
}

void text_hint(const TextWriter *out, const char *hint)
{
	struct flow flow = { out, TEXT_RANK_WIDTH, TEXT_RANK_WIDTH, .is_empty = true };

	fprintf(out->stream, "%*s", TEXT_RANK_WIDTH, "");
	flow_phrase(&flow, STYLE_DIM, hint);
	text_end_line(out);
}

void text_finish_line(const TextWriter *out, TextStyle style, long column, const char *text)
{
	g_autofree char *whole = plain_text(text);
	g_autofree char *plain =
		plain_fit(whole, MAX(out->options->width - column, LAST_WIDTH_MIN));

	write_text(out, style, plain);
	text_end_line(out);
}

/* Returns the end of the words that fit in @room, or of the characters if not even one word does.
 */
static const char *find_line_end(const char *plain, long room)
{
	const char *space = NULL;
	const char *at = plain;

	for (; *at; at = g_utf8_next_char(at)) {
		if (*at == ' ' && at > plain)
			space = at;
		room -= plain_character_width(at);
		if (room < 0)
			return space ?: at;
	}
	return at;
}

void text_wrap(const TextWriter *out, TextStyle style, long column, long indent, int lines,
	       const char *text)
{
	g_autofree char *plain = plain_text(text);
	const char *rest = plain;

	for (; lines > 1; lines--) {
		const char *end = find_line_end(rest, out->options->width - column);

		if (!*end)
			break;
		text_print(out, style, "%.*s", (int)(end - rest), rest);
		fprintf(out->stream, "\n%*s", (int)indent, "");
		rest = end + strspn(end, " ");
		column = indent;
	}
	text_finish_line(out, style, column, rest);
}

static void flow_frames(struct flow *flow, const Stack *stack)
{
	bool all = flow->out->options->all_frames;
	size_t first = all ? 0 : stack_first_own(stack);
	size_t depth = all ? stack->depth : stack_own_depth(stack);
	bool fold = !all && !stack->frames[first]->is_system;
	bool skipped = false;
	size_t shown = 0;
	size_t i = first;

	for (; i < depth && (all || shown < FRAMES_SHOWN); i++) {
		if (fold && stack->frames[i]->is_system) {
			skipped = true;
			continue;
		}

		g_autoptr(GString) piece = g_string_new(skipped ? "< ... < " : shown ? "< " : "");

		frame_append_place(stack->frames[i], piece);
		flow_piece(flow, " ", shown++ ? STYLE_PLAIN : STYLE_BOLD, piece->str);
		skipped = false;
	}
	if (i < depth || stack->truncated)
		flow_piece(flow, " ", STYLE_PLAIN, "< ...");
}

void text_stack(const TextWriter *out, const char *share, const char *role, const Stack *stack,
		const char *remark)
{
	struct flow flow = { out, STACK_COLUMN, STACK_COLUMN, .is_empty = true };

	fprintf(out->stream, "  %4s  %-*s ", share, TEXT_ROLE_WIDTH, role);
	if (stack)
		flow_frames(&flow, stack);
	if (remark)
		flow_phrase(&flow, stack ? STYLE_DIM : STYLE_PLAIN, remark);
	text_end_line(out);
}
