#include "collector/relay.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/descriptor.h"

#define CONTROL_PORT "5342"

/* A host that has vanished is noticed after this many keep-alive probes, at this interval. */
#define PROBES 5
#define PROBE_INTERVAL_S 3

static void set_option(int connection, int level, int name, int value)
{
	setsockopt(connection, level, name, &value, sizeof value);
}

int relay_connect(const Plan *plan)
{
	/* This captures the protocol, the host without any brackets, and the first port. */
	g_auto(GStrv) parts =
		g_regex_split_simple("^(\\w+)://(?|\\[(.*?)\\]|([^:/]+)):?(\\d*)", plan->url, 0, 0);
	struct addrinfo wanted = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *address;

	if (g_strv_length(parts) < 4)
		return -1;
	wanted.ai_family = g_str_has_suffix(parts[1], "6") ? AF_INET6 : AF_INET;
	if (getaddrinfo(parts[2], *parts[3] ? parts[3] : CONTROL_PORT, &wanted, &address) != 0)
		return -1;

	int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	set_option(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_INTERVAL_S);
	set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_INTERVAL_S);
	set_option(connection, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
	if (connection >= 0 && connect(connection, address->ai_addr, address->ai_addrlen) != 0 &&
	    errno != EINPROGRESS)
		descriptor_close(&connection);
	freeaddrinfo(address);
	return connection;
}
