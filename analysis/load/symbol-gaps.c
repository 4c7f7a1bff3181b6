/* Says why some of a profile's frames lack names or lines, and why some stacks lack frames. */
#include "analysis/load/gaps.h"
#include "analysis/subjects/subjects.h"

typedef enum {
	GAP_NO_DEBUG_INFO,
	GAP_STRIPPED,
	GAP_NO_DEBUG_FILE,
	GAP_UNREADABLE,
	GAP_IN_PART,
	GAP_MISSING,
	GAP_CHANGED,
	GAP_NO_UNWIND_DATA,
	GAP_FOLDED,
	GAPS
} Gap;

/* The list of binaries goes between the two parts of each message. */
static const struct {
	const char *code;
	const char *before;
	const char *after;
} notes[GAPS] = {
	[GAP_NO_DEBUG_INFO] = { "no-debug-info", "no debug information for ",
				"; for lines and inlined functions, build with -g, and do not strip it" },
	[GAP_STRIPPED] = { "no-debug-info", "no debug information for ",
			   " (stripped); for names and lines, name a folder that has the "
			   "unstripped file with --symbols, or install the debug package" },
	[GAP_NO_DEBUG_FILE] = { "no-debug-info", "no debug information for ",
				"; it is kept in a separate file, so name that file's folder with "
				"--symbols, or install the debug package (Debian: PACKAGE-dbgsym)" },
	[GAP_UNREADABLE] = { "debug-info-unreadable", "cannot read the debug information of ",
			     ", so lines and inlined functions are missing" },
	[GAP_IN_PART] = { "debug-files-missing",
			  "cannot find the split debug information (.dwo, .o or .dwp files), or "
			  "dwz's shared file, of ",
			  ", so lines or inlined functions are missing; name their folder with "
			  "--symbols" },
	[GAP_MISSING] = { "binary-missing", "cannot read ",
			  ", so addresses there have no names; if it or its debug file is "
			  "elsewhere, name the folder with --symbols" },
	[GAP_CHANGED] = { "binary-changed",
			  "rebuilt since the recording, so addresses there have no names: ",
			  "; record again, or name a folder that has the old build with --symbols" },
	[GAP_NO_UNWIND_DATA] = { "no-unwind-data", "some stacks are cut short in ",
				 ", where code has no unwind tables; build it with "
				 "-fasynchronous-unwind-tables (assembly needs .cfi directives)" },
	[GAP_FOLDED] = { "folded-functions",
			 "some code has several names that cannot be told apart in ",
			 "; if equal functions were folded into one, build with -fno-ipa-icf (gcc), "
			 "and link without --icf" },
};

typedef struct {
	GHashTable *seen[GAPS]; /* Each is a set of binaries. */
	Examples examples[GAPS];
	bool no_stack;
} Findings;

static void add(Findings *findings, Gap gap, const Frame *frame)
{
	const char *reason = binary_debug_paths(frame->binary)->unreadable;

	if (!g_hash_table_add(findings->seen[gap], frame->binary))
		return;
	examples_add(&findings->examples[gap],
		     gap == GAP_UNREADABLE ? g_strdup_printf("%s (%s)", frame->module, reason)
					   : g_strdup(frame->module));
}

/* Returns GAPS if there is nothing to say. */
static Gap gap_in_lines(const Frame *frame)
{
	const DebugPaths *paths = binary_debug_paths(frame->binary);
	BinaryState state = binary_state(frame->binary);

	if (paths->missing)
		return GAP_IN_PART;
	if (state != BINARY_SYMBOLS_ONLY)
		return state == BINARY_MISSING   ? GAP_MISSING
		       : state == BINARY_CHANGED ? GAP_CHANGED
						 : GAPS;
	if (paths->unreadable)
		return GAP_UNREADABLE;
	if (paths->linked)
		return GAP_NO_DEBUG_FILE;
	return binary_is_stripped(frame->binary) ? GAP_STRIPPED : GAP_NO_DEBUG_INFO;
}

static void inspect_stack(const Stack *stack, G_GNUC_UNUSED Estimate cost, void *data)
{
	Findings *findings = data;
	const Frame *outermost = stack->frames[stack->depth - 1];
	size_t depth = stack_own_depth(stack);

	if (g_strcmp0(stack->frames[0]->place.function, LABEL_NO_STACK) == 0)
		findings->no_stack = true;
	if (stack->truncated && outermost->binary && !frame_is_in_c_runtime(outermost) &&
	    binary_lacks_unwind_data(outermost->binary, outermost->address))
		add(findings, GAP_NO_UNWIND_DATA, outermost);
	for (size_t i = 0; i < depth; i++) {
		const Frame *frame = stack->frames[i];

		if (!frame->binary || frame->place.origin != CODE_NATIVE ||
		    (frame->is_system && !frame->wrapper))
			continue;

		Gap gap = gap_in_lines(frame);

		if (gap != GAPS)
			add(findings, gap, frame);
		if (frame->place.folding == FOLDING_UNRESOLVED && !frame->is_system)
			add(findings, GAP_FOLDED, frame);
	}
}

static bool has_note(const Profile *profile, const char *code)
{
	for_each_item(const Note *, note, profile->notes) {
		if (g_str_equal(note->code, code))
			return true;
	}
	return false;
}

void symbol_gaps_describe(Profile *profile)
{
	Findings findings = { 0 };

	for (Gap gap = 0; gap < GAPS; gap++)
		findings.seen[gap] = g_hash_table_new(NULL, NULL);
	for_each_metric(metric, subjects_metrics()) {
		if (!metric->repeats_stacks)
			metric_visit_all(profile, metric, inspect_stack, &findings);
	}
	/* The note on a missing epoch says the same, with the reason. */
	if (findings.no_stack && !has_note(profile, "no-epoch"))
		profile_note(profile, "no-stack", true,
			     LABEL_NO_STACK " stands for stacks that the trace does not have");
	for (Gap gap = 0; gap < GAPS; gap++) {
		profile_note_examples(profile, &findings.examples[gap], notes[gap].code, false,
				      notes[gap].before, notes[gap].after);
		g_hash_table_unref(findings.seen[gap]);
	}
}
