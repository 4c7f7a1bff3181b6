#include "analysis/subjects/threads/text-pool.h"

#include <string.h>

#define STACKS_SHOWN 6
#define WAKERS_SHOWN 2

/* A stack, waker or kind with a smaller share than this is listed only if --top asks for it. */
#define SHARE_MIN 0.01

uint64_t shown_margin(Estimate time)
{
	return estimate_error(time) > time.value / 200 ? estimate_error(time) : 0;
}

char *format_sampled_time(Estimate time)
{
	if (shown_margin(time) <= time.value)
		return format_estimate(time.value, shown_margin(time), UNIT_NS);

	g_autofree char *value = format_figure(time.value, UNIT_NS, true);
	g_autofree char *most = format_duration(time.value + shown_margin(time));

	return g_strdup_printf("%s, at most %s", value, most);
}

bool text_is_material(const TextWriter *out, uint64_t part, uint64_t whole)
{
	return part && (out->options->top || (double)part >= SHARE_MIN * (double)whole);
}

char *stack_time_describe(const StackTime *row)
{
	const char *kind = wait_kind_of(row->kind)->name;

	if (row->state != STATE_BLOCKED)
		return g_strdup(thread_state_name(row->state));
	/* A lock with no variable is already called something like "mutex initialized in setup". */
	if (row->object && g_str_has_prefix(row->object->name, kind) &&
	    strchr(" :", row->object->name[strlen(kind)]))
		return g_strdup(row->object->name);
	return g_strjoin(" ", kind, row->object ? row->object->name : NULL, NULL);
}

static void print_wakers(const TextWriter *out, const StackTime *row)
{
	for (unsigned i = 0; i < MIN(row->wakers->len, text_row_limit(out, WAKERS_SHOWN)); i++) {
		const WakerTime *waker = row->wakers->pdata[i];
		g_autofree char *share = format_percent(waker->ns, row->time.value);
		g_autoptr(GString) threads = g_string_new(NULL);

		if (!text_is_material(out, waker->ns, 5 * row->time.value))
			break;
		format_threads(&waker->threads, threads);

		g_autofree char *remark =
			waker->stack ? g_strdup_printf("(%s of it%s%s)", share,
						       threads->len ? ", " : "", threads->str)
				     : g_strdup_printf("%s   (%s of it)", threads->str, share);

		text_stack(out, "", wait_kind_has_holder(row->kind) ? "  held by" : "  woken by",
			   waker->stack, remark);
	}
}

static void print_stack(const TextWriter *out, const StackTime *row)
{
	static const char *const roles[STATES] = { [STATE_RUNNING] = "running",
						   [STATE_RUNNABLE] = "runnable",
						   [STATE_BLOCKED] = "blocked",
						   [STATE_UNEXPLAINED] = "unknown" };
	g_autofree char *share = format_percent(row->time.value, row->pool->split.wall.value);
	g_autofree char *time = format_sampled_time(row->time);
	g_autofree char *what = stack_time_describe(row);
	g_autofree char *waits = format_amount(row->waits, UNIT_COUNT);
	g_autoptr(GString) remark = g_string_new(NULL);

	g_string_printf(remark, "(%s", time);
	if (row->state == STATE_BLOCKED)
		g_string_append_printf(remark, ", %s", what);
	if (row->waits)
		g_string_append_printf(remark, ", %s wait%s", waits, format_plural(row->waits));
	if (row->is_on_path)
		g_string_append(remark, ", on the critical path");
	text_stack(out, share, row->is_idle ? "idle" : roles[row->state], row->stack,
		   g_string_append_c(remark, ')')->str);
	if (!row->is_idle)
		print_wakers(out, row);
}

static void print_kinds(const TextWriter *out, const TimeSplit *split)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool is_listed[LOCK_KINDS + 1] = { false };

	for (;;) {
		int most = -1;

		for (int kind = 0; kind <= LOCK_KINDS; kind++) {
			if (!is_listed[kind] &&
			    (most < 0 || split->kinds[kind].value > split->kinds[most].value))
				most = kind;
		}
		if (most < 0 ||
		    !text_is_material(out, split->kinds[most].value, split->wall.value / 10))
			break;

		g_autofree char *time = format_sampled_time(split->kinds[most]);

		g_string_append_printf(text, "%s%s %s",
				       text->len ? ", " : "blocked on: ", wait_kind_of(most)->name,
				       time);
		is_listed[most] = true;
	}
	if (text->len)
		text_hint(out, text->str);
}

char *pool_title(const Profile *profile, const Pool *pool)
{
	const ThreadLife *life = ((const ThreadTime *)pool->threads->pdata[0])->life;

	if (life->is_main && *life->name.name && threads_profile(profile)->processes->len > 1)
		return g_strdup_printf("main of %s", life->name.name);
	return g_strdup(pool->name);
}

void text_print_pool(const TextWriter *out, const Profile *profile, const Pool *pool, unsigned rank)
{
	uint64_t wall_ns = pool->split.wall.value, busy_ns = wall_ns - pool->split.idle.value;
	g_autofree char *wall = format_sampled_time(pool->split.wall);
	g_autofree char *name = pool_title(profile, pool);
	g_autoptr(GString) facts = g_string_new(NULL);
	unsigned shown[2] = { 0 }, hidden = 0;
	uint64_t hidden_ns = 0;

	if (pool->threads->len > 1)
		g_string_printf(facts, "%u threads", pool->threads->len);
	else
		g_string_printf(facts, "thread %d",
				((const ThreadTime *)pool->threads->pdata[0])->life->name.tid);
	if (profile_processes(profile) > 1)
		g_string_append_printf(facts, " of pid %s", pool->process->label);
	text_heading(out, STYLE_BOLD, "%-2u %s   %s   %s", rank, name, facts->str, wall);
	print_kinds(out, &pool->split);
	for_each_item(const StackTime *, row, pool->stacks) {
		if (shown[row->is_idle] < text_row_limit(out, row->is_idle ? 1 : STACKS_SHOWN) &&
		    text_is_material(out, row->time.value, row->is_idle ? wall_ns : busy_ns)) {
			print_stack(out, row);
			shown[row->is_idle]++;
		} else {
			hidden++;
			hidden_ns += row->time.value;
		}
	}
	if (hidden)
		text_more_shares(out, hidden, hidden_ns, wall_ns);
}
