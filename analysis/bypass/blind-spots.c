#include "analysis/bypass/blind-spots.h"

#include "analysis/bypass/own-functions.h"
#include "analysis/bypass/patched-allocators.h"
#include "analysis/profile/examples.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Says why calls are hidden. add_note() has the explanation of each kind. */
enum kind {
	KIND_BUILT_IN,
	KIND_EARLIER,
	KIND_OWN,
	KIND_SCOPE,
	KIND_DIRECT,
	KIND_UNWRAPPED,
	KINDS
};

/* These are the subjects that have wrappers. */
enum topic {
	TOPIC_HEAP,
	TOPIC_LOCKS,
	TOPIC_CALLS,
	TOPICS
};

struct BlindSpots {
	GHashTable *findings; /* Image -> GArray of struct arena_bypass, indexed by id - 1 */
	GHashTable *files;    /* Binary and options -> OwnFunctions, or NULL */
	Examples places[KINDS][TOPICS];
	Examples namespaces;
};

/* Holds the findings of one image about one of its modules, while they are checked. */
struct module_check {
	BlindSpots *spots;
	const Image *image;
	const char *process;
	const Module *module; /* NULL if the trace does not describe it. */
	bool is_executable;
	const struct arena_bypass *findings[BYPASS_CAUSES][BYPASS_GROUPS + 1];
	bool is_noted[TOPICS]; /* Only the first reason for each topic is reported. */
};

BlindSpots *blind_spots_new(void)
{
	BlindSpots *spots = g_new0(BlindSpots, 1);

	spots->findings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	spots->files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return spots;
}

static GArray *findings_of(BlindSpots *spots, const Image *image)
{
	GArray *findings = g_hash_table_lookup(spots->findings, image);

	if (!findings) {
		findings = g_array_new(false, true, sizeof(struct arena_bypass));
		g_hash_table_insert(spots->findings, (void *)image, findings);
	}
	return findings;
}

void blind_spots_add_event(BlindSpots *spots, const Image *image, const Event *event)
{
	uint64_t index = event_number(event, "id") - 1;
	uint64_t cause = event_number(event, "cause");
	uint64_t group = event_number(event, "group");

	if (index >= ARENA_BYPASSES || cause >= BYPASS_CAUSES || group > BYPASS_GROUPS)
		return;

	GArray *findings = findings_of(spots, image);

	g_array_set_size(findings, MAX(findings->len, index + 1));

	struct arena_bypass *finding = &g_array_index(findings, struct arena_bypass, index);

	*finding = (struct arena_bypass){ .cause = cause,
					  .group = group,
					  .cleared = event_number(event, "cleared") != 0,
					  .module = event_number(event, "module") };
	g_strlcpy(finding->function, event_string(event, "function"), sizeof finding->function);
}

static char *describe_place(const Module *module, const char *function, const char *process)
{
	g_autofree char *file = module ? g_path_get_basename(module->path) : g_strdup("a library");

	if (g_str_has_prefix(function, "_Zn"))
		function = function[3] == 'a' ? "operator new[]" : "operator new";

	g_autofree char *place =
		*function ? g_strdup_printf("%s in %s of %s", function, file, process)
			  : g_strdup_printf("%s of %s", file, process);

	return g_utf8_make_valid(place, -1);
}

static void add_place(struct module_check *check, enum kind kind, enum bypass_group group,
		      const char *function)
{
	enum topic topic = group == BYPASS_LOCKS   ? TOPIC_LOCKS
			   : group == BYPASS_HOOKS ? TOPIC_CALLS
						   : TOPIC_HEAP;

	if (!function || check->is_noted[topic])
		return;
	if (check->is_executable && (kind == KIND_EARLIER || kind == KIND_OWN))
		kind = KIND_BUILT_IN;
	if (kind == KIND_BUILT_IN && topic == TOPIC_HEAP && check->module &&
	    patched_allocators_has(check->image->profile, check->module->path))
		return;
	check->is_noted[topic] = true;
	examples_add(&check->spots->places[kind][topic],
		     describe_place(check->module, function, check->process));
}

static bool has_finding(const struct module_check *check, enum bypass_cause cause)
{
	for (enum bypass_group group = 0; group <= BYPASS_GROUPS; group++) {
		if (check->findings[cause][group])
			return true;
	}
	return false;
}

