#include "collector/listener.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "analysis/for-each.h"
#include "collector/network-namespace.h"
#include "collector/patch-service.h"
#include "collector/poller.h"
#include "collector/waker-table.h"
#include "os/descriptor.h"
#include "os/pidfd.h"

#define NAME_PREFIX "weft-"
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* Anybody can connect. Beyond this many connections without a greeting, the oldest is dropped. */
#define CLIENTS_MAX 256

/* The oldest is also dropped when fewer descriptors than this are left. */
#define SPARE_DESCRIPTORS 8

#define ACCEPTS_MAX 16

/* Under `ulimit -v`, the collector keeps this much address space for a drain and its own needs. */
#define SPARE_ADDRESS_SPACE (128 << 20)

static struct {
	GArray *sockets; /* One for each network namespace. */
	char *name;
	int poller;
	char *secret;
	GQueue clients; /* Sockets whose greeting has not been read, the oldest first. */
	int accepted;   /* The socket of the image that was returned last, or -1. */
	bool closed;
} listener = { .accepted = -1 };

static char *random_hex(size_t length)
{
	GString *text = g_string_new(NULL);
	uint8_t bytes[HANDOVER_SECRET_LENGTH / 2];

	if (getentropy(bytes, sizeof bytes) != 0)
		g_error("no random numbers: %s", g_strerror(errno));
	for (size_t i = 0; i < length / 2; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(text, false);
}

/* Takes over @socket, which may be -1. Sets errno if it fails. */
static bool listen_on(Descriptor socket)
{
	struct sockaddr_un address;
	socklen_t size = handover_address(&address, listener.name);

	if (socket < 0 || bind(socket, (struct sockaddr *)&address, size) != 0 ||
	    listen(socket, SOMAXCONN) != 0) {
		descriptor_close(&socket);
		return false;
	}
	poller_watch(listener.poller, socket, TAG_LISTENER);
	g_array_append_val(listener.sockets, socket);
	return true;
}

char *listener_open(int poller, enum clock_source clock, GError **error)
{
	g_autofree char *suffix = random_hex(HANDOVER_NAME_LENGTH - strlen(NAME_PREFIX));
	char *name = g_strconcat(NAME_PREFIX, suffix, NULL);
	g_autofree char *status = NULL;

	g_file_get_contents("/proc/self/status", &status, NULL, NULL);
	listener.poller = poller;
	listener.secret = random_hex(HANDOVER_SECRET_LENGTH);
	listener.name = name;
	listener.sockets = g_array_new(false, false, sizeof(int));
	if (!listen_on(socket(AF_UNIX, SOCKET_TYPE, 0)))
		return fail_null(error, "cannot open the collector's socket: %s",
				 g_strerror(errno));
	return g_strdup_printf("%s:%s:%u:%u:%lu:%d", name, listener.secret, geteuid(), clock,
			       status ? handover_count_filters(status) : 0,
			       waker_table_create(name));
}

/* The name is in use if we listen there already. */
bool listener_open_near(pid_t pid, GError **error)
{
	return listen_on(network_namespace_socket(pid, SOCKET_TYPE)) || errno == EADDRINUSE ||
	       fail(error, "weft cannot enter its network namespace (%s); run weft as root",
		    g_strerror(errno));
}

static bool has_secret(const struct greeting *greeting)
{
	unsigned difference = 0;

	/* The comparison takes the same time however much of the secret is right. */
	for (size_t i = 0; i < HANDOVER_SECRET_LENGTH; i++)
		difference |= greeting->secret[i] ^ listener.secret[i];
	return difference == 0 && greeting->magic == ARENA_MAGIC;
}

/* A file that could shrink, or fail to supply a page, would crash whoever reads it. */
static bool is_arena(int memory, uint32_t *extents)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct statfs system;
	struct stat file;

	if (seals < 0 || (seals & HANDOVER_SEALS) != HANDOVER_SEALS || fstat(memory, &file) != 0)
		return false;
	*extents = (file.st_size - arena_file_size(0)) / EXTENT_SIZE;
	return *extents <= EXTENTS_MAX && (size_t)file.st_size == arena_file_size(*extents) &&
	       fstatfs(memory, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

static struct arena *map_arena(int memory)
{
	void *spare =
		mmap(NULL, SPARE_ADDRESS_SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *arena = MAP_FAILED;

	if (spare != MAP_FAILED) {
		arena = mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE, MAP_SHARED, memory,
			     0);
		munmap(spare, SPARE_ADDRESS_SPACE);
	}
	if (arena != MAP_FAILED)
		return arena;
	/* Mark the arena as detached, so that the process does not wait for a drain. */
	(void)!pwrite(memory, &(uint32_t){ 1 }, sizeof(uint32_t), offsetof(struct arena, detached));
	return NULL;
}

enum greeting_status {
	GREETING_PENDING,
	GREETING_REJECTED,
	GREETING_ACCEPTED,
	GREETING_WANTS_PATCHES,
};

static enum greeting_status receive_greeting(int client, struct new_image *new_image)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct greeting greeting;
	struct iovec content = { &greeting, sizeof greeting };
	struct msghdr message = {
		.msg_iov = &content,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* The kernel closes any others. */
	};
	ssize_t size = recvmsg(client, &message, MSG_CMSG_CLOEXEC);
	struct cmsghdr *rights = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
	struct ucred peer;
	socklen_t peer_size = sizeof peer;
	g_auto(Descriptor) memory = -1;
	uint32_t extents = 0;

	if (size < 0 && errno == EAGAIN)
		return GREETING_PENDING;
	if (rights && rights->cmsg_type == SCM_RIGHTS &&
	    rights->cmsg_len == CMSG_LEN(sizeof memory))
		memcpy(&memory, CMSG_DATA(rights), sizeof memory);

	if (size == sizeof greeting && has_secret(&greeting) && greeting.wants_patches)
		return GREETING_WANTS_PATCHES;

	/* MSG_CTRUNC means that the kernel dropped the descriptor, since we had no number free. */
	bool is_valid =
		size == sizeof greeting && has_secret(&greeting) &&
		(memory < 0 ? message.msg_flags & MSG_CTRUNC : is_arena(memory, &extents)) &&
		getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0;

	if (is_valid)
		*new_image = (struct new_image){ peer.pid, memory < 0 ? NULL : map_arena(memory),
						 greeting.identity, peer, extents };
	return is_valid ? GREETING_ACCEPTED : GREETING_REJECTED;
}

/*
 * A greeting that was sent already can still be read. A later one fails with EPIPE, and the process
 * then tries to connect again.
 */
static void shut_down_client(void *client, void *unused G_GNUC_UNUSED)
{
	shutdown(GPOINTER_TO_INT(client), SHUT_RD);
}

static bool accept_client(void)
{
	GQueue *clients = &listener.clients;
	int client = -1;

	for_each_element(const int *, socket, listener.sockets) {
		if (client < 0)
			client = accept4(*socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	}
	if (client < 0)
		return false;
	if (clients->length &&
	    (clients->length >= CLIENTS_MAX || !pidfd_leaves_room(client, SPARE_DESCRIPTORS)))
		shut_down_client(clients->head->data, NULL);
	if (listener.closed)
		shut_down_client(GINT_TO_POINTER(client), NULL);
	poller_watch(listener.poller, client, TAG_LISTENER);
	g_queue_push_tail(clients, GINT_TO_POINTER(client));
	return true;
}

static bool receive_next_greeting(struct new_image *new_image)
{
	for (GList *link = listener.clients.head, *next; link; link = next) {
		enum greeting_status status =
			receive_greeting(GPOINTER_TO_INT(link->data), new_image);

		next = link->next;
		if (status == GREETING_PENDING)
			continue;
		epoll_ctl(listener.poller, EPOLL_CTL_DEL, GPOINTER_TO_INT(link->data), NULL);
		if (status == GREETING_WANTS_PATCHES)
			patch_service_add(GPOINTER_TO_INT(link->data));
		else
			listener.accepted = GPOINTER_TO_INT(link->data);
		g_queue_delete_link(&listener.clients, link);
		if (status == GREETING_ACCEPTED)
			return true;
		descriptor_close(&listener.accepted);
	}
	return false;
}

bool listener_next(struct new_image *new_image)
{
	descriptor_close(&listener.accepted);
	/* The bound keeps a flood of connections from holding up the collector's other work. */
	for (unsigned i = 0; i < ACCEPTS_MAX || listener.closed; i++) {
		if (receive_next_greeting(new_image))
			return true;
		if (!accept_client())
			break;
	}
	return false;
}

void listener_close(void)
{
	listener.closed = true;
	for_each_element(const int *, socket, listener.sockets)
		shutdown(*socket, SHUT_RD);
	g_queue_foreach(&listener.clients, shut_down_client, NULL);
}
