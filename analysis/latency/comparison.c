/* Compares the slowest spans of a latency with a random sample of the usual ones. */
#include <math.h>

#include "analysis/latency/explanation.h"
#include "analysis/profile/sort.h"
#include "weft/clock.h"

/* A usual span takes at most this many times the median, and a slow one takes more. */
#define USUAL_FACTOR 2

/* Within a shorter time, the order of a thread's states is only an estimate. */
#define SLOW_NS_MIN (100 * NS_PER_US)

/* A part counts if it makes up at least the difference between the two groups divided by this. */
#define EXTRA_DIVISOR 10

/* A field's value counts if most of the slow ones have it, and few of the usual ones. */
#define FIELD_SLOW_SHARE_MIN 0.6
#define FIELD_USUAL_SHARE_MAX 0.25
#define FIELD_SPANS_MIN 3

/* The limit is halfway to the slowest by ratio, so that mere jitter does not dilute the outliers.
 */
static uint64_t find_slow_limit(const Latency *latency)
{
	double median = (double)latency_median(latency);
	double limit = MAX(USUAL_FACTOR * median, sqrt(median * (double)latency->lengths.max));

	return (uint64_t)CLAMP(limit, SLOW_NS_MIN, 0x1p63);
}

static void free_field(void *pointer)
{
	ExtraField *extra = pointer;

	g_free(extra->field.name);
	g_free(extra->field.value);
	g_free(extra);
}

static ExtraField *find_field(const Comparison *comparison, const SpanField *field)
{
	for_each_item(ExtraField *, extra, comparison->fields) {
		if (g_str_equal(extra->field.value, field->value) &&
		    g_str_equal(extra->field.name, field->name))
			return extra;
	}
	return NULL;
}

static void add_slow(Comparison *comparison, const Span *span)
{
	g_autoptr(GArray) fields = span_fields(comparison->slow->profile, span);

	explanation_add(comparison->slow, span);
	for_each_element(const SpanField *, field, fields) {
		ExtraField *extra = find_field(comparison, field);

		if (!extra) {
			extra = g_new0(ExtraField, 1);
			extra->field = (SpanField){ g_strdup(field->name), g_strdup(field->value),
						    field->is_number };
			g_ptr_array_add(comparison->fields, extra);
		}
		extra->slow++;
	}
}

static void add_usual(Comparison *comparison, const Span *span)
{
	g_autoptr(GArray) fields = span_fields(comparison->usual->profile, span);

	explanation_add(comparison->usual, span);
	for_each_element(const SpanField *, field, fields) {
		ExtraField *extra = find_field(comparison, field);

		if (extra)
			extra->usual++;
	}
}

static void keep_telling_fields(Comparison *comparison)
{
	for (unsigned i = comparison->fields->len; i-- > 0;) {
		const ExtraField *extra = comparison->fields->pdata[i];

		if (extra->slow < FIELD_SPANS_MIN ||
		    extra->slow < FIELD_SLOW_SHARE_MIN * comparison->slow->count ||
		    extra->usual > FIELD_USUAL_SHARE_MAX * comparison->usual->count)
			g_ptr_array_remove_index(comparison->fields, i);
	}
}

static void list_extra_times(Comparison *comparison)
{
	const Explanation *slow = comparison->slow;
	const Explanation *usual = comparison->usual;
	uint64_t difference_ns = slow->total_ns / slow->count - usual->total_ns / usual->count;

	for_each_item(const SpanPart *, part, slow->parts) {
		const SpanPart *twin = g_hash_table_lookup(usual->index, part);
		ExtraTime extra = { part, part->ns / slow->count,
				    .usual_ns = twin ? twin->ns / usual->count : 0 };

		extra.extra_ns = extra.slow_ns - MIN(extra.usual_ns, extra.slow_ns);
		if (extra.extra_ns >= difference_ns / EXTRA_DIVISOR)
			g_ptr_array_add(comparison->times, g_memdup2(&extra, sizeof extra));
	}
	sort_by_size(comparison->times, ExtraTime, extra_ns);
}

Comparison *comparison_new(const Profile *profile, const Latency *latency)
{
	uint64_t slow_ns = find_slow_limit(latency);
	uint64_t usual_ns = USUAL_FACTOR * latency_median(latency);

	if (latency->lengths.max <= slow_ns)
		return NULL;

	Comparison *comparison = g_new(Comparison, 1);

	*comparison = (Comparison){ explanation_new(profile), explanation_new(profile),
				    g_ptr_array_new_with_free_func(g_free),
				    g_ptr_array_new_with_free_func(free_field) };
	for_each_element(const Span *, span, latency->slowest.spans) {
		if (span_length(span) > slow_ns)
			add_slow(comparison, span);
	}
	for_each_element(const Span *, span, latency->random.spans) {
		if (span_length(span) <= usual_ns)
			add_usual(comparison, span);
	}
	if (!comparison->slow->count || !comparison->usual->count) {
		comparison_free(comparison);
		return NULL;
	}
	list_extra_times(comparison);
	keep_telling_fields(comparison);
	return comparison;
}

void comparison_free(Comparison *comparison)
{
	g_ptr_array_unref(comparison->fields);
	g_ptr_array_unref(comparison->times);
	explanation_free(comparison->usual);
	explanation_free(comparison->slow);
	g_free(comparison);
}
