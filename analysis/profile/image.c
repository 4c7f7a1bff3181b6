#include "analysis/profile/image.h"

#include "analysis/profile/subject.h"
#include "analysis/symbols/jit-code.h"

/* The ids that image_site() makes up start above every id that a recording gives out. */
#define FIRST_SITE_ID (1U << 31)

static void free_module(void *pointer)
{
	Module *module = pointer;

	g_free(module->path);
	g_free(module->build_id);
	g_free(module);
}

static Image *create(Profile *profile, Process *process, int64_t origin_ns)
{
	Image *image = g_new(Image, 1);

	*image = (Image){
		.profile = profile,
		.process = process,
		.origin_ns = origin_ns,
		.end = END_DETACHED,
		.threads = thread_table_new(),
		.filter = FILTER_NONE,
		.modules = g_hash_table_new_full(NULL, NULL, NULL, free_module),
		.stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.jit = jit_ranges_new(),
		.sites = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
	};
	return image;
}

Image *image_new(Profile *profile, const char *host, int32_t pid, int64_t origin_ns)
{
	Process *process = g_new(Process, 1);
	Image *image = create(profile, process, origin_ns);

	*process = (Process){ .host = host, .pid = pid, .command = g_strdup("") };
	g_ptr_array_add(profile->processes, process);
	image->began = UINT64_MAX;
	image->left_out = profile->selection.pid && profile->selection.pid != pid;
	return image;
}

/* Turns wall-clock times into times since the trace began. */
static void place_window(Selection *selection, int64_t began_ns)
{
	if (selection->from_unix_ns)
		selection->from_ns =
			selection->from_unix_ns - MIN(selection->from_unix_ns, MAX(began_ns, 0));
	/* A @to_ns of 0 would select everything. */
	if (selection->to_unix_ns)
		selection->to_ns =
			selection->to_unix_ns - MIN(selection->to_unix_ns - 1, MAX(began_ns, 0));
}

static void apply_selection(Image *image)
{
	const Selection *selection = &image->profile->selection;
	uint64_t zero = image_zero(image);
	uint64_t from = selection->from_ns ? zero + selection->from_ns : 0;
	uint64_t to = selection->to_ns ? zero + selection->to_ns : UINT64_MAX;

	image->filter = (Filter){ from, MAX(from, to), .thread = selection->thread };
	subjects_call(image->profile, begin_image, image);
}

Image *image_new_beside(const Image *other)
{
	Image *image = create(other->profile, other->process, other->origin_ns);

	image->is_shared = true;
	apply_selection(image);
	return image;
}

void image_begin(Image *image, uint64_t time)
{
	Profile *profile = image->profile;
	int64_t began_ns = (int64_t)(image->origin_ns + time);

	/* The first image to appear decides when the trace began, for the later images too. */
	if (!profile->began_ns || (profile->processes->len == 1 && began_ns < profile->began_ns))
		profile->began_ns = began_ns;
	place_window(&profile->selection, profile->began_ns);
	image->process->began_ns = began_ns;
	image->began = time;
	apply_selection(image);
}

void image_lose(Image *image, uint64_t time)
{
	subjects_call(image->profile, lose, image, time);
}

void image_free(Image *image)
{
	for_each_subject(subject, image->profile->subjects) {
		if (image_state(image, subject))
			subject->free_state(image_state(image, subject));
	}
	jit_ranges_free(image->jit);
	g_hash_table_unref(image->sites);
	g_hash_table_unref(image->stacks);
	g_hash_table_unref(image->modules);
	thread_table_free(image->threads);
	g_free(image);
}

void image_finish(Image *image, uint64_t time)
{
	image->has_ended = true;
	if (image->left_out)
		return;
	subjects_call(image->profile, finish_image, image, time);
}

Module *image_define_module(Image *image, uint32_t id, const Module *module)
{
	Module *copy = g_memdup2(module, sizeof *module);

	copy->path = g_strdup(module->path);
	copy->build_id = g_strdup(module->build_id);
	copy->binary = NULL;
	symbols_add_path(image->profile->symbols, copy->path, copy->build_id);
	g_hash_table_insert(image->modules, GUINT_TO_POINTER(id), copy);
	return copy;
}

