/*
 * weft-unwinder
 *
 * When root records another user's process, that user controls the unwind data. So root leaves the
 * walking of that user's stacks to this process, which runs as no user at all. It reads requests on
 * standard input until that is closed.
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "os/descriptor.h"
#include "privileges/credentials.h"
#include "sampler/unwinder/protocol.h"

#define CACHES_MAX 256

static struct unwinder_request request;
static struct remote_target remote;

/* Returns the descriptor that came with the request, or -1 at the end. */
static int receive(size_t *module_count)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct iovec content = { &request, sizeof request };
	struct msghdr message = { .msg_iov = &content,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof control };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(STDIN_FILENO, &message, 0)) -
		       (ssize_t)offsetof(struct unwinder_request, modules);
	int memory = -1;

	if (size >= 0 && CMSG_FIRSTHDR(&message)) {
		memcpy(&memory, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof memory);
		*module_count = size / sizeof *request.modules;
	}
	return memory;
}

static GHashTable *find_cache(GHashTable *caches)
{
	GHashTable *cache = g_hash_table_lookup(caches, (void *)request.modules_version);

	if (cache)
		return cache;
	if (g_hash_table_size(caches) >= CACHES_MAX)
		g_hash_table_remove_all(caches);
	cache = remote_target_new_cache();
	g_hash_table_insert(caches, (void *)request.modules_version, cache);
	return cache;
}

int main(void)
{
	const Credentials nobody = { .uid = CREDENTIALS_UNUSED_ID, .gid = CREDENTIALS_UNUSED_ID };
	int type;

	if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) !=
	    0) {
		fputs(UNWINDER_NAME " is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}
	/* The unwinders of other users have the same id, and must not be able to trace this one. */
	if (!credentials_become(&nobody) || prctl(PR_SET_DUMPABLE, 0) != 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return 1;

	g_autoptr(GHashTable) caches =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);

	for (;;) {
		size_t module_count = 0;
		g_auto(Descriptor) memory = receive(&module_count);
		struct walked_stack stack = { 0 };

		if (memory < 0)
			return 0;
		remote_target_init(&remote, memory, request.modules, module_count,
				   find_cache(caches));
		stack_walk(&remote, &request.start, &stack);
		send(STDIN_FILENO, &stack, sizeof stack, MSG_NOSIGNAL);
	}
}
