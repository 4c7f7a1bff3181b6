#include "analysis/profile/wall-clock.h"

#include "tests/unit/seeded.h"

#define SECOND_NS INT64_C(1000000000)

/* This is Saturday, 2026-01-31 14:03:07 in the zone that main() sets, an hour ahead of UTC. */
#define MOMENT_NS (1769864587 * SECOND_NS)

static void assert_means(const char *text, int64_t moment_ns)
{
	g_auto(WallTime) time = { 0 };
	int64_t moments[WALL_TIME_READINGS];
	unsigned count =
		wall_time_parse(text, &time) ? wall_time_readings(&time, moment_ns, moments) : 0;

	if (!count || moments[count / 2] != moment_ns)
		g_error("'%s' was not read as %" G_GINT64_FORMAT, text, moment_ns);
}

static void test_forms(void)
{
	static const char *const seconds[] = {
		"14:03:07",
		"2:03:07 PM",
		"13:03:07Z",
		"13:03:07 UTC",
		"14:03:07 CET",
		"2026-01-31T14:03:07+01:00",
		"2026-01-31 08:03:07 -0500",
		"2026-01-31 14:03:07 +0100 CET",
		"Sat 2026-01-31 14:03:07 CET",
		"2026/01/31 14:03:07",
		"20260131T140307+0100",
		"[31/Jan/2026:13:03:07 +0000]",
		"Sat, 31 Jan 2026 13:03:07 GMT",
		"Jan 31 14:03:07",
		"Sat Jan 31 14:03:07 CET 2026",
		"Sat Jan 31 14:03:07 2026",
		"January 31, 2026 2:03:07 pm",
		"1769864587",
		"@1769864587",
		" 14:03:07\r\n",
	};
	static const char *const fractions[] = {
		"14:03:07.25",           "2026-01-31 14:03:07,250", "31 Jan 2026 14:03:07.250",
		"I0131 14:03:07.250000", "1769864587.25",           "1769864587250",
		"1769864587250000000",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
		assert_means(seconds[i], MOMENT_NS);
	for (size_t i = 0; i < G_N_ELEMENTS(fractions); i++)
		assert_means(fractions[i], MOMENT_NS + SECOND_NS / 4);
	assert_means("14:03", MOMENT_NS - 7 * SECOND_NS);
	assert_means("12:03:07 am", MOMENT_NS - SECOND_NS * 14 * 3600);
}

static void test_nonsense(void)
{
	static const char *const texts[] = {
		"",           "5",          "1.5s",         "25:00",           "14:60",
		"2026-02-30", "1969-12-31", "14:03:07 XYZ", "14:03 Moon/Base", "17698645872",
		"soon",       "\xff:\xfe",  "2026-13-01",   "999999 days ago",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_auto(WallTime) time = { 0 };

		if (wall_time_parse(texts[i], &time))
			g_error("'%s' was read as a time", texts[i]);
	}
}

static void test_ago(void)
{
	int64_t before_ns = g_get_real_time() / G_USEC_PER_SEC * SECOND_NS;
	g_auto(WallTime) time = { 0 };
	int64_t moments[WALL_TIME_READINGS];

	g_assert_true(wall_time_parse("10 minutes ago", &time));
	g_assert_cmpuint(wall_time_readings(&time, before_ns, moments), ==, 1);
	g_assert_cmpint(moments[0] + 600 * SECOND_NS, >=, before_ns);
	g_assert_cmpint(moments[0] + 600 * SECOND_NS, <=, g_get_real_time() * 1000);
}

static void test_round_trip(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int i = 0; i < 300; i++) {
		int64_t moment_ns = g_rand_int_range(random, 1, INT32_MAX) * SECOND_NS +
				    g_rand_int_range(random, 0, G_USEC_PER_SEC) * INT64_C(1000);
		g_autofree char *text = wall_clock_format(moment_ns, WALL_CLOCK_ISO);

		assert_means(text, moment_ns);
	}
}

int main(int argc, char **argv)
{
	g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/wall-clock/reads-what-people-and-logs-write", test_forms);
	g_test_add_func("/wall-clock/refuses-what-is-no-time", test_nonsense);
	g_test_add_func("/wall-clock/counts-back-from-now", test_ago);
	g_test_add_func("/wall-clock/reads-what-it-writes", test_round_trip);
	return g_test_run();
}
