#include "runtime/cpu/cpu-timer.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-sample.h"
#include "runtime/cpu/cpu-signal.h"
#include "unwind/machine.h"

#define WAIT_LIMIT_NS NS_PER_S
#define WAIT_STEP_NS (100 * NS_PER_US)

void (*weft_cpu_timer_on_tick)(uint64_t elapsed_ns, uintptr_t pc);

/*
 * A thread that exists before an attach may only compute, and so never reach a wrapper. The second
 * half of weft_process.timers has a timer for each such thread that expires once, after this much
 * CPU time. Its handler then starts the thread's own timer.
 */
#define STARTER_DELAY_NS (10 * NS_PER_MS)
#define FIRST_STARTER ARENA_THREADS

static uint64_t scheduler_tick_ns;

/* A period shorter than the scheduler's tick would give no more samples, only heavier ones. */
static uint64_t period_ns(void)
{
	uint64_t hz = weft_runtime.settings.cpu_hz;
	struct timespec tick;

	if (!CMM_LOAD_SHARED(scheduler_tick_ns) && clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0)
		CMM_STORE_SHARED(scheduler_tick_ns, tick.tv_nsec);
	return MAX(scheduler_tick_ns, hz ? NS_PER_S / hz : NS_PER_MS);
}

/*
 * The kernel notices an expiry up to one tick late. Allowing for that, the first sample falls at a
 * random point of the first period, so that short-lived threads get their share on average.
 */
static uint64_t first_expiry_ns(void)
{
	uint64_t period = period_ns();
	uint64_t random = process_now() * HASH_MULTIPLIER >> 32;

	return 1 + random % (period - scheduler_tick_ns + 1);
}

/* A @delay_ns of 0 stops the timer. Returns how long it had left to run, or 0. */
static uint64_t set_timer(uint32_t timer, uint64_t delay_ns)
{
	struct itimerspec setting = { timespec_from_ns(period_ns()), timespec_from_ns(delay_ns) };
	struct itimerspec old = { 0 };

	syscall(SYS_timer_settime, timer - 1, 0, &setting, &old);
	return timespec_to_ns(old.it_value);
}

static uint32_t *own_timer(void)
{
	return &weft_process.timers[weft_thread.slot_index];
}

static bool has_timer(void)
{
	return thread_has_slot() && weft_thread.timer_image == weft_thread.image && *own_timer();
}

/* Deletes the timer that @entry had, if any. This is a full barrier. */
static void replace_timer(uint32_t *entry, uint32_t new_timer)
{
	uint32_t timer = uatomic_xchg(entry, new_timer);

	if (timer && process_begin_system_calls()) {
		syscall(SYS_timer_delete, timer - 1);
		process_end_system_calls();
	}
}

static void delete_timer(uint32_t *entry)
{
	replace_timer(entry, 0);
}

static void on_starter(const siginfo_t *info, ucontext_t *context)
{
	uint32_t *entry = &weft_process.timers[(uint32_t)info->si_value.sival_int %
					       CAA_ARRAY_SIZE(weft_process.timers)];

	/* The signal may be left over from an earlier attach. */
	if (CMM_LOAD_SHARED(*entry) != info->si_timerid + 1U)
		return;
	delete_timer(entry);
	if (!cpu_signal_has_room(context) || weft_runtime.sandboxed)
		return;
	cpu_timer_register_thread();
	cpu_signal_keep_stack(context);
}

static void on_period(const siginfo_t *info, const ucontext_t *context)
{
	void (*on_tick)(uint64_t, uintptr_t) = CMM_LOAD_SHARED(weft_cpu_timer_on_tick);
	uint64_t periods = 1 + (uint64_t)info->si_overrun;
	uintptr_t pc = machine_interrupted_pc(context);

	if (!has_timer() || CMM_LOAD_SHARED(weft_process.state) != PROCESS_TRACED)
		return;
	if (weft_runtime.settings.cpu_hz && cpu_signal_has_room(context))
		cpu_sample_take(pc, periods, cpu_signal_frames());
	else if (weft_runtime.settings.cpu_hz)
		process_count_loss(LOSS_CPU_SAMPLE);
	if (on_tick)
		on_tick(periods * period_ns(), pc);
}

