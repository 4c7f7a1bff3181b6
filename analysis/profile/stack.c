#include "analysis/profile/stack.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/for-each.h"
#include "analysis/profile/tables.h"
#include "analysis/symbols/icf.h"
#include "analysis/symbols/lock-wrappers.h"
#include "analysis/symbols/names/name.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/symbols/names/standard-library.h"
#include "weft/hash.h"

struct Stacks {
	GHashTable *frames;
	GHashTable *stacks;
	GHashTable *expansions;
	GHashTable *calls;
	GStringChunk *texts;
};

/* The frames at one address, innermost first. Most addresses are in many stacks. */
struct expansion {
	Binary *binary;
	uint64_t address;
	size_t count; /* It is 0 if the frames depend on the caller, and are not kept. */
	const Frame *frames[];
};

struct call {
	const Frame *caller;
	const Frame *callee;
	uint64_t first_address;
	GHashTable *addresses; /* It is made only when needed, because most calls have just one. */
};

/* All the addresses of one source line are one frame. Without a line, each address is one. */
static uint64_t position_of(const Frame *frame)
{
	return frame->place.file ? frame->place.line : frame->address;
}

static unsigned hash_frame(const void *pointer)
{
	const Frame *frame = pointer;

	return g_str_hash(frame->place.signature ? frame->place.signature : "") +
	       position_of(frame);
}

static gboolean frames_are_equal(const void *first, const void *second)
{
	const Frame *a = first;
	const Frame *b = second;

	return a->binary == b->binary && position_of(a) == position_of(b) &&
	       a->place.inlined == b->place.inlined && a->place.folding == b->place.folding &&
	       a->runs_script == b->runs_script && g_strcmp0(a->place.file, b->place.file) == 0 &&
	       g_strcmp0(a->place.signature, b->place.signature) == 0;
}

static unsigned hash_stack(const void *pointer)
{
	return ((const Stack *)pointer)->hash;
}

