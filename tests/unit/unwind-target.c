/*
 * The unwinder works on a target other than the calling process: here, on a copy of a stack that
 * has since been overwritten, with copies of the unwind data that lie at other addresses.
 */
#include <glib.h>
#include <link.h>

#include "unwind/context.h"
#include "unwind/stack-bounds.h"
#include "unwind/unwind.h"

#define NOINLINE __attribute__((noinline))
#define FRAMES_MAX 64
#define RECURSION_DEPTH 5

struct module_copy {
	uintptr_t start;
	uintptr_t end;
	void *segment; /* The loaded segment that has the unwind data. */
	struct unwind_module module;
};

static struct {
	struct context context;
	struct address_range range;
	char *stack;
	GArray *modules;
	uintptr_t frames[FRAMES_MAX]; /* What a walk of the live stack found. */
	size_t depth;
} snapshot;

static int copy_module(struct dl_phdr_info *info, size_t size G_GNUC_UNUSED,
		       void *data G_GNUC_UNUSED)
{
	const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum;
	struct module_copy copy = { .start = UINTPTR_MAX };
	uintptr_t header = 0;

	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < end; segment++) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			header = info->dlpi_addr + segment->p_vaddr;
	}
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < end; segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		copy.start = MIN(copy.start, start);
		copy.end = MAX(copy.end, start + segment->p_memsz);
		if (header - start < segment->p_filesz) {
			copy.segment = g_memdup2((void *)start, segment->p_filesz);
			copy.module.to_target = start - (uintptr_t)copy.segment;
			copy.module.eh_frame_hdr = (uint8_t *)copy.segment + (header - start);
		}
	}
	g_array_append_val(snapshot.modules, copy);
	return 0;
}

static NOINLINE void take_snapshot(void)
{
	context_capture(&snapshot.context);

	uintptr_t sp = snapshot.context.registers[MACHINE_SP];

	snapshot.range = (struct address_range){ .low = sp, .high = stack_bounds_ceiling(sp) };
	snapshot.stack = g_memdup2((void *)sp, snapshot.range.high - sp);
	snapshot.depth =
		unwind_stack((uintptr_t)__builtin_return_address(0), snapshot.frames, FRAMES_MAX);
}

static NOINLINE void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		take_snapshot();
	__asm__ volatile(""); /* Prevents a tail call. */
}

static NOINLINE void overwrite_stack(void)
{
	char room[8192];

	explicit_bzero(room, sizeof room);
}

static bool find_module(const struct unwind_target *target G_GNUC_UNUSED, uintptr_t address,
			struct unwind_module *module)
{
	for (guint i = 0; i < snapshot.modules->len; i++) {
		struct module_copy *copy = &g_array_index(snapshot.modules, struct module_copy, i);

		if (address >= copy->start && address < copy->end) {
			*module = copy->module;
			return true;
		}
	}
	return false;
}

static struct address_range find_stack(const struct unwind_target *target G_GNUC_UNUSED,
				       uintptr_t sp G_GNUC_UNUSED)
{
	return snapshot.range;
}

static bool read_word(const struct unwind_target *target G_GNUC_UNUSED,
		      const struct address_range *range, uintptr_t address, uintptr_t *word)
{
	memcpy(word, snapshot.stack + (address - range->low), sizeof *word);
	return true;
}

#ifdef __aarch64__
static bool is_trampoline(const struct unwind_target *target G_GNUC_UNUSED,
			  uintptr_t address G_GNUC_UNUSED)
{
	return false;
}
#endif

static void test_copy_has_the_same_frames(void)
{
	const struct unwind_target target = {
		.find_module = find_module,
		.find_stack = find_stack,
		.read_word = read_word,
#ifdef __aarch64__
		.is_trampoline = is_trampoline,
#endif
	};

	snapshot.modules = g_array_new(false, false, sizeof(struct module_copy));
	dl_iterate_phdr(copy_module, NULL);
	recurse(RECURSION_DEPTH);
	overwrite_stack();

	g_assert_cmpuint(snapshot.depth, >, RECURSION_DEPTH + 2);
	for (size_t i = 0; i < snapshot.depth; i++) {
		g_assert_true(context_step(&snapshot.context, &target));
		g_assert_cmphex(snapshot.context.registers[MACHINE_PC] - 1, ==, snapshot.frames[i]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/unwind-target/copy-has-the-same-frames", test_copy_has_the_same_frames);
	return g_test_run();
}
