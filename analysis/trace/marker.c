#include "analysis/trace/marker.h"

#include <glib.h>
#include <unistd.h>

/* The file has three lines: the trouble, the command, and blanks that pad it to this size. */
#define MARKER_SIZE 2048
#define LINE_FORMAT "%.1000s"

bool marker_write(int marker, const char *command, const char *trouble)
{
	g_autofree char *first = g_strdelimit(g_strdup_printf(LINE_FORMAT, trouble), "\n", ' ');
	g_autofree char *second = g_strdelimit(g_strdup_printf(LINE_FORMAT, command), "\n", ' ');
	g_autofree char *lines = g_strconcat(first, "\n", second, "\n", NULL);
	g_autofree char *padded = g_strdup_printf("%-*s\n", MARKER_SIZE - 1, lines);

	return pwrite(marker, padded, MARKER_SIZE, 0) == MARKER_SIZE;
}

char *marker_read_trouble(const char *folder, char **command)
{
	g_autofree char *path = g_build_filename(folder, MARKER_NAME, NULL);
	g_autofree char *text = NULL;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(path, &text, NULL, NULL))
		return NULL;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 3);

	if (g_strv_length(lines) < 3 || !*lines[0])
		return NULL;
	g_free(*command);
	*command = g_utf8_make_valid(lines[1], -1);
	return g_strdup(lines[0]);
}
