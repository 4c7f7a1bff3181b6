#include "collector/problems.h"

static GMutex lock;
static char *texts[TROUBLES];
static bool quiet;

void trouble_add(enum trouble kind, const char *format, ...)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	va_list arguments;

	if (texts[kind])
		return;
	va_start(arguments, format);
	texts[kind] = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!quiet)
		trouble_say("%s", texts[kind]);
}

bool trouble_has(enum trouble kind)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	return texts[kind] != NULL;
}

void trouble_stop_saying(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	quiet = true;
}

char *trouble_describe(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	char *all = NULL;

	/* Whatever fails once the trace has nowhere to go is not worth telling. */
	if (texts[TROUBLE_FOLDER] || texts[TROUBLE_RELAY])
		return g_strdup(texts[texts[TROUBLE_FOLDER] ? TROUBLE_FOLDER : TROUBLE_RELAY]);
	for (enum trouble kind = 0; kind < TROUBLES; kind++)
		trouble_append(&all, texts[kind]);
	return all;
}

void trouble_append(char **text, const char *more)
{
	if (!more)
		return;

	g_autofree char *before = *text;

	*text = before ? g_strconcat(before, "; also, ", more, NULL) : g_strdup(more);
}