static gboolean stacks_are_equal(const void *first, const void *second)
{
	const Stack *a = first;
	const Stack *b = second;

	return a->depth == b->depth && a->truncated == b->truncated &&
	       memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

static void free_call(void *pointer)
{
	struct call *call = pointer;

	g_clear_pointer(&call->addresses, g_hash_table_unref);
	g_free(call);
}

Stacks *stacks_new(void)
{
	Stacks *stacks = g_new(Stacks, 1);

	stacks->frames = g_hash_table_new_full(hash_frame, frames_are_equal, g_free, NULL);
	stacks->stacks = g_hash_table_new_full(hash_stack, stacks_are_equal, g_free, NULL);
	stacks->expansions = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
	stacks->calls = g_hash_table_new_full(pair_hash, pair_equal, free_call, NULL);
	stacks->texts = g_string_chunk_new(4096);
	return stacks;
}

void stacks_free(Stacks *stacks)
{
	g_hash_table_unref(stacks->calls);
	g_hash_table_unref(stacks->expansions);
	g_hash_table_unref(stacks->stacks);
	g_hash_table_unref(stacks->frames);
	g_string_chunk_free(stacks->texts);
	g_free(stacks);
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool frame_is_in(const Frame *frame, const char *const *libraries)
{
	const char *name = frame->binary ? binary_name(frame->binary) : NULL;

	for (; name && *libraries; libraries++) {
		if (name_has_prefix(name, *libraries))
			return true;
	}
	return false;
}

bool frame_same_function(const Frame *first, const Frame *second)
{
	return first->place.signature &&
	       g_strcmp0(first->place.signature, second->place.signature) == 0;
}

static bool is_in_libc(const Frame *frame)
{
	return frame_is_in(frame, (const char *const[]){ "libc.so", NULL });
}

bool frame_is_in_c_runtime(const Frame *frame)
{
	static const char *const libraries[] = { "libc.so", "ld-linux", "liblttng-ust", NULL };

	return frame_is_in(frame, libraries);
}

static bool is_system_library(const Frame *frame)
{
	static const char *const libraries[] = {
		"libstdc++.so",
		"libc++.so",
		"libc++abi.so",
		"libgcc_s.so",
		"libstd-",
		"libabsl_synchronization.",
		"libabsl_spinlock_wait.",
		"libtbb.",
		NULL,
	};

	return frame_is_in_c_runtime(frame) || frame_is_in(frame, libraries);
}

bool frame_is_folded_in_samples(const Frame *frame)
{
	return frame->is_system && !frame_is_in_c_runtime(frame);
}

/* @level is the number of functions that the frame is inlined into. */
static Frame *intern_frame(Stacks *stacks, const Frame *wanted, size_t level)
{
	Frame *frame = g_hash_table_lookup(stacks->frames, wanted);

	if (frame)
		return frame;
	frame = g_memdup2(wanted, sizeof *wanted);
	frame->hash = hash_frame(frame);
	if (frame->binary)
		frame->module = binary_path(frame->binary);
	frame->is_system = frame->is_state || frame->runs_script || is_system_library(frame) ||
			   standard_library_has(&frame->place);
	if (frame->binary && !frame->is_system)
		frame->is_system = frame->wrapper =
			lock_wrappers_has(frame->binary, frame->address, level);
	g_hash_table_add(stacks->frames, frame);
	return frame;
}

void stacks_expand(Stacks *stacks, Binary *binary, uint64_t address, GPtrArray *frames)
{
	stacks_expand_running(stacks, binary, address, NULL, 0, frames);
}

static void add_places(Stacks *stacks, Binary *binary, uint64_t address, const CodePlace *places,
		       size_t count, GPtrArray *frames)
{
	for (size_t i = 0; i < count; i++) {
		Frame frame = { .place = places[i], .binary = binary, .address = address };

		g_ptr_array_add(frames, intern_frame(stacks, &frame, count - 1 - i));
	}
}

static const struct expansion *get_expansion(Stacks *stacks, Binary *binary, uint64_t address)
{
	static const CodePlace nowhere;
	struct expansion key = { .binary = binary, .address = address };
	struct expansion *expansion = g_hash_table_lookup(stacks->expansions, &key);

	if (expansion)
		return expansion;

	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	size_t count = 1;
	const CodePlace *places = binary ? binary_code_at(binary, address, &count) : &nowhere;

	/* The system's libraries have many aliases, and which one was called is of no interest. */
	if (!places[count - 1].has_aliases || is_system_library(&(Frame){ .binary = binary }))
		add_places(stacks, binary, address, places, count, frames);
	key.count = frames->len;
	expansion = g_malloc(sizeof key + key.count * sizeof *key.frames);
	*expansion = key;
	for (size_t i = 0; i < key.count; i++)
		expansion->frames[i] = frames->pdata[i];
	g_hash_table_add(stacks->expansions, expansion);
	return expansion;
}

void stacks_expand_running(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			   uint64_t caller_address, GPtrArray *frames)
{
	const struct expansion *expansion = get_expansion(stacks, binary, address);

	for (size_t i = 0; i < expansion->count; i++)
		g_ptr_array_add(frames, (void *)expansion->frames[i]);
	if (expansion->count)
		return;

	size_t count;
	const CodePlace *places = icf_code_at(binary, address, caller, caller_address, &count);

	add_places(stacks, binary, address, places, count, frames);
}

static GHashTable *get_addresses(struct call *call)
{
	if (!call->addresses) {
		call->addresses = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
		set_get(uint64_t, call->addresses, &call->first_address);
	}
	return call->addresses;
}

GHashTable *stacks_call_addresses(const Stacks *stacks, const Frame *caller, const Frame *callee)
{
	struct call *call = g_hash_table_lookup(
		stacks->calls, &(struct call){ .caller = caller, .callee = callee });

	return call ? get_addresses(call) : NULL;
}

void stacks_expand_called(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			  uint64_t caller_address, GPtrArray *frames)
{
	unsigned first = frames->len;

	stacks_expand_running(stacks, binary, address, caller, caller_address, frames);

	struct call key = { frames->pdata[first], first ? frames->pdata[first - 1] : NULL,
			    .first_address = address };
	struct call *call = set_get(struct call, stacks->calls, &key);

	if (call->first_address != address)
		set_get(uint64_t, get_addresses(call), &address);
}

void stacks_hide_runtime(Stacks *stacks, GPtrArray *frames)
{
	static const char *const runtimes[] = {
		"python", "libpython", "node", "libnode.", "libjvm.", "libjava.", "libjli.", NULL,
	};
	bool has_script = false;

	for_each_item(const Frame *, frame, frames)
		has_script |= frame->place.origin == CODE_SCRIPT;
	for (unsigned i = 0; has_script && i < frames->len; i++) {
		Frame hidden = *(const Frame *)frames->pdata[i];

		hidden.runs_script = true;
		if (!hidden.is_system && frame_is_in(&hidden, runtimes))
			frames->pdata[i] = intern_frame(stacks, &hidden, 0);
	}
}

const Stack *stacks_intern(Stacks *stacks, const GPtrArray *frames, bool truncated)
{
	Stack *stack = g_malloc(sizeof *stack + frames->len * sizeof *stack->frames);

	stack->depth = frames->len;
	stack->truncated = truncated;
	stack->hash = 0;
	for_each_item(const Frame *, frame, frames) {
		uint64_t mixed = ((uint64_t)stack->hash << 32 | frame->hash) * HASH_MULTIPLIER;

		stack->hash = mixed >> 32 ^ mixed;
	}
	memcpy(stack->frames, frames->pdata, frames->len * sizeof *stack->frames);

	const Stack *known = g_hash_table_lookup(stacks->stacks, stack);

	if (known) {
		g_free(stack);
		return known;
	}
	g_hash_table_add(stacks->stacks, stack);
	return stack;
}

const Stack *stacks_from(Stacks *stacks, const Stack *stack, size_t first)
{
	GPtrArray frames = { (void **)stack->frames + first, stack->depth - first };

	return stacks_intern(stacks, &frames, stack->truncated);
}

const Stack *stacks_copy(Stacks *stacks, const Stack *stack)
{
	return stacks_from(stacks, stack, 0);
}

const Stack *stacks_label(Stacks *stacks, const char *label)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	Frame frame = { .place = { .function = label, .signature = label } };

	g_ptr_array_add(frames, intern_frame(stacks, &frame, 0));
	return stacks_intern(stacks, frames, false);
}

const Stack *stacks_with_state(Stacks *stacks, const Stack *stack, const char *label)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	const char *name = g_string_chunk_insert_const(stacks->texts, label);
	Frame frame = { .place = { .function = name, .signature = name }, .is_state = true };

	g_ptr_array_add(frames, intern_frame(stacks, &frame, 0));
	for (size_t i = 0; i < stack->depth; i++)
		g_ptr_array_add(frames, (void *)stack->frames[i]);
	return stacks_intern(stacks, frames, stack->truncated);
}

