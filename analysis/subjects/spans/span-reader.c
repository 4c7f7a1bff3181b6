#include "analysis/subjects/spans/span-reader.h"

#include "analysis/subjects/spans/open-spans.h"
#include "analysis/subjects/spans/span-rule.h"
#include "analysis/trace/metadata.h"

#define ROS_BEGIN "ros2:callback_start"
#define ROS_END "ros2:callback_end"
#define ROS_REGISTER "ros2:rclcpp_callback_register"

/* The use that one rule has for an event. */
struct role {
	SpanPairing *pairing;
	const char *field;
	bool is_ros;
	bool is_both; /* The event ends one span and begins the next, as in a loop. */
};

/* All that is known of the events with one name. */
struct event_type {
	bool is_from_application;
	bool names_callback;
	EventCount *count; /* It is NULL until the first of them. */
	GArray *begins;    /* Of struct role, as is the next. */
	GArray *ends;
};

struct SpanReader {
	Profile *profile;
	SpansProfile *spans;
	GPtrArray *rules;
	GHashTable *types;     /* By the quark of their name. */
	GHashTable *callbacks; /* Their names, by the result of callback_key(). */
	OpenSpans *open;
	Span last;          /* The latest event. */
	GArray *gap_ends;   /* When each packet that lost events ends, if that is still to come. */
	int64_t gap_end_ns; /* The latest such time that has passed. */
	GString *fields;
};

static void free_type(void *pointer)
{
	struct event_type *type = pointer;

	g_array_unref(type->begins);
	g_array_unref(type->ends);
	g_free(type);
}

static struct event_type *get_type(SpanReader *reader, GQuark name)
{
	struct event_type *type = g_hash_table_lookup(reader->types, GUINT_TO_POINTER(name));

	if (type)
		return type;
	type = g_new(struct event_type, 1);
	*type = (struct event_type){ event_is_from_application(g_quark_to_string(name)),
				     .begins = g_array_new(false, false, sizeof(struct role)),
				     .ends = g_array_new(false, false, sizeof(struct role)) };
	g_hash_table_insert(reader->types, GUINT_TO_POINTER(name), type);
	return type;
}

static struct event_type *get_named_type(SpanReader *reader, const char *name)
{
	return get_type(reader, g_quark_from_string(name));
}

static SpanPairing *get_pairing(SpanReader *reader, const char *name)
{
	for_each_item(SpanPairing *, pairing, reader->spans->pairings) {
		if (g_str_equal(pairing->name, name))
			return pairing;
	}

	SpanPairing *pairing = g_new0(SpanPairing, 1);

	pairing->name = profile_intern(reader->profile, g_strdup(name));
	pairing->is_selected = g_strcmp0(reader->profile->selection.under, name) == 0;
	g_ptr_array_add(reader->spans->pairings, pairing);
	return pairing;
}

/* Rules of one name may share an event, as when a request can end in two ways. */
static void add_role(GArray *roles, struct role added)
{
	for_each_element(const struct role *, role, roles) {
		if (role->pairing == added.pairing)
			return;
	}
	g_array_append_val(roles, added);
}

static void add_rule(SpanReader *reader, const SpanRule *rule, bool is_ros)
{
	struct role role = { get_pairing(reader, rule->name), rule->field, is_ros,
			     g_str_equal(rule->begin, rule->end) };

	add_role(get_named_type(reader, rule->begin)->begins, role);
	add_role(get_named_type(reader, rule->end)->ends, role);
}

SpanReader *span_reader_new(Profile *profile, GError **error)
{
	g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func((GDestroyNotify)span_rule_free);

	for (const char *const *text = profile->selection.spans; text && *text; text++) {
		SpanRule *rule = span_rule_parse(*text, error);

		if (!rule)
			return NULL;
		g_ptr_array_add(rules, rule);
	}

	SpanReader *reader = g_new(SpanReader, 1);

	*reader = (SpanReader){
		.profile = profile,
		.spans = spans_profile(profile),
		.rules = g_steal_pointer(&rules),
		.types = g_hash_table_new_full(NULL, NULL, NULL, free_type),
		.callbacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.open = open_spans_new(),
		.gap_ends = g_array_new(false, false, sizeof(int64_t)),
		.fields = g_string_new(NULL),
	};
	for_each_item(const SpanRule *, rule, reader->rules)
		add_rule(reader, rule, false);
	get_named_type(reader, ROS_REGISTER)->names_callback = true;
	/* A rule of the user's own for these events replaces ours. */
	if (!get_named_type(reader, ROS_BEGIN)->begins->len)
		add_rule(reader, &(SpanRule){ SPAN_ROS_CALLBACKS, ROS_BEGIN, ROS_END, NULL }, true);
	return reader;
}

