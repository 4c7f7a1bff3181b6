#include "analysis/export/replay.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/profile/wall-clock.h"
#include "analysis/timeline/thread-key.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-writer.h"
#include "weft/clock.h"

#define BATCH_SIZE (1 << 20)

/* How much text is held back until it is known whether the trace has any calls. */
#define HELD_BACK_MAX (16 << 20)

/* Deeper lines state their depth, since deep recursion would be gigabytes of indentation. */
#define INDENTED_MAX 40

#define NAME_WIDTH_MIN 40
#define TIME_WIDTH 12
#define WALL_TIME_WIDTH 15
#define DURATION_WIDTH 10
#define COLUMNS_WIDTH 32 /* Those two, and the indentation of a few calls. */
#define COLUMN_SIZE 32
#define DURATION_CACHE_SIZE 4096

struct duration {
	uint64_t ns;
	char text[COLUMN_SIZE];
};

/* One thread's lines in the current batch. */
struct section {
	ThreadKey key;
	ThreadName name;
	GString *lines;
};

struct Replay {
	Listener listener;
	ReplaySummary summary;
	TextWriter out;
	TimelineFilter *filter;
	GHashTable *sections;
	GPtrArray *order;  /* The same sections, in the order in which they appeared. */
	GHashTable *names; /* The text to print for each frame, stack and interned lock name. */
	const char *host;  /* The host of the latest event. */
	bool spans_hosts;
	size_t size;
	uint64_t lines; /* The lines in the current batch. */
	uint64_t time_us;
	char time[COLUMN_SIZE];
	struct duration durations[DURATION_CACHE_SIZE];
};

static void free_section(void *section)
{
	g_string_free(((struct section *)section)->lines, true);
	g_free(section);
}

static struct section *get_section(Replay *replay, const TimelineEvent *event)
{
	ThreadKey key = { event->process, event->thread.tid };
	struct section *section = g_hash_table_lookup(replay->sections, &key);

	replay->spans_hosts |= replay->host && replay->host != event->process->host;
	replay->host = event->process->host;
	if (!section) {
		section = g_new(struct section, 1);
		*section = (struct section){ key, event->thread, g_string_new(NULL) };
		g_hash_table_add(replay->sections, section);
		g_ptr_array_add(replay->order, section);
	}
	if (event->thread.name[0])
		section->name = event->thread;
	return section;
}

static void append_thread(GString *text, const ThreadName *thread)
{
	g_autofree char *name = plain_text(thread->name);

	if (thread->tid > 0)
		g_string_append_printf(text, "thread %d%s%s", thread->tid, *name ? " " : "", name);
	else
		g_string_append(text, "unknown thread");
}

static void write_section(const Replay *replay, const struct section *section, bool first)
{
	const TextWriter *out = &replay->out;
	const Process *process = section->key.process;
	g_autofree char *whole = process_program(process);
	g_autofree char *plain = plain_text(whole);
	g_autofree char *program = plain_fit(plain, out->options->width / 4);
	g_autoptr(GString) heading = g_string_new(NULL);

	append_thread(heading, &section->name);
	if (!first)
		text_end_line(out);
	text_print(out, STYLE_BOLD, "%*s%*s  %s",
		   out->options->wall_clock ? WALL_TIME_WIDTH : TIME_WIDTH, "time", DURATION_WIDTH,
		   "duration", heading->str);
	if (process->pid)
		text_print(out, STYLE_PLAIN, ", process %d %s", process->pid, program);
	if (replay->spans_hosts)
		text_print(out, STYLE_PLAIN, ", on %s", process->host);
	text_end_line(out);
	fwrite(section->lines->str, 1, section->lines->len, out->stream);
}

static bool may_write(const Replay *replay)
{
	return replay->summary.has_calls || replay->summary.has_own_events ||
	       !(replay->listener.kinds & TIMELINE_BIT(TIMELINE_ENTER));
}

static void flush_batch(Replay *replay)
{
	ReplaySummary *summary = &replay->summary;

	for (unsigned i = 0; may_write(replay) && i < replay->order->len; i++)
		write_section(replay, replay->order->pdata[i], i == 0 && !summary->lines);
	*(may_write(replay) ? &summary->lines : &summary->lines_dropped) += replay->lines;
	g_ptr_array_set_size(replay->order, 0);
	g_hash_table_remove_all(replay->sections);
	replay->size = replay->lines = 0;
}

