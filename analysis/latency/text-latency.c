/* Writes the table of latencies, and the explanations of the slowest spans and calls. */
#include "analysis/latency/explanation.h"
#include "analysis/writer/text-writer.h"
#include "weft/wait-kind.h"

#define SLOWEST_SHOWN 3
#define SENTENCE_LINES 4
#define TIME_WIDTH 10
#define PART_COLUMN (TEXT_RANK_WIDTH + TIME_WIDTH + 2)

/* A cause with less of its part than this is shown with its share. */
#define WHOLE_SHARE_MIN 0.9

void latency_print_table(const TextWriter *out, const char *heading, const GPtrArray *latencies,
			 unsigned count)
{
	const char *const headings[] = { heading, "COUNT", "MEDIAN", "P99", "MAX", "TOTAL" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(count, latencies->len); i++) {
		const Latency *latency = latencies->pdata[i];
		char *cells[] = { g_strdup(latency->name),
				  format_amount(latency->lengths.count, UNIT_COUNT),
				  format_duration(latency_median(latency)),
				  format_duration(histogram_percentile(&latency->lengths, 99)),
				  format_duration(latency->lengths.max),
				  format_duration(latency->lengths.sum) };

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, 0, latencies->len, count);
}

static void append_thread(const ThreadName *thread, GString *text)
{
	g_autofree char *name = g_utf8_make_valid(thread->name, -1);

	g_string_append_printf(text, "thread %d%s%s", thread->tid, *name ? " " : "", name);
}

static void append_function(const Stack *stack, GString *text)
{
	frame_append_short_name(stack->frames[stack_first_own(stack)], text);
}

static void append_span(const Profile *profile, const char *before, Span span, GString *text)
{
	g_autofree char *description = span.name ? span_describe(profile, &span) : NULL;

	if (description)
		g_string_append_printf(text, "%s%s", before, description);
}

static void append_share(const SpanPart *part, GString *text)
{
	g_autofree char *percent = format_percent(part->cause->ns, part->ns);

	if ((double)part->cause->ns < WHOLE_SHARE_MIN * (double)part->ns)
		g_string_append_printf(text, "%s ", percent);
}

/* Appends text like "running in parse", "for log_lock" or "in fsync /var/log". */
static void append_state(const SpanPart *part, GString *text)
{
	const struct wait_kind *kind = wait_kind_of(part->kind);

	if (part->state == STATES) {
		g_string_append(text, "outside the part of the trace that was read");
	} else if (part->kind == LOCK_KINDS && part->state != STATE_BLOCKED) {
		g_string_append(text, thread_state_name(part->state));
		if (part->cause) {
			append_share(part, g_string_append(text, ", "));
			append_function(part->cause->stack, g_string_append(text, "in "));
		}
	} else if (part->object && kind->group == WAIT_GROUP_LOCKS) {
		g_string_append_printf(text, "%sfor %s", kind->spins ? "spinning " : "",
				       part->object);
	} else {
		g_string_append(text, part->state == STATE_RUNNING ? "running in " : "in ");
		/* Some objects are named after their kind, as in "pipe 3". */
		if (!part->object || !g_str_has_prefix(part->object, kind->name))
			g_string_append_printf(text, "%s%s", kind->name, part->object ? " " : "");
		g_string_append(text, part->object ?: "");
	}
}

static void append_holder(const SpanPart *part, GString *text)
{
	append_share(part, g_string_append(text, ", "));
	g_string_append(text, wait_kind_has_holder(part->kind) ? "held by " : "woken by ");
	if (part->cause->stack)
		append_function(part->cause->stack, text);
	else
		append_thread(&part->cause->thread->name, text);
}

static bool has_holder(const SpanPart *part)
{
	return part->cause && (part->kind != LOCK_KINDS || part->state == STATE_BLOCKED);
}

/* @span is NULL if the part is the sum of several. */
static char *describe_part(const Profile *profile, const SpanPart *part, const Span *span)
{
	GString *text = g_string_new(NULL);

	append_state(part, text);
	if (has_holder(part))
		append_holder(part, text);
	if (span) {
		append_span(profile, " in ", span_part_find_holder(profile, part, span), text);
		append_span(profile, ", behind ", span_part_find_earlier(profile, part, span),
			    text);
	}
	return g_string_free(text, false);
}

static void print_line(const TextWriter *out, TextStyle style, const char *figure, const char *text)
{
	text_print(out, STYLE_PLAIN, "%*s  ", PART_COLUMN - 2, figure);
	text_wrap(out, style, PART_COLUMN, PART_COLUMN, SENTENCE_LINES, text);
}

/* Says on which line the thread waited, and what the holder mostly did meanwhile. */
static void print_details(const TextWriter *out, const Profile *profile, const SpanPart *part,
			  bool with_holder)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(Explanation) holder = with_holder && has_holder(part) && part->cause->thread
						? explanation_of_cause(profile, part->cause)
						: NULL;
	const SpanPart *largest = holder && holder->parts->len ? holder->parts->pdata[0] : NULL;

	if (part->line)
		frame_append_place(part->line, g_string_append(text, "waited in "));
	if (largest && largest->state < STATE_UNEXPLAINED && 2 * largest->ns > holder->total_ns) {
		g_autofree char *time = format_duration(largest->ns);
		g_autofree char *activity = describe_part(profile, largest, NULL);

		g_string_append_printf(text, "%sthe %s spent %s %s", text->len ? "; " : "",
				       wait_kind_has_holder(part->kind) ? "holder" : "waker", time,
				       activity);
	}
	if (text->len)
		print_line(out, STYLE_DIM, "", text->str);
}