/* The metadata comes in packets, which may split one of the two names but not both. */
bool span_reader_goes_first(const Profile *profile, const char *const *folders)
{
	const Selection *selection = &profile->selection;

	return selection->under &&
	       (span_rules_define(selection->spans, selection->under) ||
		metadata_mentions(folders, ROS_BEGIN) || metadata_mentions(folders, ROS_END));
}

static char *callback_key(const Span *event, Payload payload)
{
	return g_strdup_printf("%s %d %s", event->host, event->pid,
			       payload_find(payload, "callback") ?: "");
}

static void register_callback(SpanReader *reader, const Span *event, Payload payload)
{
	const char *symbol = payload_find(payload, "symbol");

	if (symbol && *symbol)
		g_hash_table_insert(reader->callbacks, callback_key(event, payload),
				    (char *)profile_intern(reader->profile, g_strdup(symbol)));
}

static const char *name_callback(SpanReader *reader, const Span *event, Payload payload)
{
	g_autofree char *key = callback_key(event, payload);
	const char *name = g_hash_table_lookup(reader->callbacks, key);

	if (name)
		return name;
	name = profile_intern(reader->profile,
			      g_strconcat("callback ", payload_find(payload, "callback"), NULL));
	g_hash_table_insert(reader->callbacks, g_steal_pointer(&key), (char *)name);
	reader->spans->unnamed_callbacks++;
	return name;
}

static bool fail_for_field(const struct role *role, const Span *event, Payload payload,
			   GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (PayloadField field; payload_next(&payload, &field);)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", field.name);

	g_autofree char *escaped = g_strescape(names->str, NULL);

	return fail(error, "--span=%s: the event %s has no field '%s'; it has %s",
		    role->pairing->name, event->name, role->field, *escaped ? escaped : "none");
}

static bool make_key(const struct role *role, const Span *event, Payload payload, SpanKey *key,
		     GError **error)
{
	*key = (SpanKey){ role->pairing, event->host, event->pid, role->field ? 0 : event->tid,
			  role->field ? payload_find(payload, role->field) : "" };
	return key->value || fail_for_field(role, event, payload, error);
}

/* A span has the fields of its first event, and those that only its last event has. */
static uint64_t merge_fields(SpanReader *reader, const Span *span, Payload last)
{
	Payload first = span_payload(reader->profile, span);
	GString *merged = g_string_append_len(g_string_truncate(reader->fields, 0), first.bytes,
					      (gssize)first.size);

	for (PayloadField field; payload_next(&last, &field);) {
		if (!payload_find(first, field.name))
			g_string_append_len(merged, field.whole.bytes, (gssize)field.whole.size);
	}
	return merged->len == first.size
		       ? span->fields
		       : spans_add_fields(reader->profile, (Payload){ merged->str, merged->len });
}

/*
 * If a span's end and the next one's beginning are both lost, the other two make one long span.
 * LTTng drops a CPU's events between the last one in a packet and that packet's end. So a span is
 * safe if it ended before the packet did, unless its thread had moved to another CPU by then.
 * Nothing reports the events that are lost between two sessions, as in a relay's outage.
 */
static bool may_cross_gap(const SpanReader *reader, const OpenSpan *open, const Event *end)
{
	return open->trace != end->trace || open->span.from_ns < reader->gap_end_ns ||
	       (reader->gap_ends->len && open->cpu != event_cpu(end));
}

static void end_span(SpanReader *reader, const struct role *role, const SpanKey *key,
		     const Event *event)
{
	const char *under = reader->profile->selection.under;
	SpanPairing *pairing = role->pairing;
	OpenSpan open;

	if (!open_spans_take(reader->open, key, reader->last.tid, &open)) {
		pairing->without_begin += !role->is_both;
		return;
	}
	if (may_cross_gap(reader, &open, event)) {
		pairing->across_gap++;
		return;
	}

	Span span = open.span;

	span.kind = SPAN_WHOLE;
	span.to_ns = MAX(span.from_ns, reader->last.to_ns);
	span.tid = reader->last.tid;
	span.fields = merge_fields(reader, &span, event_payload(event));
	pairing->paired++;
	pairing->moved += span.tid != span.first_tid;
	spans_add(reader->profile, &span);
	if (under && (g_str_equal(under, span.name) || g_str_equal(under, pairing->name))) {
		pairing->is_selected = true;
		spans_select(reader->profile, &span);
	}
}

static void begin_span(SpanReader *reader, const struct role *role, const SpanKey *key,
		       const Event *event)
{
	Payload payload = event_payload(event);
	OpenSpan open = { reader->last, event_cpu(event), event->trace, role->is_both };

	open.span.kind = SPAN_BEGINNING;
	open.span.name =
		role->is_ros ? name_callback(reader, &open.span, payload) : role->pairing->name;
	open.span.fields = spans_add_fields(reader->profile, payload);
	spans_add(reader->profile, &open.span);
	open_spans_add(reader->open, key, &open);
}