/* Returns NULL if the file cannot be read. */
static const OwnFunctions *read_file(const struct module_check *check)
{
	if (!check->module)
		return NULL;

	Binary *binary = image_binary(check->image, check->module);
	unsigned options = (has_finding(check, BYPASS_NEXT) ? OWN_WITH_CALLERS : 0) |
			   (check->is_executable ? OWN_WITH_DEBUG_FILE : 0);
	/* The options fit in the low bits of the pointer. */
	void *key = (char *)binary + options;

	if (!g_hash_table_contains(check->spots->files, key))
		g_hash_table_insert(check->spots->files, key, own_functions_find(binary, options));
	return g_hash_table_lookup(check->spots->files, key);
}

static void check_definitions(struct module_check *check, const OwnFunctions *file,
			      enum bypass_group group)
{
	const struct arena_bypass *earlier = check->findings[BYPASS_EARLIER][group];
	const struct arena_bypass *bound = earlier ? earlier : check->findings[BYPASS_OWN][group];
	const OwnGroup *own = file ? &file->groups[group] : NULL;

	if (bound && bound->cleared)
		return;
	/* If the file cannot be read, assume that it does not forward the calls. */
	if (bound)
		add_place(check, earlier ? KIND_EARLIER : KIND_OWN, group,
			  own ? own->not_forwarded : bound->function);
	else if (own && check->findings[BYPASS_NEXT][group])
		add_place(check, KIND_OWN, group, own->called_directly);
	/*
	 * The process reports the exported definitions, so only the others are left to check here.
	 * The executable's malloc() is checked anyway, because older traces have no findings.
	 */
	else if (own && (!own->is_exported || (check->is_executable && group == BYPASS_MALLOC)))
		add_place(check, KIND_OWN, group, own->not_forwarded);
}

static void check_imports(struct module_check *check, enum bypass_cause cause, enum kind kind)
{
	for (enum bypass_group group = 0; group < BYPASS_GROUPS; group++) {
		if (check->findings[cause][group])
			add_place(check, kind, group, check->findings[cause][group]->function);
	}
}

static void check_module(struct module_check *check)
{
	/* A finding for all groups at once marks a sanitizer's runtime, which is not noted here. */
	if (check->findings[BYPASS_EARLIER][BYPASS_GROUPS])
		return;
	check_imports(check, BYPASS_SCOPE, KIND_SCOPE);
	if (check->is_executable || has_finding(check, BYPASS_EARLIER) ||
	    has_finding(check, BYPASS_OWN) || has_finding(check, BYPASS_NEXT) ||
	    has_finding(check, BYPASS_UNEXPORTED)) {
		const OwnFunctions *file = read_file(check);

		for (enum bypass_group group = 0; group < BYPASS_GROUPS; group++)
			check_definitions(check, file, group);
		add_place(check, KIND_OWN, BYPASS_MALLOC, file ? file->allocator : NULL);
	}
	check_imports(check, BYPASS_DIRECT, KIND_DIRECT);
	check_imports(check, BYPASS_UNWRAPPED, KIND_UNWRAPPED);
}

/* Names the libraries that dlmopen() loaded or, if none is known, a module that imports it. */
static void check_namespaces(BlindSpots *spots, const Image *image, const GArray *findings,
			     const char *process)
{
	const struct arena_bypass *loader = NULL;
	bool is_named = false;

	for_each_element(const struct arena_bypass *, finding, findings) {
		if (finding->cause != BYPASS_NAMESPACE || finding->cleared)
			continue;
		if (finding->module && !*finding->function) {
			is_named = true;
			examples_add(
				&spots->namespaces,
				describe_place(image_module(image, finding->module), "", process));
		} else if (!loader) {
			loader = finding;
		}
	}
	if (loader && !is_named)
		examples_add(&spots->namespaces, describe_place(image_module(image, loader->module),
								loader->function, process));
}

void blind_spots_finish_image(BlindSpots *spots, const Image *image, uint32_t executable,
			      const char *process)
{
	const GArray *findings = findings_of(spots, image);
	g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);

	/* The extra round checks the executable, even if there is no finding about it. */
	for (unsigned i = 0; !image->left_out && i <= findings->len; i++) {
		const struct arena_bypass *all = (const void *)findings->data;
		uint32_t id = i < findings->len ? all[i].module : executable;
		struct module_check check = { .spots = spots,
					      .image = image,
					      .process = process,
					      .module = image_module(image, id),
					      .is_executable = id && id == executable };

		if (!g_hash_table_add(checked, GUINT_TO_POINTER(id)))
			continue;
		for (unsigned other = i; other < findings->len; other++) {
			if (all[other].module == id)
				check.findings[all[other].cause][all[other].group] = &all[other];
		}
		check_module(&check);
	}
	if (!image->left_out)
		check_namespaces(spots, image, findings, process);
	g_hash_table_remove(spots->findings, image);
}

