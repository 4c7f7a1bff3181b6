/* Writes the comparison of the hosts as JSON. docs/formats.md describes the keys. */
#include "analysis/subjects/hosts/hosts-profile.h"

static json_object *convert_oddity(JsonWriter *out, const Oddity *oddity)
{
	g_autofree char *title = oddity_title(hosts_profile(out->profile), oddity);
	json_object *object = json_object_new_object();

	put_text(object, "figure", oddity->is_hold ? "hold" : host_cost_name(oddity->cost));
	put_text(object, "title", title);
	put(object, "value", json_object_new_double(oddity->value));
	put(object, "usual", json_object_new_double(oddity->usual));
	put_number(object, "excess", oddity->excess);
	put_text(object, "lock", oddity->holder ? oddity->holder->lock : NULL);
	put(object, "stack", convert_frames(out, oddity->stack));
	return object;
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const HostRow *row = item;
	json_object *object = json_object_new_object();
	json_object *rates = json_object_new_object();
	json_object *oddities = json_object_new_array();

	for (HostCost cost = 0; cost < COSTS; cost++)
		put(rates, host_cost_name(cost),
		    host_row_has_rate(row, cost) ? json_object_new_double(host_row_rate(row, cost))
						 : NULL);
	for_each_element(const Oddity *, oddity, row->oddities)
		json_object_array_add(oddities, convert_oddity(out, oddity));
	put_text(object, "host", row->host->name);
	put(object, "work", json_object_new_double(row->work));
	put(object, "rates", rates);
	put_flag(object, "outlier", row->oddities->len);
	put(object, "differences", oddities);
	return object;
}

static json_object *convert_on_host(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const HostHolder *holder = item;
	g_autofree char *activity = host_holder_activity(holder);
	json_object *object = json_object_new_object();

	put_text(object, "host", holder->host->host->name);
	put_number(object, "holds", holder->lengths.count);
	put_number(object, "median_ns", holder->median_ns);
	put_number(object, "blame_ns", holder->caused_ns);
	put_text(object, "activity", activity);
	return object;
}

static json_object *convert_holder(JsonWriter *out, const void *item)
{
	const GPtrArray *by_host = ((const HolderByHost *)item)->hosts;
	const HostHolder *first = by_host->pdata[0];
	json_object *object = json_object_new_object();

	put_text(object, "lock", first->lock);
	put_stack(out, object, first->stack);
	put_list(out, object, "hosts", by_host, convert_on_host);
	return object;
}

void hosts_write_json(JsonWriter *out, json_object *root)
{
	const HostsProfile *hosts = hosts_profile(out->profile);
	json_object *object = hosts && !out->is_page ? json_object_new_object() : NULL;

	put(root, "host_comparison", object);
	if (!object)
		return;
	put_text(object, "span", hosts->span);
	put_list(out, object, "hosts", hosts->rows, convert_row);
	put_top(out, object, "holders", hosts->holders, convert_holder);
}
