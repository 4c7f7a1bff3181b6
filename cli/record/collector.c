#include "cli/record/collector.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cli/options/installation.h"
#include "os/descriptor.h"
#include "os/notice.h"
#include "session/session.h"

/* Between two messages, the collector makes at most three daemon calls, and checks the trace. */
#define MESSAGE_TIMEOUT_S (4 * DAEMON_CALL_TIMEOUT_S)

/* Outside the terminal's process group, the collector does not get Ctrl-C and Ctrl-Z. */
static void leave_terminal(void *unused G_GNUC_UNUSED)
{
	setsid();
}

static bool spawn(Collector *collector, GError **error)
{
	g_autofree char *path = installation_collector(error);
	g_auto(GStrv) environment = g_get_environ();
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *plan = plan_format(collector->plan);
	const char *argv[] = { path, plan, self, NULL };
	int ends[2];

	if (!path)
		return false;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return fail(error, "cannot make a socket: %s", g_strerror(errno));

	g_auto(Descriptor) its_end = ends[1];

	collector->channel = ends[0];
	environment = daemon_set_app_path(g_environ_unsetenv(environment, "LD_PRELOAD"));
	environment = g_environ_unsetenv(environment, "LTTNG_UST_REGISTER_TIMEOUT");
	environment = g_environ_setenv(environment, "LTTNG_UST_ALLOW_BLOCKING", "1", true);

	/*
	 * Pass a copy of standard error, because GLib replaces the original first. If ours is
	 * close-on-exec, it is only child_init()'s stand-in for a closed one.
	 */
	g_auto(Descriptor) notices = fcntl(STDERR_FILENO, F_GETFD) == 0
					     ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)
					     : open("/dev/null", O_WRONLY | O_CLOEXEC);

	return g_spawn_async_with_pipes_and_fds(
		NULL, argv, (const char *const *)environment,
		G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
		leave_terminal, NULL, its_end, -1, -1, &notices, (int[]){ COLLECTOR_NOTICE_FD }, 1,
		&collector->pid, NULL, NULL, NULL, error);
}

/* If the descriptor @signals becomes readable first, this succeeds with a message of kind 0. */
static bool await_message(Collector *collector, int signals, struct message *message,
			  GError **error)
{
	struct pollfd sources[] = { { collector->channel, POLLIN, 0 }, { signals, POLLIN, 0 } };
	int timeout_s =
		MESSAGE_TIMEOUT_S + (collector->plan->flight_bytes ? DAEMON_SNAPSHOT_TIMEOUT_S : 0);

	message->kind = 0;
	if (TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), timeout_s * 1000)) <= 0)
		return fail(error, "the collector did not answer within %d s", timeout_s);
	if (!sources[0].revents)
		return true;

	*message = protocol_receive(collector->channel);
	collector->finished = message->kind == MESSAGE_DONE || message->kind == MESSAGE_FAILED;
	if (message->kind == MESSAGE_FAILED)
		return fail(error, "%s", message->text);
	return message->kind ||
	       fail(error, "the collector died, so the rest of the run is missing");
}

bool collector_start(Collector *collector, const Plan *plan, GError **error)
{
	struct message message;

	*collector = (Collector){ .channel = -1, .plan = plan };
	if (!spawn(collector, error) || !await_message(collector, -1, &message, error))
		return false;
	collector->handover = g_strdup(message.text);
	return true;
}

bool collector_ask(Collector *collector, enum message_kind request, pid_t pid, GError **error)
{
	struct message reply;

	protocol_send(collector->channel, request, "%d", pid);
	do {
		if (!await_message(collector, -1, &reply, error))
			return false;
	} while (reply.kind == MESSAGE_WAITING);
	return !*reply.text || fail(error, "%s", reply.text);
}

bool collector_finish(Collector *collector, int fatal_signal, struct child *child, GError **error)
{
	struct message message;
	bool announced = false;

	/* If somebody has stopped the collector, it can still drain what fitted in the arenas. */
	kill(collector->pid, SIGCONT);
	protocol_send(collector->channel, MESSAGE_PROGRAM_ENDED, "%d", fatal_signal);
	if (collector->never_waits)
		protocol_send(collector->channel, MESSAGE_DETACH, "%s", "");
	while (await_message(collector, child ? child->signals : -1, &message, error)) {
		int number = child && !message.kind ? child_take_signal(child) : 0;

		if (message.kind == MESSAGE_DONE) {
			collector->images = strtoul(message.text, NULL, 10);
			return true;
		}
		if (message.kind == MESSAGE_GAPS) {
			collector->gaps = g_strdup(message.text);
		} else if (message.kind == MESSAGE_UNMATCHED) {
			collector->unmatched = g_strdup(message.text);
		} else if (!child || number == CHILD_STOP_WAITING) {
			protocol_send(collector->channel, MESSAGE_DETACH, "%s", "");
			child = NULL;
		} else if (number) {
			protocol_send(collector->channel, MESSAGE_SIGNAL, "%d", number);
		} else if (message.kind == MESSAGE_WAITING && !announced) {
			notice_print("the program has ended; waiting for %s more of its processes "
				     "(Ctrl-C ends the recording, and leaves them running)",
				     message.text);
			announced = true;
		}
	}
	return false;
}

void collector_stop(Collector *collector)
{
	g_autoptr(GError) error = NULL;

	if (!collector->pid)
		return;
	if (!collector->finished)
		kill(collector->pid, SIGKILL);
	waitpid(collector->pid, NULL, 0);
	if (!collector->finished && !session_end(collector->plan, &error))
		notice_print("%s", error->message);
	descriptor_close(&collector->channel);
	collector->pid = 0;
}
