/*
 * What each group of wrappers has to do when its library is loaded. start.c calls these, and no
 * other file in wrappers/ may have a constructor.
 */
#pragma once

/* Finds C++'s operators. It must run before anything can be loaded with dlopen. */
void operators_resolve(void);

/* Prepares the hooks of -finstrument-functions. The settings must have been read. */
void hook_init(void);
