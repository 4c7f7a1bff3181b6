#include "cli/top/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/top/message.h"
#include "cli/top/panes.h"
#include "os/file-tree.h"
#include "os/fork.h"
#include "privileges/drop-root.h"
#include "privileges/safe-path.h"

/* The process is replaced when it reaches either limit. */
#define FRAMES_MAX 1000
#define BINARIES_MAX 512

struct request {
	TextOptions style;
	uint64_t min_span_ns;
	WindowSnapshot snapshot;
};

enum answer {
	ANSWER_PANES = 1,
	ANSWER_LAST_PANES, /* The process also asks to be replaced. */
	ANSWER_FAILED,
};

static bool should_retire(Symbols *symbols, unsigned frames)
{
	g_autoptr(GList) binaries = symbols_binaries(symbols);

	return frames >= FRAMES_MAX || g_list_length(binaries) > BINARIES_MAX;
}

/* Gives up root if necessary. Returns a path to the snapshots that still works then, or NULL. */
static char *prepare_process(const Reader *reader, Symbols *symbols, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(reader->scratch);
	g_autofree char *name = g_path_get_basename(reader->scratch);
	g_autoptr(GPtrArray) caches = g_ptr_array_new_with_free_func(g_free);
	Credentials user = { 0 };

	fork_close_inherited(reader->channel, STDERR_FILENO);

	g_autofree char *pinned = safe_path_of(open(parent, O_PATH | O_CLOEXEC));

	if ((credentials_are_root() && !users_choose_reader(reader->users, &user, error)) ||
	    !drop_root(&user, reader->users, caches, error))
		return NULL;
	for (unsigned i = 0; i < caches->len; i++)
		symbols_add_folder(symbols, caches->pdata[i]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "weft-reader");
	return g_build_filename(pinned, name, NULL);
}

static _Noreturn void serve(const Reader *reader)
{
	int channel = reader->channel;
	Symbols *symbols = symbols_new();
	GError *start_error = NULL;
	char *folder = prepare_process(reader, symbols, &start_error);
	Selection selection = *reader->selection;
	struct request request;

	selection.symbols = symbols;
	if (!folder) {
		top_message_send(channel, ANSWER_FAILED, start_error->message);
		_exit(1);
	}
	for (unsigned frames = 1; top_message_receive_bytes(channel, &request, sizeof request);
	     frames++) {
		g_autoptr(GError) error = NULL;
		g_auto(Window) window = { 0 };

		if (!window_load(&window, &request.snapshot, folder, selection, &error)) {
			top_message_send(channel, ANSWER_FAILED, error->message);
			continue;
		}

		g_autofree char *panes = window.span_ns < request.min_span_ns
						 ? g_strdup("")
						 : panes_format(&window, &request.style);

		top_message_send(channel,
				 should_retire(symbols, frames) ? ANSWER_LAST_PANES : ANSWER_PANES,
				 panes);
	}
	_exit(0);
}

static bool start_process(Reader *reader, GError **error)
{
	pid_t pid = fork_with_socket(&reader->channel, error);

	if (pid < 0)
		return false;
	if (pid == 0)
		serve(reader);
	reader->pid = pid;
	reader->users_known = reader->users->len;
	return true;
}

/*
 * Makes root's snapshot readable for the unprivileged process. That process chose its user when it
 * started, so it is replaced when the snapshot shows a new user.
 */
static bool share_snapshot(Reader *reader, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(reader->scratch);

	if (!credentials_are_root())
		return true;
	users_find(reader->users, reader->scratch);
	if (reader->users->len != reader->users_known)
		reader_stop(reader);
	return file_tree_make_readable(parent) ||
	       fail(error, "cannot write to %s: %s", parent, g_strerror(errno));
}

static char *request_panes(Reader *reader, const struct request *request, GError **error)
{
	char *text = NULL;

	if (!reader->pid && !start_process(reader, error))
		return NULL;
	send(reader->channel, request, sizeof *request, MSG_NOSIGNAL);

	unsigned answer = top_message_receive(reader->channel, &text);

	if (answer != ANSWER_PANES)
		reader_stop(reader);
	if (answer == ANSWER_PANES || answer == ANSWER_LAST_PANES)
		return text;
	g_set_error_literal(error, WEFT_ERROR, ERROR_FAILED,
			    answer ? text : "the process that reads the events died");
	g_free(text);
	return NULL;
}

char *reader_read(Reader *reader, const TextOptions *style, uint64_t min_span_ns, GError **error)
{
	struct request request = { .style = *style, .min_span_ns = min_span_ns };
	g_autofree char *parent = g_path_get_dirname(reader->scratch);
	char *panes = NULL;

	g_mkdir_with_parents(parent, 0700);
	if (window_take_snapshot(&request.snapshot, reader->plan, reader->span_ns, reader->scratch,
				 error) &&
	    share_snapshot(reader, error))
		panes = request_panes(reader, &request, error);
	file_tree_remove(reader->scratch);
	return panes;
}

void reader_stop(Reader *reader)
{
	if (!reader->pid)
		return;
	close(reader->channel);
	kill(reader->pid, SIGKILL);
	waitpid(reader->pid, NULL, 0);
	reader->pid = 0;
}