const Module *image_module(const Image *image, uint32_t id)
{
	return g_hash_table_lookup(image->modules, GUINT_TO_POINTER(id));
}

RawStack *image_define_stack(Image *image, uint32_t id, size_t depth)
{
	if (image_stack(image, id))
		return NULL;

	RawStack *stack = g_malloc0(sizeof *stack + depth * sizeof *stack->frames);

	stack->depth = depth;
	g_hash_table_insert(image->stacks, GUINT_TO_POINTER(id), stack);
	return stack;
}

const RawStack *image_stack(const Image *image, uint32_t id)
{
	return g_hash_table_lookup(image->stacks, GUINT_TO_POINTER(id));
}

/* Returns the address in jit_code_binary() of the function that is now at @address, or 0. */
static uint32_t find_jit_function(const Image *image, uint64_t address)
{
	JitRange *range = jit_ranges_find(image->jit, address);

	if (range && !range->mark)
		range->mark = jit_code_add(jit_code_binary(image->profile->symbols), range->name);
	return range ? range->mark : 0;
}

RawFrame image_frame(const Image *image, uint64_t address, uint32_t module)
{
	uint32_t function = module == MODULE_ID_NONE ? find_jit_function(image, address) : 0;

	return (RawFrame){ address, function ? MODULE_ID_JIT + function : module };
}

static bool is_jit_module(uint32_t module)
{
	return module > MODULE_ID_JIT && module != MODULE_ID_BY_ADDRESS;
}

void image_redefine_stack(Image *image, uint32_t id)
{
	RawStack *stack = g_hash_table_lookup(image->stacks, GUINT_TO_POINTER(id));

	for (size_t i = 0; stack && g_tree_nnodes(image->jit) && i < stack->depth; i++) {
		RawFrame *frame = &stack->frames[i];

		if (!is_jit_module(frame->module)) {
			*frame = image_frame(image, frame->address, frame->module);
			continue;
		}

		uint32_t before = frame->module - MODULE_ID_JIT;
		uint32_t now = find_jit_function(image, frame->address);

		if (now && now != before)
			frame->module = MODULE_ID_JIT +
					jit_code_either(jit_code_binary(image->profile->symbols),
							before, now);
	}
}

uint32_t image_site(Image *image, RawFrame frame)
{
	uint64_t key[] = { frame.address, frame.module };
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(image->sites, key));

	if (id)
		return id;
	id = FIRST_SITE_ID + g_hash_table_size(image->sites);
	g_hash_table_insert(image->sites, g_memdup2(key, sizeof key), GUINT_TO_POINTER(id));

	RawStack *stack = image_define_stack(image, id, 1);

	if (stack)
		stack->frames[0] = frame;
	return id;
}

/* Returns NULL if different files were loaded at the address in turn, as either may be meant. */
static const Module *find_module(const Image *image, uint64_t address)
{
	const Module *found = NULL;

	for_each_value(const Module *, module, image->modules) {
		if (address < module->start || address >= module->end)
			continue;
		if (found &&
		    (found->start != module->start || !g_str_equal(found->path, module->path)))
			return NULL;
		found = module;
	}
	return found;
}

Binary *image_binary(const Image *image, const Module *module)
{
	if (!module->binary)
		((Module *)module)->binary =
			symbols_binary_on(image->profile->symbols, image->process->host,
					  module->path, module->build_id);
	return module->binary;
}

Location image_locate(const Image *image, RawFrame frame)
{
	/* A name may arrive after its address was used, as the JVM's do. */
	frame = image_frame(image, frame.address, frame.module);
	if (is_jit_module(frame.module))
		return (Location){ jit_code_binary(image->profile->symbols),
				   frame.module - MODULE_ID_JIT };

	const Module *module = frame.module == MODULE_ID_BY_ADDRESS
				       ? find_module(image, frame.address)
				       : image_module(image, frame.module);

	if (!module)
		return (Location){ NULL, frame.address };

	Binary *binary = image_binary(image, module);
	uint64_t bias =
		module->bias_unknown ? module->start - binary_first_address(binary) : module->bias;

	return (Location){ binary, frame.address - bias };
}
