#include "session/control.h"

#include <sys/stat.h>
#include <sys/un.h>

#include "os/descriptor.h"
#include "session/daemon.h"

#define BACKLOG 16

/*
 * A socket's path must be short, so this reaches the folder through a descriptor. @attach is bind()
 * or connect().
 */
static int open_socket(const char *folder, int flags, __typeof__(bind) *attach)
{
	g_auto(Descriptor) directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int channel =
		directory < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_NAME,
		   directory);
	if (channel >= 0 && (fchmod(channel, 0600) != 0 ||
			     attach(channel, (struct sockaddr *)&address, sizeof address) != 0))
		descriptor_close(&channel);
	return channel;
}

int control_listen(const char *folder)
{
	control_close(-1, folder);

	int listener = open_socket(folder, SOCK_NONBLOCK, bind);

	if (listener >= 0)
		listen(listener, BACKLOG);
	return listener;
}

void control_close(int listener, const char *folder)
{
	g_autofree char *path = g_build_filename(folder, CONTROL_NAME, NULL);

	unlink(path);
	descriptor_close(&listener);
}

char *control_request(const char *folder, enum message_kind request, GError **error)
{
	struct timeval timeout = { .tv_sec = 2 * DAEMON_SNAPSHOT_TIMEOUT_S };
	g_auto(Descriptor) channel = open_socket(folder, 0, connect);

	if (channel < 0)
		return fail_null(error, "%s %s; name the folder of a running 'weft record' with -i",
				 errno == EACCES ? "you may not enter" : "nothing is recording to",
				 folder);
	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	protocol_send(channel, request, "%s", "");

	struct message reply = protocol_receive(channel);

	if (reply.kind == MESSAGE_DONE)
		return g_strdup(reply.text);
	return fail_null(error, "%s", reply.kind ? reply.text : "the recording did not answer");
}
