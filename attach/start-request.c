#include "attach/start-request.h"

#include <stdlib.h>

#include "os/proc.h"

/* The kernel shows this for a user that a namespace does not map. */
#define OVERFLOW_UID 65534

/* The positions of three fields in HANDOVER_VARIABLE. */
#define FIELD_UID 2
#define FIELD_FILTERS 4
#define FIELD_WAKER_TABLE 5

/* Returns our user's id as the process sees it. */
static unsigned long translate_uid(const RemoteProcess *process)
{
	g_autofree char *map = remote_process_file(process, process->tid, "uid_map");
	unsigned long uid = geteuid();

	if (proc_shares_namespace(process->tid, "user"))
		return uid;
	for (char *at = map; *at && strchr(at, '\n'); at = strchr(at, '\n') + 1) {
		unsigned long inside = strtoul(at, &at, 10);
		unsigned long outside = strtoul(at, &at, 10);

		if (uid - outside < strtoul(at, &at, 10))
			return inside + uid - outside;
	}
	return OVERFLOW_UID;
}

static void replace(char **field, long long number)
{
	g_free(*field);
	*field = g_strdup_printf("%lld", number);
}

struct attach_request start_request_make(const RemoteProcess *process, const Library *library,
					 const char *handover)
{
	struct attach_request request = { .magic = ARENA_MAGIC, .action = ATTACH_START };
	g_autofree char *status = remote_process_file(process, process->tid, "status");
	g_auto(GStrv) fields = g_strsplit(handover, ":", -1);

	replace(&fields[FIELD_UID], (long long)translate_uid(process));
	/* The injector checks these filters, so they are no reason to leave a child alone. */
	replace(&fields[FIELD_FILTERS], (long long)handover_count_filters(status));
	if (!proc_shares_namespace(process->tid, "ipc"))
		replace(&fields[FIELD_WAKER_TABLE], -1);

	g_autofree char *adapted = g_strjoinv(":", fields);

	g_strlcpy(request.handover, adapted, sizeof request.handover);
	if (library_is_visible(library, process) && strlen(library->path) < sizeof request.library)
		g_strlcpy(request.library, library->path, sizeof request.library);
	return request;
}
