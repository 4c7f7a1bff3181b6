/* Finds liblttng-ust and the drop-in's libraries among those that the process has loaded. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/guard.h"
#include "wrappers/dropin/dropin.h"
#include "wrappers/glibc/library.h"

#define LTTNG_SONAME "liblttng-ust.so.1"

struct code_range weft_lttng_code[LTTNG_LIBRARIES];

bool weft_lttng_has_started;

static void *lttng_library;

struct thread_start {
	void *(*routine)(void *);
	void *argument;
};

static void *run_muted(void *start_pointer)
{
	struct thread_start start = *(struct thread_start *)start_pointer;

	background_begin_thread();
	weft_thread.is_lttng_thread = true;
	free(start_pointer);
	start.routine(start.argument);
	background_never_return();
}

/* This goes by the library's name, because liblttng-ust starts before our constructor has run. */
static bool is_in_liblttng_ust(void *address)
{
	return strcmp(library_name_of(address), LTTNG_SONAME) == 0;
}

bool weft_lttng_mute_own_thread(void *(**routine)(void *), void **argument)
{
	if (!is_in_liblttng_ust((void *)*routine))
		return false;

	struct thread_start *start = malloc(sizeof *start);

	if (start) {
		*start = (struct thread_start){ *routine, *argument };
		*routine = run_muted;
		*argument = start;
	}
	return start != NULL;
}

char *weft_lttng_keep_variable(char *value, uintptr_t caller)
{
	char *copy = value && is_in_liblttng_ust((void *)caller) ? strdup(value) : NULL;

	return copy ? copy : value;
}

void *lttng_function(const char *name)
{
	void *function = lttng_library ? dlsym(lttng_library, name) : NULL;

	if (!function)
		dprintf(STDERR_FILENO,
			"weft: this " LTTNG_SONAME " has no %s, so the drop-in records nothing; "
			"use 'weft record' instead\n",
			name);
	return function;
}

static bool is_helper(const char *path)
{
	static const char *const helpers[] = {
		"liblttng-ust-pthread-wrapper.so",
		"liblttng-ust-libc-wrapper.so",
		"liblttng-ust-cyg-profile.so",
		"liblttng-ust-cyg-profile-fast.so",
	};

	for (size_t i = 0; i < CAA_ARRAY_SIZE(helpers); i++) {
		if (strncmp(basename(path), helpers[i], strlen(helpers[i])) == 0)
			return true;
	}
	return false;
}

static bool needs_weft(const struct link_map *library)
{
	const char *names = NULL;

	for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB)
			names = (const char *)entry->d_un.d_ptr;
	}
	for (const ElfW(Dyn) *entry = library->l_ld; names && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_NEEDED &&
		    strstr(names + entry->d_un.d_val, "libweft-dropin"))
			return true;
	}
	return false;
}

/* LTTng's helper registers the same providers as weft, and every event then reaches both. */
static void warn_of_stock_helper(void)
{
	for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
		if (is_helper(library->l_name) && !needs_weft(library)) {
			dprintf(STDERR_FILENO,
				"weft: LTTng's own %s is loaded beside weft's libraries, so its "
				"events are recorded more than once; preload only weft's\n",
				library->l_name);
			return;
		}
	}
}

static bool is_loaded(const char *helper)
{
	for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
		if (strstr(basename(library->l_name), helper) && needs_weft(library))
			return true;
	}
	return false;
}

struct settings lttng_loaded_helpers(void)
{
	return (struct settings){
		.locks = is_loaded("pthread-wrapper") ? LOCKS_CONTENDED : LOCKS_OFF,
		.waits = is_loaded("pthread-wrapper") ? WAITS_ON : WAITS_OFF,
		.heap = is_loaded("libc-wrapper") ? HEAP_AUTO : HEAP_OFF,
		.heap_interval = HEAP_INTERVAL_DEFAULT,
		.calls = is_loaded("cyg-profile") ? CALLS_PROFILE : CALLS_OFF,
	};
}

bool lttng_init(void)
{
	/* These are one function from each of liblttng-ust's libraries. */
	static const char *const functions[LTTNG_LIBRARIES] = {
		"lttng_ust_probe_register",
		"lttng_ust_safe_close_fd",
		"lttng_ust_tracepoint_module_register",
	};

	weft_lttng_has_started = true;
	lttng_library = dlopen(LTTNG_SONAME, RTLD_NOW | RTLD_NOLOAD);
	for (size_t i = 0; i < LTTNG_LIBRARIES; i++) {
		void *function = lttng_function(functions[i]);
		struct dl_find_object object;

		if (!function)
			return false;
		if (find_object(function, &object) == 0) {
			weft_lttng_code[i].start = (uintptr_t)object.dlfo_map_start;
			weft_lttng_code[i].size =
				(uintptr_t)object.dlfo_map_end - weft_lttng_code[i].start;
		}
	}
	warn_of_stock_helper();
	return true;
}