static void add_note(Profile *profile, enum kind kind, enum topic topic, const char *places)
{
	static const struct {
		const char *name;
		const Subject *subject;
	} topics[TOPICS] = {
		[TOPIC_HEAP] = { "allocations", &heap_subject },
		[TOPIC_LOCKS] = { "locks", &lock_subject },
		[TOPIC_CALLS] = { "function calls", &calls_subject },
	};
	static const struct {
		const char *code;
		const char *reason;
	} kinds[KINDS] = {
		[KIND_BUILT_IN] = { "own-functions",
				    "it is built into the executable, where no wrapper sees the calls; "
				    "build the program without it" },
		[KIND_EARLIER] = { "interposed",
				   "that library is searched before weft's, and is not seen to pass "
				   "the calls on; put weft's first in LD_PRELOAD" },
		[KIND_OWN] = { "own-functions",
			       "that library has its own definition, which is called without "
			       "passing a wrapper; build the library without it" },
		[KIND_SCOPE] = { "own-scope",
				 "that library finds libc before weft, as RTLD_DEEPBIND makes it; "
				 "load it without that flag" },
		[KIND_DIRECT] = { "direct-calls",
				  "weft does not wrap that function; call the standard one instead" },
		[KIND_UNWRAPPED] = { "calls-partial",
				     "that process did not preload "
				     "liblttng-ust-cyg-profile.so; add it to LD_PRELOAD" },
	};
	bool is_allocator = topic == TOPIC_HEAP && (kind == KIND_BUILT_IN || kind == KIND_OWN);
	const char *reason =
		is_allocator && kind == KIND_BUILT_IN
			? "it is built into the executable, where only 'weft record' on x86-64 can "
			  "patch it, and only by its symbols; record an unstripped build"
			: kinds[kind].reason;

	profile_note_blind_spot(profile, is_allocator ? "own-allocator" : kinds[kind].code,
				profile_subject_bit(profile, topics[topic].subject),
				"%s that go through %s are not seen: %s%s", topics[topic].name,
				places, reason,
				is_allocator ? ", or link the allocator dynamically" : "");
}

/* A subject that was not recorded needs no note, and `weft check` never passes it anyway. */
static bool is_of_interest(const Profile *profile, enum kind kind, enum topic topic)
{
	if (topic == TOPIC_CALLS)
		return kind != KIND_UNWRAPPED || calls_profile(profile);
	return topic == TOPIC_HEAP ? heap_profile(profile) != NULL
				   : lock_profile(profile)->has_lock_events;
}

/* A futex that the recording could not classify is a plain wait, although it may be a lock. */
static void note_unknown_futexes(Profile *profile)
{
	Examples futexes = { 0 };

	for_each_item(const LockRow *, row, lock_profile(profile)->waits) {
		if (row->kind == WAIT_FUTEX && row->waiters->len)
			examples_add(&futexes, g_strdup(row->name));
	}

	g_autofree char *names = examples_take(&futexes);

	if (names)
		profile_note_blind_spot(
			profile, "unknown-futex", profile_subject_bit(profile, &lock_subject),
			"threads waited on futexes that may be locks, and these waits are not "
			"counted as contention: %s; weft knows the locks of Rust, libstdc++, abseil, "
			"TBB and GLib, some only under 'weft record' and if the program is not stripped",
			names);
}

void blind_spots_finish(BlindSpots *spots, Profile *profile)
{
	g_autofree char *namespaces = examples_take(&spots->namespaces);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		for (enum topic topic = 0; topic < TOPICS; topic++) {
			g_autofree char *places = examples_take(&spots->places[kind][topic]);

			if (places && is_of_interest(profile, kind, topic))
				add_note(profile, kind, topic, places);
		}
	}
	patched_allocators_note_gaps(profile);
	note_unknown_futexes(profile);
	if (namespaces)
		profile_note_blind_spot(
			profile, "own-namespace",
			profile_subject_bit(profile, &heap_subject) |
				profile_subject_bit(profile, &lock_subject) |
				profile_subject_bit(profile, &calls_subject),
			"allocations, locks and function calls are not seen in libraries that dlmopen "
			"loads, which get a libc of their own: %s; load them with dlopen instead",
			namespaces);
	g_hash_table_unref(spots->findings);
	g_hash_table_unref(spots->files);
	g_free(spots);
}
