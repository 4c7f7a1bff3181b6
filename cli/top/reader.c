#include "cli/top/reader.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/top/letter.h"
#include "cli/top/panes.h"

#define FRAMES_MAX 1000
#define BINARIES_MAX 512

struct request {
	TextStyle style;
	uint64_t least_ns;
};

enum answer {
	ANSWER_PANES = 1,
	ANSWER_LAST_PANES,
	ANSWER_FAILED,
};

static bool is_worn(Symbols *symbols, unsigned frames)
{
	g_autoptr(GList) binaries = symbols_binaries(symbols);

	return frames >= FRAMES_MAX || g_list_length(binaries) > BINARIES_MAX;
}

static _Noreturn void serve(const Reader *reader)
{
	int channel = reader->channel;
	Symbols *symbols = symbols_new();
	struct request request;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "weft-reader");
	for (unsigned frames = 1; letter_receive_bytes(channel, &request, sizeof request);
	     frames++) {
		g_autoptr(GError) error = NULL;
		g_auto(Window) window = { 0 };

		if (!window_load(&window, reader->plan, reader->span_ns, reader->scratch, symbols,
				 &error)) {
			letter_send(channel, ANSWER_FAILED, error->message);
			continue;
		}

		g_autofree char *panes = window.span_ns < request.least_ns
						 ? g_strdup("")
						 : panes_format(&window, &request.style);

		letter_send(channel, is_worn(symbols, frames) ? ANSWER_LAST_PANES : ANSWER_PANES,
			    panes);
	}
	_exit(0);
}

static bool start(Reader *reader, GError **error)
{
	pid_t pid = letter_fork(&reader->channel, error);

	if (pid < 0)
		return false;
	if (pid == 0)
		serve(reader);
	reader->pid = pid;
	return true;
}

char *reader_read(Reader *reader, const TextStyle *style, uint64_t least_ns, GError **error)
{
	struct request request = { *style, least_ns };
	char *text = NULL;

	if (!reader->pid && !start(reader, error))
		return NULL;
	send(reader->channel, &request, sizeof request, MSG_NOSIGNAL);

	unsigned answer = letter_receive(reader->channel, &text);

	if (answer != ANSWER_PANES)
		reader_stop(reader);
	if (answer == ANSWER_PANES || answer == ANSWER_LAST_PANES)
		return text;
	g_set_error_literal(error, WEFT_ERROR, ERROR_FAILED,
			    answer ? text : "the process that reads the events died");
	g_free(text);
	return NULL;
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
