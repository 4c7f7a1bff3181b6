/* Writes the lists of patched, skipped and inlined functions, as text and as JSON. */
#include "analysis/subjects/patches/patches.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/text-writer.h"

#define ROWS_LISTED 20
#define INDENT 3

static const char *const labels[PATCH_OUTCOME_COUNT + 1] = {
#define PATCH_OUTCOME_LABEL(name, label) label,
	PATCH_OUTCOMES(PATCH_OUTCOME_LABEL) "other"
#undef PATCH_OUTCOME_LABEL
};

const char *patch_explain(const Patch *patch)
{
	static const char *const reasons[PATCH_OUTCOME_COUNT + 1] = {
		[PATCH_INSTRUMENTED] =
			"it has the hooks of -finstrument-functions, which record it",
		[PATCH_TOO_SHORT] = "it is shorter than a jump",
		[PATCH_JUMPED_INTO] = "a jump leads into its first bytes",
		[PATCH_UNMOVABLE] = "its first instructions would not work in another place",
		[PATCH_NO_UNWIND_DATA] = "it has no unwind data to show how it is called",
		[PATCH_NOT_CALLED] = "it is not entered and left as an ordinary function is",
		[PATCH_NEEDS_CALLER] =
			"it, or a function that it jumps to, reads its return address",
		[PATCH_INDIRECT] = "it is an IFUNC; trace the implementation that it chooses",
		[PATCH_IN_GLIBC] = "it is part of glibc, which weft itself runs on",
		[PATCH_IS_WRAPPED] = "it is recorded as an allocator",
		[PATCH_PARTNER_FAILED] = "another function of the allocator could not be patched",
		[PATCH_CODE_DIFFERS] =
			"its code is not that of the file, as after an upgrade or at a breakpoint",
		[PATCH_NO_ROOM] = "there is no free memory near it for a trampoline",
		[PATCH_RUNNING] =
			"it cannot be changed safely while it may be running; trace it from the start",
		[PATCH_FORBIDDEN] =
			"the process may not change its code (SELinux or MemoryDenyWriteExecute)",
		[PATCH_SHADOW_STACK] = "the process has a hardware shadow stack",
		[PATCH_NO_XSAVE] = "the CPU has no xsave, with which weft saves registers",
		[PATCH_INLINED] = "the compiler has inlined it",
		[PATCH_NO_SYMBOLS] = "the allocator's functions have no symbols",
		[PATCH_NO_DEBUG_INFO] =
			"without debug information, inlined copies of the allocator cannot be ruled out",
		[PATCH_EMPTY] = "it only returns, so the blocks that it is given stay live",
		[PATCH_CLONED] = "the compiler has made a copy of it with other arguments",
		[PATCH_UNREADABLE] = "the file could not be read",
	};

	return reasons[patch->outcome] ?: "the reason is not known to this weft";
}

/* Lists the functions under their files. @describe returns what follows a name. */
static void print_list(const TextWriter *out, const GPtrArray *list,
		       const char *(*describe)(const Patch *patch))
{
	unsigned listed = MIN(list->len, text_row_limit(out, ROWS_LISTED));
	const char *path = NULL;

	for (unsigned i = 0; i < listed; i++) {
		const Patch *patch = list->pdata[i];
		const char *detail = describe(patch);
		g_autofree char *name = short_name(patch->function);
		g_autofree char *line =
			g_strconcat(name, *name && *detail ? ": " : "", detail, NULL);

		if (patch->path != path)
			text_finish_line(out, STYLE_DIM, 0, patch->path);
		path = patch->path;
		text_print(out, STYLE_PLAIN, "%*s", INDENT, "");
		text_wrap(out, STYLE_PLAIN, INDENT, 2L * INDENT, 3, line);
	}
	text_more_rows(out, INDENT, list->len, listed);
}

static const char *describe_kind(const Patch *patch)
{
	return patch->kind == PATCH_WRAPPED ? "an allocator" : "";
}

static const char *describe_places(const Patch *patch)
{
	return patch->places;
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const Patches *patches = patches_of(profile);

	if (!patches) {
		text_heading(out, STYLE_PLAIN, "PATCHED   nothing");
		return;
	}
	text_heading(out, STYLE_BOLD, "PATCHED   %u function%s", patches->patched->len,
		     format_plural(patches->patched->len));
	print_list(out, patches->patched, describe_kind);
	if (patches->skipped->len) {
		text_heading(out, STYLE_BOLD, "NOT PATCHED   %u function%s", patches->skipped->len,
			     format_plural(patches->skipped->len));
		print_list(out, patches->skipped, patch_explain);
	}
	if (patches->inlined->len) {
		text_heading(out, STYLE_BOLD,
			     "INLINED   %u function%s   not traced in these places",
			     patches->inlined->len, format_plural(patches->inlined->len));
		print_list(out, patches->inlined, describe_places);
	}
}

const Report patches_report = {
	.name = "patches",
	.help = "List the functions that were patched, and those that were not.",
	.page_view = "flame/call-time",
	.subject = &patches_subject,
	.omits_hosts = true,
	.write_text = write_text,
};

static json_object *convert_patch(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const Patch *patch = item;
	json_object *object = json_object_new_object();

	put_text(object, "function", *patch->function ? patch->function : NULL);
	put_text(object, "module", patch->path);
	put_text(object, "purpose", patch->kind == PATCH_WRAPPED ? "heap" : "calls");
	if (patch->outcome == PATCH_INLINED) {
		put_text(object, "places", patch->places);
	} else if (patch->outcome != PATCH_APPLIED) {
		put_text(object, "code", labels[patch->outcome]);
		put_text(object, "reason", patch_explain(patch));
	}
	return object;
}

void patches_write_json(JsonWriter *out, json_object *root)
{
	const Patches *patches = patches_of(out->profile);
	json_object *object = patches ? json_object_new_object() : NULL;

	if (patches) {
		put_list(out, object, "patched", patches->patched, convert_patch);
		put_list(out, object, "skipped", patches->skipped, convert_patch);
		put_list(out, object, "inlined", patches->inlined, convert_patch);
	}
	put(root, "patches", object);
}
