#include "collector/patch-notes.h"

#include "analysis/for-each.h"
#include "analysis/symbols/names/suggestions.h"
#include "analysis/writer/plain-text.h"
#include "os/notice.h"

/* A program that ends sooner than this gets only the error at its end. */
#define WARNING_DELAY_US G_USEC_PER_SEC

typedef struct {
	const char *text;
	unsigned option;
	bool has_matched;
	Suggestions *suggestions;
} Pattern;

static struct {
	GMutex lock;
	GArray *patterns;
	GArray *call_patterns;
	GArray *watch_limits_ns;
	GHashTable *call_limits; /* "ADDRESS PATH" -> the limit in ns */
	/* Each plan so far -> for each of its notes, a bit for each outcome that it has had. */
	GHashTable *outcomes;
	GPtrArray *notes;
	unsigned taken;
	unsigned connections;
	gint64 warn_at_us; /* 0 until a process has been served. */
	bool has_warned;
} state;

_Static_assert(PATCH_OUTCOME_COUNT <= 32, "a uint32_t has a bit for each");

#define LOCK_STATE() G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock)

void patch_notes_init(char **options)
{
	state.patterns = g_array_new(false, false, sizeof(Pattern));
	state.call_patterns = g_array_new(true, false, sizeof(struct call_pattern));
	state.watch_limits_ns = g_array_new(false, false, sizeof(uint64_t));
	state.call_limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	state.outcomes = g_hash_table_new(NULL, NULL);
	state.notes = g_ptr_array_new();
	for (unsigned i = 0; options && options[i]; i++) {
		const char *text = planner_pattern(options[i]);

		if (planner_is_filter(options[i]))
			g_array_append_val(
				state.call_patterns,
				((struct call_pattern){ strchr(options[i], '=') + 1, !text }));
		if (!text)
			continue;

		g_autofree char *stem = planner_pattern_stem(text);
		uint64_t limit_ns = g_ascii_strtoull(strchr(options[i], '=') + 1, NULL, 10);

		g_array_append_val(state.patterns,
				   ((Pattern){ text, i, false, suggestions_new(stem) }));
		if (g_str_has_prefix(options[i], PLANNER_WATCH))
			g_array_append_val(state.watch_limits_ns, limit_ns);
	}
}

static char *key_of(const char *path, uint64_t address)
{
	return g_strdup_printf("%" G_GINT64_MODIFIER "x %s", address, path);
}

/* The note's strings last as long as the plan. Returns the bits of its watches. */
static uint32_t read_note(const ModulePlan *plan, size_t index, struct patch_note *note)
{
	uint32_t watches;

	note->path = plan->path;
	g_variant_get_child(plan->notes, index, "(&styyu&s)", &note->function, &note->address,
			    &note->kind, &note->outcome, &watches, &note->places);
	note->outcome %= PATCH_OUTCOME_COUNT;
	return watches;
}

static size_t count_notes(const ModulePlan *plan)
{
	return plan->notes ? g_variant_n_children(plan->notes) : 0;
}

static void add_call_limits(const ModulePlan *plan)
{
	for (size_t i = 0; state.watch_limits_ns->len && i < count_notes(plan); i++) {
		struct patch_note note;
		uint32_t watches = read_note(plan, i, &note);
		uint64_t least = UINT64_MAX;

		for_each_element(const uint64_t *, limit, state.watch_limits_ns)
			least = watches >> limit_index & 1 ? MIN(least, *limit) : least;
		if (watches)
			g_hash_table_insert(state.call_limits, key_of(plan->path, note.address),
					    (void *)least);
	}
}

static void add_matches(const ModulePlan *plan)
{
	g_autofree const char **near_names = g_variant_get_strv(plan->near_names, NULL);
	size_t count;
	const uint32_t *matched = g_variant_get_fixed_array(plan->matched, &count, sizeof *matched);

	for_each_element(Pattern *, pattern, state.patterns) {
		for (size_t i = 0; i < count; i++)
			pattern->has_matched |= matched[i] == pattern->option;
		for (const char **name = near_names; *name; name++)
			suggestions_consider(pattern->suggestions, *name);
	}
}

void patch_notes_add_plan(const ModulePlan *plan)
{
	LOCK_STATE();

	if (g_hash_table_contains(state.outcomes, plan))
		return;
	g_hash_table_insert(state.outcomes, (void *)plan, g_new0(uint32_t, count_notes(plan) + 1));
	add_call_limits(plan);
	if (plan->notes)
		add_matches(plan);
}

