#include "cli/options/active-writer.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/lttng.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/piece.h"
#include "cli/options/console.h"
#include "session/daemon.h"

/* The state of several traces is the greatest of their states. */
enum files_state {
	FILES_CLOSED,
	FILES_UNKNOWN,
	FILES_OPEN,
};

static int open_in(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

static bool is_locked_by_recording(const char *folder)
{
	int marker = open_in(folder, MARKER_NAME);
	bool is_locked =
		marker >= 0 && flock(marker, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;

	if (marker >= 0)
		close(marker);
	return is_locked;
}

static bool has_ended(const char *folder)
{
	g_autofree char *command = NULL;
	g_autofree char *trouble = marker_read_trouble(folder, &command);

	return g_strcmp0(trouble, MARKER_UNFINISHED) != 0;
}

/* The kernel grants a lease only on a file that nobody has open for writing. */
static enum files_state inspect_trace(const char *trace)
{
	int metadata = open_in(trace, "metadata");
	enum files_state state = FILES_CLOSED;

	if (metadata < 0)
		return FILES_UNKNOWN;
	/* If a writer opens the file during the lease, we get a signal. SIGURG is harmless. */
	fcntl(metadata, F_SETSIG, SIGURG);
	if (fcntl(metadata, F_SETLEASE, F_RDLCK) != 0)
		state = errno == EAGAIN ? FILES_OPEN : FILES_UNKNOWN;
	close(metadata);
	return state;
}

static enum files_state inspect_traces(const char *folder)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	folder_find_traces(folder, traces);

	enum files_state combined = traces->len ? FILES_CLOSED : FILES_UNKNOWN;

	for (unsigned i = 0; i < traces->len; i++) {
		enum files_state state = inspect_trace(traces->pdata[i]);

		combined = MAX(combined, state);
	}
	return combined;
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static bool writes_to(const struct lttng_session *session, const char *folder)
{
	g_autofree char *output = session->snapshot_mode ? NULL : realpath(session->path, NULL);
	g_autofree char *chunks = output ? g_build_filename(output, PIECE_CHUNKS, NULL) : NULL;

	return output && !is_within(folder, chunks) &&
	       (is_within(output, folder) || is_within(folder, output));
}

/* A second result of find_sessions(). It is valid only if that returned in time. */
static char active_session[LTTNG_NAME_MAX];

/* Returns how many sessions write to the plan's folder, whether or not they are active. */
static int find_sessions(const Plan *plan)
{
	g_autofree struct lttng_session *sessions = NULL;
	int found = 0;

	active_session[0] = '\0';
	for (int i = lttng_list_sessions(&sessions); i-- > 0;) {
		if (!writes_to(&sessions[i], plan->folder))
			continue;
		found++;
		if (sessions[i].enabled)
			g_strlcpy(active_session, sessions[i].name, sizeof active_session);
	}
	return found;
}

static ActiveWriter ask_lttng(const char *folder, const char *name)
{
	enum files_state state = inspect_traces(folder);
	g_autofree char *real_path = state == FILES_CLOSED ? NULL : realpath(folder, NULL);
	int sessions = real_path ? daemon_call(find_sessions,
					       (&(Plan){ .session = "", .folder = real_path }))
				 : 0;

	if (sessions > 0 && active_session[0]) {
		g_autofree char *session = console_quote(active_session);

		return (ActiveWriter){
			g_strdup_printf(
				"%s is still being written, so its latest events are missing; first run 'lttng stop %s', or 'lttng rotate %s' and read the chunk that it names",
				name, session, session),
			true
		};
	}
	if (sessions > 0 || state != FILES_OPEN)
		return (ActiveWriter){ 0 };
	return (ActiveWriter){
		g_strdup_printf(
			"%s may still be being written, as a relay or another user's session has it open; where that session runs, use 'lttng stop' or 'lttng rotate' first",
			name),
		false
	};
}

ActiveWriter active_writer_find(const char *folder, const char *name)
{
	g_autofree char *snapshots = g_build_filename(folder, PIECE_SNAPSHOTS, NULL);

	/* A flight recorder's snapshot is complete by the time it gets its name. */
	if (g_file_test(snapshots, G_FILE_TEST_IS_DIR))
		return (ActiveWriter){ 0 };
	if (!is_locked_by_recording(folder))
		return ask_lttng(folder, name);
	/* A recording that has ended early keeps the lock for as long as its program runs. */
	if (has_ended(folder))
		return (ActiveWriter){ 0 };
	return (ActiveWriter){
		g_strdup_printf(
			"%s is still being written by 'weft record', so its latest events are missing; read it again once that has ended, or watch it with 'weft top'",
			name),
		true
	};
}
