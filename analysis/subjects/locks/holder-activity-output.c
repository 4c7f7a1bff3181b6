/* Writes what a holder was doing, as text and as JSON. */
#include "analysis/subjects/locks/holder-activity.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/text-writer.h"

#define ROWS_SHOWN 4
#define ROWS_ON_PAGE 8
#define PERCENT_SHOWN_MIN 3

char *holder_activity_describe(const HolderActivityRow *row)
{
	const struct wait_kind *kind = wait_kind_of(row->kind);
	const char *object = row->object ?: "";
	const char *running = row->state == STATE_RUNNING ? "running " : "";
	const char *space = row->object ? " " : "";

	if (row->is_summed)
		return g_strdup("unknown, as --min-wait summed it up");
	if (row->state != STATE_BLOCKED && row->kind == LOCK_KINDS)
		return g_strdup(thread_state_name(row->state));
	/* A child's name says what it is. */
	if (row->kind == WAIT_CHILD && row->object)
		return g_strdup_printf("waiting for %s", object);
	if (kind->group == WAIT_GROUP_LOCKS || kind->group == WAIT_GROUP_THREADS)
		return g_strdup_printf("waiting for %s%s%s", kind->name, space, object);
	if (row->kind == WAIT_FSYNC)
		return g_strdup_printf("%sin fsync%s%s", running, row->object ? " of " : "",
				       object);
	return g_strdup_printf("%sin %s%s%s%s", running, kind->name,
			       kind->group == WAIT_GROUP_IO && kind->may_compute ? " I/O" : "",
			       row->object ? " on " : "", object);
}

static void write_text(const TextWriter *out, const void *data)
{
	const HolderActivity *activity = data;

	for (unsigned i = 0; i < MIN(activity->rows->len, ROWS_SHOWN); i++) {
		const HolderActivityRow *row = activity->rows->pdata[i];

		if (i > 0 && row->ns < activity->ns / 100 * PERCENT_SHOWN_MIN)
			return;

		g_autofree char *percent = format_percent(row->ns, activity->ns);
		g_autofree char *doing = holder_activity_describe(row);
		g_autofree char *text = g_strdup_printf(
			"%s%s %s", row->is_sampled ? TEXT_ESTIMATE : "", percent, doing);

		text_stack(out, "", i ? "" : "meanwhile", NULL, text);
		if (row->stack)
			text_stack(out, "", "  in", row->stack, NULL);
	}
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const HolderActivityRow *row = item;
	json_object *object = json_object_new_object();

	put_text(object, "state", thread_state_name(row->state));
	put_text(object, "kind",
		 row->state == STATE_BLOCKED || row->kind != LOCK_KINDS
			 ? wait_kind_of(row->kind)->name
			 : NULL);
	put_text(object, "object", row->object);
	put_number(object, "wait_ns", row->ns);
	put_flag(object, "sampled", row->is_sampled);
	put(object, "stack", convert_frames(out, row->stack));
	return object;
}

static json_object *convert(JsonWriter *out, const void *data)
{
	const GPtrArray *rows = ((const HolderActivity *)data)->rows;
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < MIN(rows->len, json_limit(out, ROWS_ON_PAGE)); i++)
		json_object_array_add(list, convert_row(out, rows->pdata[i]));
	return list;
}

const DetailKind holder_activity_detail = { "activity", write_text, convert };
