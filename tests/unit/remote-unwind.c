/*
 * The sampler's walk of another process gives the frames that the process finds for itself, for
 * random stacks, or says that it has ended early. And no damage to the unwind data or the stack can
 * make the walk crash or hang.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "sampler/module-list.h"
#include "sampler/proc-files.h"
#include "tests/unit/unwind-hops.h"
#include "unwind/unwind.h"

#define ROUNDS 300
#define LINKS_MAX 12
#define DAMAGED_ROUNDS 400
#define DAMAGED_BYTES 40

/* The child writes this, and then blocks. */
static struct {
	bool may_end_early;
	size_t depth;
	uintptr_t frames[STACK_DEPTH_MAX];
} * expected;

static int request[2], reply[2];

/* libc's read() saves no frame pointer, so the walk reaches the chain without one. */
static NOINLINE void block(struct chain *chain G_GNUC_UNUSED)
{
	expected->depth = unwind_stack(RETURN_ADDRESS(), expected->frames, STACK_DEPTH_MAX);
	if (write(reply[1], "", 1) != 1 || read(request[0], &(char){ 0 }, 1) != 1)
		_exit(0);
}

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Asking for the frame's address makes the function base its frame on the frame pointer. */
#define LINK_WITH_BUFFER(name, size)                \
	static void name(struct chain *chain)       \
	{                                           \
		char buffer[size];                  \
                                                    \
		ESCAPE(__builtin_frame_address(0)); \
		chain_continue(chain);              \
		ESCAPE(buffer);                     \
	}

LINK_WITH_BUFFER(link_with_tiny_buffer, 1)
LINK_WITH_BUFFER(link_with_small_buffer, 128)
LINK_WITH_BUFFER(link_with_large_buffer, 9000)

/* Its size varies, so only the call that names it shows which frame record is its own. */
static NOINLINE void with_array(struct chain *chain)
{
	char array[1 + chain->noise % 2000];

	chain_continue(chain);
	ESCAPE(array);
}

static void link_calling_by_name(struct chain *chain)
{
	with_array(chain);
	KEEP_FRAME();
}

/* Its frame record gives the walk the frame pointer of the last hop. */
static void continue_after_hops(void *const *route)
{
	ESCAPE(__builtin_frame_address(0));
	chain_continue(route[0]);
	KEEP_FRAME();
}

static void link_without_data(struct chain *chain)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(chain->noise + chain->position);
	unsigned kinds[3];

	hops_choose(random, kinds, G_N_ELEMENTS(kinds));
	hops_run(kinds, G_N_ELEMENTS(kinds), continue_after_hops, chain);
}

/* The walk must get through these. The others' frames may need a register that is not known. */
static chain_link *const sure_links[] = { link_with_tiny_buffer, link_with_small_buffer,
					  link_with_large_buffer, link_signal, link_without_data };

static chain_link *choose_link(GRand *random, bool only_sure)
{
	if (only_sure || g_rand_boolean(random))
		return sure_links[seeded_below(random, G_N_ELEMENTS(sure_links))];
	if (seeded_below(random, 4) == 0)
		return link_calling_by_name;
	return chain_exact_links[seeded_below(random, chain_exact_link_count)];
}

/* One process runs every chain, so each stack is strewn with the frames of those before it. */
static _Noreturn void run_chains(void)
{
	g_autoptr(GRand) random = seeded_new();

	close(request[1]);
	chain_init();
	hops_init();
	/* The first chain finds no earlier call of with_array() on the stack. */
	expected->may_end_early = false;
	chain_continue(&(struct chain){ { link_calling_by_name }, 1, .leaf = block, .noise = 999 });
	for (bool mixes = false;; mixes = !mixes) {
		struct chain chain = { .length = 1 + seeded_below(random, LINKS_MAX),
				       .leaf = block,
				       .noise = g_rand_int(random) };

		for (size_t i = 0; i < chain.length; i++)
			chain.links[i] = choose_link(random, !mixes);
		expected->may_end_early = mixes;
		chain_continue(&chain);
	}
}

struct child {
	pid_t pid;
	Descriptor tasks;
	Descriptor memory;
	struct module_list modules;
	struct walk_start start;
};

