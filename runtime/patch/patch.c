#include "runtime/patch/patch.h"

#include <cpuid.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "runtime/patch/code-memory.h"
#include "runtime/patch/patch-wrapper.h"
#include "runtime/patch/stubs.h"
#include "runtime/patch/trampolines.h"
#include "unwind/patched.h"

#define OPCODE_JUMP 0xe9

/* The x87 and SSE registers, and the header. */
#define SAVED_STATE_MIN 576
#define CPUID_SAVED_STATE 0xd

/* It holds the pid while a thread is changing code, so that a forked child can ignore it. */
static pid_t lock;

/* patch_remove_all() cannot wait for the lock, so it leaves its work to the holder. */
static bool is_removal_wanted;

/* One plan on its way into one module. */
struct application {
	const struct dl_find_object *object;
	enum module_use use;
	enum patch_outcome if_no_trampoline;
	struct code_window window;
};

static bool try_lock(void)
{
	pid_t self = getpid(), holder = uatomic_read(&lock);

	return holder != self && uatomic_cmpxchg(&lock, holder, self) == holder;
}

static void take_lock(void)
{
	while (!try_lock())
		process_sleep(&(uint32_t){ 0 }, 0, NS_PER_MS);
}

static bool is_in_place(const struct patch *patch, const struct jump *jump)
{
	return jump->size &&
	       memcmp((char *)patch->site + jump->offset, jump->bytes, jump->size) == 0;
}

static void remove_area(const struct trampoline_area *area)
{
	struct code_window window = { 0 };

	for (size_t i = 0; i < area->count; i++) {
		const struct patch *patch = &area->patches[i];
		struct jump *jump = &area->jumps[i];
		uintptr_t at = patch->site + jump->offset;

		/* A jump that cannot go at one stroke stays. It then only passes its calls on. */
		if (is_in_place(patch, jump) && code_memory_is_atomic(at, jump->size) &&
		    code_window_open(&window, at, jump->size)) {
			code_memory_store(at, patch->entry.original + jump->offset, jump->size);
			jump->size = 0;
		}
	}
	code_window_close(&window);
}

static void release_lock(void)
{
	do {
		if (uatomic_xchg(&is_removal_wanted, false) && process_begin_system_calls()) {
			trampolines_visit(remove_area);
			process_end_system_calls();
		}
		(void)uatomic_xchg(&lock, 0);
	} while (CMM_LOAD_SHARED(is_removal_wanted) && try_lock());
}

void patch_remove_all(void)
{
	if (!CMM_LOAD_SHARED(patched_code.thunks_size) || weft_runtime.sandboxed)
		return;
	(void)uatomic_xchg(&is_removal_wanted, true);
	if (try_lock())
		release_lock();
}

void patch_note_unloading(uintptr_t address)
{
	struct dl_find_object object;

	if (!CMM_LOAD_SHARED(patched_code.thunks_size) || weft_runtime.sandboxed ||
	    find_object((void *)address, &object) != 0)
		return;
	take_lock();
	trampolines_note_unloading(object.dlfo_link_map);
	release_lock();
}

void patch_forget_unloaded(void)
{
	if (!CMM_LOAD_SHARED(patched_code.thunks_size))
		return;
	take_lock();
	trampolines_drop_unloaded();
	release_lock();
}

/* The CPU would fault on a return to a thunk. Without a shadow stack, rdssp does nothing. */
static bool has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile("rdsspq %0" : "+r"(pointer));
	return pointer != 0;
}

/* Returns 0 if the CPU has no xsave. */
static size_t measure_saved_state(void)
{
	unsigned size, offset, features, unused;
	size_t total = SAVED_STATE_MIN;

	__cpuid(1, unused, unused, features, unused);
	if (!(features & bit_OSXSAVE))
		return 0;
	for (unsigned part = 2; SAVED_STATE_MASK >> part; part++) {
		__cpuid_count(CPUID_SAVED_STATE, part, size, offset, unused, unused);
		if (SAVED_STATE_MASK >> part & 1)
			total = MAX(total, (size_t)offset + size);
	}
	return total;
}

