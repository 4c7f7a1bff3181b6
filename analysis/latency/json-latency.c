/* Writes a latency as JSON, with its slowest spans or calls explained. */
#include "analysis/latency/explanation.h"
#include "analysis/writer/json-writer.h"
#include "weft/wait-kind.h"

#define SLOWEST_LISTED 5

static json_object *convert_value(const SpanField *field)
{
	return field->is_number ? json_tokener_parse(field->value)
				: json_object_new_string(field->value);
}

/* Returns NULL for a span that has no name. */
static json_object *convert_span(const JsonWriter *out, Span span)
{
	if (!span.name)
		return NULL;

	g_autoptr(GArray) fields = span_fields(out->profile, &span);
	const ThreadLife *thread = span_thread(out->profile, &span);
	json_object *object = json_object_new_object();
	json_object *values = json_object_new_object();

	for_each_element(const SpanField *, field, fields)
		json_object_object_add(values, field->name, convert_value(field));
	put_text(object, "name", span.name);
	put(object, "fields", values);
	put_number(object, "start_ns", span_start_in_trace(out->profile, &span));
	put_number(object, "duration_ns", span_length(&span));
	put_flag(object, "unfinished", span.kind == SPAN_UNFINISHED);
	put_text(object, "host", span.host);
	put_known(object, "pid", thread ? thread->process->pid : span.pid);
	put(object, "thread",
	    convert_thread(thread ? &thread->name : &(ThreadName){ .tid = span.tid }));
	put_known(object, "first_tid", span.first_tid);
	return object;
}

static json_object *convert_cause(JsonWriter *out, const SpanPart *part, const Span *span)
{
	const PartCause *cause = part->cause;
	json_object *object = json_object_new_object();

	put_number(object, "ns", cause->ns);
	put(object, "stack", convert_frames(out, cause->stack));
	put(object, "thread", cause->thread ? convert_thread(&cause->thread->name) : NULL);
	put(object, "span",
	    span ? convert_span(out, span_part_find_holder(out->profile, part, span)) : NULL);
	return object;
}

/* @span is NULL if the part is the sum of several. */
static json_object *convert_part(JsonWriter *out, const SpanPart *part, const Span *span)
{
	json_object *object = json_object_new_object();
	bool is_wait = part->kind != LOCK_KINDS || part->state == STATE_BLOCKED;

	put_text(object, "state",
		 part->state < STATES ? thread_state_name(part->state) : "unknown");
	put_text(object, "kind", is_wait ? wait_kind_of(part->kind)->name : NULL);
	put_text(object, "object", part->object);
	put_number(object, "ns", part->ns);
	put(object, "stack", convert_frames(out, part->stack));
	put(object, "cause", part->cause ? convert_cause(out, part, span) : NULL);
	put(object, "behind",
	    span ? convert_span(out, span_part_find_earlier(out->profile, part, span)) : NULL);
	return object;
}

static json_object *convert_explained(JsonWriter *out, const Span *span)
{
	g_autoptr(Explanation) explanation = explanation_of(out->profile, span);
	json_object *object = convert_span(out, *span);
	json_object *parts = json_object_new_array();

	for (unsigned i = 0; i < explanation_count_shown(explanation); i++)
		json_object_array_add(parts, convert_part(out, explanation->parts->pdata[i], span));
	put(object, "parts", parts);
	return object;
}

static json_object *convert_extra_time(JsonWriter *out, const void *item)
{
	const ExtraTime *extra = item;
	json_object *object = convert_part(out, extra->part, NULL);

	put_number(object, "slow_mean_ns", extra->slow_ns);
	put_number(object, "usual_mean_ns", extra->usual_ns);
	return object;
}

static json_object *convert_extra_field(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const ExtraField *extra = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", extra->field.name);
	put(object, "value", convert_value(&extra->field));
	put_number(object, "slow", extra->slow);
	put_number(object, "usual", extra->usual);
	return object;
}

static json_object *convert_comparison(JsonWriter *out, const Comparison *comparison)
{
	json_object *object = json_object_new_object();

	put_number(object, "slow", comparison->slow->count);
	put_number(object, "slow_mean_ns", comparison->slow->total_ns / comparison->slow->count);
	put_number(object, "usual", comparison->usual->count);
	put_number(object, "usual_mean_ns", comparison->usual->total_ns / comparison->usual->count);
	put_list(out, object, "parts", comparison->times, convert_extra_time);
	put_list(out, object, "fields", comparison->fields, convert_extra_field);
	return object;
}

json_object *latency_convert(JsonWriter *out, const void *item)
{
	const Latency *latency = item;
	g_autoptr(Comparison) comparison = comparison_new(out->profile, latency);
	json_object *object = json_object_new_object();
	json_object *slowest = json_object_new_array();

	for_each_element(const Span *, span, latency->slowest.spans) {
		if (span_index < (out->top ?: SLOWEST_LISTED))
			json_object_array_add(slowest, convert_explained(out, span));
	}
	put_text(object, "name", latency->name);
	put_number(object, "count", latency->lengths.count);
	put_number(object, "total_ns", latency->lengths.sum);
	put_number(object, "median_ns", latency_median(latency));
	put_number(object, "p99_ns", histogram_percentile(&latency->lengths, 99));
	put_number(object, "max_ns", latency->lengths.max);
	put(object, "slowest", slowest);
	put(object, "comparison", comparison ? convert_comparison(out, comparison) : NULL);
	return object;
}
