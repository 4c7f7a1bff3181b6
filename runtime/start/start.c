#include "runtime/start/start.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "resident/line-reader.h"
#include "runtime/blocking/wakers.h"
#include "runtime/core/extents.h"
#include "runtime/core/module-table.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/start/init.h"
#include "unwind/machine.h"
#include "weft/attach.h"

/* A collector that has been silent for this long, about 250 ms, is asked whether it is there. */
#define SILENCE_TICKS (clock_rough_hz(weft_runtime.clock) / 4)

/* Forked children need this copy, because a program may overwrite its environment with a title. */
static struct handover_collector collector;

__attribute__((
	visibility("default"))) struct attach_status weft_attach_status = { .magic = ARENA_MAGIC };

/* A forked child's new arena, which the collector already has, while it waits to be installed. */
static struct arena *postponed;
static pid_t postponed_pid;

/*
 * Moves @arena to the address of the inherited one. If a signal handler has forked, the wrapper
 * that it interrupted still has pointers to that address. So may any thread after a detach.
 */
static bool move_arena(struct arena *arena)
{
	return mremap(arena, sizeof *arena, sizeof *arena, MREMAP_MAYMOVE | MREMAP_FIXED,
		      weft_runtime.arena) != MAP_FAILED;
}

static void install_arena(struct arena *arena)
{
	if (move_arena(arena))
		process_begin_image();
}

/*
 * A signal handler has forked while the thread was writing a record. The child will finish that
 * record, which belongs in neither arena. So scratch memory replaces the inherited arena, and the
 * next guard_enter() installs @arena.
 */
static void postpone(struct arena *arena)
{
	if (!process_unshare(weft_runtime.arena, sizeof *arena) || !arena)
		return;
	postponed = arena;
	postponed_pid = weft_runtime.identity.pid;
	CMM_STORE_SHARED(weft_process.state, PROCESS_NEW);
}

/* The child of an attached process detaches if it cannot be recorded. */
static void leave_recording(void)
{
	if (!weft_runtime.check_attachment || weft_runtime.sandboxed ||
	    !process_unshare(weft_runtime.arena, sizeof(struct arena)))
		return;
	weft_runtime.identity.pid = getpid();
	weft_runtime.arena->detached = true;
	process_check_attachment();
}

/* @announced means that the parent has called runtime_before_fork(). */
static void attach_child(bool announced)
{
	struct arena *inherited = weft_runtime.arena;
	int32_t parent = weft_runtime.identity.pid;
	struct arena *arena = NULL;
	int cancel_state;

	module_table_after_fork();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	errno = EPERM;
	if (!weft_runtime.sandboxed) {
		extents_unshare();
		arena = handover_new_arena(&collector);
	}
	if (!arena)
		weft_launch_note(LAUNCH_UNTRACED_FORK, process_now(), thread_id(), parent, NULL,
				 errno);
	if (announced)
		uatomic_dec(&inherited->forks_pending);
	if (announced && weft_thread.guard_cfa)
		postpone(arena);
	else if (arena)
		install_arena(arena);
	if (!arena)
		leave_recording();
	pthread_setcancelstate(cancel_state, NULL);
}

/* The guard calls this after a fork that ran no handlers, and after postpone(). */
static void attach_unannounced_child(void)
{
	struct arena *arena = uatomic_xchg(&postponed, NULL);

	if (arena && postponed_pid == getpid()) {
		process_forget_arena();
		install_arena(arena);
	} else {
		attach_child(false);
	}
}

void runtime_before_fork(void)
{
	if (weft_runtime.attach_child)
		uatomic_inc(&weft_runtime.arena->forks_pending);
}

void runtime_start_child(void)
{
	int saved_errno = errno;

	/*
	 * A signal handler may have attached the child already. The parent's arena is then
	 * unmapped, so its count of pending forks stays as it is.
	 */
	if (weft_runtime.attach_child &&
	    uatomic_cmpxchg(&weft_process.state, PROCESS_NEW, PROCESS_UNTRACED) == PROCESS_NEW) {
		attach_child(true);
		cpu_timer_register_thread();
	}
	errno = saved_errno;
}

/* This makes only system calls that the dynamic linker has just made, so no filter can kill it. */
static bool has_more_filters_than(unsigned long filters)
{
	char status[8192];
	int file = proc_file_open("/proc/self", "status");

	if (file < 0)
		return false;

	long size = machine_system_call(SYS_read, file, (uintptr_t)status, sizeof status - 1, 0);

	proc_file_close(file);
	status[size > 0 ? size : 0] = '\0';
	return handover_count_filters(status) > filters;
}

