#include "runtime/start/patching.h"

#ifdef __x86_64__

#include <sys/mman.h>
#include <sys/stat.h>

#include "runtime/calls/call-filter.h"
#include "runtime/core/guard.h"
#include "runtime/core/module-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/patch/patch-wrapper.h"
#include "runtime/patch/patch.h"
#include "runtime/start/start.h"

/* A collector that is at work sends PATCH_WAIT much more often than this. */
#define SILENCE_LIMIT_S 5

/* How many modules at the head of the dynamic linker's list were patched before they started. */
static size_t initial_modules;

/* Everything that the program could notice, while the thread talks to the collector. */
struct conversation {
	int channel; /* It is -1 once anything has failed. */
	int saved_errno;
	int cancel_state;
	uintptr_t guard;
};

static void hang_up(struct conversation *conversation)
{
	if (conversation->channel >= 0)
		close(conversation->channel);
	conversation->channel = -1;
}

static void conversation_begin(struct conversation *conversation)
{
	const struct timeval limit = { .tv_sec = SILENCE_LIMIT_S };

	conversation->saved_errno = errno;
	conversation->guard = guard_mute();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &conversation->cancel_state);

	int channel = weft_runtime.sandboxed ? -1 : handover_ask_for_patches(runtime_collector());

	conversation->channel = channel;
	if (channel >= 0 &&
	    (setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
	     setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0))
		hang_up(conversation);
}

static void conversation_end(struct conversation *conversation)
{
	hang_up(conversation);
	pthread_setcancelstate(conversation->cancel_state, NULL);
	guard_unmute(conversation->guard);
	errno = conversation->saved_errno;
}

static void say(struct conversation *conversation, const void *message, size_t size)
{
	if (conversation->channel >= 0 &&
	    TEMP_FAILURE_RETRY(send(conversation->channel, message, size, MSG_NOSIGNAL)) < 0)
		hang_up(conversation);
}

/* Returns the descriptor of the plan, or -1 if there is none. */
static int await_answer(struct conversation *conversation)
{
	struct patch_message answer = { .kind = PATCH_WAIT };
	int plan = -1;

	while (conversation->channel >= 0 && answer.kind == PATCH_WAIT) {
		alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof plan)];
		struct msghdr message = { .msg_iov = &(struct iovec){ &answer, sizeof answer },
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = sizeof control };

		if (TEMP_FAILURE_RETRY(recvmsg(conversation->channel, &message,
					       MSG_CMSG_CLOEXEC)) != sizeof answer ||
		    message.msg_flags & MSG_CTRUNC)
			hang_up(conversation);
		else if (CMSG_FIRSTHDR(&message))
			memcpy(&plan, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof plan);
	}
	return plan;
}

static void report_failure(uint32_t entry, enum patch_outcome outcome, void *conversation)
{
	say(conversation, &(struct patch_message){ PATCH_FAILED, entry, outcome },
	    sizeof(struct patch_message));
}

/* The file may have been replaced since it was loaded. */
static bool fits(const struct patch_plan *plan, const struct arena_module *module,
		 const struct dl_find_object *object)
{
	struct dl_find_object other;

	for (uint32_t i = 0; !plan->build_id_size && i < plan->count; i++) {
		if (find_object((void *)(module->bias + plan->entries[i].function), &other) != 0 ||
		    other.dlfo_link_map != object->dlfo_link_map)
			return false;
	}
	return plan->build_id_size == module->build_id_size &&
	       memcmp(plan->build_id, module->build_id, BUILD_ID_SIZE_MAX) == 0;
}