/* Warns of what is left out. @counts has the number of new notes for each outcome. */
static void announce(const ModulePlan *plan, const unsigned *counts)
{
	g_autofree char *file = g_path_get_basename(plan->path);
	g_autofree char *name = plain_text(file);
	unsigned traced = counts[PATCH_APPLIED] + counts[PATCH_INSTRUMENTED];
	unsigned inlined = counts[PATCH_INLINED], skipped = -traced - inlined;
	g_autoptr(GString) text = g_string_new(NULL);

	for (enum patch_outcome outcome = 0; outcome < PATCH_OUTCOME_COUNT; outcome++)
		skipped += counts[outcome];
	g_string_printf(text, "tracing %u function%s of %s", traced, traced == 1 ? "" : "s", name);
	if (skipped)
		g_string_append_printf(text, "; %u cannot be patched", skipped);
	if (inlined)
		g_string_append_printf(text, "; %u %s inlined copies, which are not traced",
				       inlined, inlined == 1 ? "has" : "have");
	if (counts[PATCH_UNREADABLE])
		notice_print("cannot read %s, so no pattern matches its functions", name);
	else if (skipped || inlined)
		notice_print("%s ('weft report patches' lists them)", text->str);
}

static void add_note(const struct patch_note *note, uint32_t *outcomes, unsigned *counts)
{
	if (*outcomes >> note->outcome & 1)
		return;
	*outcomes |= 1U << note->outcome;
	counts[note->outcome] += note->kind == PATCH_TRACED;
	g_ptr_array_add(state.notes, g_memdup2(note, sizeof *note));
}

void patch_notes_add_outcomes(const ModulePlan *plan, GHashTable *failures)
{
	LOCK_STATE();
	uint32_t *outcomes = g_hash_table_lookup(state.outcomes, plan);
	unsigned counts[PATCH_OUTCOME_COUNT] = { 0 }, entry = 0;
	struct patch_note note = { plan->path, "", "", 0, PATCH_TRACED, PATCH_UNREADABLE };

	if (!plan->notes && (state.patterns->len || state.call_patterns->len))
		add_note(&note, outcomes, counts);
	for (size_t i = 0; i < count_notes(plan); i++) {
		read_note(plan, i, &note);
		if (note.outcome == PATCH_APPLIED)
			note.outcome = GPOINTER_TO_UINT(
				g_hash_table_lookup(failures, GUINT_TO_POINTER(entry++)));
		add_note(&note, &outcomes[i], counts);
	}
	announce(plan, counts);
}

void patch_notes_begin_connection(void)
{
	LOCK_STATE();

	state.connections++;
}

void patch_notes_end_connection(void)
{
	LOCK_STATE();

	state.connections--;
	state.warn_at_us = g_get_monotonic_time() + WARNING_DELAY_US;
}

const struct patch_note *patch_notes_take(void)
{
	LOCK_STATE();

	return state.taken < state.notes->len ? state.notes->pdata[state.taken++] : NULL;
}

const struct call_pattern *patch_notes_call_patterns(void)
{
	return (const struct call_pattern *)state.call_patterns->data;
}

void patch_notes_repeat(void)
{
	LOCK_STATE();

	state.taken = 0;
}

bool patch_notes_has_call_limits(void)
{
	return state.watch_limits_ns->len > 0;
}

uint64_t patch_notes_call_limit(const char *path, uint64_t address)
{
	LOCK_STATE();
	g_autofree char *key = key_of(path, address);

	return (uintptr_t)g_hash_table_lookup(state.call_limits, key);
}

static char *describe_unmatched(const char *when)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for_each_element(const Pattern *, pattern, state.patterns) {
		g_autofree char *near = suggestions_format(pattern->suggestions);

		if (pattern->has_matched)
			continue;
		g_string_append_printf(text, "%sno function matches '%s'%s",
				       text->len ? "; also, " : "", pattern->text, when);
		if (near)
			g_string_append_printf(text, " (did you mean %s?)", near);
		else
			g_string_append(text, " (give the whole name, or use *; a stripped binary "
					      "has names only for what it exports)");
	}
	return text->len ? plain_text(text->str) : NULL;
}

void patch_notes_check(void)
{
	LOCK_STATE();

	if (state.has_warned || state.connections || !state.warn_at_us ||
	    g_get_monotonic_time() < state.warn_at_us)
		return;
	state.has_warned = true;

	g_autofree char *text = describe_unmatched(" so far");

	if (text)
		notice_print("%s; a library or a program that starts later may still have it",
			     text);
}

char *patch_notes_describe_unmatched(void)
{
	LOCK_STATE();

	return describe_unmatched("");
}
