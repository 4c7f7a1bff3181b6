#include "wrappers/attach.h"

#include <sys/syscall.h>

#include "runtime/bypass/bypass.h"
#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/start/environment.h"
#include "runtime/start/patching.h"
#include "unwind/machine.h"
#include "weft/attach.h"
#include "wrappers/glibc/binding.h"
#include "wrappers/glibc/got.h"
#include "wrappers/glibc/library.h"
#include "wrappers/glibc/real.h"
#include "wrappers/start.h"

#define LOCK_RETRY_NS (100 * NS_PER_US)

WEFT_EXPORT AttachFunction weft_attach;

/* The lock covers starting, stopping and the GOT. Its holder waits for no other lock. */
static bool try_lock(void)
{
	return uatomic_cmpxchg(&weft_process.attach_lock, 0, thread_id()) == 0;
}

/* Returns false in a signal handler that has interrupted the holder. */
static bool lock(void)
{
	while (!try_lock()) {
		int32_t holder = CMM_LOAD_SHARED(weft_process.attach_lock);

		if (holder == thread_id())
			return false;
		if (holder)
			process_sleep((uint32_t *)&weft_process.attach_lock, holder, LOCK_RETRY_NS);
	}
	return true;
}

static void unlock(void)
{
	(void)uatomic_xchg(&weft_process.attach_lock, 0);
}

static void stop(bool has_loader_lock)
{
	CMM_STORE_SHARED(weft_runtime.check_attachment, NULL);
	environment_pass_on("", "");
	runtime_detach();
	patching_stop();
	hook_init();
	if (!weft_runtime.sandboxed)
		got_restore(has_loader_lock);
}

/* Another thread may have detached, or even attached again, since @attachments was read. */
static void stop_unless_changed(uint32_t attachments)
{
	if (!try_lock())
		return;
	if (weft_runtime.attachments == attachments)
		stop(false);
	unlock();
}

/* A signal handler could jump out of stop(), and leave the lock taken. */
static void stop_without_signals(uint32_t attachments)
{
	uint64_t all = ~0ULL;
	uint64_t before;

	/* A vfork child shares the memory, but not the timers. */
	if (machine_system_call(SYS_getpid, 0, 0, 0, 0) != weft_runtime.identity.pid)
		return;
	machine_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&all, (uintptr_t)&before,
			    sizeof all);
	stop_unless_changed(attachments);
	machine_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&before, 0, sizeof before);
}

static void stop_if_collector_has_gone(void)
{
	uint32_t attachments = CMM_LOAD_SHARED(weft_runtime.attachments);

	if (!runtime_has_lost_collector())
		return;

	int saved_errno = errno;

	if (process_begin_system_calls()) {
		stop_without_signals(attachments);
		process_end_system_calls();
	} else {
		stop_unless_changed(attachments);
	}
	errno = saved_errno;
}

/* The wrappers come first and the recording last, so that no free or unlock is missed. */
static int start(const struct start_settings *settings, const struct attach_request *request)
{
	int error = binding_is_late() ? got_redirect_all() : 0;

	if (!error && !runtime_attach(settings))
		error = errno ?: EIO;
	if (error) {
		stop(true);
		return error;
	}
	hook_init();
	bypass_restart(binding_is_late());
	environment_pass_on(request->handover, request->library);
	CMM_STORE_SHARED(weft_runtime.check_attachment, stop_if_collector_has_gone);
	cpu_timer_register_all();
#ifdef __x86_64__
	patched_heap_prepare();
#endif
	patching_start(true);
	return 0;
}

static int prepare(const struct attach_request *request, struct start_settings *settings)
{
	static bool is_prepared;

	if (!memchr(request->handover, '\0', sizeof request->handover) ||
	    !memchr(request->library, '\0', sizeof request->library) ||
	    !start_settings_parse(settings, request->handover))
		return EINVAL;
	if (weft_runtime.sandboxed)
		return EPERM;
	if (binding_is_late() && !is_prepared) {
		if (!binding_prepare())
			return ENOTSUP;
		wrappers_prepare();
		is_prepared = true;
	}
	return runtime_prepare(0, NULL, settings->clock) ? 0 : ENOTSUP;
}

static int serve(const struct attach_request *request)
{
	struct start_settings settings;
	int error = request->action == ATTACH_START ? prepare(request, &settings) : 0;

	if (error)
		return error;
	if (!try_lock())
		return EAGAIN;
	if (weft_runtime.attach_child)
		stop(true);
	if (request->action == ATTACH_START)
		error = start(&settings, request);
	unlock();
	return error;
}

/* The thread is muted, because it is on the injector's stack and its work is not the program's. */
int weft_attach(const struct attach_request *request)
{
	int cancel_state;

	if (request->magic != ARENA_MAGIC || request->action > ATTACH_STOP)
		return EPROTO;
	if (weft_thread.guard_cfa && weft_process.image)
		return EAGAIN;

	uintptr_t guard = guard_mute();

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	int error = serve(request);

	pthread_setcancelstate(cancel_state, NULL);
	guard_unmute(guard);
	return error;
}

/* The library has to be global for the sake of __gmon_start__. Nothing may be bound to the rest. */
static bool is_wrapper(const char *name)
{
	return strncmp(name, "weft_", strlen("weft_")) != 0 && strcmp(name, "__gmon_start__") != 0;
}

__attribute__((weak, visibility("default"))) void __tsan_init(void);

/* The library is linked with -z initfirst, so this runs even before libc has set `environ`. */
bool attach_begin_process(int argc, char **argv, char **environment)
{
	int saved_errno = errno;
	struct start_settings settings;

	weft_process.state = PROCESS_UNTRACED;
	if (binding_is_late()) {
		exports_withdraw(is_wrapper);
		errno = saved_errno;
		return false;
	}
	/* Until it has started, clang's ThreadSanitizer crashes in any call that it intercepts. */
	if (__tsan_init)
		__tsan_init();

	enum environment_source source = environment_read(environment, &settings);
	bool is_started = source != ENVIRONMENT_NONE && runtime_start(&settings, argc, argv);

	if (source == ENVIRONMENT_OF_ATTACH && is_started) {
		weft_runtime.check_attachment = stop_if_collector_has_gone;
	} else if (source == ENVIRONMENT_OF_ATTACH) {
		environment_pass_on("", "");
		weft_runtime.settings = (struct settings){ 0 };
	}
	errno = saved_errno;
	return true;
}

static void tell_got(void (*tell)(const struct link_map *map), uintptr_t address)
{
	const struct link_map *map = got_is_redirected() ? library_of((void *)address) : NULL;
	int saved_errno = errno;

	if (map && lock()) {
		tell(map);
		unlock();
	}
	errno = saved_errno;
}

void attach_library_starts(uintptr_t address)
{
	tell_got(got_redirect_new, address);
	patching_library_starts(address);
}

void attach_library_ends(uintptr_t address)
{
	tell_got(got_forget, address);
	patching_library_ends(address);
}
