/* The steps of the constructor in start.c that belong to the heap and call wrappers. */
#pragma once

/* Looks up C++'s operators. It must run before anything can be loaded with dlopen(). */
void operators_resolve(void);

/* Prepares the hooks of -finstrument-functions. Call it after the settings have been read. */
void hook_init(void);
