/* Writes the findings as JSON. docs/formats.md describes the keys. */
#include "analysis/findings/findings.h"
#include "analysis/writer/text-command.h"

static json_object *convert_evidence(JsonWriter *out, const Evidence *evidence)
{
	json_object *object = json_object_new_object();

	put_text(object, "role", evidence->role);
	put(object, "stack", convert_frames(out, evidence->stack));
	put_text(object, "remark", evidence->remark);
	return object;
}

/* Puts the position of @item in @items, or null. */
static void put_index(json_object *object, const char *key, GPtrArray *items, const void *item)
{
	unsigned index;

	if (item && g_ptr_array_find(items, item, &index))
		put_number(object, key, index);
	else
		put(object, key, NULL);
}

static json_object *convert_finding(JsonWriter *out, const Finding *finding,
				    const char *const *input_words)
{
	static const char *const effects[] = {
		[EFFECT_HANG] = "hang",           [EFFECT_PATH] = "path",
		[EFFECT_THREADS] = "threads",     [EFFECT_MEMORY] = "memory",
		[EFFECT_POTENTIAL] = "potential",
	};
	const LockProfile *locks = lock_profile(out->profile);
	json_object *object = json_object_new_object();
	json_object *list = json_object_new_array();
	g_auto(GStrv) words = findings_command(finding->report, finding->option, input_words);
	g_autofree char *command = command_format((const char *const *)words, G_MAXINT, 0);

	for_each_element(const Evidence *, evidence, finding->evidence)
		json_object_array_add(list, convert_evidence(out, evidence));
	put_text(object, "code", finding->code);
	put_text(object, "effect", effects[finding->effect]);
	put(object, "amount",
	    finding->effect == EFFECT_POTENTIAL ? NULL : json_object_new_uint64(finding->amount));
	put_flag(object, "estimate", finding->is_estimate);
	put_flag(object, "disease", finding->is_disease);
	put_text(object, "title", finding->title);
	put(object, "evidence", list);
	put_text(object, "cure", finding->cure);
	put_text(object, "gain", finding->gain);
	put_text(object, "report", finding->report->name);
	put_text(object, "command", command);
	put_index(object, "lock", locks->locks, finding->lock);
	put_index(object, "wait", locks->waits, finding->lock);
	put_index(object, "deadlock", locks->deadlocks, finding->deadlock);
	put_index(object, "inversion", locks->inversions, finding->inversion);
	return object;
}

static json_object *convert_account(const TimeAccount *account)
{
	json_object *object = json_object_new_object();
	json_object *parts = json_object_new_array();

	for_each_element(const TimePart *, part, account->parts) {
		json_object *item = json_object_new_object();

		put_text(item, "name", part->name);
		put_number(item, "ns", part->ns);
		json_object_array_add(parts, item);
	}
	put_text(object, "title", account->title);
	put(object, "total_ns",
	    account->total_ns ? json_object_new_uint64(account->total_ns) : NULL);
	put(object, "parts", parts);
	return object;
}

void findings_write_json(JsonWriter *out, json_object *root, const Findings *findings,
			 const char *const *input_words)
{
	json_object *list = json_object_new_array();
	json_object *overview = json_object_new_object();
	json_object *accounts = json_object_new_array();

	for (unsigned i = 0; i < MIN(findings->list->len, out->top ?: UINT_MAX); i++)
		json_object_array_add(list,
				      convert_finding(out, findings->list->pdata[i], input_words));
	for_each_element(const TimeAccount *, account, findings->accounts)
		json_object_array_add(accounts, convert_account(account));
	put(overview, "accounts", accounts);
	put_number(overview, "whole_ns", findings->whole_ns);
	put_text(overview, "ranking", findings->ranking);
	put_list(out, overview, "lacks", findings->lacks, convert_text);
	put_text(overview, "verdict", findings->verdict);
	put_number(overview, "unexplained_percent", findings->unexplained_percent);
	put(root, "findings", list);
	put(root, "overview", overview);
}
