/* weft record: runs a program, and leaves a trace of it and of everything that it starts. */
#include <sys/wait.h>

#include "analysis/trace/folder.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/record/child.h"
#include "cli/record/collector.h"
#include "cli/record/output.h"
#include "cli/record/program.h"
#include "cli/record/session.h"
#include "cli/record/settings.h"

static const struct command_help help = {
	.operands = "[--] PROGRAM [ARG...]",
	.summary =
		"Run a program, and record its lock contention, its heap and where its time goes.\n"
		"The exit status is the program's.",
	.examples = "Examples:\n"
		    "  weft record -- ./server --port 8080\n"
		    "  weft record --heap=exact --cpu -- ./parser big.json\n"
		    "  weft record -o build.trace -- make -j8\n",
	.stop_at_operand = true,
	.more_options = settings_options,
};

static void summarize(const char *name, const Output *output, const GError *trouble)
{
	g_autofree char *size = folder_format_size(folder_size(output_path(output)));
	g_autofree char *quoted = command_quote(name);
	g_autofree char *next = g_str_equal(name, DEFAULT_TRACE)
					? g_strdup("weft report")
					: g_strconcat("weft report -i ", quoted, NULL);

	if (trouble)
		command_say("%s (%s) is incomplete: %s; for what it has, run: %s", name, size,
			    trouble->message, next);
	else
		command_say("wrote %s (%s); next, run: %s", name, size, next);
}

/* Fails only if the program never ran. */
static bool run(struct child *child, const char *path, char **command, const char *name,
		const Output *output, const struct settings *settings, GError **error)
{
	g_autofree char *libraries = installation_libraries(error);
	g_autoptr(Collector) collector =
		libraries ? collector_start(output_path(output), error) : NULL;

	if (!collector)
		return false;

	g_autofree char *wanted = settings_format(settings);
	g_autofree char *handover = g_strconcat(collector_handover(collector), wanted, NULL);
	g_auto(GStrv) environment = program_environment(libraries, handover);

	if (!child_start(child, path, command, environment, error))
		return false;
	child_wait(child);

	/* Whoever has just killed the program should not have to interrupt a second time. */
	int interrupts = child->interrupted && WIFSIGNALED(child->status) ? -1 : child->signals;
	g_autoptr(GError) trouble = NULL;
	unsigned images = 0;

	collector_finish(collector, interrupts, &images, &trouble);
	g_clear_pointer(&collector, collector_free);
	if (!trouble && images == 0)
		g_set_error(
			&trouble, WEFT_ERROR, ERROR_FAILED,
			"the program ran without weft's library, or could not reach the collector");
	output_finish(output, &trouble);
	summarize(name, output, trouble);
	return true;
}

/* Returns the program and its arguments. GLib would take the word after a bare --cpu for its HZ. */
static GStrv parse(char **argv, const GOptionEntry *options, GError **error)
{
	unsigned count = g_strv_length(argv);
	g_autofree char **words = g_memdup2(argv, (count + 1) * sizeof *argv);

	for (unsigned i = 1; i < count; i++) {
		if (g_str_equal(words[i], "--cpu"))
			words[i] = "--cpu=" G_STRINGIFY(CPU_HZ_DEFAULT);
	}

	g_auto(GStrv) command = command_parse(words, &help, options, error);

	return command ? g_strdupv(argv + count - g_strv_length(command)) : NULL;
}

int command_record(char **argv, GError **error)
{
	g_autofree char *folder = NULL;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
		  "Write the trace here (" DEFAULT_TRACE "); the last one becomes DIR.old", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) command = parse(argv, options, error);
	const char *name = folder ? folder : DEFAULT_TRACE;
	const struct settings *settings = command ? settings_chosen(error) : NULL;
	struct child child;

	if (!settings)
		return 0;
	if (!command[0])
		return fail_as(error, ERROR_USAGE, "no program given");
	if (!*name)
		return fail_as(error, ERROR_USAGE, "the output folder's name is empty");
	child_init(&child);

	g_autofree char *path = program_find(command[0], error);

	if (!path || !session_ensure_daemon(error))
		return 0;

	g_autoptr(Output) output = output_create(name, command, error);

	if (!output)
		return 0;
	if (!run(&child, path, command, name, output, settings, error)) {
		output_abandon(output);
		return 0;
	}
	return child_pass_on_status(&child);
}
