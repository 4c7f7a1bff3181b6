#include "sampler/mappings.h"

#include <inttypes.h>
#include <stdio.h>

#include "os/descriptor.h"

#define DELETED " (deleted)"

static void clear_mapping(void *mapping)
{
	g_free(((struct mapping *)mapping)->path);
}

static struct mapping parse_line(char *line)
{
	struct mapping mapping = { .start = g_ascii_strtoull(line, &line, 16) };

	mapping.end = g_ascii_strtoull(line + (*line == '-'), &line, 16);
	line += strspn(line, " ");
	mapping.is_executable = memchr(line, 'x', strcspn(line, " ")) != NULL;
	mapping.offset = g_ascii_strtoull(line + strcspn(line, " "), &line, 16);
	line += strspn(line, " ");
	mapping.inode = g_ascii_strtoull(line + strcspn(line, " "), &line, 10);
	line += strspn(line, " ");
	mapping.path = g_strndup(line, strcspn(line, "\n"));
	if (g_str_has_suffix(mapping.path, DELETED))
		mapping.path[strlen(mapping.path) - strlen(DELETED)] = '\0';
	return mapping;
}

GArray *mappings_read(int tasks, pid_t tid)
{
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	g_autofree char *path = g_strdup_printf("%d/maps", tid);
	g_auto(Descriptor) descriptor = openat(tasks, path, O_RDONLY | O_CLOEXEC);
	FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	g_autofree char *line = NULL;
	size_t size = 0;

	g_array_set_clear_func(mappings, clear_mapping);
	if (!file)
		return mappings;
	descriptor_steal(&descriptor);
	while (getline(&line, &size, file) > 0) {
		struct mapping mapping = parse_line(line);

		g_array_append_val(mappings, mapping);
	}
	fclose(file);
	return mappings;
}