static void on_expiry(const siginfo_t *info, ucontext_t *context)
{
	if (info->si_value.sival_int >= FIRST_STARTER)
		on_starter(info, context);
	else
		on_period(info, context);
	if (cpu_signal_has_room(context))
		process_check_attachment();
}

static enum cpu_obstacle run_timer(uint64_t delay_ns)
{
	enum cpu_obstacle obstacle = cpu_signal_prepare_stack();

	if (!obstacle)
		set_timer(*own_timer(), delay_ns ? delay_ns : first_expiry_ns());
	return obstacle;
}

/*
 * Returns whether @entry now has a timer on that thread's CPU clock. weft may detach from @image
 * and attach again at any moment, and @entry is then another thread's.
 */
static bool create_timer(uint32_t *entry, pid_t tid, uint32_t image)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = CPU_SIGNAL,
				  .sigev_value.sival_int = (int)(entry - weft_process.timers),
				  ._sigev_un._tid = tid };
	int id;

	if (syscall(SYS_timer_create, thread_cpu_clock(tid), &event, &id) != 0)
		return false;
	if (!image || CMM_LOAD_SHARED(weft_process.image) != image) {
		syscall(SYS_timer_delete, id);
		return false;
	}
	/* Its barrier pairs with the one in cpu_timer_stop_all(). */
	replace_timer(entry, id + 1);
	if (CMM_LOAD_SHARED(weft_process.image) == image)
		return true;
	delete_timer(entry);
	return false;
}

static enum cpu_obstacle start_own_timer(void)
{
	/* The slot's tid comes from glibc, and is wrong after a fork that glibc did not make. */
	if (!cpu_signal_take(on_expiry) || !create_timer(own_timer(), gettid(), weft_thread.image))
		return CPU_NO_TIMER;
	return run_timer(0);
}

static void note_obstacle(enum cpu_obstacle obstacle)
{
	if (!obstacle)
		return;
	thread_refresh_name(weft_thread.slot);
	CMM_STORE_SHARED(weft_thread.slot->cpu.obstacle, obstacle);
}

void weft_cpu_timer_start(void)
{
	int saved_errno = errno;

	/* The exchange is atomic because a signal handler may call this too. */
	if (!thread_has_slot() || weft_thread.exit_rounds >= THREAD_EXIT_ROUNDS ||
	    uatomic_xchg(&weft_thread.timer_image, weft_thread.image) == weft_thread.image)
		return;
	if (process_begin_system_calls()) {
		note_obstacle(start_own_timer());
		process_end_system_calls();
	} else {
		note_obstacle(CPU_SANDBOX);
	}
	errno = saved_errno;
}

void weft_cpu_timer_stop(void)
{
	int saved_errno = errno;

	if (has_timer())
		delete_timer(own_timer());
	weft_thread.timer_image = 0;
	errno = saved_errno;
}

void cpu_timer_end_thread(void)
{
	int saved_errno = errno;

	weft_cpu_timer_stop();
	if (weft_thread.signal_stack && process_begin_system_calls()) {
		cpu_signal_release_stack();
		process_end_system_calls();
	}
	errno = saved_errno;
}

void cpu_timer_register_thread(void)
{
	struct guard guard;

	if (!weft_runtime.settings.cpu_hz || weft_thread.guard_cfa ||
	    !guard_enter_with_slot(&guard))
		return;
	guard_leave(&guard);
}

static void add_starter(uint32_t *entry, pid_t tid)
{
	struct itimerspec once = { .it_value = timespec_from_ns(STARTER_DELAY_NS) };

	if (create_timer(entry, tid, CMM_LOAD_SHARED(weft_process.image)))
		syscall(SYS_timer_settime, *entry - 1, 0, &once, NULL);
}