static enum patch_outcome prepare_process(void)
{
	if (has_shadow_stack())
		return PATCH_SHADOW_STACK;
	if (!patch_saved_state_size && !(patch_saved_state_size = measure_saved_state()))
		return PATCH_NO_XSAVE;
	patched_code.thunks = (uintptr_t)patch_thunks;
	patched_code.return_addresses = patch_return_addresses;
	patched_code.find_origin = trampolines_find_origin;
	cmm_smp_wmb(); /* x86-64 keeps loads in order, so the readers need no barrier. */
	CMM_STORE_SHARED(patched_code.thunks_size, THUNKS * THUNK_SIZE);
	return PATCH_APPLIED;
}

static bool choose_jump(const struct patch *patch, enum module_use use, struct jump *jump)
{
	int32_t displacement = (uintptr_t)patch - (patch->site + PATCH_JUMP_SIZE);
	bool is_one_instruction = patch->entry.starts == 1;

	*jump = (struct jump){ 0, PATCH_JUMP_SIZE, { OPCODE_JUMP } };
	memcpy(jump->bytes + 1, &displacement, sizeof displacement);
	return use == MODULE_FRESH ||
	       (is_one_instruction && code_memory_is_atomic(patch->site, jump->size)) ||
	       hop_prepare(patch, jump);
}

/* Without @is_for_real, this does all but the last step, which cannot fail. */
static enum patch_outcome apply_entry(struct application *application,
				      const struct patch_entry *entry, bool is_for_real)
{
	struct jump *state, jump;
	const struct patch *patch = trampolines_find(application->object, entry, &state);

	if (!patch)
		return application->if_no_trampoline;
	if (is_in_place(patch, state))
		return PATCH_APPLIED;
	/* A debugger's breakpoint, for example. */
	if (memcmp((void *)patch->site, entry->original, entry->original_size) != 0)
		return PATCH_CODE_DIFFERS;
	if (!choose_jump(patch, application->use, &jump))
		return PATCH_RUNNING;
	if (!code_window_open(&application->window, patch->site + jump.offset, jump.size))
		return PATCH_FORBIDDEN;
	if (is_for_real) {
		*state = jump;
		code_memory_store(patch->site + jump.offset, jump.bytes, jump.size);
	}
	return PATCH_APPLIED;
}

static bool can_wrap_all(struct application *application, const struct patch_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		if (plan->entries[i].kind == PATCH_WRAPPED &&
		    apply_entry(application, &plan->entries[i], false) != PATCH_APPLIED)
			return false;
	}
	return patch_wrapper != NULL;
}

void patch_apply(const struct dl_find_object *object, enum module_use use,
		 const struct patch_plan *plan, PatchFailure *on_failure, void *data)
{
	struct application application = { object, use, prepare_process(), { 0 } };

	take_lock();
	if (application.if_no_trampoline == PATCH_APPLIED)
		application.if_no_trampoline = trampolines_add(object, plan);

	bool wraps = can_wrap_all(&application, plan);

	for (uint32_t i = 0; i < plan->count; i++) {
		bool is_wanted = wraps || plan->entries[i].kind != PATCH_WRAPPED;
		enum patch_outcome outcome =
			apply_entry(&application, &plan->entries[i], is_wanted);

		if (outcome == PATCH_APPLIED && !is_wanted)
			outcome = PATCH_PARTNER_FAILED;
		if (outcome != PATCH_APPLIED)
			on_failure(i, outcome, data);
	}
	code_window_close(&application.window);
	/* The recording may have ended while the plan was on its way. */
	if (CMM_LOAD_SHARED(weft_process.state) == PROCESS_UNTRACED)
		CMM_STORE_SHARED(is_removal_wanted, true);
	release_lock();
}
