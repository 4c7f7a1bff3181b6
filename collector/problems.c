#include "collector/problems.h"

static GMutex lock;
static char *texts[PROBLEM_COUNT];
static bool quiet;

void problems_add(enum problem kind, const char *format, ...)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	va_list arguments;

	if (texts[kind])
		return;
	va_start(arguments, format);
	texts[kind] = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!quiet)
		notice_print("%s", texts[kind]);
}

bool problems_contain(enum problem kind)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	return texts[kind] != NULL;
}

void problems_stop_printing(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	quiet = true;
}

char *problems_describe(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	char *all = NULL;

	/* Once the trace has nowhere to go, other problems are only consequences of that. */
	if (texts[PROBLEM_FOLDER] || texts[PROBLEM_RELAY])
		return g_strdup(texts[texts[PROBLEM_FOLDER] ? PROBLEM_FOLDER : PROBLEM_RELAY]);
	for (enum problem kind = 0; kind < PROBLEM_COUNT; kind++)
		problems_append_text(&all, texts[kind]);
	return all;
}

void problems_append_text(char **text, const char *more)
{
	if (!more)
		return;

	g_autofree char *before = *text;

	*text = before ? g_strconcat(before, "; also, ", more, NULL) : g_strdup(more);
}
