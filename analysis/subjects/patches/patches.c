#include "analysis/subjects/patches/patches.h"

#include "analysis/symbols/names/short-name.h"

static unsigned hash_patch(const void *key)
{
	const Patch *patch = key;

	return g_str_hash(patch->function) + patch->address + g_str_hash(patch->path);
}

static gboolean equal_patches(const void *left, const void *right)
{
	const Patch *a = left, *b = right;

	return a->path == b->path && a->function == b->function && a->address == b->address &&
	       a->kind == b->kind && a->outcome == b->outcome;
}

static const char *read_text(const Reading *reading, const char *field)
{
	return profile_intern(reading->image->profile,
			      g_utf8_make_valid(event_string(reading->event, field), -1));
}

/* The event is about the whole recording, so it counts even if its process is left out. */
static void on_patch(const Reading *reading)
{
	Profile *profile = reading->image->profile;
	Patch patch = {
		.path = read_text(reading, "path"),
		.function = read_text(reading, "function"),
		.places = read_text(reading, "places"),
		.address = event_number(reading->event, "address"),
		.kind = event_number(reading->event, "kind") ? PATCH_WRAPPED : PATCH_TRACED,
		.outcome = MIN(event_number(reading->event, "outcome"), PATCH_OUTCOME_COUNT),
	};

	profile->has_patched_allocator |=
		patch.kind == PATCH_WRAPPED && patch.outcome == PATCH_APPLIED;
	if (!patches_of(profile)) {
		Patches patches = { g_hash_table_new_full(hash_patch, equal_patches, g_free, NULL),
				    g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new() };

		profile_set_result(profile, &patches_subject, g_memdup2(&patches, sizeof patches));
	}
	g_hash_table_add(patches_of(profile)->all, g_memdup2(&patch, sizeof patch));
}

static int compare_patches(const void *left, const void *right)
{
	const Patch *a = *(const Patch *const *)left, *b = *(const Patch *const *)right;

	return strcmp(a->path, b->path)                           ?:
	       strcmp(a->function, b->function)                   ?:
	       (a->address > b->address) - (a->address < b->address) ?:
								    (int)a->outcome - (int)b->outcome;
}

/* The code begins with "call-", so that no limit on the calls counts as kept. */
static void note_untraced(Profile *profile, const GPtrArray *list, const char *code,
			  const char *what)
{
	const Patch *first = NULL;
	unsigned count = 0;

	for_each_item(const Patch *, patch, list) {
		if (patch->kind == PATCH_TRACED && patch->outcome != PATCH_INSTRUMENTED && !count++)
			first = patch;
	}
	if (!first)
		return;

	g_autofree char *name =
		*first->function ? short_name(first->function) : g_strdup(first->path);
	g_autofree char *more = count > 1 ? g_strdup_printf(" and %u more", count - 1) : NULL;

	profile_note(profile, code, false, "%s: %s%s; 'weft report patches' has the details", what,
		     name, more ?: "");
}

static void finish(Profile *profile)
{
	Patches *patches = patches_of(profile);

	if (!patches)
		return;
	for_each_key(Patch *, patch, patches->all)
		g_ptr_array_add(patch->outcome == PATCH_APPLIED   ? patches->patched
				: patch->outcome == PATCH_INLINED ? patches->inlined
								  : patches->skipped,
				patch);
	g_ptr_array_sort(patches->patched, compare_patches);
	g_ptr_array_sort(patches->skipped, compare_patches);
	g_ptr_array_sort(patches->inlined, compare_patches);
	note_untraced(profile, patches->skipped, "call-not-patched",
		      "functions that could not be patched, so their calls are missing");
	note_untraced(profile, patches->inlined, "call-inlined",
		      "functions whose calls are missing where they were inlined");
}

static void free_patches(void *result)
{
	Patches *patches = result;

	g_ptr_array_unref(patches->inlined);
	g_ptr_array_unref(patches->skipped);
	g_ptr_array_unref(patches->patched);
	g_hash_table_unref(patches->all);
	g_free(patches);
}

const Subject patches_subject = {
	.name = "patches",
	.title = "Patches",
	.reports = (const Report *const[]){ &patches_report, NULL },
	.handlers = (const NamedHandler[]){ { "weft:patch", on_patch }, { NULL, NULL } },
	.finish = finish,
	.write_json = patches_write_json,
	.free_result = free_patches,
};
