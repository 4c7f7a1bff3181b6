/* Writes the JSON of the application's spans and events. */
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/writer/json-writer.h"

static json_object *convert_row(JsonWriter *out, const void *item)
{
	json_object *object = latency_convert(out, item);
	json_object *hosts = json_object_new_object();

	for_each_item(const Host *, host, out->profile->hosts)
		json_object_object_add(hosts, host->name,
				       json_object_new_uint64(span_row_count_on_host(item, host)));
	put(object, "count_by_host", hosts);
	return object;
}

static json_object *convert_pairing(const SpanPairing *pairing)
{
	json_object *object = json_object_new_object();

	put_text(object, "name", pairing->name);
	put_number(object, "paired", pairing->paired);
	put_number(object, "moved", pairing->moved);
	put_number(object, "without_end", pairing->without_end);
	put_number(object, "without_begin", pairing->without_begin);
	put_number(object, "across_gap", pairing->across_gap);
	return object;
}

static json_object *convert_event(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const EventCount *event = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", event->name);
	put_number(object, "count", event->count);
	return object;
}

static json_object *convert_spans(JsonWriter *out, const SpansProfile *spans)
{
	json_object *object = json_object_new_object();
	json_object *rules = json_object_new_array();

	for_each_item(const SpanPairing *, pairing, spans->pairings) {
		if (pairing->paired || pairing->without_end || pairing->without_begin ||
		    pairing->across_gap)
			json_object_array_add(rules, convert_pairing(pairing));
	}
	put_top(out, object, "durations", spans->rows, convert_row);
	put(object, "rules", rules);
	put_list(out, object, "events", spans->events, convert_event);
	put_number(object, "discarded_events", spans->dropped);
	return object;
}

void spans_write_json(JsonWriter *out, json_object *root)
{
	const SpansProfile *spans = spans_profile(out->profile);

	put(root, "spans", spans->events->len ? convert_spans(out, spans) : NULL);
}
