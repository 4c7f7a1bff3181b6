#include "analysis/findings/finder.h"

/* Off the critical path, a finding takes at least this share of the threads' busy time. */
#define OFF_PATH_PERCENT_MIN 10

const char *finder_text(const Finder *finder, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	va_end(arguments);
	return g_string_chunk_insert(finder->findings->texts, valid);
}

const char *finder_amount(const Finder *finder, uint64_t amount, Unit unit)
{
	g_autofree char *text = format_amount(amount, unit);

	return finder_text(finder, "%s", text);
}

const char *finder_percent(const Finder *finder, uint64_t part, uint64_t whole)
{
	g_autofree char *text = format_percent(MIN(part, whole), whole);

	return finder_text(finder, "%s", text);
}

const char *finder_function(const Finder *finder, const Stack *stack)
{
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_short_name(own_frame(stack), name);
	return finder_text(finder, "%s", name->str);
}

const char *finder_process(const Finder *finder, const Process *process)
{
	if (profile_processes(finder->profile) < 2)
		return NULL;

	g_autofree char *program = process_program(process);
	g_autofree char *name = g_path_get_basename(*program ? program : "process");

	return finder_text(finder, "%s (pid %s)", name, process->label);
}

const char *finder_call(const Finder *finder, enum lock_kind kind, const char *object)
{
	static const char *const names[LOCK_KINDS + 1] = {
		[WAIT_FILE] = "file I/O",
		[WAIT_PIPE] = "pipe I/O",
		[WAIT_SOCKET] = "socket I/O",
		[WAIT_DEVICE] = "device I/O",
		[WAIT_FSYNC] = "fsync",
		[WAIT_POLL] = "poll",
		[WAIT_SLEEP] = "sleep",
		[WAIT_PAGE_FAULT] = "page faults",
		[WAIT_STOPPED] = "a stop by a signal or a debugger",
		[WAIT_SYSTEM_CALL] = "a system call",
		[WAIT_INTERNAL_LOCK] = "a wait for a library's internal lock",
	};
	const char *name = names[MIN(kind, LOCK_KINDS)];

	if (wait_kind_is_for_thread(kind))
		return "a wait for a thread to end";
	if (!name && object)
		return finder_text(finder, "a wait for %s", object);
	if (!name)
		return finder_text(finder, "a wait of the kind \"%s\"", wait_kind_of(kind)->name);
	if (!object)
		return name;
	return finder_text(finder, "%s %s %s", name, kind == WAIT_FSYNC ? "of" : "on", object);
}

Finding *finder_add(Finder *finder, const char *code, Effect effect, uint64_t amount)
{
	Finding *finding = g_new(Finding, 1);

	*finding = (Finding){ .code = code,
			      .effect = effect,
			      .amount = amount,
			      .evidence = g_array_new(false, false, sizeof(Evidence)) };
	g_ptr_array_add(finder->findings->list, finding);
	return finding;
}

static const char *describe_gain(const Finder *finder, uint64_t ns)
{
	const Path *path = finder->path;

	return finder_text(finder, "Gain: at most %s of %s%s.", finder_duration(finder, ns),
			   finder_duration(finder, path->elapsed_ns),
			   path->scope == PATH_OF_WORK ? " of work" : "");
}

Finding *finder_add_time(Finder *finder, const char *code, uint64_t path_ns, uint64_t threads_ns)
{
	bool is_on_path = finder->path && path_ns >= finder->least_ns;
	uint64_t least_ns = finder->least_ns;

	if (finder->path)
		least_ns = MAX(least_ns, finder->busy_ns / 100 * OFF_PATH_PERCENT_MIN);
	/* Only the path is narrowed by --under. */
	if (!is_on_path && (threads_ns < least_ns || finder->profile->selection.under))
		return NULL;

	Finding *finding = is_on_path ? finder_add(finder, code, EFFECT_PATH, path_ns)
				      : finder_add(finder, code, EFFECT_THREADS, threads_ns);

	if (is_on_path)
		finding->gain = describe_gain(finder, path_ns);
	else if (finder->path && path_ns)
		finding->gain = finder_text(finder, "Only %s of it is on the critical path.",
					    finder_duration(finder, path_ns));
	else if (finder->path)
		finding->gain = "It is off the critical path.";
	return finding;
}

void finding_add_evidence(Finding *finding, const char *role, const Stack *stack,
			  const char *remark)
{
	g_array_append_vals(finding->evidence, &(Evidence){ role, stack, remark }, 1);
}

const Stack *finder_unlabelled(const Finder *finder, const Stack *stack)
{
	return stack->depth > 1 && !stack->frames[0]->binary
		       ? stacks_from(finder->profile->stacks, stack, 1)
		       : stack;
}
