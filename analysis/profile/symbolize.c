#include "analysis/profile/symbolize.h"

#include "analysis/symbols/names/name.h"

static const char *const lttng_libraries[] = { "liblttng-ust.so", "liblttng-ust-common.so",
					       "liblttng-ust-tracepoint.so", NULL };

bool location_is_tracer(Location location)
{
	const char *name = location.binary ? binary_name(location.binary) : "";

	return name_has_prefix(name, "liblttng-ust") || name_has_prefix(name, "libweft-");
}

static bool module_is_any(const Module *module, const char *const *prefixes)
{
	const char *slash = module ? strrchr(module->path, '/') : NULL;

	for (; slash && *prefixes; prefixes++) {
		if (name_has_prefix(slash + 1, *prefixes))
			return true;
	}
	return false;
}

static bool has_lttng(const Image *image)
{
	for_each_value(const Module *, module, image->modules) {
		if (module_is_any(module, lttng_libraries))
			return true;
	}
	return false;
}

/* The program's code can run inside liblttng-ust's, in a signal handler, so the innermost decides.
 */
static bool is_called_by_lttng(const Image *image, const RawStack *raw)
{
	static const char *const helpers[] = { "libc.so", "ld-linux", "libweft-", NULL };
	static const char *const numa[] = { "libnuma.so", NULL };
	bool is_in_numa = false;

	for (size_t i = 0; i < raw->depth; i++) {
		const Module *module = image_module(image, raw->frames[i].module);

		if (module_is_any(module, numa))
			is_in_numa = true;
		else if (!module_is_any(module, helpers))
			return module_is_any(module, lttng_libraries);
	}
	/* liblttng-ust brings libnuma along, whose constructor allocates. */
	return is_in_numa && has_lttng(image);
}

bool stack_is_lttngs(const Image *image, uint32_t id)
{
	enum {
		OWNER_UNKNOWN,
		OWNER_PROGRAM,
		OWNER_LTTNG
	};
	RawStack *raw = (RawStack *)image_stack(image, id);

	if (raw && raw->owner == OWNER_UNKNOWN)
		raw->owner = is_called_by_lttng(image, raw) ? OWNER_LTTNG : OWNER_PROGRAM;
	return raw && raw->owner == OWNER_LTTNG;
}

static bool is_in_libc(Location location)
{
	return location.binary && strcmp(binary_name(location.binary), "libc.so.6") == 0;
}

/* Whether the stack beyond this frame may lack its nearest callers. */
static bool hides_callers(Location location)
{
	return location.binary && !is_in_libc(location) &&
	       binary_lacks_frame_pointer(location.binary, location.address);
}

/*
 * Weft's wrappers are in the stack of whatever they call, such as the destructors that dlclose
 * runs, so their frames are dropped. The first frame stays, unless it is a routine that weft gave
 * libc to call in place of the program's.
 */
bool symbolize_frames(Image *image, const RawStack *raw, size_t first, GPtrArray *frames)
{
	Location caller =
		first < raw->depth ? image_locate(image, raw->frames[first]) : (Location){ 0 };

	for (size_t i = first; i < raw->depth; i++) {
		Location location = caller;
		bool has_caller = i + 1 < raw->depth;
		bool is_cut = has_caller && hides_callers(location);

		caller = has_caller && !is_cut ? image_locate(image, raw->frames[i + 1])
					       : (Location){ 0 };
		if ((frames->len == 0 && !is_in_libc(caller)) || !location_is_tracer(location))
			stacks_expand_called(image->profile->stacks, location.binary,
					     location.address, caller.binary, caller.address,
					     frames);
		if (is_cut)
			return false;
	}
	return !raw->truncated;
}

const Stack *symbolize_stack(Image *image, uint32_t id)
{
	RawStack *raw = (RawStack *)image_stack(image, id);

	if (!raw)
		return stacks_label(image->profile->stacks, LABEL_NO_STACK);
	if (raw->named)
		return raw->named;

	g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(2 * raw->depth);
	bool is_whole = symbolize_frames(image, raw, 0, frames);

	stacks_hide_runtime(image->profile->stacks, frames);

	const Stack *stack = stacks_intern(image->profile->stacks, frames, !is_whole);

	/* Until then, the modules and the generated code in it may yet be defined. */
	if (image->has_ended)
		raw->named = stack;
	return stack;
}

/* The vDSO is the kernel's code for reading clocks, and is in no file. */
static bool is_vdso(const Binary *binary)
{
	return binary && g_str_equal(binary_path(binary), "linux-vdso.so.1");
}

const Stack *symbolize_sample(Image *image, RawFrame running, uint32_t callers_id)
{
	Stacks *stacks = image->profile->stacks;
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	Location location = image_locate(image, running);
	const Stack *callers =
		callers_id && !hides_callers(location) ? symbolize_stack(image, callers_id) : NULL;
	const RawStack *raw = image_stack(image, callers_id);
	Location caller = raw ? image_locate(image, raw->frames[0]) : (Location){ 0 };
	const char *label = !running.address           ? LABEL_WEFT
			    : is_vdso(location.binary) ? LABEL_VDSO
						       : NULL;

	if (label)
		g_ptr_array_add(frames, (void *)stacks_label(stacks, label)->frames[0]);
	else
		stacks_expand_running(stacks, location.binary, location.address, caller.binary,
				      caller.address, frames);
	for (size_t i = 0; callers && i < callers->depth; i++) {
		if (!is_vdso(callers->frames[i]->binary))
			g_ptr_array_add(frames, (void *)callers->frames[i]);
	}
	stacks_hide_runtime(stacks, frames);
	/* The program's code always has a caller, unless the walk ended for want of unwind data. */
	return stacks_intern(stacks, frames, callers ? callers->truncated : !label);
}
