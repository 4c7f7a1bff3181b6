/* What weft check prints: a line for each limit, and the stacks behind those that were not kept. */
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

static void print_amount(const TextWriter *out, const CheckResult *ruling, const char *before,
			 uint64_t value, bool is_estimate)
{
	g_autofree char *amount = format_figure(value, unit_of(&ruling->limit), is_estimate);

	text_print(out, STYLE_PLAIN, "%s%s", before, amount);
}

static void print_figures(const TextWriter *out, const CheckResult *ruling)
{
	g_autofree char *margin =
		format_margin(ruling->value, ruling->margin, unit_of(&ruling->limit));

	if (!ruling->measured) {
		text_print(out, STYLE_PLAIN, ": unknown");
		return;
	}
	print_amount(out, ruling, ": ", ruling->value, ruling->is_estimate);
	if (ruling->margin)
		text_print(out, STYLE_PLAIN, " %s", margin);
	if (!ruling->has_allowed)
		return;
	print_amount(out, ruling, ", limit ", ruling->allowed, ruling->baseline_is_estimate);
	if (!limit_is_on_growth(&ruling->limit))
		return;
	print_amount(out, ruling, " (baseline ", ruling->baseline, ruling->baseline_is_estimate);
	if (ruling->limit.kind == LIMIT_GROWTH)
		print_amount(out, ruling, " + ", ruling->limit.amount, false);
	else
		text_print(out, STYLE_PLAIN, " + %g%%", ruling->limit.percent);
	text_print(out, STYLE_PLAIN, ")");
}

static void print_offenders(const TextWriter *out, const CheckResult *ruling)
{
	unsigned most = text_row_limit(out, STACKS_SHOWN);
	/* Stacks that keep within the limit have nothing to do with a doubt. */
	bool only_doubtful = ruling->outcome == OUTCOME_UNKNOWN &&
			     (!ruling->has_allowed || ruling->value <= ruling->allowed);
	unsigned count = 0;

	for (unsigned i = 0; i < ruling->offenders->len; i++) {
		const Offender *offender = ruling->offenders->pdata[i];

		if (offender->certain == only_doubtful || ++count > most)
			continue;

		g_autofree char *amount =
			format_figure_within(offender->value, unit_of(&ruling->limit),
					     ruling->is_estimate, TEXT_ROLE_WIDTH);
		g_autofree char *role = g_strdup_printf("%9s", amount);
		g_autofree char *before = format_figure(offender->baseline, unit_of(&ruling->limit),
							ruling->baseline_is_estimate);
		g_autofree char *remark = g_strdup_printf("(baseline %s)", before);

		text_stack(out, offender->certain ? "" : "?", role, offender->stack,
			   limit_is_on_growth(&ruling->limit) ? remark : NULL);
	}
	text_more_rows(out, OUTCOME_WIDTH, count, most);
}

static void print_name(const TextWriter *out, const char *before, const char *name)
{
	g_autofree char *brief = short_name(name);
	g_autofree char *plain = plain_text(brief);
	g_autofree char *fitted = plain_fit(plain, out->options->width / 2);

	text_print(out, STYLE_PLAIN, " %s %s", before, fitted);
}

static void print_ruling(const TextWriter *out, const CheckResult *ruling,
			 const CheckInput *evidence)
{
	static const char *const words[] = { [OUTCOME_PASS] = "pass",
					     [OUTCOME_UNKNOWN] = "CANNOT TELL",
					     [OUTCOME_BREACH] = "BREACH" };
	const char *thread = evidence->profile->selection.thread;

	text_print(out, ruling->outcome == OUTCOME_PASS ? STYLE_PLAIN : STYLE_ALARM, "%-*s",
		   OUTCOME_WIDTH, words[ruling->outcome]);
	text_print(out, STYLE_BOLD, "%s", name_of(&ruling->limit));
	if (evidence->scope && limit_is_on_metric(&ruling->limit))
		print_name(out, "under", scope_function(evidence->scope));
	if (thread && limit_is_on_metric(&ruling->limit))
		print_name(out, "in thread", thread);
	if (!limit_is_on_metric(&ruling->limit) &&
	    (evidence->scope || evidence->whole != evidence->profile))
		text_print(out, STYLE_PLAIN, " anywhere in the trace");
	print_figures(out, ruling);
	text_end_line(out);
	for (unsigned i = 0; i < ruling->reasons->len; i++) {
		text_print(out, STYLE_PLAIN, "%*s%s", OUTCOME_WIDTH, "",
			   (const char *)ruling->reasons->pdata[i]);
		text_end_line(out);
	}
	print_offenders(out, ruling);
}

