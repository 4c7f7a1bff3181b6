/*
 * The start of a process under `weft record`: makes an arena and hands it to the collector, before
 * any other constructor and again in each forked child. It leaves no descriptor or thread behind.
 * If anything fails, the program runs untraced.
 */
#include "weft/handover.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/core/guard.h"
#include "runtime/core/launch.h"
#include "runtime/core/module-table.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/start/start.h"

/* How long a process waits to be heard if the collector has stopped, once its queue is full. */
#define CONNECT_LIMIT_US 100000

/* A process tries for about a second to greet a collector that has fallen behind. */
#define GREETING_TRIES 200
#define GREETING_RETRY_NS (5 * NS_PER_MS)

/* Copied, because programs overwrite their environment to set a title. */
static struct {
	char name[HANDOVER_NAME_LENGTH];
	char secret[HANDOVER_SECRET_LENGTH];
	uid_t owner;
	enum clock_source clock;
	unsigned long filters;
} recording;

/* A forked child's own arena, which the collector has already, until it can be put in place. */
static struct arena *postponed;
static pid_t postponed_in;

static bool read_environment(char **environment)
{
	static const char prefix[] = HANDOVER_VARIABLE "=";

	while (*environment && strncmp(*environment, prefix, sizeof prefix - 1) != 0)
		environment++;
	if (!*environment)
		return false;

	char *text = *environment + sizeof prefix - 1;

	if (strlen(text) < HANDOVER_NAME_LENGTH + HANDOVER_SECRET_LENGTH + 2)
		return false;
	memcpy(recording.name, text, HANDOVER_NAME_LENGTH);
	text += HANDOVER_NAME_LENGTH + 1;
	memcpy(recording.secret, text, HANDOVER_SECRET_LENGTH);
	text += HANDOVER_SECRET_LENGTH + 1;
	recording.owner = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	recording.clock = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	recording.filters = strtoul(text, &text, 10);
#define SETTING_READ(name) weft_runtime.settings.name = *text ? strtoull(text + 1, &text, 10) : 0;
	SETTINGS(SETTING_READ)
#undef SETTING_READ
	return true;
}

/* Uses no system call that the dynamic linker has not just survived. */
static bool inherited_a_sandbox(void)
{
	char status[8192];
	int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;

	ssize_t size = read(file, status, sizeof status - 1);

	close(file);
	status[size > 0 ? size : 0] = '\0';
	return handover_count_filters(status) > recording.filters;
}

static int close_and_fail(int descriptor)
{
	int error = errno;

	close(descriptor);
	errno = error;
	return -1;
}

static int create_memory(void)
{
	struct rlimit limit;

	/* Going over this limit raises SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct arena)) {
		errno = EFBIG;
		return -1;
	}

	int memory = memfd_create("weft-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (memory >= 0 && (ftruncate(memory, sizeof(struct arena)) != 0 ||
			    fcntl(memory, F_ADD_SEALS, HANDOVER_SEALS) != 0))
		return close_and_fail(memory);
	return memory;
}

static int connect_to_collector(void)
{
	struct timeval limit = { .tv_usec = CONNECT_LIMIT_US };
	struct sockaddr_un address;
	socklen_t address_size = handover_address(&address, recording.name);
	struct ucred peer;
	socklen_t peer_size = sizeof peer;
	int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (channel < 0)
		return -1;
	if (setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
	    connect(channel, (struct sockaddr *)&address, address_size) != 0 ||
	    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
		return close_and_fail(channel);
	/* In a user namespace the owner goes by another number: ours. */
	if (peer.uid != recording.owner && peer.uid != geteuid()) {
		errno = EACCES;
		return close_and_fail(channel);
	}
	return channel;
}

/*
 * A burst of forks can make this fail in two ways that pass. The kernel refuses a descriptor while
 * the user has more in transit than RLIMIT_NOFILE (ETOOMANYREFS). And a collector that is short of
 * descriptors drops a connection whose process has not had the CPU to send anything yet (EPIPE).
 */
static bool send_to_collector(const struct msghdr *message)
{
	int channel = connect_to_collector();

	for (int tries = 1; channel >= 0; tries++) {
		if (sendmsg(channel, message, MSG_NOSIGNAL) >= 0) {
			close(channel);
			return true;
		}
		if (tries == GREETING_TRIES || (errno != ETOOMANYREFS && errno != EPIPE)) {
			close_and_fail(channel);
			break;
		}
		if (errno == EPIPE) {
			close(channel);
			channel = connect_to_collector();
		} else {
			process_sleep(&(uint32_t){ 0 }, 0, GREETING_RETRY_NS);
		}
	}
	return false;
}

