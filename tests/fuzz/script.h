/*
 * A trace as text, which stands in for analysis/trace/ so that a fuzzer gets past CTF at once.
 * A line is an event: its name, its timestamp, and any fields.
 *
 *     weft:stack 1200 time=1100 image=0x7f id=2 addresses=0x4010,0x4200 name='main
 *
 * The names "discarded" and "damaged" stand for what a real trace says of itself. A folder whose
 * name ends in ".old" has the first half of the events.
 */
#pragma once

/* Makes trace_read() read these @lines, which end in NULL. */
void script_set(char *const *lines);
