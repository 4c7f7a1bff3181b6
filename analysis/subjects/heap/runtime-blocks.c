/*
 * The C and C++ runtimes keep some blocks until the end, which the program cannot free. But libc
 * also allocates for the program, in strdup or fopen. What is not known to be the former counts as
 * the latter, so that no leak is hidden.
 */
#include "analysis/subjects/heap/heap.h"

/* Each is the start of a name, less any underscores. */
static bool keeps_its_blocks(const Frame *frame)
{
	static const char *const keepers[] = {
		/* Streams' buffers, and what runs at exit or fork. */
		"IO_file_doallocate",
		"IO_wfile_doallocate",
		"cxa_atexit",
		"cxa_at_quick_exit",
		"cxa_thread_atexit",
		"internal_atexit",
		"new_exitfn",
		"on_exit",
		"register_atfork",
		/* Threads, and the dynamic linker. */
		"pthread_create",
		"pthread_setspecific",
		"thrd_create",
		"dlopen",
		"dlmopen",
		"dlsym",
		"dlvsym",
		"dlerror",
		"dlclose",
		/* Locales, messages and the environment. */
		"setlocale",
		"bindtextdomain",
		"bind_textdomain",
		"textdomain",
		"dcgettext",
		"dcngettext",
		"dcigettext",
		"strerror",
		"strsignal",
		"gconv_",
		"wcsmbs_",
		"setenv",
		"putenv",
		"add_to_environ",
		/* Time zones. */
		"tzset",
		"tzfile",
		"tz_convert",
		"localtime",
		"gmtime",
		"ctime",
		"mktime",
		"timegm",
		"strftime",
		/* Name services. */
		"nss_",
		"res_",
		"resolv_",
		"getpw",
		"getgr",
		"getsp",
		"gethostby",
		"getservby",
		"getprotoby",
		"initgroups",
	};
	const char *name = frame->place.function;

	if (name && g_str_has_prefix(name, "__GI_"))
		name += strlen("__GI_");
	for (size_t i = 0; name && i < G_N_ELEMENTS(keepers); i++) {
		if (g_str_has_prefix(name + strspn(name, "_"), keepers[i]))
			return true;
	}
	return false;
}

/* libstdc++'s reserve for exceptions. With -static-libstdc++ the program's own file allocates it.
 */
static bool is_emergency_pool(const Stack *stack)
{
	size_t i = 0;

	while (i + 1 < stack->depth && stack->frames[i]->place.inlined)
		i++;
	return g_strcmp0(stack->frames[i]->place.function, "_GLOBAL__sub_I_eh_alloc.cc") == 0;
}

bool stack_is_runtimes(const Stack *stack)
{
	static const char *const owners[] = { "ld-linux", "liblttng-ust", NULL };
	static const char *const runtimes[] = { "libc.so",     "libstdc++.so",
						"libc++",      "libgcc_s.so",
						"libnss_",     "libtcmalloc",
						"libjemalloc", NULL };

	if (stack->depth > 0 && is_emergency_pool(stack))
		return true;
	/* The dynamic linker runs constructors, so it also stands for a library's start. */
	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		if (frame_is_in(frame, owners))
			return true;
		if (!frame_is_in(frame, runtimes))
			return false;
		if (keeps_its_blocks(frame) ||
		    (frame->place.function &&
		     g_str_has_prefix(frame->place.function, "std::ios_base::")))
			return true;
	}
	return false;
}