void cpu_timer_register_all(void)
{
	if (!weft_runtime.settings.cpu_hz || !cpu_signal_take(on_expiry))
		return;

	uint32_t *entry = &weft_process.timers[FIRST_STARTER];
	const uint32_t *last = entry + ARENA_THREADS - 1;
	int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	alignas(struct dirent64) char names[4096];
	pid_t self = gettid();
	ssize_t size;

	while (folder >= 0 && (size = getdents64(folder, names, sizeof names)) > 0) {
		for (ssize_t at = 0; at < size && entry < last;) {
			const struct dirent64 *name = (const void *)&names[at];
			pid_t tid = (pid_t)strtol(name->d_name, NULL, 10);

			if (tid > 0 && tid != self)
				add_starter(entry++, tid);
			at += name->d_reclen;
		}
	}
	if (folder >= 0)
		close(folder);
	/* This comes last, so that it does not expire before the injector has let the thread go. */
	add_starter(entry, self);
}

void cpu_timer_stop_all(void)
{
	/* Pairs with the barrier in create_timer(). */
	cmm_smp_mb();
	for (size_t i = 0; i < CAA_ARRAY_SIZE(weft_process.timers); i++) {
		if (CMM_LOAD_SHARED(weft_process.timers[i]))
			delete_timer(&weft_process.timers[i]);
	}
}

void cpu_timer_begin_image(void)
{
	if (weft_runtime.settings.cpu_hz)
		cpu_sample_begin_image(period_ns());
}

void cpu_timer_retake_signal(void)
{
	int saved_errno = errno;

	if (weft_process.image && process_begin_system_calls()) {
		cpu_signal_take(on_expiry);
		process_end_system_calls();
	}
	errno = saved_errno;
}

int weft_cpu_timer_switch_stack(const stack_t *stack, stack_t *old,
				__typeof__(sigaltstack) *real_sigaltstack)
{
	int saved_errno = errno;
	bool halted = stack && has_timer() && process_begin_system_calls();
	uint64_t left_ns = halted ? set_timer(*own_timer(), 0) : 0;
	int result = real_sigaltstack(stack, old);

	if (result == 0)
		cpu_signal_hide_stack(old);
	else
		saved_errno = errno;
	if (halted) {
		note_obstacle(run_timer(left_ns));
		process_end_system_calls();
	}
	errno = saved_errno;
	return result;
}

void weft_cpu_timer_before_sandbox(void)
{
	uint64_t deadline = clock_monotonic_ns() + WAIT_LIMIT_NS;
	uint32_t users;

	/* Pairs with the barrier in process_begin_system_calls(). */
	cmm_smp_mb();
	while ((users = CMM_LOAD_SHARED(weft_process.system_call_users)) &&
	       clock_monotonic_ns() < deadline)
		process_sleep(&weft_process.system_call_users, users, WAIT_STEP_NS);
	/* Code that holds the guard only tests the flag before a system call. */
	if (CMM_LOAD_SHARED(weft_process.image))
		guard_wait_for_all();

	for (size_t i = 0; i < CAA_ARRAY_SIZE(weft_process.timers); i++) {
		uint32_t timer = CMM_LOAD_SHARED(weft_process.timers[i]);

		if (timer)
			set_timer(timer, 0);
	}
}

void weft_cpu_timer_after_sandbox(bool entered)
{
	int saved_errno = errno;

	for (size_t i = 0; i < ARENA_THREADS; i++) {
		uint32_t timer = CMM_LOAD_SHARED(weft_process.timers[i]);

		if (!timer)
			continue;

		uint32_t *obstacle = &thread_slot_at(i)->cpu.obstacle;

		if (entered)
			CMM_STORE_SHARED(*obstacle, CPU_SANDBOX);
		else if (!CMM_LOAD_SHARED(*obstacle))
			set_timer(timer, first_expiry_ns());
	}
	errno = saved_errno;
}
