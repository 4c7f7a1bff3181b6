/* Shortens a function's name for text that people read. Templates can make one pages long. */
#pragma once

/*
 * Turns long template arguments into "<...>", as in "Builder<...>::build". What follows them
 * tells functions apart, so it is kept. If the name is still too long, its middle is cut out.
 * The caller frees the result.
 */
char *short_name(const char *name);