/* Frees @text, and caches a safe, shortened copy of it for @key. */
static const char *cache_name(const Replay *replay, const void *key, GString *text)
{
	g_autofree char *whole = plain_text(text->str);
	char *plain =
		plain_fit(whole, MAX(replay->out.options->width - COLUMNS_WIDTH, NAME_WIDTH_MIN));

	g_string_free(text, true);
	g_hash_table_insert(replay->names, (void *)key, plain);
	return plain;
}

static const char *name_function(Replay *replay, const Frame *frame)
{
	const char *name = g_hash_table_lookup(replay->names, frame);

	if (name)
		return name;

	GString *text = g_string_new(NULL);

	frame_append_short_name(frame, text);
	return cache_name(replay, frame, text);
}

static const char *name_place(Replay *replay, const Stack *stack)
{
	const char *name = g_hash_table_lookup(replay->names, stack);

	if (name)
		return name;

	GString *text = g_string_new(NULL);

	frame_append_place(stack->frames[stack_first_own(stack)], text);
	return cache_name(replay, stack, text);
}

static const char *name_lock(Replay *replay, const char *lock)
{
	const char *name = g_hash_table_lookup(replay->names, lock);

	return name ? name : cache_name(replay, lock, g_string_new(lock));
}

/* Most calls are short, and the same few durations come up again and again. */
static const char *name_duration(Replay *replay, uint64_t ns)
{
	struct duration *known = &replay->durations[ns % DURATION_CACHE_SIZE];

	if (!known->text[0] || known->ns != ns) {
		g_autofree char *text = format_duration(ns);

		known->ns = ns;
		snprintf(known->text, sizeof known->text, "%*s", DURATION_WIDTH, text);
	}
	return known->text;
}

/* Likewise, many lines fall in one microsecond. */
static const char *name_time(Replay *replay, uint64_t us)
{
	if (replay->time[0] && replay->time_us == us)
		return replay->time;
	if (replay->out.options->wall_clock) {
		g_autofree char *time = wall_clock_format((int64_t)(us * NS_PER_US), "%T.%f");

		g_strlcpy(replay->time, time, sizeof replay->time);
	} else {
		snprintf(replay->time, sizeof replay->time, "%*" PRIu64 ".%06" PRIu64,
			 TIME_WIDTH - 7, us / G_USEC_PER_SEC, us % G_USEC_PER_SEC);
	}
	replay->time_us = us;
	return replay->time;
}

static void append_columns(Replay *replay, GString *line, const TimelineEvent *event,
			   unsigned depth, bool whole)
{
	uint64_t time = event->time_ns - (whole ? event->duration_ns : 0) -
			(replay->out.options->wall_clock ? 0 : event->zero_ns);
	bool lasts = event->kind == TIMELINE_EXIT || event->kind == TIMELINE_WAIT ||
		     event->kind == TIMELINE_BLOCKING || event->kind == TIMELINE_SPAN;
	size_t spaces = (lasts ? 0 : DURATION_WIDTH) + 2 + 2 * MIN(depth, INDENTED_MAX);

	/* A span's beginning has a line of its own, as a call's entry does. */
	if (event->kind == TIMELINE_SPAN)
		time += event->duration_ns;
	/* Another host's clock may be behind. */
	g_string_append(line, name_time(replay, (int64_t)time < 0 ? 0 : time / NS_PER_US));
	if (lasts)
		g_string_append(line, name_duration(replay, event->duration_ns));
	g_string_set_size(line, line->len + spaces);
	memset(line->str + line->len - spaces, ' ', spaces);
	if (depth >= INDENTED_MAX)
		g_string_append_printf(line, "[%u] ", depth + 1);
}

static void append_call(Replay *replay, GString *line, const TimelineEvent *event, bool whole)
{
	bool closes = event->kind == TIMELINE_EXIT && !whole;

	if (closes)
		g_string_append(line, "} ");
	g_string_append(line, name_function(replay, event->frame));
	if (event->kind == TIMELINE_ENTER)
		g_string_append(line, " {");
	if (event->unfinished)
		g_string_append(line, " (unfinished)");
}