size_t stack_own_depth(const Stack *stack)
{
	size_t depth = stack->depth;

	if (stack->truncated)
		return depth;
	/* If libc's frames lie just inside the outermost one, that is the executable's _start. */
	if (depth > 2 && !stack->frames[depth - 1]->place.file &&
	    is_in_libc(stack->frames[depth - 2]))
		depth--;
	while (depth > 1 && is_in_libc(stack->frames[depth - 1]))
		depth--;
	/* rustc generates a main() that calls the program's through the standard library. */
	if (depth > 2 && stack->frames[depth - 2]->place.is_rust &&
	    stack->frames[depth - 2]->is_system &&
	    g_strcmp0(stack->frames[depth - 1]->place.function, "main") == 0)
		depth--;
	return depth;
}

size_t stack_first_own(const Stack *stack)
{
	size_t depth = stack_own_depth(stack);
	size_t wrapper = 0;

	for (size_t i = 0; i < depth; i++) {
		if (!stack->frames[i]->is_system)
			return i;
		if (stack->frames[i]->wrapper)
			wrapper = i;
	}
	return wrapper;
}

size_t stack_first_running(const Stack *stack)
{
	size_t own = stack_first_own(stack);

	for (size_t i = 0; i < own; i++) {
		if (frame_is_folded_in_samples(stack->frames[i]))
			return own;
	}
	return 0;
}

void frame_append_name(const Frame *frame, GString *text)
{
	if (frame->place.function)
		g_string_append(text, frame->place.function);
	else if (frame->module)
		g_string_append_printf(text, "%s+0x%" PRIx64, base_name(frame->module),
				       frame->address);
	else
		g_string_append_printf(text, "0x%" PRIx64, frame->address);
}

void frame_append_short_name(const Frame *frame, GString *text)
{
	g_autofree char *name = frame->place.function ? short_name(frame->place.function) : NULL;

	if (name)
		g_string_append(text, name);
	else
		frame_append_name(frame, text);
}

static void append_position(const Frame *frame, GString *text)
{
	if (frame->place.file && frame->place.line)
		g_string_append_printf(text, " %s:%u", base_name(frame->place.file),
				       frame->place.line);
	else if (frame->place.file)
		g_string_append_printf(text, " %s", base_name(frame->place.file));
	else if (frame->place.function && frame->binary && frame->place.origin == CODE_NATIVE)
		g_string_append_printf(text, "+0x%" PRIx64, frame->place.offset);
}

void frame_append_place(const Frame *frame, GString *text)
{
	frame_append_short_name(frame, text);
	append_position(frame, text);
}

void frame_append_whole_place(const Frame *frame, GString *text)
{
	frame_append_name(frame, text);
	append_position(frame, text);
}
