/* The calls in weft top: the self time and the rate of calls of each function. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/writer/pane.h"

struct function {
	uint64_t self_ns;
	uint64_t calls;
	uint64_t untimed_calls;
	const char *name;
};

static struct function *function_of(GHashTable *functions, const Stack *stack)
{
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(stack->frames[0], name);

	struct function *function = g_hash_table_lookup(functions, name->str);

	if (!function) {
		function = g_new0(struct function, 1);
		function->name = g_strdup(name->str);
		g_hash_table_insert(functions, (char *)function->name, function);
	}
	return function;
}

static void add_time(const Stack *stack, Estimate ns, void *functions)
{
	function_of(functions, stack)->self_ns += ns.value;
}

static void add_calls(const Stack *stack, Estimate calls, void *functions)
{
	function_of(functions, stack)->calls += calls.value;
}

static void add_untimed_calls(const Stack *stack, Estimate calls, void *functions)
{
	function_of(functions, stack)->untimed_calls += calls.value;
}

static void print_calls(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	if (!metric_coverage(profile, &call_count_metric))
		return;

	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	metric_visit(profile, &call_time_metric, add_time, by_name);
	metric_visit(profile, &call_count_metric, add_calls, by_name);
	metric_visit(profile, call_time_metric.untimed, add_untimed_calls, by_name);
	for_each_value(struct function *, function, by_name)
		g_ptr_array_add(functions, function);
	sort_by_size(functions, struct function, calls);
	sort_by_size(functions, struct function, self_ns);
	pane_heading(out, "self time/s", "calls/s", "CALLS", NULL);
	for (unsigned i = 0; i < MIN(functions->len, PANE_ROWS_MAX); i++) {
		const struct function *function = functions->pdata[i];

		pane_cells(
			out,
			pane_rate(span_ns, function->self_ns, UNIT_NS,
				  metric_coverage(profile, &call_time_metric) == COVERAGE_SAMPLED),
			pane_rate(span_ns, function->calls, UNIT_COUNT, false));

		g_autofree char *name =
			g_strconcat(function->untimed_calls ? "(" TEXT_COUNTED_ONLY ") " : "",
				    function->name, NULL);

		pane_function(out, name);
	}
}

const Pane calls_panes[] = {
	{ PANE_TABLE, 60, "functions", print_calls },
	{ 0 },
};
