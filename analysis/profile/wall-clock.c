#include "analysis/profile/wall-clock.h"

#include <string.h>
#include <time.h>

#include "weft/clock.h"

#define SECOND_NS ((int64_t)NS_PER_S)
#define SECONDS_PER_DAY (24 * 60 * 60)
#define FRACTION_DIGITS 9
#define EPOCH_DIGITS 10

/* Nanoseconds from the epoch overflow some decades after this year. */
#define YEAR_MAX 2200

#define MONTH_NAMES "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

#define YEAR "(?<year>\\d{4})"
#define MONTH "(?<month>\\d\\d?)"
#define MONTH_NAME "(?<name>" MONTH_NAMES ")[a-z]*"
#define DAY "(?<day>\\d\\d?)"
#define WEEKDAY "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
#define FRACTION "(?:[.,](?<fraction>\\d+))?"
#define ZONE                                                                      \
	"(?: ?(?:(?:UTC|GMT)?(?<offset>[+-]\\d\\d(?::?\\d\\d)?)(?: [a-z]{3,5})?|" \
	"(?<zone>[a-z][a-z_/]*)))?"
#define TIME                                                                    \
	"(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)" FRACTION ")?" \
	"(?: ?(?<half>[ap]m))?" ZONE

/* clang-format off */
static const char *const forms[] = {
	"(?:(?<near>today|yesterday),? +(?:at +)?)?" TIME,
	"(?<ago>\\d{1,6}) *(?<unit>[smhd])(?:ec|econd|in|inute|our|r|ay)?s? +ago",
	/* ISO 8601, systemd, and the error log of nginx. */
	WEEKDAY YEAR "[-/]" MONTH "[-/]" DAY "(?:(?:T|_|,? +)" TIME ")?",
	/* The short form of ISO 8601, as in the names of snapshots and chunks. */
	YEAR "(?<month>\\d\\d)(?<day>\\d\\d)[T-](?<hour>\\d\\d)(?<minute>\\d\\d)"
		"(?:(?<second>\\d\\d)" FRACTION ")?" ZONE,
	/* The access logs of nginx and Apache; HTTP, mail and Redis. */
	WEEKDAY DAY "[-/ ]" MONTH_NAME "[-/ ]" YEAR "(?::| +)" TIME,
	/* syslog, date(1), and the error log of Apache. */
	WEEKDAY MONTH_NAME " +" DAY ",? +" TIME "(?: " YEAR ")?",
	WEEKDAY MONTH_NAME " +" DAY ",? " YEAR ",? +" TIME,
	WEEKDAY DAY " " MONTH_NAME " +" TIME "(?: " YEAR ")?",
	/* glog and Kubernetes. */
	"[IWEF]" YEAR "?(?<month>\\d\\d)(?<day>\\d\\d) " TIME,
	/* The Unix epoch. As seconds into a trace, so large a number would make no sense. */
	("(?:@|(?=\\d{10}))(?<epoch>\\d{1,19})" FRACTION),
};
/* clang-format on */

/* Returns the text of a group, or NULL if the form or the text lacks it. */
static char *fetch(const GMatchInfo *match, const char *group)
{
	g_autofree char *text = g_match_info_fetch_named(match, group);

	return text && *text ? g_steal_pointer(&text) : NULL;
}

static int fetch_number(const GMatchInfo *match, const char *group, int otherwise)
{
	g_autofree char *digits = fetch(match, group);

	return digits ? (int)g_ascii_strtoll(digits, NULL, 10) : otherwise;
}

static void read_fraction(WallTime *time, const char *digits)
{
	for (size_t i = 0; digits && digits[i] && i < FRACTION_DIGITS; i++) {
		time->precision_ns /= 10;
		time->ns += (digits[i] - '0') * time->precision_ns;
	}
}

static void copy_date(WallTime *time, GDateTime *date)
{
	g_date_time_get_ymd(date, &time->year, &time->month, &time->day);
	time->hour = g_date_time_get_hour(date);
	time->minute = g_date_time_get_minute(date);
	time->second = g_date_time_get_second(date);
	time->zone = g_time_zone_ref(g_date_time_get_timezone(date));
}

static bool read_ago(WallTime *time, int count, char unit)
{
	int unit_s = unit == 'd' ? SECONDS_PER_DAY : unit == 'h' ? 60 * 60 : unit == 'm' ? 60 : 1;
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autoptr(GDateTime) date = g_date_time_add_seconds(now, -(double)count * unit_s);

	if (date)
		copy_date(time, date);
	return date != NULL;
}

/* Logs also count milliseconds and less from the epoch. Those have further digits. */
static bool read_epoch(WallTime *time, const char *digits, const char *fraction)
{
	g_autofree char *seconds = g_strndup(digits, EPOCH_DIGITS);
	const char *rest = digits + strlen(seconds);
	g_autofree char *decimals = g_strconcat(rest, fraction, NULL);
	g_autoptr(GDateTime) date =
		g_date_time_new_from_unix_utc(g_ascii_strtoll(seconds, NULL, 10));

	copy_date(time, date);
	read_fraction(time, decimals);
	return strlen(rest) % 3 == 0;
}

/* An abbreviation such as CEST is not unique, so it is known only if it is the local zone's. */
static GTimeZone *read_zone(const GMatchInfo *match)
{
	g_autofree char *offset = fetch(match, "offset");
	g_autofree char *name = fetch(match, "zone");

	if (offset)
		return g_time_zone_new_identifier(offset);
	if (name && g_regex_match_simple("^(Z|UTC|GMT)$", name, G_REGEX_CASELESS, 0))
		return g_time_zone_new_utc();
	tzset();
	if (!name || !g_ascii_strcasecmp(name, tzname[0]) || !g_ascii_strcasecmp(name, tzname[1]))
		return g_time_zone_new_local();
	return strchr(name, '/') ? g_time_zone_new_identifier(name) : NULL;
}

