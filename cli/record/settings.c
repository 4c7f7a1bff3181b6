#include "cli/record/settings.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "cli/options/quantity.h"
#include "cli/record/tracing.h"
#include "weft/clock.h"

#define CPU_HZ_MAX 10000

/*
 * From this version of Linux on, a CPU timer's signal is sent on the way back to user code
 * (CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which cannot be turned off). Before it, the signal could come
 * just as a call began to wait, and make that fail with EINTR.
 */
#ifdef __x86_64__
#define HARMLESS_TIMERS_SINCE "5.10"
#else
#define HARMLESS_TIMERS_SINCE "5.16"
#endif

/* The collector holds records back for this long, and no reader allows for much more delay. */
#define MIN_WAIT_MAX_NS NS_PER_S

#define HEAP_INTERVAL_MAX (UINT64_C(1) << 40)

static struct settings chosen = {
	.locks = LOCKS_CONTENDED,
	.waits = WAITS_ON,
	.heap = HEAP_AUTO,
	.heap_interval = HEAP_INTERVAL_DEFAULT,
	.memory = MEMORY_ON,
	.calls = CALLS_PROFILE,
};

static bool has_call_mode;
static uint64_t min_wait_ns;

/* Each list has the modes in the order of their numbers from 1, and then "off", which is 0. */
static const char *const lock_modes[] = { "contended", "all", "off", NULL };
static const char *const wait_modes[] = { "on", "off", NULL };
static const char *const heap_modes[] = { "auto", "sample", "exact", "off", NULL };
static const char *const memory_modes[] = { "on", "off", NULL };
static const char *const call_modes[] = { "profile", "tick", "trace", "off", NULL };

const struct command_choices settings_choices[] = {
	{ "locks", lock_modes }, { "waits", wait_modes },    { "heap", heap_modes },
	{ "calls", call_modes }, { "memory", memory_modes }, { NULL, NULL },
};

static bool choose(const char *what, const char *text, const char *const *modes, uint64_t *mode,
		   GError **error)
{
	int position = options_choose(what, text, modes, error);

	*mode = modes[position + 1] ? position + 1 : 0;
	return position >= 0;
}

static bool parse_number(const char *option, const char *text, uint64_t max, uint64_t *number,
			 GError **error)
{
	return g_ascii_string_to_unsigned(text, 10, 1, max, number, NULL) ||
	       fail_usage(error, "%s takes a number from 1 to %" G_GUINT64_FORMAT ", not '%s'",
			  option, max, text);
}

#define PARSER(name)                                                             \
	static gboolean name(G_GNUC_UNUSED const char *option, const char *text, \
			     G_GNUC_UNUSED void *data, GError **error)

PARSER(parse_locks)
{
	return choose("lock mode", text, lock_modes, &chosen.locks, error);
}

PARSER(parse_waits)
{
	return choose("wait mode", text, wait_modes, &chosen.waits, error);
}

PARSER(parse_min_wait)
{
	return quantity_parse_time(option, text, &min_wait_ns, error) &&
	       (min_wait_ns <= MIN_WAIT_MAX_NS ||
		fail_usage(error, "--min-wait takes a time of at most 1s, not '%s'", text));
}

PARSER(parse_heap)
{
	static const char sized[] = "sample:";

	if (!g_str_has_prefix(text, sized))
		return choose("heap mode", text, heap_modes, &chosen.heap, error);
	chosen.heap = HEAP_SAMPLE;
	if (!quantity_parse_size("--heap=sample:", text + strlen(sized), &chosen.heap_interval,
				 error))
		return false;
	return (chosen.heap_interval > 0 && chosen.heap_interval <= HEAP_INTERVAL_MAX) ||
	       fail_usage(
		       error,
		       "--heap=sample: takes a size from 1 byte to 1 TiB; for every allocation, use --heap=exact");
}

PARSER(parse_memory)
{
	return choose("memory mode", text, memory_modes, &chosen.memory, error);
}

PARSER(parse_calls)
{
	has_call_mode = true;
	return choose("call mode", text, call_modes, &chosen.calls, error);
}

PARSER(parse_depth)
{
	return parse_number(option, text, UINT32_MAX, &chosen.calls_depth, error);
}

PARSER(parse_min_duration)
{
	return quantity_parse_time(option, text, &chosen.calls_min_ns, error);
}

PARSER(parse_time_all)
{
	(void)text;
	(void)error;
	chosen.calls_time_all = true;
	return true;
}

PARSER(parse_cpu)
{
	chosen.cpu_hz = CPU_HZ_DEFAULT;
	return !text || parse_number(option, text, CPU_HZ_MAX, &chosen.cpu_hz, error);
}

