#include "cli/collector/listener.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/collector/poller.h"

#define NAME_PREFIX "weft-"

/* Anybody can connect. Beyond this many that have said nothing, the oldest are dropped. */
#define CALLERS_MAX 256

struct Listener {
	int socket;
	int poller;
	char *secret;
	char *handover;
	GQueue callers;
};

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

static unsigned long count_seccomp_filters(void)
{
	g_autofree char *status = NULL;

	g_file_get_contents("/proc/self/status", &status, NULL, NULL);
	return status ? handover_count_filters(status) : 0;
}

Listener *listener_new(int poller, enum clock_source clock, GError **error)
{
	g_autoptr(Listener) listener = g_new0(Listener, 1);
	g_autofree char *suffix = random_hex(HANDOVER_NAME_LENGTH - strlen(NAME_PREFIX));
	g_autofree char *name = g_strconcat(NAME_PREFIX, suffix, NULL);
	struct sockaddr_un address;
	socklen_t size = handover_address(&address, name);

	listener->poller = poller;
	listener->secret = random_hex(HANDOVER_SECRET_LENGTH);
	listener->handover = g_strdup_printf("%s:%s:%u:%u:%lu", name, listener->secret, geteuid(),
					     clock, count_seccomp_filters());
	listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->socket < 0 ||
	    bind(listener->socket, (struct sockaddr *)&address, size) != 0 ||
	    listen(listener->socket, SOMAXCONN) != 0) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see g_autoptr. */
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot open the collector's socket: %s", g_strerror(errno));
		return NULL;
	}
	poller_watch(poller, listener->socket, TAG_LISTENER);
	return g_steal_pointer(&listener);
}

static void hang_up(void *caller)
{
	close(GPOINTER_TO_INT(caller));
}

void listener_free(Listener *listener)
{
	g_queue_clear_full(&listener->callers, hang_up);
	close(listener->socket);
	g_free(listener->secret);
	g_free(listener->handover);
	g_free(listener);
}

const char *listener_handover(const Listener *listener)
{
	return listener->handover;
}

static bool knows_secret(const Listener *listener, const struct greeting *greeting)
{
	unsigned difference = 0;

	/* Takes the same time however much of it is right. */
	for (size_t i = 0; i < HANDOVER_SECRET_LENGTH; i++)
		difference |= greeting->secret[i] ^ listener->secret[i];
	return difference == 0 && greeting->magic == ARENA_MAGIC;
}

/* A file that could shrink, or fail to supply a page, would crash whoever reads it. */
static struct arena *map_arena(int memory)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct statfs system;
	struct stat file;

	if (seals < 0 || (seals & HANDOVER_SEALS) != HANDOVER_SEALS || fstat(memory, &file) != 0 ||
	    file.st_size != sizeof(struct arena) || fstatfs(memory, &system) != 0 ||
	    system.f_type != TMPFS_MAGIC)
		return NULL;

	void *arena =
		mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

	return arena == MAP_FAILED ? NULL : arena;
}

/* Returns false if the caller has not spoken yet. Sets the arena if it is let in. */
static bool hear(const Listener *listener, int caller, struct newcomer *newcomer)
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
	ssize_t size = recvmsg(caller, &message, MSG_CMSG_CLOEXEC);
	struct cmsghdr *rights = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
	struct ucred peer;
	socklen_t peer_size = sizeof peer;
	int memory;

	if (size < 0 && errno == EAGAIN)
		return false;
	if (!rights || rights->cmsg_type != SCM_RIGHTS)
		return true;
	memcpy(&memory, CMSG_DATA(rights), sizeof memory);
	if (size == sizeof greeting && knows_secret(listener, &greeting) &&
	    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0)
		*newcomer = (struct newcomer){ peer.pid, map_arena(memory), greeting.identity };
	close(memory);
	return true;
}

bool listener_next(Listener *listener, struct newcomer *newcomer)
{
	GQueue *callers = &listener->callers;
	int caller = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (caller >= 0) {
		poller_watch(listener->poller, caller, TAG_LISTENER);
		g_queue_push_tail(callers, GINT_TO_POINTER(caller));
	}
	if (callers->length > CALLERS_MAX)
		hang_up(g_queue_pop_head(callers));

	newcomer->arena = NULL;
	for (GList *link = callers->head, *next; link && !newcomer->arena; link = next) {
		next = link->next;
		if (hear(listener, GPOINTER_TO_INT(link->data), newcomer)) {
			hang_up(link->data);
			g_queue_delete_link(callers, link);
		}
	}
	return newcomer->arena != NULL;
}