static int read_month(const GMatchInfo *match)
{
	g_autofree char *name = fetch(match, "name");
	g_autofree char *lower = name ? g_ascii_strdown(name, -1) : NULL;
	static const char names[] = MONTH_NAMES;

	return lower ? (int)((strstr(names, lower) - names) / strlen("jan|")) + 1
		     : fetch_number(match, "month", 0);
}

/* Gives a time the date that "today" or "yesterday" is in its zone. */
static void read_near_day(WallTime *time, const char *word)
{
	g_autoptr(GDateTime) now = g_date_time_new_now(time->zone);
	g_autoptr(GDateTime) date =
		g_date_time_add_days(now, g_ascii_tolower(*word) == 'y' ? -1 : 0);

	g_date_time_get_ymd(date, &time->year, &time->month, &time->day);
}

static bool read_fields(WallTime *time, const GMatchInfo *match, const char *fraction)
{
	g_autofree char *half = fetch(match, "half");
	g_autofree char *near = fetch(match, "near");
	bool has_date = fetch_number(match, "day", -1) >= 0;

	time->year = fetch_number(match, "year", 0);
	time->month = read_month(match);
	time->day = fetch_number(match, "day", 0);
	time->hour = fetch_number(match, "hour", 0);
	time->minute = fetch_number(match, "minute", 0);
	time->second = fetch_number(match, "second", 0);
	time->zone = read_zone(match);
	if (fetch_number(match, "second", -1) < 0)
		time->precision_ns *= fetch_number(match, "hour", -1) < 0 ? SECONDS_PER_DAY : 60;
	read_fraction(time, fraction);
	if (near && time->zone)
		read_near_day(time, near);
	if (half && time->hour <= 12)
		time->hour = time->hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);

	/* Without a year, the 29th of February has to be allowed. */
	return time->zone && time->hour < 24 && time->minute < 60 && time->second < 60 &&
	       (!has_date || g_date_valid_dmy(time->day, time->month, time->year ?: 2000));
}

bool wall_time_parse(const char *text, WallTime *time)
{
	*time = (WallTime){ .precision_ns = SECOND_NS };
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		/* The brackets or quotes around a time are often copied with it. */
		g_autofree char *pattern = g_strconcat("^[\\s[\"]*", forms[i], "[]\"\\s]*$", NULL);
		g_autoptr(GRegex) regex =
			g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(regex, text, 0, &match))
			continue;

		g_autofree char *epoch = fetch(match, "epoch");
		g_autofree char *fraction = fetch(match, "fraction");
		g_autofree char *unit = fetch(match, "unit");
		bool is_valid = epoch  ? read_epoch(time, epoch, fraction)
				: unit ? read_ago(time, fetch_number(match, "ago", 0),
						  g_ascii_tolower(*unit))
				       : read_fields(time, match, fraction);

		return is_valid && (!time->year || (time->year >= 1970 && time->year <= YEAR_MAX));
	}
	return false;
}

void wall_time_clear(WallTime *time)
{
	g_clear_pointer(&time->zone, g_time_zone_unref);
}

/* Fills in what @time lacks from the date that is @step days or years after @near. */
static GDateTime *complete(const WallTime *time, GDateTime *near, int step)
{
	g_autoptr(GDateTime) date = g_date_time_add_days(near, step);
	WallTime whole = *time;

	if (!time->day)
		g_date_time_get_ymd(date, &whole.year, &whole.month, &whole.day);
	else if (!time->year)
		whole.year = g_date_time_get_year(near) + step;
	else if (step)
		return NULL;
	if (whole.year < 1970 || whole.year > YEAR_MAX)
		return NULL;
	return g_date_time_new(time->zone, whole.year, whole.month, whole.day, time->hour,
			       time->minute, time->second);
}

unsigned wall_time_readings(const WallTime *time, int64_t near_ns,
			    int64_t moments[WALL_TIME_READINGS])
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(MAX(near_ns, 0) / SECOND_NS);
	g_autoptr(GDateTime) near = g_date_time_to_timezone(utc, time->zone);
	unsigned count = 0;

	for (int step = -1; step <= 1; step++) {
		g_autoptr(GDateTime) date = complete(time, near, step);

		if (date)
			moments[count++] = g_date_time_to_unix(date) * SECOND_NS + time->ns;
	}
	return count;
}

char *wall_clock_format(int64_t moment_ns, const char *format)
{
	moment_ns = MAX(moment_ns, 0);

	g_autoptr(GDateTime) second = g_date_time_new_from_unix_local(moment_ns / SECOND_NS);
	g_autoptr(GDateTime) date = g_date_time_add(second, moment_ns % SECOND_NS / 1000);

	return g_date_time_format(date, format);
}

char *wall_clock_format_range(int64_t from_ns, int64_t to_ns)
{
	g_autofree char *from = wall_clock_format(from_ns, "%F %T.%f");
	g_autofree char *to = wall_clock_format(to_ns, "%F %T.%f");
	g_autofree char *zone = wall_clock_format(to_ns, "%Z");
	size_t date_size = strlen("2026-01-01 ");

	/* Milliseconds are precise enough here. */
	from[strlen(from) - 3] = to[strlen(to) - 3] = '\0';
	return g_strdup_printf("%s to %s %s", from,
			       strncmp(from, to, date_size) == 0 ? to + date_size : to, zone);
}
