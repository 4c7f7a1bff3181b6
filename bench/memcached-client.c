/*
 * Usage: memcached-client PORT PID BATCHES. Sends the memcached on 127.0.0.1 that many batches of
 * set + get over each connection, and prints the milliseconds of CPU time that the server took.
 * It does so again for each line of the standard input.
 */
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "bench/workload.h"

enum {
	CONNECTIONS = 4,
	KEYS = 16,
	PAIRS_PER_BATCH = 64,
	BATCH_SIZE_MAX = PAIRS_PER_BATCH * 64,
};

struct text {
	char bytes[BATCH_SIZE_MAX];
	size_t size;
};

static struct text request, reply;
static int connections[CONNECTIONS];
static clockid_t server_clock;
static long batches;

/* Every set stores the same value, so the reply is known however the connections interleave. */
static void compose_batch(void)
{
	for (int i = 0; i < PAIRS_PER_BATCH; i++) {
		int key = i % KEYS;

		request.size += sprintf(request.bytes + request.size,
					"set key%d 0 0 5\r\nvalue\r\nget key%d\r\n", key, key);
		reply.size += sprintf(reply.bytes + reply.size,
				      "STORED\r\nVALUE key%d 0 5\r\nvalue\r\nEND\r\n", key);
	}
}

static int connect_to(long port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int connection = socket(AF_INET, SOCK_STREAM, 0);

	if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) != 0)
		err(1, "cannot connect to port %ld", port);
	return connection;
}

static void exchange_batch(void)
{
	char received[BATCH_SIZE_MAX];

	for (int i = 0; i < CONNECTIONS; i++) {
		if (send(connections[i], request.bytes, request.size, 0) != (ssize_t)request.size)
			err(1, "cannot send");
	}
	for (int i = 0; i < CONNECTIONS; i++) {
		if (recv(connections[i], received, reply.size, MSG_WAITALL) !=
			    (ssize_t)reply.size ||
		    memcmp(received, reply.bytes, reply.size) != 0)
			errx(1, "the server's reply is wrong");
	}
}

static double time_server_ms(void)
{
	long long began_ns = clock_ns(server_clock);

	for (long i = 0; i < batches; i++)
		exchange_batch();
	return (double)(clock_ns(server_clock) - began_ns) / 1e6;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: memcached-client PORT PID BATCHES");
	if (clock_getcpuclockid(number_parse(argv[2]), &server_clock) != 0)
		errx(1, "cannot read the CPU time of process %s", argv[2]);
	compose_batch();
	for (int i = 0; i < CONNECTIONS; i++)
		connections[i] = connect_to(number_parse(argv[1]));
	batches = number_parse(argv[3]);
	take_turns(time_server_ms);
	return 0;
}