static bool pair_event(SpanReader *reader, const struct event_type *type, const Event *event,
		       GError **error)
{
	Payload payload = event_payload(event);
	SpanKey key;

	for_each_element(const struct role *, role, type->ends) {
		if (!make_key(role, &reader->last, payload, &key, error))
			return false;
		end_span(reader, role, &key, event);
	}
	for_each_element(const struct role *, role, type->begins) {
		if (!make_key(role, &reader->last, payload, &key, error))
			return false;
		begin_span(reader, role, &key, event);
	}
	return true;
}

static void pass_gaps(SpanReader *reader, int64_t now_ns)
{
	for (unsigned i = reader->gap_ends->len; i-- > 0;) {
		int64_t end_ns = g_array_index(reader->gap_ends, int64_t, i);

		if (end_ns > now_ns)
			continue;
		reader->gap_end_ns = MAX(reader->gap_end_ns, end_ns);
		g_array_remove_index_fast(reader->gap_ends, i);
	}
}

static bool has_users_rule(const GArray *roles)
{
	return roles->len && !g_array_index(roles, struct role, 0).is_ros;
}

/* A trace must still open if the user asked for no span, so only --span makes this an error. */
static bool skip_without_thread(SpanReader *reader, const struct event_type *type, GError **error)
{
	reader->spans->without_thread++;
	return !(has_users_rule(type->begins) || has_users_rule(type->ends)) ||
	       fail(error,
		    "--span: the event %s does not say which thread emitted it; " SPAN_VTID_CURE,
		    type->count->name);
}

/* Snapshots overlap, and then the two copies of an event follow each other. */
static bool is_repeated(const Span *a, const Span *b)
{
	return a->to_ns == b->to_ns && a->name == b->name && a->tid == b->tid && a->host == b->host;
}

bool span_reader_add(SpanReader *reader, const Event *event, GError **error)
{
	struct event_type *type = get_type(reader, event->name);

	if (!type->is_from_application)
		return true;
	if (!type->count) {
		type->count = g_new0(EventCount, 1);
		type->count->name =
			profile_intern(reader->profile, g_strdup(g_quark_to_string(event->name)));
		g_ptr_array_add(reader->spans->events, type->count);
	}

	int64_t time = spans_event_time(event);
	int32_t tid = (int32_t)event_number(event, "vtid");
	Span mark = { time,
		      time,
		      type->count->name,
		      event->host,
		      .tid = tid,
		      .first_tid = tid,
		      .pid = (int32_t)event_number(event, "vpid"),
		      .kind = SPAN_MARK };

	if (is_repeated(&mark, &reader->last))
		return true;
	reader->last = mark;
	type->count->count++;
	pass_gaps(reader, time);
	if (tid <= 0)
		return skip_without_thread(reader, type, error);
	if (type->names_callback)
		register_callback(reader, &mark, event_payload(event));
	if (type->begins->len || type->ends->len)
		return pair_event(reader, type, event, error);
	mark.fields = spans_add_fields(reader->profile, event_payload(event));
	spans_add(reader->profile, &mark);
	return true;
}

void span_reader_drop(SpanReader *reader, const TraceDrop *drop)
{
	int64_t end_ns = drop->until_ns ?: reader->last.to_ns + 1;

	reader->spans->dropped += drop->count;
	reader->spans->has_uncounted_drops |= drop->count == 0;
	g_array_append_val(reader->gap_ends, end_ns);
}

static char *describe_missing(SpanReader *reader, const SpanRule *rule, const char *event)
{
	Examples others = { 0 };

	for_each_item(const EventCount *, count, reader->spans->events)
		examples_add(&others, g_strdup(count->name));

	g_autofree char *names = examples_take(&others);

	return g_strdup_printf("--span=%s: the trace has no event %s; %s%s", rule->name, event,
			       names ? "it has " : "record the application's events with --events",
			       names ?: "");
}

/* One of several ways to end a span need not occur. */
static void find_missing_event(SpanReader *reader)
{
	for_each_item(const SpanRule *, rule, reader->rules) {
		const char *missing = !get_named_type(reader, rule->begin)->count ? rule->begin
				      : !get_named_type(reader, rule->end)->count ? rule->end
										  : NULL;

		if (missing && !get_pairing(reader, rule->name)->paired) {
			reader->spans->missing = describe_missing(reader, rule, missing);
			return;
		}
	}
}

void span_reader_finish(SpanReader *reader)
{
	open_spans_free(reader->open);
	find_missing_event(reader);
	for_each_item(const SpanPairing *, pairing, reader->spans->pairings)
		reader->profile->under_is_span |= pairing->is_selected;
	g_string_free(reader->fields, true);
	g_array_unref(reader->gap_ends);
	g_hash_table_unref(reader->callbacks);
	g_hash_table_unref(reader->types);
	g_ptr_array_unref(reader->rules);
	g_free(reader);
}
