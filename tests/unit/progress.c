/* The progress of a long read shows on a terminal, and nowhere else. */
#include "cli/options/progress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/trace/packet.h"
#include "analysis/trace/span.h"

/* Reads from the terminal until it has shown @wanted. */
static void await_text(int terminal, const char *wanted)
{
	g_autoptr(GString) shown = g_string_new(NULL);

	for (char byte; !g_str_has_suffix(shown->str, wanted); g_string_append_c(shown, byte))
		g_assert_cmpint(read(terminal, &byte, 1), ==, 1);
}

static void test_terminal(void)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	int saved = dup(STDERR_FILENO);

	g_assert_cmpint(unlockpt(terminal), ==, 0);
	g_setenv("TERM", "xterm", true);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);

	LoadProgress *elsewhere = progress_start();

	dup2(open(ptsname(terminal), O_WRONLY | O_NOCTTY), STDERR_FILENO);

	LoadProgress *progress = progress_start();

	progress(43);
	await_text(terminal, "\rweft: reading the trace, 43%");
	/* The line is kept up to date although the loader says nothing more. */
	progress(LOAD_ALL_READ);
	await_text(terminal, "\rweft: finding names");
	await_text(terminal, "\rweft: finding names");
	progress_stop();
	await_text(terminal, "\r\033[K");
	dup2(saved, STDERR_FILENO);
	g_assert_null(elsewhere);
}

static void test_percent(void)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
	g_autofree char *stream = g_build_filename(folder, "stream", NULL);
	const struct packet packets[] = {
		{ PACKET_MAGIC, .began = 1000, .ended = 1100, .packet_bits = 8 * sizeof *packets },
		{ PACKET_MAGIC, .began = 1100, .ended = 3000, .packet_bits = 8 * sizeof *packets },
	};

	g_assert_true(g_file_set_contents(metadata, "/* CTF 1.8 */", -1, NULL));
	g_assert_true(g_file_set_contents(stream, (const char *)packets, sizeof packets, NULL));

	TraceSpan span = trace_span((const char *const[]){ folder, NULL });

	g_assert_cmpuint(trace_span_percent(span, 500), ==, 0);
	g_assert_cmpuint(trace_span_percent(span, 1500), ==, 25);
	g_assert_cmpuint(trace_span_percent(span, 9000), <, LOAD_ALL_READ);
	unlink(metadata);
	unlink(stream);
	rmdir(folder);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/progress/shows-on-a-terminal", test_terminal);
	g_test_add_func("/progress/percent-follows-the-packets", test_percent);
	return g_test_run();
}
