/*
 * Reads wall-clock times as people type them and as logs print them, and writes them.
 *
 * A time may lack its date or its year. It then stands for several moments, and the recording
 * decides which is meant. Moments count nanoseconds from the Unix epoch.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

#define WALL_TIME_READINGS 3

/* A format for wall_clock_format(), which wall_time_parse() reads back. */
#define WALL_CLOCK_ISO "%FT%T.%f%:z"

typedef struct {
	int year; /* The year, or the whole date, is 0 if it was not given. */
	int month;
	int day;
	int hour;
	int minute;
	int second;
	int64_t ns;
	int64_t precision_ns; /* The unit of its last digit: a minute for 14:03. */
	GTimeZone *zone;
} WallTime;

/* Returns false if @text has none of the known forms, or names no real time or zone. */
bool wall_time_parse(const char *text, WallTime *time);
void wall_time_clear(WallTime *time);

/*
 * Stores the moments that @time may mean on the days, or in the years, around @near_ns, the
 * earliest first. Returns how many there are.
 */
unsigned wall_time_readings(const WallTime *time, int64_t near_ns,
			    int64_t moments[WALL_TIME_READINGS]);

/* Formats a moment in the local zone, by the rules of g_date_time_format(). */
char *wall_clock_format(int64_t moment_ns, const char *format);

/* Returns text such as "2026-01-01 14:03:07.250 to 14:03:09.000 UTC". */
char *wall_clock_format_range(int64_t from_ns, int64_t to_ns);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WallTime, wall_time_clear)
