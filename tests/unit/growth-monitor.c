/* The notice about fast growth names what is really the cause, and only once. */
#include <stdarg.h>
#include <stdio.h>

#include "collector/growth-monitor.h"
#include "os/notice.h"

#define MIB(count) ((uint64_t)(count) << 20)

struct example {
	const char *name;
	Plan plan;
	uint64_t emitted[GROWTH_CAUSES];
	uint64_t written;
	const char *notice; /* A pattern for all that is printed. */
};

static char *some_events[] = { "shop:*", NULL };

static const struct example examples[] = {
	{ "short-waits",
	  .emitted = { [GROWTH_SHORT_WAITS] = MIB(30), [GROWTH_EXACT_HEAP] = MIB(9) },
	  .notice =
		  "the trace is growing by *iB/s, mostly from short waits; --min-wait=100us would sum them up." },
	{ "heap", .emitted = { [GROWTH_SHORT_WAITS] = MIB(9), [GROWTH_EXACT_HEAP] = MIB(30) },
	  .notice = "*/s, mostly from --heap=exact; --heap=sample would record less." },
	{ "mixed",
	  .emitted = { [GROWTH_SHORT_WAITS] = MIB(15),
		       [GROWTH_OTHER_WAITS] = MIB(12),
		       [GROWTH_CALL_TRACE] = MIB(12) },
	  .notice = "*/s; --max-size or --flight-recorder would limit it." },
	{ "own-events",
	  { .events = some_events },
	  { [GROWTH_SHORT_WAITS] = MIB(9) },
	  MIB(40),
	  "*/s, mostly from the program's own events; --events could name fewer." },
	{ "slow", .emitted = { [GROWTH_SHORT_WAITS] = MIB(31) }, .notice = "" },
	{ "limited", { .disk_bytes = MIB(1) }, { [GROWTH_SHORT_WAITS] = MIB(40) }, .notice = "" },
	{ "flight", { .flight_bytes = MIB(2) }, { [GROWTH_SHORT_WAITS] = MIB(40) }, .notice = "" },
};

static GString *printed;
static unsigned notices;

void notice_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_string_append_vprintf(printed, format, arguments);
	va_end(arguments);
	g_string_append_c(printed, '.');
	notices++;
}

/* The monitor has one state for each process. */
static void test_example(const void *data)
{
	const struct example *example = data;

	if (!g_test_subprocess()) {
		g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
		g_test_trap_assert_passed();
		return;
	}
	printed = g_string_new(NULL);
	growth_monitor_check(&example->plan, (uint64_t[GROWTH_CAUSES]){ 0 }, 0);
	for (int pass = 0; pass < 3; pass++)
		growth_monitor_check(&example->plan, example->emitted, example->written);
	g_assert_cmpuint(notices, <=, 1);
	if (!g_pattern_match_simple(example->notice, printed->str))
		g_error("it printed: %s", printed->str);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autofree char *path = g_strconcat("/growth-monitor/", examples[i].name, NULL);

		g_test_add_data_func(path, &examples[i], test_example);
	}
	return g_test_run();
}
