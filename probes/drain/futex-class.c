#include "probes/drain/futex-class.h"

#include <string.h>

#include "probes/drain/drain-state.h"
#include "weft/futex.h"
#include "weft/hash.h"

/* No library has more helpers than this between the function that tells and the system call. */
#define FRAMES_MAX 6

/* A constant argument is loaded within this many bytes before the end of its call. */
#define CALL_BYTES 32

/* The instructions that load 2 into the registers of the fourth and the second argument. */
#ifdef __x86_64__
static const uint8_t load_two[2][5] = { { 0xb9, 2, 0, 0, 0 }, { 0xbe, 2, 0, 0, 0 } };
#else
static const uint8_t load_two[2][4] = { { 0x43, 0, 0x80, 0x52 }, { 0x41, 0, 0x80, 0x52 } };
#endif

/*
 * The first rule that a frame matches applies. A function is given as a part of its mangled name,
 * which is the same in C++'s scheme and in both of Rust's.
 */
static const struct rule {
	const char *function;
	const char *library; /* The start of the file's name. */
	enum futex_class futex_class;
	bool is_helper; /* Its caller decides, if that matches a rule too. */
} rules[] = {
	/* Rust's standard library. Its channels park the thread. */
	{ "5futex10futex_wait", .futex_class = FUTEX_UNKNOWN, .is_helper = true },
	{ "5Mutex14lock_contended", .futex_class = FUTEX_MUTEX },
	{ "6RwLock14read_contended", .futex_class = FUTEX_RUST_READER },
	{ "6RwLock15write_contended", .futex_class = FUTEX_RUST_WRITER },
	{ "4Once4call", .futex_class = FUTEX_ONCE },
	{ "4Once4wait", .futex_class = FUTEX_EVENT },
	{ "7Condvar", .futex_class = FUTEX_EVENT },
	{ "7Barrier4wait", .futex_class = FUTEX_EVENT },
	{ "6thread4park", .futex_class = FUTEX_THREADS_EVENT },
	{ "6Thread4park", .futex_class = FUTEX_THREADS_EVENT },
	{ "6Parker4park", .futex_class = FUTEX_THREADS_EVENT },
	{ "9functions4park", .futex_class = FUTEX_THREADS_EVENT },
	{ "12park_timeout", .futex_class = FUTEX_THREADS_EVENT },
	{ "3std4sync4mp", .futex_class = FUTEX_THREADS_EVENT },
	{ "3std4sync4once", .futex_class = FUTEX_THREADS_EVENT },

	/* libstdc++. Its latches and barriers are atomic waits. */
	{ "__platform_wait", .futex_class = FUTEX_ATOMIC, .is_helper = true },
	{ "__atomic_semaphore", .futex_class = FUTEX_SEMAPHORE },
	{ "St18counting_semaphore", .futex_class = FUTEX_SEMAPHORE },
	{ "__atomic_wait_address", .futex_class = FUTEX_EVENT },
	{ "8__detail13__waiter_pool", .futex_class = FUTEX_EVENT },
	{ "8__detail19__timed_waiter_pool", .futex_class = FUTEX_EVENT },
	{ "8__detail8__waiter", .futex_class = FUTEX_EVENT },
	{ "St5latch", .futex_class = FUTEX_EVENT },
	{ "St7barrier", .futex_class = FUTEX_EVENT },
	{ "St14__tree_barrier", .futex_class = FUTEX_EVENT },
	{ "__atomic_futex_unsigned", .futex_class = FUTEX_EVENT },
	{ "__cxa_guard_acquire", .futex_class = FUTEX_ONCE },

	/* TBB. Apart from its mutexes, its threads wait for tasks or for a queue. */
	{ "3tbb6detail2r115wait_on_address", .futex_class = FUTEX_LOCK },
	{ .library = "libtbb.", .futex_class = FUTEX_EVENT, .is_helper = true },

	/* abseil's Mutex is found by the process. This is its SpinLock, and its call_once. */
	{ "AbslInternalSpinLockDelay", .futex_class = FUTEX_LOCK },

	/* GLib. */
	{ "g_mutex_lock", .futex_class = FUTEX_MUTEX },
	{ "g_cond_wait", .futex_class = FUTEX_EVENT },
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint8_t find_rule(const char *function, const char *library)
{
	for (size_t i = 0; i < CAA_ARRAY_SIZE(rules); i++) {
		if (rules[i].function ? strstr(function, rules[i].function) != NULL
				      : starts_with(library, rules[i].library))
			return i + 1;
	}
	return 0;
}

/* A frame's address is that of the last byte of its call. */
static void read_frame(struct futex_classes *classes, const struct arena_module *module,
		       const char *path, struct futex_frame *frame)
{
	struct module_file *file = &classes->file;
	uint8_t code[CALL_BYTES];

	if (!module_file_open(file, module, path))
		return;
	if (module_file_read_code(file, frame->address + 1 - sizeof code, code, sizeof code)) {
		for (size_t i = 0; i < CAA_ARRAY_SIZE(load_two); i++)
			frame->passes_two[i] =
				memmem(code, sizeof code, load_two[i], sizeof load_two[i]) != NULL;
	}
	module_file_name_function(file, frame->address, classes->name, sizeof classes->name);
	module_file_close(file);
	frame->rule = find_rule(classes->name, basename(path));
	frame->is_in_glib = starts_with(basename(path), "libglib-2.0.");
}

/* The result has no address if the stack has no such frame. */
static struct futex_frame find_frame(struct drain *drain, uint32_t id, size_t level)
{
	struct futex_classes *classes = &drain->futex.classes;
	size_t depth;
	const struct arena_stack *stack = arena_reader_stack(drain->reader, id, &depth);

	if (!stack || level >= depth)
		return (struct futex_frame){ 0 };

	const uint16_t *modules = (const uint16_t *)&stack->frames[depth];
	struct futex_frame frame = { .address = CMM_LOAD_SHARED(stack->frames[level]),
				     .module = CMM_LOAD_SHARED(modules[level]) };
	struct futex_frame *cached =
		&classes->frames[frame.address * HASH_MULTIPLIER >> (64 - FUTEX_FRAME_BITS)];
	struct arena_module module;

	if (cached->address == frame.address && cached->module == frame.module)
		return *cached;

	const char *path = definitions_read_module(drain, frame.module, &module);

	if (path)
		read_frame(classes, &module, path, &frame);
	*cached = frame;
	return frame;
}

/*
 * The usual futex mutex is 2 while it has waiters. Semaphores use that value too, but not those of
 * Rust or GLib, so this recognizes the mutexes of these two in a stripped file. A condition's
 * counter is 2 at some time as well, and so the value must be a constant in the code.
 */
static bool is_stripped_mutex(struct drain *drain, uint32_t stack, unsigned hints)
{
	struct futex_frame innermost = find_frame(drain, stack, 0);

	if (!(hints & FUTEX_EXPECTS_TWO) || !(hints & FUTEX_HAS_BITSET || innermost.is_in_glib))
		return false;
	return innermost.passes_two[0] || find_frame(drain, stack, 1).passes_two[1];
}

static enum futex_class classify(struct drain *drain, uint32_t stack, unsigned hints)
{
	enum futex_class found = FUTEX_UNKNOWN;

	for (size_t level = 0; level < FRAMES_MAX; level++) {
		unsigned rule = find_frame(drain, stack, level).rule;

		if (!rule)
			break;
		found = rules[rule - 1].futex_class;
		if (!rules[rule - 1].is_helper)
			break;
	}
	if (found == FUTEX_UNKNOWN && is_stripped_mutex(drain, stack, hints))
		return FUTEX_MUTEX;
	return found;
}

struct classified_stack {
	uint64_t stack;
	enum futex_class futex_class;
};

static bool is_kept(const void *entry, void *unused)
{
	(void)entry;
	(void)unused;
	return true;
}

/* Returns NULL if there is no stack, or no memory. */
static struct classified_stack *find_classified(struct drain *drain, uint32_t stack)
{
	if (stack <= STACK_ID_LOST || stack >= STACK_IDS)
		return NULL;
	return mapped_table_get(&drain->futex.classes.by_stack, sizeof(struct classified_stack),
				SIZE_MAX, stack, is_kept, NULL);
}

enum futex_class futex_class_of(struct drain *drain, uint32_t stack, unsigned hints)
{
	if (hints & FUTEX_IS_LOCK)
		return FUTEX_LOCK;
	if (hints & FUTEX_IS_THREADS_EVENT)
		return FUTEX_THREADS_EVENT;

	struct classified_stack *classified = find_classified(drain, stack);

	if (!classified)
		return FUTEX_UNKNOWN;
	if (classified->futex_class == FUTEX_UNCLASSIFIED)
		classified->futex_class = classify(drain, stack, hints);
	return classified->futex_class;
}

void futex_class_set(struct drain *drain, uint32_t stack, enum futex_class futex_class)
{
	struct classified_stack *classified = find_classified(drain, stack);

	if (classified)
		classified->futex_class = futex_class;
}

void drain_read_modules_from(struct drain *drain, struct module_source source)
{
	drain->futex.classes.file.source = source;
}