static GString *begin_sentence(const Profile *profile, const Span *span)
{
	g_autofree char *description = span_describe(profile, span);
	g_autofree char *length = format_duration(span_length(span));
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s took %s%s", description,
			span->kind == SPAN_UNFINISHED ? "at least " : "", length);
	return text;
}

static void print_span(const TextWriter *out, const Profile *profile, const Span *span)
{
	g_autoptr(Explanation) explanation = explanation_of(profile, span);
	g_autoptr(GString) text = begin_sentence(profile, span);
	g_autofree char *start = text_format_time(out, profile, span_start_in_trace(profile, span));
	const ThreadLife *thread = span_thread(profile, span);

	g_string_append_printf(text, " at %s, ", start);
	if (span->first_tid != span->tid)
		g_string_append_printf(text, "from thread %d to ", span->first_tid);
	else
		g_string_append(text, "in ");
	append_thread(thread ? &thread->name : &(ThreadName){ .tid = span->tid }, text);
	if (thread && profile->processes->len > 1)
		g_string_append_printf(text, " of process %s", thread->process->label);
	text_print(out, STYLE_PLAIN, "%*s", TEXT_RANK_WIDTH, "");
	text_wrap(out, STYLE_PLAIN, TEXT_RANK_WIDTH, TEXT_RANK_WIDTH + 2, SENTENCE_LINES,
		  text->str);
	for (unsigned i = 0; i < explanation_count_shown(explanation); i++) {
		const SpanPart *part = explanation->parts->pdata[i];
		g_autofree char *time = format_duration(part->ns);
		g_autofree char *sentence = describe_part(profile, part, span);

		print_line(out, STYLE_PLAIN, time, sentence);
		print_details(out, profile, part, true);
	}
}

static void print_comparison(const TextWriter *out, const Profile *profile,
			     const Comparison *comparison)
{
	unsigned count = comparison->slow->count;
	g_autofree char *slow = format_duration(comparison->slow->total_ns / count);
	g_autofree char *usual =
		format_duration(comparison->usual->total_ns / comparison->usual->count);
	g_autofree char *heading =
		count == 1
			? g_strdup_printf(
				  "What the slowest (%s) has that the usual ones (%s) lack:", slow,
				  usual)
			: g_strdup_printf("What the %u slowest (%s each) have that the usual ones "
					  "(%s) lack:",
					  count, slow, usual);

	text_end_line(out);
	text_print(out, STYLE_PLAIN, "%*s", TEXT_RANK_WIDTH, "");
	text_wrap(out, STYLE_PLAIN, TEXT_RANK_WIDTH, TEXT_RANK_WIDTH, SENTENCE_LINES, heading);
	for_each_item(const ExtraTime *, extra, comparison->times) {
		g_autofree char *time = format_duration(extra->extra_ns);
		g_autofree char *figure = g_strconcat("+", time, NULL);
		g_autofree char *sentence = describe_part(profile, extra->part, NULL);

		print_line(out, STYLE_PLAIN, figure, sentence);
		print_details(out, profile, extra->part, false);
	}
	for_each_item(const ExtraField *, extra, comparison->fields) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_autofree char *figure = g_strdup_printf("%u of %u", extra->slow, count);

		span_field_append(&extra->field, text);
		g_string_append_printf(text, ", against %u of %u usual ones", extra->usual,
				       comparison->usual->count);
		print_line(out, STYLE_PLAIN, figure, text->str);
	}
}

void latency_print_slowest(const TextWriter *out, const Profile *profile, const Latency *latency)
{
	const GArray *slowest = latency->slowest.spans;
	g_autoptr(Comparison) comparison = comparison_new(profile, latency);

	text_heading(out, STYLE_BOLD, "SLOWEST   %s", latency->name);
	for (unsigned i = 0; i < MIN(slowest->len, text_row_limit(out, SLOWEST_SHOWN)); i++)
		print_span(out, profile, &g_array_index(slowest, Span, i));
	if (comparison && (comparison->times->len || comparison->fields->len))
		print_comparison(out, profile, comparison);
}

char *latency_describe_slowest(const Profile *profile, const Latency *latency)
{
	const Span *span = &g_array_index(latency->slowest.spans, Span, 0);
	g_autoptr(Explanation) explanation = explanation_of(profile, span);
	GString *text = begin_sentence(profile, span);

	if (explanation->parts->len) {
		const SpanPart *part = explanation->parts->pdata[0];
		g_autofree char *time = format_duration(part->ns);
		g_autofree char *sentence = describe_part(profile, part, span);

		g_string_append_printf(text, ": %s %s", time, sentence);
	}
	return g_string_free(text, false);
}