static bool greet(int memory)
{
	/* Not on the stack: the thread that forks may have little of it. */
	static struct greeting greeting = { .magic = ARENA_MAGIC };
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = { 0 };
	struct iovec content = { &greeting, sizeof greeting };
	struct msghdr message = {
		.msg_iov = &content,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof control,
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	memcpy(greeting.secret, recording.secret, sizeof greeting.secret);
	greeting.identity = weft_runtime.identity;
	rights->cmsg_len = CMSG_LEN(sizeof memory);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof memory);
	return send_to_collector(&message);
}

/* Returns a new arena that the collector has been sent, or NULL and errno. */
static struct arena *hand_over(void)
{
	int memory = create_memory();

	if (memory < 0)
		return NULL;

	struct arena *arena =
		mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

	if (arena == MAP_FAILED) {
		close_and_fail(memory);
		return NULL;
	}
	arena->magic = ARENA_STARTING;
	process_identify();
	if (!greet(memory)) {
		munmap(arena, sizeof(struct arena));
		close_and_fail(memory);
		return NULL;
	}
	close(memory);
	madvise(arena, sizeof(struct arena), MADV_DONTDUMP);
	return arena;
}

/* Takes the old one's place: a wrapper that a signal handler forked out of points there. */
static void move_in(struct arena *arena)
{
	if (mremap(arena, sizeof *arena, sizeof *arena, MREMAP_MAYMOVE | MREMAP_FIXED,
		   weft_runtime.arena) != MAP_FAILED)
		process_begin_image();
}

/*
 * A signal handler has forked in the middle of a record, which the child will go on with, and which
 * belongs in neither arena. It gets scratch memory, and the next guarded section gets @arena.
 */
static void postpone(struct arena *arena)
{
	if (mmap(weft_runtime.arena, sizeof *arena, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED ||
	    !arena)
		return;
	postponed = arena;
	postponed_in = weft_runtime.identity.pid;
	CMM_STORE_SHARED(weft_process.state, PROCESS_NEW);
}

static void attach_child(bool announced)
{
	struct arena *inherited = weft_runtime.arena;
	int32_t parent = weft_runtime.identity.pid;
	struct arena *arena = NULL;
	int cancel_state;

	module_table_after_fork();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	errno = EPERM;
	if (!weft_runtime.sandboxed)
		arena = hand_over();
	if (!arena)
		weft_launch_note(LAUNCH_UNTRACED_FORK, process_now(), thread_id(), parent, NULL,
				 errno);
	if (announced)
		uatomic_dec(&inherited->forks_pending);
	if (announced && weft_thread.guard_cfa)
		postpone(arena);
	else if (arena)
		move_in(arena);
	pthread_setcancelstate(cancel_state, NULL);
}

static void attach_unannounced_child(void)
{
	struct arena *arena = uatomic_xchg(&postponed, NULL);

	if (arena && postponed_in == getpid()) {
		memset(weft_process.stack_index, 0, sizeof weft_process.stack_index);
		move_in(arena);
	} else {
		attach_child(false);
	}
}

void runtime_before_fork(void)
{
	if (weft_runtime.attach_child)
		uatomic_inc(&weft_runtime.arena->forks_pending);
}

void runtime_start_child(void)
{
	int saved_errno = errno;

	/* A signal handler may have got there first, and then the parent is out of reach. */
	if (weft_runtime.attach_child &&
	    uatomic_cmpxchg(&weft_process.state, PROCESS_NEW, PROCESS_UNTRACED) == PROCESS_NEW) {
		attach_child(true);
		cpu_timer_register_thread();
	}
	errno = saved_errno;
}

__attribute__((weak, visibility("default"))) void __tsan_init(void);

/* Linked with -z initfirst, this runs even before libc has set `environ`. */
void runtime_start_from_environment(int argc, char **argv, char **environment)
{
	int saved_errno = errno;

	weft_process.state = PROCESS_UNTRACED;
	/* Until it has started, clang's ThreadSanitizer crashes in any call that it intercepts. */
	if (__tsan_init)
		__tsan_init();
	if (read_environment(environment) && !inherited_a_sandbox() &&
	    process_init(argc, argv, recording.clock) && (weft_runtime.arena = hand_over())) {
		process_begin_image();
		weft_runtime.attach_child = attach_unannounced_child;
		pthread_atfork(runtime_before_fork, NULL, runtime_start_child);
		cpu_timer_register_thread();
	}
	errno = saved_errno;
}
