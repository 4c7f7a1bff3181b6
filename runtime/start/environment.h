/*
 * Reads the settings from the environment at start-up. An attached process has none there, so this
 * also adds them to the environment of the programs that it starts. See ATTACH_VARIABLE.
 */
#pragma once

#include "runtime/start/start.h"

enum environment_source {
	ENVIRONMENT_NONE,
	ENVIRONMENT_OF_RECORD,
	ENVIRONMENT_OF_ATTACH, /* The parent was attached to. Its two variables are now gone. */
};

/* For the constructor, which runs before libc has set `environ`. */
enum environment_source environment_read(char **environment, struct start_settings *settings);

/* Sets what programs are to get from now on. With an empty @library, they get nothing. */
void environment_pass_on(const char *handover, const char *library);

/* Returns the size of the memory that environment_extend() needs, or 0 if it has nothing to add. */
size_t environment_room(char *const environment[]);

/* Returns a copy of @environment with the two variables. It is safe in a vfork child. */
char *const *environment_extend(char *const environment[], void *room, size_t size);
