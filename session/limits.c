#include "session/limits.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "session/channel.h"
#include "weft/arena.h"

/* The address space for the collector's code, libraries and thread stacks. */
#define COLLECTOR_SIZE (64 << 20)

/* The collector opens this many descriptors, and one more for each CPU's buffer. */
#define COLLECTOR_DESCRIPTORS 18

/* A session daemon opens at least this many as it starts. */
#define DAEMON_DESCRIPTORS 48

struct limit {
	int resource;
	char flag;
	unsigned unit; /* The unit that ulimit counts it in. */
	const char *what;
	rlim_t usual; /* A hard limit below this is tight. */
};

enum {
	DESCRIPTORS,
	ADDRESS_SPACE,
	FILE_SIZE
};

static const struct limit limits[] = {
	[DESCRIPTORS] = { RLIMIT_NOFILE, 'n', 1, "open files", 1024 },
	[ADDRESS_SPACE] = { RLIMIT_AS, 'v', 1024, "address space", RLIM_INFINITY },
	[FILE_SIZE] = { RLIMIT_FSIZE, 'f', 1024, "the size of files", RLIM_INFINITY },
	{ RLIMIT_DATA, 'd', 1024, "data", RLIM_INFINITY },
	{ RLIMIT_CPU, 't', 1, "CPU time", RLIM_INFINITY },
};

static struct rlimit current(const struct limit *limit)
{
	struct rlimit value = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(limit->resource, &value);
	return value;
}

/*
 * The collector and the daemon raise their soft limits, so only the hard ones matter for them. The
 * program does not, and the limit on file size applies to the arena that it creates.
 */
static bool require(int which, uint64_t needed, GError **error)
{
	const struct limit *limit = &limits[which];
	uint64_t value = which == FILE_SIZE ? current(limit).rlim_cur : current(limit).rlim_max;

	return value >= needed ||
	       fail(error,
		    "the limit on %s, 'ulimit -%c %" PRIu64 "', is too low: recording needs at "
		    "least %" PRIu64 ". To limit only the program, record 'prlimit OPTION PROGRAM'",
		    limit->what, limit->flag, value / limit->unit,
		    (needed + limit->unit - 1) / limit->unit);
}

bool limits_check(GError **error)
{
	uint64_t buffers = channel_buffer_budget() * channel_cpu_count();

	return require(DESCRIPTORS, COLLECTOR_DESCRIPTORS + channel_cpu_count(), error) &&
	       require(ADDRESS_SPACE, COLLECTOR_SIZE + buffers + sizeof(struct arena), error) &&
	       require(FILE_SIZE, arena_file_size(0), error);
}

bool limits_check_for_daemon(GError **error)
{
	return require(DESCRIPTORS, DAEMON_DESCRIPTORS, error);
}

char *limits_describe_tight(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (const struct limit *limit = limits; limit < limits + G_N_ELEMENTS(limits); limit++) {
		uint64_t hard = current(limit).rlim_max;

		if (hard < limit->usual)
			g_string_append_printf(text, "%sulimit -%c %" PRIu64, text->len ? ", " : "",
					       limit->flag, hard / limit->unit);
	}
	return text->len ? g_strdup(text->str) : NULL;
}

void limits_explain(GError **error)
{
	g_autofree char *tight = limits_describe_tight();

	if (tight)
		g_prefix_error(error, "the limits '%s' are most likely too low: ", tight);
}

void limits_raise(void)
{
	for (const struct limit *limit = limits; limit < limits + G_N_ELEMENTS(limits); limit++) {
		rlim_t hard = current(limit).rlim_max;
		rlim_t wanted = MAX(hard, limit->usual);

		/* Only a privileged process can raise a hard limit. */
		if (setrlimit(limit->resource, &(struct rlimit){ wanted, wanted }) != 0)
			setrlimit(limit->resource, &(struct rlimit){ hard, hard });
	}
}