const GOptionEntry settings_options[] = {
	{ "locks", 0, 0, G_OPTION_ARG_CALLBACK, parse_locks,
	  "contended (the default); all: also counts, hold times and orders; or off", "MODE" },
	{ "waits", 0, 0, G_OPTION_ARG_CALLBACK, parse_waits,
	  "on (the default): also futexes, I/O, sleeps and time without a CPU; or off", "MODE" },
	{ "min-wait", 0, 0, G_OPTION_ARG_CALLBACK, parse_min_wait,
	  "Keep only the sums, by stack, of shorter waits for locks and conditions", "TIME" },
	{ "heap", 0, 0, G_OPTION_ARG_CALLBACK, parse_heap,
	  "auto (the default): exact at first, then sampled; exact; sample[:SIZE]; or off",
	  "MODE" },
	{ "alloc-fn", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.allocating,
	  "Record the blocks that a pool's function returns, as in pool_alloc:arg2; may be repeated",
	  "FUNCTION:SIZE" },
	{ "free-fn", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.freeing,
	  "The function that frees them, as in pool_free:arg2; may be repeated", "FUNCTION:BLOCK" },
	{ "memory", 0, 0, G_OPTION_ARG_CALLBACK, parse_memory,
	  "on (the default): the resident size, and who mapped memory; or off", "MODE" },
	{ "calls", 0, 0, G_OPTION_ARG_CALLBACK, parse_calls,
	  "For instrumented and traced functions: profile, tick, trace or off", "MODE" },
	{ "trace", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.traced,
	  "Record the calls of these functions, with no rebuild; takes * and ?, and may be repeated",
	  "PATTERN" },
	{ "no-trace", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.untraced,
	  "Leave these functions out of --trace; may be repeated", "PATTERN" },
	{ "snapshot-on-call", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.watched,
	  "With --flight-recorder: write it when such a call takes longer; may be repeated",
	  "FUNCTION:TIME" },
	{ "include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.included,
	  "Record only the calls of this function and those inside it; takes * and ?, and may be repeated",
	  "NAME" },
	{ "exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing_options.excluded,
	  "Record this function, and what it calls, as part of its callers; may be repeated",
	  "NAME" },
	{ "time-all", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_time_all,
	  "Time every call, even of tiny functions that would only be counted", NULL },
	{ "depth", 0, 0, G_OPTION_ARG_CALLBACK, parse_depth, "Record calls only down to this depth",
	  "N" },
	{ "min-duration", 0, 0, G_OPTION_ARG_CALLBACK, parse_min_duration,
	  "With --calls=trace: leave out calls that are shorter", "TIME" },
	{ "cpu", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, parse_cpu,
	  "Sample each thread's stack, this often in a second of CPU time (" G_STRINGIFY(
		  CPU_HZ_DEFAULT) ")",
	  "HZ" },
	G_OPTION_ENTRY_NULL,
};

const struct settings *settings_chosen(GError **error)
{
	bool traces = tracing_options.traced || tracing_options.watched;

	chosen.recorder = getpid();
	chosen.patches = traces || tracing_options.allocating;
	chosen.calls_include = tracing_options.included != NULL;
	chosen.calls_exclude = tracing_options.excluded != NULL;
	if (traces && !has_call_mode)
		chosen.calls = CALLS_TRACE;
	if (tracing_options.watched && chosen.calls != CALLS_TRACE)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--snapshot-on-call needs --calls=trace");
	else if (traces && chosen.calls == CALLS_OFF)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--trace records nothing with --calls=off");
	else if (chosen.calls_min_ns && chosen.calls != CALLS_TRACE)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE, "--min-duration needs --calls=trace");
	else if (min_wait_ns && chosen.locks == LOCKS_OFF)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--min-wait has no waits to sum up with --locks=off");
	else if (chosen.calls_depth && chosen.calls == CALLS_OFF)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--depth has no calls to limit with --calls=off");
	else if (settings_filter_calls(&chosen) && chosen.calls == CALLS_OFF)
		g_set_error(
			error, WEFT_ERROR, ERROR_USAGE,
			"--include and --exclude have no calls to choose from with --calls=off");
	else if (chosen.calls_time_all && (chosen.calls == CALLS_OFF || chosen.calls == CALLS_TICK))
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--time-all cannot go with --calls=%s, which times no call",
			    chosen.calls == CALLS_OFF ? "off" : "tick");
	else
		return &chosen;
	return NULL;
}

uint64_t settings_min_wait_ns(void)
{
	return min_wait_ns;
}

bool settings_choose_cpu(bool no_cpu, GError **error)
{
	struct utsname system;

	if (no_cpu && chosen.cpu_hz)
		return fail_usage(error, "--no-cpu cannot go with --cpu");
	if (!no_cpu && !chosen.cpu_hz && uname(&system) == 0 &&
	    strverscmp(system.release, HARMLESS_TIMERS_SINCE) >= 0) {
		chosen.cpu_hz = CPU_HZ_DEFAULT;
		chosen.cpu_by_default = true;
	}
	return true;
}

char *settings_format(const struct settings *settings)
{
	GString *text = g_string_new(NULL);

#define SETTING_APPEND(name) g_string_append_printf(text, ":%" G_GUINT64_FORMAT, settings->name);
	SETTINGS(SETTING_APPEND)
#undef SETTING_APPEND
	return g_string_free(text, false);
}