bool runtime_prepare(int argc, char **argv, enum clock_source clock)
{
	static enum {
		UNTRIED,
		FAILED,
		PREPARED
	} state;

	if (state == UNTRIED)
		state = runtime_init(argc, argv, clock) && pthread_atfork(runtime_before_fork, NULL,
									  runtime_start_child) == 0
				? PREPARED
				: FAILED;
	return state == PREPARED;
}

/* On failure it sets errno. */
static bool begin_recording(const struct start_settings *settings)
{
	weft_runtime.settings = settings->recording;
	weft_runtime.clock = settings->clock;
	collector = settings->collector;

	struct arena *arena = handover_new_arena(&collector);

	if (!arena)
		return false;
	if (!weft_runtime.arena) {
		weft_runtime.arena = arena;
	} else if (!move_arena(arena)) {
		munmap(arena, sizeof *arena);
		return false;
	}
	if (settings->recording.waits != WAITS_OFF)
		wakers_join(settings->waker_table, collector.name, HANDOVER_NAME_LENGTH);
	process_begin_image();
	weft_runtime.attach_child = attach_unannounced_child;
	memcpy(weft_attach_status.collector, collector.name, HANDOVER_NAME_LENGTH);
	return true;
}

bool runtime_start(const struct start_settings *settings, int argc, char **argv)
{
	weft_runtime.settings = settings->recording;
	if (has_more_filters_than(settings->seccomp_filters) ||
	    !runtime_prepare(argc, argv, settings->clock) || !begin_recording(settings))
		return false;
	cpu_timer_register_thread();
	return true;
}

/* The program may have changed its arguments, so that argv is no longer safe to read. */
static void read_command(void)
{
	char command[COMMAND_SIZE] = "";
	int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? 0 : read(file, command, sizeof command - 1);

	if (file >= 0)
		close(file);
	while (size > 0 && (command[size - 1] == '\0' || command[size - 1] == ' '))
		command[--size] = '\0';
	for (ssize_t i = 0; i < size; i++)
		command[i] = command[i] ? command[i] : ' ';
	process_set_command(1, (char *[]){ size > 0 ? command : program_invocation_name });
}

bool runtime_attach(const struct start_settings *settings)
{
	CMM_STORE_SHARED(weft_process.state, PROCESS_UNTRACED);
	if (weft_runtime.images)
		runtime_forget();
	read_command();
	weft_runtime.identity.pid = 0;
	weft_runtime.attached_image = weft_runtime.images + 1;
	if (!begin_recording(settings))
		return false;
	uatomic_inc(&weft_runtime.attachments);
	return true;
}

void runtime_detach(void)
{
	CMM_STORE_SHARED(weft_runtime.attach_child, NULL);
	CMM_STORE_SHARED(weft_process.state, PROCESS_UNTRACED);
	CMM_STORE_SHARED(weft_process.image, 0);
	weft_runtime.settings = (struct settings){ 0 };
	uatomic_inc(&weft_runtime.attachments);
	runtime_end_recording();
	if (weft_runtime.arena && !weft_runtime.sandboxed) {
		process_unshare(weft_runtime.arena, sizeof(struct arena));
		extents_unshare();
	}
	memset(weft_attach_status.collector, 0, HANDOVER_NAME_LENGTH);
}

const struct handover_collector *runtime_collector(void)
{
	return &collector;
}

bool runtime_has_lost_collector(void)
{
	static uint64_t asked;
	const struct arena *arena = weft_runtime.arena;
	uint64_t before = CMM_LOAD_SHARED(asked);
	uint64_t heard = MAX(CMM_LOAD_SHARED(arena->heartbeat), weft_runtime.image_began);

	if (CMM_LOAD_SHARED(arena->detached))
		return true;

	uint64_t now = process_now();

	if (now < MAX(heard, before) + SILENCE_TICKS ||
	    uatomic_cmpxchg(&asked, before, now) != before || !process_begin_system_calls())
		return false;

	bool is_refused = handover_is_refused(&collector);

	process_end_system_calls();
	return is_refused;
}

bool start_settings_parse(struct start_settings *settings, const char *value)
{
	char *text = (char *)value;

	if (strlen(text) < HANDOVER_NAME_LENGTH + HANDOVER_SECRET_LENGTH + 2)
		return false;
	memcpy(settings->collector.name, text, HANDOVER_NAME_LENGTH);
	text += HANDOVER_NAME_LENGTH + 1;
	memcpy(settings->collector.secret, text, HANDOVER_SECRET_LENGTH);
	text += HANDOVER_SECRET_LENGTH + 1;
	settings->collector.owner = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->clock = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->seccomp_filters = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->waker_table = strtol(text, &text, 10);
#define SETTING_READ(name) settings->recording.name = *text ? strtoull(text + 1, &text, 10) : 0;
	SETTINGS(SETTING_READ)
#undef SETTING_READ
	return true;
}
