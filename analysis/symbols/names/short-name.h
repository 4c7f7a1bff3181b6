/* Shortens a function's name for text that people read. Templates can make one pages long. */
#pragma once

/*
 * Replaces long template arguments by "<...>", as in "Builder<...>::build". The text after them is
 * kept, because it tells functions apart. If the name is still too long, its middle is cut out. The
 * caller frees the result.
 */
char *short_name(const char *name);
