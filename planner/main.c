/*
 * weft-planner works out how to patch one executable or library; see session/planner.h.
 *
 * It is a process of its own so that the collector loads neither libdw nor the disassembler, is not
 * held up by a large file, and survives a damaged one. It ends after one file, and frees little.
 */
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "planner/allocators.h"
#include "planner/chosen.h"
#include "planner/function-body.h"
#include "planner/inlined.h"
#include "planner/move.h"
#include "planner/selection.h"
#include "privileges/credentials.h"
#include "session/planner.h"

static bool give_up_root(void)
{
	const Credentials nobody = { .uid = CREDENTIALS_UNUSED_ID, .gid = CREDENTIALS_UNUSED_ID };

	/* The planners of other users have the same id, and must not be able to trace this one. */
	return credentials_become(&nobody) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/* The path may lead elsewhere, in a container. It serves only to find debug files. */
static Binary *open_input(const char *path)
{
	Binary *binary = symbols_binary(symbols_new(), path, "");

	binary->opened = true;
	binary->found_at = binary->path;
	binary->elf = elf_file_take_fd(STDIN_FILENO);
	return binary->elf ? binary : NULL;
}

/* A function that is wrapped cannot be traced too, so its wrapper comes first. */
static int compare_requests(const void *left, const void *right)
{
	const Request *a = left, *b = right;

	if (a->symbol->start != b->symbol->start)
		return a->symbol->start < b->symbol->start ? -1 : 1;
	return (int)b->kind - (int)a->kind;
}

/* Sets each request's outcome, and returns an array with a patch_entry for each request. */
static struct patch_entry *plan_requests(const ModuleCode *code, GArray *requests)
{
	struct patch_entry *entries = g_new0(struct patch_entry, requests->len);
	const Targets *targets = targets_find(code);
	bool can_wrap_all = true;
	uint64_t wrapped = 0;

	for_each_element(Request *, request, requests) {
		if (request->symbol->start == wrapped)
			request->outcome = PATCH_IS_WRAPPED;
		if (request->outcome == PATCH_APPLIED)
			request->outcome = function_body_check(code, request);
		if (request->outcome == PATCH_APPLIED)
			request->outcome = move_first_instructions(code, targets, request,
								   &entries[request_index]);
		if (request->kind == PATCH_WRAPPED && request->symbol->start != wrapped) {
			wrapped = request->symbol->start;
			/* A bump allocator's free() is one instruction, and hides nothing. */
			if (request->outcome == PATCH_TOO_SHORT &&
			    request->symbol->end == wrapped + 1)
				request->outcome = PATCH_EMPTY;
			else
				can_wrap_all &= request->outcome == PATCH_APPLIED;
		}
	}
	for_each_element(Request *, request, requests) {
		if (!can_wrap_all && request->kind == PATCH_WRAPPED &&
		    request->outcome == PATCH_APPLIED)
			request->outcome = PATCH_PARTNER_FAILED;
	}
	return entries;
}

/* Adds the entries that can be patched to @bytes, and describes them in @plan. */
static void add_entries(Binary *binary, GArray *requests, struct patch_plan *plan,
			GByteArray *bytes)
{
	ModuleCode code;

	module_code_init(&code, binary);
	g_array_sort(requests, compare_requests);

	struct patch_entry *entries = plan_requests(&code, requests);

	for_each_element(const Request *, request, requests) {
		if (request->outcome == PATCH_APPLIED)
			entries[plan->count++] = entries[request_index];
	}
	plan->start = code.start;
	plan->end = code.end;
	g_byte_array_append(bytes, (const void *)entries, plan->count * sizeof *entries);
	g_free(entries);
}

/* Returns a struct patch_plan, or no bytes if it would be empty. */
static GByteArray *make_plan(Binary *binary, GArray *requests, const GArray *chosen)
{
	GByteArray *bytes = g_byte_array_new();
	struct patch_plan plan = { .chosen_count = chosen->len };
	const void *build_id;
	ssize_t id_size = dwelf_elf_gnu_build_id(binary->elf, &build_id);

	if (requests->len)
		add_entries(binary, requests, &plan, bytes);
	g_byte_array_append(bytes, (const void *)chosen->data,
			    chosen->len * sizeof(struct chosen_function));
	if (id_size > 0 && id_size <= BUILD_ID_SIZE_MAX)
		memcpy(plan.build_id, build_id, plan.build_id_size = id_size);
	return bytes->len ? g_byte_array_prepend(bytes, (const void *)&plan, sizeof plan) : bytes;
}

static bool is_traced(Name name, uint32_t *watches, void *patterns)
{
	return patterns_match(patterns, name, NULL, watches);
}

static GVariant *plan_module(Binary *binary, char **options)
{
	GVariantBuilder notes = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" PLANNER_NOTE_TYPE));
	g_autoptr(GArray) requests = g_array_new(false, false, sizeof(Request));
	Patterns *patterns = patterns_new(options, binary->path);
	bool is_glibc = patterns_is_glibc(binary->path);

	if (!is_glibc && patterns_concern_module(patterns) && binary_load(binary))
		selection_request(binary, patterns, requests);
	if (!is_glibc && !g_strv_contains((const char **)options, PLANNER_NO_HEAP))
		allocators_request(binary, patterns,
				   g_strv_contains((const char **)options, PLANNER_EXECUTABLE),
				   requests, &notes);

	g_autoptr(GArray) chosen = chosen_list(binary, patterns);
	g_autoptr(GByteArray) plan = make_plan(binary, requests, chosen);

	if (is_glibc)
		selection_refuse_glibc(binary, patterns, requests);
	for_each_element(const Request *, request, requests)
		g_variant_builder_add(
			&notes, PLANNER_NOTE_TYPE,
			name_from_symbol(binary->strings, request->symbol->name).plain,
			request->symbol->start, request->kind, request->outcome, request->watches,
			"");
	if (binary->debug_info && patterns_concern_module(patterns))
		inlined_add_notes(binary,
				  &(InlinedFilter){ PATCH_TRACED, is_traced, .data = patterns },
				  &notes);
	return g_variant_new(
		"(@ay@*@au@as)",
		g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, plan->data, plan->len, 1),
		g_variant_builder_end(&notes), patterns_list_matched(patterns),
		patterns_list_near_names(patterns));
}

int main(int argc, char **argv)
{
	if (argc < 2 || argv[1][0] != '/') {
		fputs(PLANNER_NAME " is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}

	char **options = argv + 2;

	if (g_strv_contains((const char **)options, PLANNER_UNPRIVILEGED) && !give_up_root())
		return 1;

	Binary *binary = open_input(argv[1]);

	if (!binary)
		return 1;

	g_autoptr(GVariant) result = g_variant_ref_sink(plan_module(binary, options));

	return fwrite(g_variant_get_data(result), g_variant_get_size(result), 1, stdout) != 1 ||
	       fflush(stdout) != 0;
}
