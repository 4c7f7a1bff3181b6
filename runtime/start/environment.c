#include "runtime/start/environment.h"

#include <elf.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "runtime/start/ptracer.h"
#include "weft/attach.h"

#define PRELOAD "LD_PRELOAD="

static char variable[sizeof ATTACH_VARIABLE + ATTACH_HANDOVER_SIZE] = ATTACH_VARIABLE "=";
static char library_path[ATTACH_LIBRARY_SIZE];

/* Returns NULL unless @entry begins with @prefix. */
static char *value_of(char *entry, const char *prefix)
{
	return strncmp(entry, prefix, strlen(prefix)) == 0 ? entry + strlen(prefix) : NULL;
}

static size_t count_entries(char *const environment[])
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

static void copy_text(char *to, size_t size, const char *from, const char *separators)
{
	size_t length = strcspn(from, separators);

	length = length < size ? length : 0;
	memcpy(to, from, length);
	to[length] = '\0';
}

void environment_pass_on(const char *handover, const char *library)
{
	CMM_STORE_SHARED(*library_path, '\0');
	/* LD_PRELOAD has no way to quote its separators. */
	if (!*library || strpbrk(library, ": "))
		return;
	copy_text(variable + sizeof ATTACH_VARIABLE, ATTACH_HANDOVER_SIZE, handover, "");
	copy_text(library_path, sizeof library_path, library, "");
}

/* @added are the last two entries of the environment. */
static bool take_added(char **added, struct start_settings *settings)
{
	const char *preload = value_of(added[0], PRELOAD);
	const char *handover = value_of(added[1], ATTACH_VARIABLE "=");
	char library[ATTACH_LIBRARY_SIZE];

	if (!preload || !handover || !start_settings_parse(settings, handover))
		return false;
	copy_text(library, sizeof library, preload, ":");
	environment_pass_on(handover, library);
	/* Go looks for the auxiliary vector after the first NULL, so the rest must be an entry. */
	added[0] = NULL;
	added[1] = (char *)AT_IGNORE;
	return true;
}

enum environment_source environment_read(char **environment, struct start_settings *settings)
{
	size_t count = count_entries(environment);

	if (count >= 2 && take_added(&environment[count - 2], settings))
		return ENVIRONMENT_OF_ATTACH;
	for (size_t i = 0; i < count; i++) {
		const char *handover = value_of(environment[i], HANDOVER_VARIABLE "=");

		if (!handover)
			continue;
		if (!start_settings_parse(settings, handover))
			break;
		ptracer_init(environment[i]);
		return ENVIRONMENT_OF_RECORD;
	}
	return ENVIRONMENT_NONE;
}

/* The dynamic linker uses the last LD_PRELOAD, so ours has to repeat the program's. */
static const char *own_preload(char *const environment[])
{
	const char *found = "";

	for (; environment && *environment; environment++)
		found = value_of(*environment, PRELOAD) ?: found;
	return found;
}

size_t environment_room(char *const environment[])
{
	if (!CMM_LOAD_SHARED(*library_path))
		return 0;
	return (count_entries(environment) + 3) * sizeof *environment + sizeof PRELOAD +
	       sizeof library_path + strlen(own_preload(environment));
}

char *const *environment_extend(char *const environment[], void *room, size_t size)
{
	size_t needed = environment_room(environment);

	/* The dynamic linker would complain of a library that it cannot read. */
	if (!needed || needed > size || access(library_path, R_OK) != 0)
		return environment;

	size_t count = count_entries(environment);
	const char *others = own_preload(environment);
	char **extended = room;
	char *preload = (char *)&extended[count + 3];

	for (size_t i = 0; i < count; i++)
		extended[i] = environment[i];
	stpcpy(stpcpy(stpcpy(stpcpy(preload, PRELOAD), library_path), *others ? ":" : ""), others);
	extended[count] = preload;
	extended[count + 1] = variable;
	extended[count + 2] = NULL;
	return extended;
}