static void append_wait(Replay *replay, GString *line, const TimelineEvent *wait)
{
	bool held = wait_kind_has_holder(wait->lock_kind);

	g_string_append_printf(line, "* wait %s %s in %s", wait->reader ? "to read" : "for",
			       wait_kind_is_for_thread(wait->lock_kind)
				       ? "a thread"
				       : name_lock(replay, wait->lock),
			       name_place(replay, wait->stack));
	if (wait_kind_is_for_thread(wait->lock_kind) && wait->holder.tid > 0) {
		append_thread(g_string_append(line, ", joining "), &wait->holder);
	} else if (wait->holder.tid > 0 || wait->holder_stack) {
		append_thread(g_string_append(line, held ? ", held by " : ", woken by "),
			      &wait->holder);
		if (wait->holder_stack)
			g_string_append_printf(line, " in %s",
					       name_place(replay, wait->holder_stack));
	}
	g_string_append(line, wait->timed_out ? " (timed out)" : "");
	g_string_append(line, wait->unfinished ? " (unfinished)" : "");
}

static void append_blocking_call(Replay *replay, GString *line, const TimelineEvent *call)
{
	g_string_append_printf(
		line, "* %s%s%s in %s%s", wait_kind_of(call->lock_kind)->name,
		call->lock ? " " : "", call->lock ? name_lock(replay, call->lock) : "",
		name_place(replay, call->stack), call->timed_out ? " (timed out)" : "");
}

static void append_block(Replay *replay, GString *line, const TimelineEvent *event)
{
	g_string_append_printf(line, "%s %" PRIu64 " byte%s at 0x%" PRIx64,
			       event->kind == TIMELINE_FREE ? "- free" : "+ allocate", event->size,
			       format_plural(event->size), event->address);
	if (event->stack)
		g_string_append_printf(line, " %s %s", event->kind == TIMELINE_FREE ? "from" : "in",
				       name_place(replay, event->stack));
}

static bool is_own_event(const TimelineEvent *event)
{
	return event->kind == TIMELINE_SPAN || event->kind == TIMELINE_MARK;
}

static void append_span(GString *line, const TimelineEvent *event)
{
	const Span *span = &event->span;
	g_autofree char *whole = span_describe(event->profile, span);
	g_autofree char *text = plain_text(whole);
	char sign = event->kind == TIMELINE_SPAN ? '<' : span->kind == SPAN_BEGINNING ? '>' : '!';

	g_string_append_printf(line, "%c %s", sign, text);
	if (event->kind == TIMELINE_SPAN && span->first_tid != span->tid)
		g_string_append_printf(line, " (began in thread %d)", span->first_tid);
}

static void add_line(const TimelineEvent *event, unsigned depth, bool whole, void *data)
{
	Replay *replay = data;
	GString *lines = get_section(replay, event)->lines;
	size_t start = lines->len;

	append_columns(replay, lines, event, depth, whole);
	if (event->kind == TIMELINE_WAIT)
		append_wait(replay, lines, event);
	else if (event->kind == TIMELINE_BLOCKING)
		append_blocking_call(replay, lines, event);
	else if (is_own_event(event))
		append_span(lines, event);
	else if (event->frame)
		append_call(replay, lines, event, whole);
	else
		append_block(replay, lines, event);
	g_string_append_c(lines, '\n');
	replay->lines++;
	replay->size += lines->len - start;
	if (replay->size >= (may_write(replay) ? BATCH_SIZE : HELD_BACK_MAX))
		flush_batch(replay);
}

static void on_event(const TimelineEvent *event, void *data)
{
	Replay *replay = data;

	replay->summary.has_own_events |= is_own_event(event);
	timeline_filter_add(replay->filter, event);
}

Replay *replay_new(unsigned kinds, const TimelineLimits *limits, const TextOptions *options,
		   FILE *stream, const Listener **listener)
{
	Replay *replay = g_new(Replay, 1);

	*replay = (Replay){
		.listener = { kinds & ~TIMELINE_BIT(TIMELINE_HOLD), on_event, replay,
			      &replay->summary.has_calls },
		.out = { stream, options },
		.filter = timeline_filter_new(limits, add_line, replay),
		.sections = thread_key_set_new(free_section),
		.order = g_ptr_array_new(),
		.names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	*listener = &replay->listener;
	return replay;
}

void replay_free(Replay *replay)
{
	g_hash_table_unref(replay->names);
	g_ptr_array_unref(replay->order);
	g_hash_table_unref(replay->sections);
	timeline_filter_free(replay->filter);
	g_free(replay);
}

ReplaySummary replay_finish(Replay *replay)
{
	flush_batch(replay);
	return replay->summary;
}
