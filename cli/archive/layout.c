#include "cli/archive/layout.h"

bool layout_read(const char *folder, GPtrArray *traces, GPtrArray *symbols)
{
	g_autofree char *marker = g_build_filename(folder, ARCHIVE_MARKER_NAME, NULL);
	unsigned count = 0;

	if (!g_file_test(marker, G_FILE_TEST_EXISTS))
		return false;
	for (;; count++) {
		g_autofree char *trace =
			g_strdup_printf("%s/" LAYOUT_TRACES "/%u", folder, count + 1);

		if (!g_file_test(trace, G_FILE_TEST_IS_DIR))
			break;
		g_ptr_array_add(traces, g_steal_pointer(&trace));
	}
	if (count)
		g_ptr_array_add(symbols, g_build_filename(folder, LAYOUT_SYMBOLS, NULL));
	return count > 0;
}
