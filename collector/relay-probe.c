#include "collector/relay-probe.h"

#include <glib.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>

#include "os/descriptor.h"

#define CONTROL_PORT "5342"
#define ANSWER_TIMEOUT_S 3

/* A host that has vanished is noticed after this many keep-alive probes, at this interval. */
#define PROBES 5
#define PROBE_INTERVAL_S 3

#define COMMAND_VERSION 5

/* Every client of a relay begins with this request. Its numbers are big-endian. */
struct version_request {
	uint64_t circuit;
	uint64_t payload_size;
	uint32_t command;
	uint32_t command_version;
	uint32_t major_and_minor[2];
};

static void set_option(int connection, int level, int name, int value)
{
	setsockopt(connection, level, name, &value, sizeof value);
}

/* The kernel accepts a connection for a relay that is stuck, and a proxy for one that has gone. */
static bool answers(int connection)
{
	uint32_t version[2];
	struct version_request request = { .payload_size = GUINT64_TO_BE(sizeof version),
					   .command = htonl(COMMAND_VERSION),
					   .major_and_minor = { htonl(2), htonl(13) } };

	return send(connection, &request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
	       recv(connection, version, sizeof version, MSG_WAITALL) == sizeof version;
}

int relay_probe_connect(const char *url)
{
	/* This captures the protocol, the host without any brackets, and the first port. */
	g_auto(GStrv) parts =
		g_regex_split_simple("^(\\w+)://(?|\\[(.*?)\\]|([^:/]+)):?(\\d*)", url, 0, 0);
	struct addrinfo wanted = { .ai_socktype = SOCK_STREAM };
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	struct addrinfo *address;

	if (g_strv_length(parts) < 4)
		return -1;
	wanted.ai_family = g_str_has_suffix(parts[1], "6") ? AF_INET6 : AF_INET;
	if (getaddrinfo(parts[2], *parts[3] ? parts[3] : CONTROL_PORT, &wanted, &address) != 0)
		return -1;

	int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	set_option(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_INTERVAL_S);
	set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_INTERVAL_S);
	set_option(connection, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
	if (connect(connection, address->ai_addr, address->ai_addrlen) != 0 || !answers(connection))
		descriptor_close(&connection);
	freeaddrinfo(address);
	return connection;
}
