#include "analysis/profile/profile.h"

#include "analysis/profile/hosts.h"
#include "analysis/profile/scope.h"
#include "analysis/profile/subject.h"

static void free_process(void *process)
{
	g_free(((Process *)process)->command);
	g_free(process);
}

static void free_note(void *note)
{
	g_free(((Note *)note)->message);
	g_free(note);
}

Profile *profile_new(const Subject *const *subjects)
{
	Profile *profile = g_new0(Profile, 1);

	profile->subjects = subjects;
	profile->symbols = symbols_new();
	profile->stacks = stacks_new();
	profile->recordings = g_ptr_array_new();
	profile->hosts = g_ptr_array_new_with_free_func((GDestroyNotify)host_free);
	profile->processes = g_ptr_array_new_with_free_func(free_process);
	profile->other_processes = g_ptr_array_new_with_free_func(free_process);
	profile->texts = g_string_chunk_new(4096);
	profile->notes = g_ptr_array_new_with_free_func(free_note);
	profile->idle_scopes = g_ptr_array_new_with_free_func((GDestroyNotify)scope_free);
	profile->not_idle_scopes = g_ptr_array_new_with_free_func((GDestroyNotify)scope_free);
	for_each_subject(subject, subjects) {
		if (subject->new_result)
			profile_set_result(profile, subject, subject->new_result());
	}
	return profile;
}

void profile_set_result(Profile *profile, const Subject *subject, void *result)
{
	void **slot = &profile->results[profile_subject_index(profile, subject)];

	if (*slot)
		subject->free_result(*slot);
	*slot = result;
}

void profile_free(Profile *profile)
{
	for_each_subject(subject, profile->subjects)
		profile_set_result(profile, subject, NULL);
	g_clear_pointer(&profile->under, scope_free);
	g_ptr_array_unref(profile->idle_scopes);
	g_ptr_array_unref(profile->not_idle_scopes);
	g_free(examples_take(&profile->thread_names));
	g_ptr_array_unref(profile->notes);
	g_string_chunk_free(profile->texts);
	g_ptr_array_unref(profile->processes);
	g_ptr_array_unref(profile->other_processes);
	stacks_free(profile->stacks);
	g_ptr_array_unref(profile->hosts);
	g_ptr_array_unref(profile->recordings);
	if (!profile->selection.symbols)
		symbols_free(profile->symbols);
	g_free(profile);
}

bool profile_is_complete(const Profile *profile)
{
	for_each_item(const Note *, note, profile->notes) {
		if (note_is_gap(note))
			return false;
	}
	return true;
}

bool profile_has_loss(const Profile *profile)
{
	for_each_item(const Note *, note, profile->notes) {
		if (note->is_loss)
			return true;
	}
	return false;
}

bool profile_has_blind_spot(const Profile *profile, const Subject *subject)
{
	for_each_item(const Note *, note, profile->notes) {
		if (note->hidden_subjects & profile_subject_bit(profile, subject))
			return true;
	}
	return false;
}

uint64_t profile_duration_ns(const Profile *profile)
{
	return host_summary(profile, NULL).duration_ns;
}

unsigned profile_processes(const Profile *profile)
{
	return host_summary(profile, NULL).processes;
}

uint64_t profile_threads(const Profile *profile)
{
	return host_summary(profile, NULL).threads;
}

const char *profile_intern(Profile *profile, char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	g_free(text);
	return g_string_chunk_insert_const(profile->texts, valid);
}

bool profile_has_weft_events_for(const Profile *profile, const Process *process)
{
	for (unsigned i = 0; process->classic && i < profile->processes->len; i++) {
		const Process *other = profile->processes->pdata[i];

		if (!other->classic && other->host == process->host &&
		    (!process->pid || other->pid == process->pid))
			return true;
	}
	return false;
}

bool selection_has_process(const Selection *selection, const Process *process)
{
	return (!selection->pid || selection->pid == process->pid) &&
	       (!selection->executable || process_runs(process, selection->executable));
}

static bool path_ends_with(const char *path, const char *name)
{
	if (!path || !g_str_has_suffix(path, name))
		return false;

	size_t start = strlen(path) - strlen(name);

	return start == 0 || path[start - 1] == '/';
}

bool process_runs(const Process *process, const char *name)
{
	g_autofree char *program = process_program(process);
	g_autofree char *base = g_path_get_basename(name);

	/* Classic events have only the name of the main thread, which the kernel has cut short. */
	if (process->classic)
		return strncmp(process->command, base, THREAD_NAME_SIZE - 1) == 0;
	while (g_str_has_prefix(name, "./") || g_str_has_prefix(name, "../"))
		name = strchr(name, '/') + 1;
	return path_ends_with(process->executable, name) || path_ends_with(program, name);
}

char *process_executable_name(const Process *process)
{
	g_autofree char *program =
		process->classic ? g_strdup(process->command) : process_program(process);
	const char *path = process->executable ?: program;

	return *path ? g_path_get_basename(path) : g_strdup("");
}

char *process_program(const Process *process)
{
	return g_strndup(process->command, strcspn(process->command, " "));
}

char *process_describe(const Process *process, const Profile *profile)
{
	g_autofree char *program = process_program(process);
	bool several = profile->hosts->len > 1;
	g_autofree char *pid = g_strdup_printf("pid %d%s%s", process->pid, several ? " on " : "",
					       several ? process->host : "");

	return *program ? g_strdup_printf("%s (%s)", program, pid) : g_steal_pointer(&pid);
}

static void add_note(Profile *profile, Note note, const char *format, va_list arguments)
{
	g_autofree char *message = g_strdup_vprintf(format, arguments);

	note.message = g_utf8_make_valid(message, -1);
	g_ptr_array_add(profile->notes, g_memdup2(&note, sizeof note));
}

void profile_note(Profile *profile, const char *code, bool is_loss, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(profile, (Note){ .code = code, .is_loss = is_loss }, format, arguments);
	va_end(arguments);
}

void profile_note_examples(Profile *profile, Examples *examples, const char *code, bool is_loss,
			   const char *before, const char *after)
{
	g_autofree char *list = examples_take(examples);

	if (list)
		profile_note(profile, code, is_loss, "%s%s%s", before, list, after);
}

void profile_note_blind_spot(Profile *profile, const char *code, unsigned hidden_subjects,
			     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(profile, (Note){ .code = code, .hidden_subjects = hidden_subjects }, format,
		 arguments);
	va_end(arguments);
}
