/*
 * What the heap and call wrappers have to do when their library is loaded. The constructor in
 * start.c calls these functions. No other file in a library of wrappers may have a constructor.
 */
#pragma once

/* Looks up C++'s operators. It must run before anything can be loaded with dlopen(). */
void operators_resolve(void);

/* Prepares the hooks of -finstrument-functions. Call it after the settings have been read. */
void hook_init(void);
