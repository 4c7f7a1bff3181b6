/* The steps of the constructor in start.c that belong to the wrappers of one subject. */
#pragma once

/* Looks up C++'s operators. It must run before anything can be loaded with dlopen(). */
void operators_resolve(void);

/* Does the same for the functions that guard C++'s static variables. */
void static_guards_resolve(void);

/* Prepares the hooks of -finstrument-functions. Call it after the settings have been read. */
void hook_init(void);
