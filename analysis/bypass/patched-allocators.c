#include "analysis/bypass/patched-allocators.h"

#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/patches/patches.h"
#include "analysis/symbols/names/short-name.h"

bool patched_allocators_has(const Profile *profile, const char *path)
{
	const Patches *patches = patches_of(profile);
	bool has_function = false;

	if (!patches)
		return false;
	for_each_key(const Patch *, patch, patches->all) {
		if (patch->kind != PATCH_WRAPPED || !g_str_equal(patch->path, path))
			continue;
		if (patch->outcome == PATCH_NO_SYMBOLS)
			return false;
		has_function = true;
	}
	return has_function;
}

/* The other outcomes hide nothing, follow from one of these, or have a note of their own. */
static bool is_cause_of_gap(const Patch *patch)
{
	return patch->kind == PATCH_WRAPPED && patch->outcome != PATCH_APPLIED &&
	       patch->outcome != PATCH_EMPTY && patch->outcome != PATCH_PARTNER_FAILED &&
	       patch->outcome != PATCH_NO_SYMBOLS;
}

static void note_gap(Profile *profile, const Patch *patch)
{
	g_autofree char *name = short_name(patch->function);
	g_autofree char *file = g_path_get_basename(patch->path);
	unsigned heap = profile_subject_bit(profile, &heap_subject);

	if (patch->outcome == PATCH_INLINED)
		profile_note_blind_spot(
			profile, "own-allocator", heap,
			"calls of %s in %s are not seen where the compiler has inlined it: %s; "
			"%s",
			name, file, patch->places,
			strstr(name, "__rust_")
				? "declare the global allocator in a crate of its own"
				: "mark the allocator's functions noinline");
	else if (patch->outcome == PATCH_NO_DEBUG_INFO)
		profile_note_blind_spot(
			profile, "own-allocator", heap,
			"the allocator in %s is recorded, but calls that the compiler may have "
			"inlined are not seen; build with -g, so that weft can tell",
			file);
	else
		profile_note_blind_spot(
			profile, "own-allocator", heap,
			"allocations that go through the allocator in %s are not seen, because %s "
			"could not be patched: %s; 'weft report patches' has the details",
			file, name, patch_explain(patch));
}

void patched_allocators_note_gaps(Profile *profile)
{
	const Patches *patches = patches_of(profile);

	if (!patches)
		return;

	/* One gap is noted for each file. A function's comes before that of the whole file. */
	g_autoptr(GTree) noted = g_tree_new((GCompareFunc)strcmp);

	for_each_key(const Patch *, patch, patches->all) {
		const Patch *other = g_tree_lookup(noted, patch->path);

		if (is_cause_of_gap(patch) &&
		    (!other || strcmp(patch->function, other->function) > 0))
			g_tree_insert(noted, (char *)patch->path, (void *)patch);
	}
	for (GTreeNode *node = g_tree_node_first(noted); node; node = g_tree_node_next(node))
		note_gap(profile, g_tree_node_value(node));
}
