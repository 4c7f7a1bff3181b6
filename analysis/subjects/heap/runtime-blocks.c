/*
 * Recognizes the blocks that the C and C++ runtimes keep until the end, and that the program cannot
 * free. libc also allocates for the program, as in strdup or fopen. A block counts as the program's
 * unless it is known to be the runtime's, so that no leak is hidden.
 */
#include "analysis/subjects/heap/heap.h"

/* The functions that keep their blocks, as prefixes of names without the leading underscores. */
static const char *const keeping_functions[][16] = {
	/* Streams' buffers, and what runs at exit or fork. */
	{ "IO_file_doallocate", "IO_wfile_doallocate", "cxa_atexit", "cxa_at_quick_exit",
	  "cxa_thread_atexit", "internal_atexit", "new_exitfn", "on_exit", "register_atfork" },
	/* Threads, and the dynamic linker. */
	{ "pthread_create", "pthread_setspecific", "thrd_create", "dlopen", "dlmopen", "dlsym",
	  "dlvsym", "dlerror", "dlclose" },
	/* Locales, messages and the environment. */
	{ "setlocale", "bindtextdomain", "bind_textdomain", "textdomain", "dcgettext", "dcngettext",
	  "dcigettext", "strerror", "strsignal", "gconv_", "wcsmbs_", "setenv", "putenv",
	  "add_to_environ" },
	/* Time zones. */
	{ "tzset", "tzfile", "tz_convert", "localtime", "gmtime", "ctime", "mktime", "timegm",
	  "strftime" },
	/* Name services. */
	{ "nss_", "res_", "resolv_", "getpw", "getgr", "getsp", "gethostby", "getservby",
	  "getprotoby", "initgroups" },
};

static bool keeps_its_blocks(const char *name)
{
	if (g_str_has_prefix(name, "std::ios_base::"))
		return true;
	if (g_str_has_prefix(name, "__GI_"))
		name += strlen("__GI_");
	for (size_t i = 0; i < G_N_ELEMENTS(keeping_functions); i++) {
		for (const char *const *prefix = keeping_functions[i]; *prefix; prefix++) {
			if (g_str_has_prefix(name + strspn(name, "_"), *prefix))
				return true;
		}
	}
	return false;
}

/* This is libstdc++'s reserve for exceptions, which -static-libstdc++ puts in the program. */
static bool is_emergency_pool(const Stack *stack)
{
	size_t i = 0;

	while (i + 1 < stack->depth && stack->frames[i]->place.inlined)
		i++;
	return g_strcmp0(stack->frames[i]->place.function, "_GLOBAL__sub_I_eh_alloc.cc") == 0;
}

bool stack_allocates_for_runtime(const Stack *stack)
{
	static const char *const always_runtime[] = { "ld-linux", "liblttng-ust", NULL };
	static const char *const runtimes[] = { "libc.so",     "libstdc++.so",
						"libc++",      "libgcc_s.so",
						"libnss_",     "libtcmalloc",
						"libjemalloc", NULL };

	if (stack->depth > 0 && is_emergency_pool(stack))
		return true;
	/* The dynamic linker runs constructors, so this also finds a runtime library's start-up. */
	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		if (frame_is_in(frame, always_runtime))
			return true;
		if (!frame_is_in(frame, runtimes))
			return false;
		if (frame->place.function && keeps_its_blocks(frame->place.function))
			return true;
	}
	return false;
}