static void await_blocked(struct child *child)
{
	g_assert_cmpint(read(reply[0], &(char){ 0 }, 1), ==, 1);
	while (proc_files_read_position(child->tasks, child->pid, &child->start.position) !=
		       POSITION_BLOCKED ||
	       child->start.position.number < 0 ||
	       child->start.position.arguments[0] != (uint64_t)request[0])
		g_usleep(50);
}

static void start_child(struct child *child)
{
	g_assert_no_errno(pipe(request));
	g_assert_no_errno(pipe(reply));
	*child = (struct child){ .pid = fork() };
	if (child->pid == 0)
		run_chains();

	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", child->pid);

	child->tasks = open(tasks, O_RDONLY);
	child->memory = openat(child->tasks, "../mem", O_RDWR);
	g_assert_no_errno(child->memory);
	await_blocked(child);

	g_autoptr(GArray) mappings = mappings_read(child->tasks, child->pid);

	module_list_init(&child->modules, child->memory, mappings);
}

static void end_child(struct child *child)
{
	kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	module_list_deinit(&child->modules);
	descriptor_close(&child->memory);
	descriptor_close(&child->tasks);
}

static void walk(const struct child *child, GHashTable *cache, struct walked_stack *stack)
{
	static struct remote_target remote;

	remote_target_init(&remote, child->memory, (const void *)child->modules.code->data,
			   child->modules.code->len, cache);
	stack_walk(&remote, &child->start, stack);
}

/* The walk has two more frames, for read() and block(). */
static bool is_as_expected(const struct walked_stack *stack)
{
	return !stack->is_truncated && stack->depth == expected->depth + 2 &&
	       memcmp(stack->frames + 2, expected->frames, expected->depth * sizeof(uintptr_t)) ==
		       0;
}

static void test_same_frames(void)
{
	g_autoptr(GHashTable) cache = remote_target_new_cache();
	struct walked_stack stack;
	struct child child;

	start_child(&child);
	for (int round = 0; round < ROUNDS; round++) {
		walk(&child, cache, &stack);
		g_assert_cmpuint(stack.depth, >, 2);
		g_assert_cmpuint(stack.depth, <=, expected->depth + 2);
		for (size_t i = 2; i < stack.depth; i++)
			g_assert_cmphex(stack.frames[i], ==, expected->frames[i - 2]);
		g_assert_cmpuint(stack.is_truncated, ==, stack.depth < expected->depth + 2);
		if (!expected->may_end_early)
			g_assert_false(stack.is_truncated);
		g_assert_cmpint(write(request[1], "", 1), ==, 1);
		await_blocked(&child);
	}
	end_child(&child);
}

static void test_damage(void)
{
	g_autoptr(GRand) random = seeded_new();
	struct walked_stack stack;
	struct child child;
	unsigned changed = 0;

	start_child(&child);

	const struct code_module *program =
		&g_array_index(child.modules.code, struct code_module, 0);

	for (int round = 0; round < DAMAGED_ROUNDS; round++) {
		g_autoptr(GHashTable) cache = remote_target_new_cache();
		off_t start = (off_t)(round % 4 ? program->eh_frame_hdr : child.start.position.sp);
		uint8_t whole[8192], damaged[sizeof whole];
		ssize_t size = pread(child.memory, whole, sizeof whole, start);

		g_assert_cmpint(size, >, 0);
		memcpy(damaged, whole, size);
		for (int i = 0; i < DAMAGED_BYTES; i++)
			damaged[seeded_below(random, size)] = g_rand_int(random);
		g_assert_cmpint(pwrite(child.memory, damaged, size, start), ==, size);
		walk(&child, cache, &stack);
		g_assert_cmpint(pwrite(child.memory, whole, size, start), ==, size);
		g_assert_cmpuint(stack.depth, >=, 1);
		changed += !is_as_expected(&stack);
	}
	/* Otherwise the damage has missed what the walk reads. */
	g_assert_cmpuint(changed, >, DAMAGED_ROUNDS / 10);
	end_child(&child);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	expected = mmap(NULL, sizeof *expected, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	g_test_add_func("/remote-unwind/same-frames", test_same_frames);
	g_test_add_func("/remote-unwind/damage", test_damage);
	return g_test_run();
}
