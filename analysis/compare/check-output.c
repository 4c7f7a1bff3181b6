/* Writes the results of weft check: each limit, with the stacks behind it unless it passed. */
#include "analysis/compare/check.h"
#include "analysis/subjects/locks/lock-output.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/plain-text.h"

#define JSON_VERSION 1
#define STACKS_SHOWN 5
#define OUTCOME_WIDTH 13

static const char *name_of(const Limit *limit)
{
	if (limit_is_on_metric(limit))
		return limit->metric->name;
	return limit->kind == LIMIT_DEADLOCKS ? "deadlocks" : "inversions";
}

static Unit unit_of(const Limit *limit)
{
	return limit_is_on_metric(limit) ? limit->metric->unit : UNIT_COUNT;
}

static void print_amount(const TextWriter *out, const CheckResult *result, const char *before,
			 uint64_t value, bool is_estimate)
{
	g_autofree char *amount = format_figure(value, unit_of(&result->limit), is_estimate);

	text_print(out, STYLE_PLAIN, "%s%s", before, amount);
}

static void print_figures(const TextWriter *out, const CheckResult *result)
{
	g_autofree char *margin =
		format_margin(result->value, result->margin, unit_of(&result->limit));

	if (!result->measured) {
		text_print(out, STYLE_PLAIN, ": unknown");
		return;
	}
	print_amount(out, result, ": ", result->value, result->is_estimate);
	if (result->margin)
		text_print(out, STYLE_PLAIN, " %s", margin);
	if (!result->has_allowed)
		return;
	print_amount(out, result, ", limit ", result->allowed, result->baseline_is_estimate);
	if (!limit_is_on_growth(&result->limit))
		return;
	print_amount(out, result, " (baseline ", result->baseline, result->baseline_is_estimate);
	if (result->runs) {
		print_amount(out, result, " + ", result->spread, false);
		text_print(out, STYLE_PLAIN, " spread of %u runs", result->runs);
	}
	if (result->limit.kind == LIMIT_GROWTH ||
	    (result->limit.amount &&
	     result->limit.amount == limit_growth(&result->limit, result->baseline)))
		print_amount(out, result, " + ", result->limit.amount, false);
	else
		text_print(out, STYLE_PLAIN, " + %g%%", result->limit.percent);
	text_print(out, STYLE_PLAIN, ")");
}

static void print_stacks(const TextWriter *out, const CheckResult *result)
{
	unsigned max_rows = text_row_limit(out, STACKS_SHOWN);
	/* If the certain stacks keep within the limit, only the others explain the outcome. */
	bool only_uncertain = result->outcome == OUTCOME_UNKNOWN &&
			      (!result->has_allowed || result->value <= result->allowed);
	unsigned count = 0;

	for_each_item(const CountedStack *, counted, result->stacks) {
		if (counted->certain == only_uncertain || ++count > max_rows)
			continue;

		g_autofree char *amount =
			format_figure_within(counted->value, unit_of(&result->limit),
					     result->is_estimate, TEXT_ROLE_WIDTH);
		g_autofree char *role = g_strdup_printf("%9s", amount);
		g_autofree char *before = format_figure(counted->baseline, unit_of(&result->limit),
							result->baseline_is_estimate);
		g_autoptr(GString) remark = g_string_new(NULL);
		const Frame *innermost = counted->stack->frames[0];

		/* The state is all that tells a function's rows apart, but the stack hides it. */
		if (innermost->is_state)
			g_string_append(remark, innermost->place.function);
		if (result->has_baseline_stacks)
			g_string_append_printf(remark, "%s(baseline %s)", remark->len ? " " : "",
					       before);
		text_stack(out, counted->certain ? "" : "?", role, counted->stack,
			   remark->len ? remark->str : NULL);
	}
	text_more_rows(out, OUTCOME_WIDTH, count, max_rows);
}

static void print_name(const TextWriter *out, const char *before, const char *name)
{
	g_autofree char *brief = short_name(name);
	g_autofree char *plain = plain_text(brief);
	g_autofree char *fitted = plain_fit(plain, out->options->width / 2);

	text_print(out, STYLE_PLAIN, " %s %s", before, fitted);
}

static void print_result(const TextWriter *out, const CheckResult *result, const CheckInput *input)
{
	static const char *const words[] = { [OUTCOME_PASS] = "pass",
					     [OUTCOME_UNKNOWN] = "CANNOT TELL",
					     [OUTCOME_BREACH] = "BREACH" };
	const char *thread = input->profile->selection.thread;
	const char *executable = input->profile->selection.executable;

	text_print(out, result->outcome == OUTCOME_PASS ? STYLE_PLAIN : STYLE_ALARM, "%-*s",
		   OUTCOME_WIDTH, words[result->outcome]);
	text_print(out, STYLE_BOLD, "%s", name_of(&result->limit));
	if (executable)
		print_name(out, "of", executable);
	if (input->scope && limit_is_on_metric(&result->limit))
		print_name(out, "under", input->scope->function);
	if (thread && limit_is_on_metric(&result->limit))
		print_name(out, "in thread", thread);
	if (!limit_is_on_metric(&result->limit) &&
	    (input->scope || input->unfiltered != input->profile))
		text_print(out, STYLE_PLAIN, " anywhere in the trace");
	print_figures(out, result);
	text_end_line(out);
	for (unsigned i = 0; i < result->reasons->len; i++) {
		text_print(out, STYLE_PLAIN, "%*s%s", OUTCOME_WIDTH, "",
			   (const char *)result->reasons->pdata[i]);
		text_end_line(out);
	}
	print_stacks(out, result);
}

