#include "os/notice.h"

#include <stdio.h>
#include <unistd.h>

static int output = STDERR_FILENO;

void notice_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	dprintf(output, "weft: %s\n", text);
}

void notice_redirect(int descriptor)
{
	output = descriptor;
}
