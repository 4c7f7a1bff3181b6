#include "sampler/walker.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "os/descriptor.h"
#include "privileges/credentials.h"
#include "sampler/unwinder/protocol.h"

/* The drain waits meanwhile, so this is short. The thread is looked at again in the next round. */
#define REPLY_TIMEOUT_MS 20

#define UNWINDERS_MAX 16

struct unwinder {
	GPid pid;
	Descriptor channel; /* It is -1 if the process could not start, or has ended. */
	bool owes_reply;
};

static struct {
	char *path;
	GHashTable *unwinders; /* Maps a uid to its unwinder. It is NULL unless we are root. */
} walker;

static void stop_unwinder(void *data)
{
	struct unwinder *unwinder = data;

	descriptor_close(&unwinder->channel);
	/* It is not waited for, because a hostile file system may keep it from ending. */
	if (unwinder->pid && kill(unwinder->pid, SIGKILL) == 0)
		waitpid(unwinder->pid, NULL, WNOHANG);
	g_free(unwinder);
}

void walker_init(const char *folder)
{
	walker.path = g_build_filename(folder, UNWINDER_NAME, NULL);
	if (credentials_are_root())
		walker.unwinders = g_hash_table_new_full(NULL, NULL, NULL, stop_unwinder);
}

void walker_deinit(void)
{
	g_clear_pointer(&walker.unwinders, g_hash_table_unref);
	g_clear_pointer(&walker.path, g_free);
}

static void leave_terminal(void *unused G_GNUC_UNUSED)
{
	setsid();
}

static struct unwinder *start_unwinder(void)
{
	struct unwinder *unwinder = g_new(struct unwinder, 1);
	int ends[2];

	*unwinder = (struct unwinder){ .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return unwinder;
	unwinder->channel = ends[0];
	if (!g_spawn_async_with_fds("/", (char *[]){ walker.path, NULL }, (char *[]){ NULL },
				    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
					    G_SPAWN_STDERR_TO_DEV_NULL,
				    leave_terminal, NULL, &unwinder->pid, ends[1], -1, -1, NULL))
		descriptor_close(&unwinder->channel);
	close(ends[1]);
	return unwinder;
}

static struct unwinder *find_unwinder(uid_t user)
{
	struct unwinder *unwinder = g_hash_table_lookup(walker.unwinders, GUINT_TO_POINTER(user));

	if (!unwinder && g_hash_table_size(walker.unwinders) < UNWINDERS_MAX) {
		unwinder = start_unwinder();
		g_hash_table_insert(walker.unwinders, GUINT_TO_POINTER(user), unwinder);
	}
	return unwinder;
}

static bool send_request(struct unwinder *unwinder, int memory, const struct module_list *modules,
			 const struct walk_start *start)
{
	static struct unwinder_request request;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = { 0 };
	struct iovec parts[] = {
		{ &request, offsetof(struct unwinder_request, modules) },
		{ modules->code->data, modules->code->len * sizeof(struct code_module) },
	};
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = G_N_ELEMENTS(parts),
				  .msg_control = control,
				  .msg_controllen = sizeof control };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	request.modules_version = modules->version;
	request.start = *start;
	rights->cmsg_len = CMSG_LEN(sizeof memory);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof memory);
	unwinder->owes_reply =
		sendmsg(unwinder->channel, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
	if (!unwinder->owes_reply && errno == EPIPE)
		descriptor_close(&unwinder->channel);
	return unwinder->owes_reply;
}

/* An unwinder has read hostile data, so its reply is not trusted either. */
static bool receive_reply(struct unwinder *unwinder, int timeout_ms, struct walked_stack *stack)
{
	if (poll(&(struct pollfd){ unwinder->channel, POLLIN, 0 }, 1, timeout_ms) <= 0)
		return false;
	unwinder->owes_reply = false;
	if (recv(unwinder->channel, stack, sizeof *stack, MSG_DONTWAIT) == sizeof *stack &&
	    stack->depth <= STACK_DEPTH_MAX)
		return true;
	descriptor_close(&unwinder->channel);
	return false;
}

bool walker_walk(pid_t pid, int memory, const struct module_list *modules, GHashTable *cache,
		 const struct walk_start *start, struct walked_stack *stack)
{
	static struct remote_target remote;
	Credentials user = { 0 };

	if (walker.unwinders && !credentials_of_process(pid, &user))
		return false;
	if (user.uid == 0) {
		remote_target_init(&remote, memory, (const void *)modules->code->data,
				   modules->code->len, cache);
		stack_walk(&remote, start, stack);
		return true;
	}

	struct unwinder *unwinder = find_unwinder(user.uid);

	/* Without an unwinder, the stack is only the place where the thread is blocked. */
	if (!unwinder || unwinder->channel < 0) {
		*stack = (struct walked_stack){ 1,
						true,
						{ (start->caller ?: start->position.pc) - 1 } };
		return true;
	}
	/* A reply that came too late is read first, and dropped. */
	return (!unwinder->owes_reply || receive_reply(unwinder, 0, stack)) &&
	       send_request(unwinder, memory, modules, start) &&
	       receive_reply(unwinder, REPLY_TIMEOUT_MS, stack);
}