static void put_outcome(json_object *object, Outcome outcome)
{
	static const char *const names[] = {
		[OUTCOME_PASS] = "pass", [OUTCOME_UNKNOWN] = "unknown", [OUTCOME_BREACH] = "breach"
	};

	put_text(object, "outcome", names[outcome]);
}

static void put_if(json_object *object, const char *key, bool known, uint64_t value)
{
	put(object, key, known ? json_object_new_uint64(value) : NULL);
}

static json_object *convert_stack(JsonWriter *out, const void *item)
{
	const CountedStack *counted = item;
	json_object *object = json_object_new_object();

	put_number(object, "value", counted->value);
	put_number(object, "baseline", counted->baseline);
	put_flag(object, "certain", counted->certain);
	put_stack(out, object, counted->stack);
	return object;
}

static json_object *convert_result(JsonWriter *out, const CheckResult *result)
{
	const Limit *limit = &result->limit;
	json_object *object = json_object_new_object();

	put_text(object, "metric", name_of(limit));
	put_outcome(object, result->outcome);
	put_if(object, "value", result->measured, result->value);
	put_if(object, "margin", result->measured, result->margin);
	put_if(object, "limit", result->has_allowed, result->allowed);
	put_if(object, "baseline", result->has_allowed && limit_is_on_growth(limit),
	       result->baseline);
	put_if(object, "growth", limit->kind == LIMIT_GROWTH, limit->amount);
	put(object, "growth_percent",
	    limit->kind == LIMIT_GROWTH_PERCENT ? json_object_new_double(limit->percent) : NULL);
	put_if(object, "growth_floor", limit->kind == LIMIT_GROWTH_PERCENT, limit->amount);
	put_if(object, "runs", result->has_allowed && limit_is_on_growth(limit),
	       MAX(result->runs, 1));
	put_if(object, "spread", result->has_allowed && limit_is_on_growth(limit), result->spread);
	put_list(out, object, "reasons", result->reasons, convert_text);
	put_top(out, object, "stacks", result->stacks, convert_stack);
	return object;
}

static void add_json(CheckOutput *output, const GPtrArray *results, const CheckInput *input)
{
	JsonWriter out = { .top = output->out.options->top };

	output->limits = output->limits ?: json_object_new_array();
	for_each_item(const CheckResult *, result, results) {
		json_object *limit = convert_result(&out, result);

		put_text(limit, "executable", input->profile->selection.executable);
		json_object_array_add(output->limits, limit);
	}
	g_clear_pointer(&out.frames, g_hash_table_unref);
}

void check_output_add(CheckOutput *output, const GPtrArray *results, const CheckInput *input)
{
	output->executables += output->hides_passes;
	for_each_item(const CheckResult *, result, results) {
		bool is_breach = result->outcome == OUTCOME_BREACH;

		output->outcome = MAX(output->outcome, result->outcome);
		output->has_deadlocks |= is_breach && result->limit.kind == LIMIT_DEADLOCKS;
		output->has_inversions |= is_breach && result->limit.kind == LIMIT_INVERSIONS;
		if (output->hides_passes && result->outcome == OUTCOME_PASS)
			output->hidden++;
		else if (!output->is_json)
			print_result(&output->out, result, input);
	}
	if (output->is_json)
		add_json(output, results, input);
}

static void finish_json(const CheckOutput *output, const CheckInput *input)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	const LockProfile *locks = lock_profile(input->unfiltered);
	const char *thread = input->profile->selection.thread;
	JsonWriter out = { .top = output->out.options->top };
	json_object *root = json_object_new_object();

	put_number(root, "version", JSON_VERSION);
	put_outcome(root, output->outcome);
	put(root, "under", input->scope ? convert_text(&out, input->scope->function) : NULL);
	put(root, "thread", thread ? convert_text(&out, thread) : NULL);
	put(root, "limits", output->limits);
	put_top(&out, root, "deadlocks", output->has_deadlocks ? locks->deadlocks : none,
		convert_deadlock);
	put_top(&out, root, "inversions", output->has_inversions ? locks->inversions : none,
		convert_inversion);
	json_print(&out, root, output->out.stream);
}

void check_output_finish(CheckOutput *output, const CheckInput *input)
{
	const TextWriter *out = &output->out;

	if (output->is_json) {
		finish_json(output, input);
		return;
	}
	if (output->hidden) {
		text_print(out, STYLE_PLAIN, "%-*s%u%s limit%s in %u executable%s", OUTCOME_WIDTH,
			   "pass", output->hidden, output->outcome == OUTCOME_PASS ? "" : " other",
			   format_plural(output->hidden), output->executables,
			   format_plural(output->executables));
		text_end_line(out);
	}
	if (output->has_deadlocks)
		text_print_deadlocks(out, input->unfiltered);
	if (output->has_inversions)
		text_print_inversions(out, input->unfiltered);
}