static bool is_breached(const GPtrArray *rulings, LimitKind kind)
{
	for (unsigned i = 0; i < rulings->len; i++) {
		const CheckResult *ruling = rulings->pdata[i];

		if (ruling->limit.kind == kind && ruling->outcome == OUTCOME_BREACH)
			return true;
	}
	return false;
}

void check_print(const GPtrArray *rulings, const CheckInput *evidence, const TextOptions *style,
		 FILE *stream)
{
	TextWriter out = { stream, style };

	for (unsigned i = 0; i < rulings->len; i++)
		print_ruling(&out, rulings->pdata[i], evidence);
	if (is_breached(rulings, LIMIT_DEADLOCKS))
		text_print_deadlocks(&out, evidence->whole);
	if (is_breached(rulings, LIMIT_INVERSIONS))
		text_print_inversions(&out, evidence->whole);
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

static json_object *convert_offender(JsonWriter *out, const void *item)
{
	const Offender *offender = item;
	json_object *object = json_object_new_object();

	put_number(object, "value", offender->value);
	put_number(object, "baseline", offender->baseline);
	put_flag(object, "certain", offender->certain);
	put_stack(out, object, offender->stack);
	return object;
}

static json_object *convert_ruling(JsonWriter *out, const CheckResult *ruling)
{
	const Limit *limit = &ruling->limit;
	json_object *object = json_object_new_object();

	put_text(object, "metric", name_of(limit));
	put_outcome(object, ruling->outcome);
	put_if(object, "value", ruling->measured, ruling->value);
	put_if(object, "margin", ruling->measured, ruling->margin);
	put_if(object, "limit", ruling->has_allowed, ruling->allowed);
	put_if(object, "baseline", ruling->has_allowed && limit_is_on_growth(limit),
	       ruling->baseline);
	put_if(object, "growth", limit->kind == LIMIT_GROWTH, limit->amount);
	put(object, "growth_percent",
	    limit->kind == LIMIT_GROWTH_PERCENT ? json_object_new_double(limit->percent) : NULL);
	put_list(out, object, "reasons", ruling->reasons, convert_text);
	put_top(out, object, "stacks", ruling->offenders, convert_offender);
	return object;
}

void check_print_json(const GPtrArray *rulings, const CheckInput *evidence, unsigned top,
		      FILE *stream)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	const Profile *whole = evidence->whole;
	const char *thread = evidence->profile->selection.thread;
	JsonWriter out = { .top = top };
	json_object *root = json_object_new_object();
	json_object *limits = json_object_new_array();

	for (unsigned i = 0; i < rulings->len; i++)
		json_object_array_add(limits, convert_ruling(&out, rulings->pdata[i]));
	put_number(root, "version", JSON_VERSION);
	put_outcome(root, check_outcome(rulings));
	put(root, "under",
	    evidence->scope ? convert_text(&out, scope_function(evidence->scope)) : NULL);
	put(root, "thread", thread ? convert_text(&out, thread) : NULL);
	put(root, "limits", limits);
	put_top(&out, root, "deadlocks",
		is_breached(rulings, LIMIT_DEADLOCKS) ? lock_profile(whole)->deadlocks : none,
		convert_deadlock);
	put_top(&out, root, "inversions",
		is_breached(rulings, LIMIT_INVERSIONS) ? lock_profile(whole)->inversions : none,
		convert_inversion);
	json_print(&out, root, stream);
}