static void apply_file(struct conversation *conversation, int file, enum module_use use,
		       const struct arena_module *module, const struct dl_find_object *object)
{
	struct stat status = { 0 };
	struct patch_plan *plan = fstat(file, &status) == 0 ? mmap(NULL, status.st_size, PROT_READ,
								   MAP_PRIVATE, file, 0)
							    : MAP_FAILED;

	close(file);
	if (plan == MAP_FAILED) {
		hang_up(conversation);
		return;
	}

	bool is_right_file = fits(plan, module, object);

	if (plan->chosen_count && !(is_right_file && call_filter_add(module, plan)))
		process_count_loss(LOSS_PATCH_PLAN);
	if (is_right_file && plan->count) {
		patch_apply(object, use, plan, report_failure, conversation);
	} else {
		for (uint32_t i = 0; i < plan->count; i++)
			report_failure(i, PATCH_CODE_DIFFERS, conversation);
	}
	munmap(plan, status.st_size);
	say(conversation, &(struct patch_message){ .kind = PATCH_DONE },
	    sizeof(struct patch_message));
	await_answer(conversation);
}

static bool is_own(const struct dl_find_object *object)
{
	return (void *)is_own >= object->dlfo_map_start && (void *)is_own < object->dlfo_map_end;
}

static void patch_module(struct conversation *conversation, const struct link_map *map,
			 enum module_use use)
{
	/* This is static because the thread's stack may be small. */
	static struct patch_query query;
	const struct arena *arena = weft_runtime.arena;
	struct dl_find_object object;

	if (find_object(map->l_ld, &object) != 0 || is_own(&object))
		return;

	call_filter_forget((uintptr_t)object.dlfo_map_start, (uintptr_t)object.dlfo_map_end);

	uint32_t id = module_table_find((uintptr_t)map->l_ld);
	const struct arena_module module = arena->modules[(id - 1) % ARENA_MODULES];
	size_t size = module.path_size % PATH_MAX;
	const uint64_t *path = stack_table_words(module.path, size / 8 + 1);

	if (!path)
		return;
	memcpy(query.path, path, size);
	query.path[size] = '\0';
	query.is_executable = map == _r_debug.r_map;
	/* The vDSO has no file. */
	if (id == MODULE_ID_NONE || query.path[0] != '/')
		return;
	say(conversation, &query, offsetof(struct patch_query, path) + size + 1);

	int file = await_answer(conversation);

	if (file >= 0)
		apply_file(conversation, file, use, &module, &object);
	if (conversation->channel < 0)
		process_count_loss(LOSS_PATCH_PLAN);
}

static bool concerns_every_module(void)
{
	return weft_runtime.settings.patches || settings_filter_calls(&weft_runtime.settings);
}

void patching_start(bool is_running)
{
	enum module_use use = is_running ? MODULE_RUNNING : MODULE_FRESH;
	bool traces = concerns_every_module();
	struct conversation conversation;

	initial_modules = 0;
	if (!CMM_LOAD_SHARED(weft_process.image) || (!traces && !patch_wrapper))
		return;
	conversation_begin(&conversation);
	patch_forget_unloaded();
	for (const struct link_map *map = _r_debug.r_map; map; map = traces ? map->l_next : NULL) {
		patch_module(&conversation, map, use);
		initial_modules += !is_running;
	}
	call_filter_set_ready();
	conversation_end(&conversation);
}

static bool is_initial(const struct link_map *wanted)
{
	const struct link_map *map = _r_debug.r_map;

	for (size_t i = 0; i < initial_modules; i++, map = map->l_next) {
		if (map == wanted)
			return true;
	}
	return false;
}

void patching_library_starts(uintptr_t address)
{
	struct conversation conversation;
	struct dl_find_object object;

	if (!concerns_every_module() || !CMM_LOAD_SHARED(weft_process.image) ||
	    find_object((void *)address, &object) != 0 || is_initial(object.dlfo_link_map))
		return;
	conversation_begin(&conversation);
	if (!weft_runtime.sandboxed)
		patch_forget_unloaded();
	patch_module(&conversation, object.dlfo_link_map, MODULE_FRESH);
	conversation_end(&conversation);
}

void patching_library_ends(uintptr_t address)
{
	patch_note_unloading(address);
}

void patching_stop(void)
{
	patch_remove_all();
}

#else

void patching_start(bool is_running)
{
	(void)is_running;
}

void patching_library_starts(uintptr_t address)
{
	(void)address;
}

void patching_library_ends(uintptr_t address)
{
	(void)address;
}

void patching_stop(void)
{
}

#endif
