#include "runtime/start/handover.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "runtime/start/ptracer.h"
#include "runtime/threads/life.h"
#include "unwind/machine.h"

/* How long connect() may block if the collector has stopped and its queue is full. */
#define CONNECT_LIMIT_US 100000

/* A process tries for about a second to greet a collector that has fallen behind. */
#define GREETING_TRIES 200
#define GREETING_RETRY_NS (5 * NS_PER_MS)

/* liblttng-ust waits as long for its own daemon. */
#define AWAIT_LIMIT_S 3

static int close_and_fail(int descriptor)
{
	int error = errno;

	close(descriptor);
	errno = error;
	return -1;
}

static int create_memory(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	/* Going over this limit raises SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < arena_file_size(0)) {
		errno = EFBIG;
		return -1;
	}
	/* The file cannot grow later, but its size costs nothing. */
	weft_runtime.shared_extents =
		MIN((limit.rlim_cur - arena_file_size(0)) / EXTENT_SIZE, EXTENTS_MAX);
	weft_runtime.shares_arena = true;

	size_t size = arena_file_size(weft_runtime.shared_extents);
	int memory = memfd_create("weft-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (memory >= 0 && (ftruncate(memory, (off_t)size) != 0 ||
			    fcntl(memory, F_ADD_SEALS, HANDOVER_SEALS) != 0))
		return close_and_fail(memory);
	return memory;
}

static int connect_to_collector(const struct handover_collector *collector)
{
	struct timeval limit = { .tv_usec = CONNECT_LIMIT_US };
	struct sockaddr_un address;
	socklen_t address_size = handover_address(&address, collector->name);
	struct ucred peer;
	socklen_t peer_size = sizeof peer;
	int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (channel < 0)
		return -1;
	if (setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
	    connect(channel, (struct sockaddr *)&address, address_size) != 0 ||
	    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
		return close_and_fail(channel);
	/* In a user namespace the owner has a different uid, which is then this process's own. */
	if (peer.uid != collector->owner && peer.uid != geteuid()) {
		errno = EACCES;
		return close_and_fail(channel);
	}
	/* A process that weft can attach to needs no permission, and may have named another. */
	if (!process_is_attaching())
		ptracer_name_collector(peer.pid);
	return channel;
}

static void await_collector(int channel)
{
	struct pollfd closing = { .fd = channel, .events = POLLIN };
	struct timespec limit = { .tv_sec = AWAIT_LIMIT_S };

	/* The system call, unlike libc's function, leaves the remaining time in @limit. */
	TEMP_FAILURE_RETRY(syscall(SYS_ppoll, &closing, 1, &limit, NULL, 0));
}

/*
 * A burst of forks can make this fail for a while, in two ways. The kernel refuses a descriptor
 * while the user has more in transit than RLIMIT_NOFILE (ETOOMANYREFS). And a collector that is
 * short of descriptors drops a connection whose process has not had the CPU to send anything yet
 * (EPIPE).
 */
static bool send_to_collector(const struct handover_collector *collector,
			      const struct msghdr *message)
{
	int channel = connect_to_collector(collector);

	for (int tries = 1; channel >= 0; tries++) {
		if (sendmsg(channel, message, MSG_NOSIGNAL) >= 0) {
			if (weft_runtime.settings.awaits_collector)
				await_collector(channel);
			close(channel);
			return true;
		}
		if (tries == GREETING_TRIES || (errno != ETOOMANYREFS && errno != EPIPE)) {
			close_and_fail(channel);
			break;
		}
		if (errno == EPIPE) {
			close(channel);
			channel = connect_to_collector(collector);
		} else {
			process_sleep(&(uint32_t){ 0 }, 0, GREETING_RETRY_NS);
		}
	}
	return false;
}

static bool greet(const struct handover_collector *collector, int memory)
{
	/* This is static because the thread that forks may have a small stack. */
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

	memcpy(greeting.secret, collector->secret, sizeof greeting.secret);
	greeting.identity = weft_runtime.identity;
	rights->cmsg_len = CMSG_LEN(sizeof memory);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof memory);
	return send_to_collector(collector, &message);
}

int handover_ask_for_patches(const struct handover_collector *collector)
{
	static struct greeting greeting = { .magic = ARENA_MAGIC, .wants_patches = true };
	int channel = connect_to_collector(collector);

	memcpy(greeting.secret, collector->secret, sizeof greeting.secret);
	if (channel >= 0 && send(channel, &greeting, sizeof greeting, MSG_NOSIGNAL) < 0)
		return close_and_fail(channel);
	return channel;
}

struct arena *handover_new_arena(const struct handover_collector *collector)
{
	life_prepare_image();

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
	arena->is_attached = process_is_attaching();
	process_identify();
	if (!greet(collector, memory)) {
		munmap(arena, sizeof(struct arena));
		close_and_fail(memory);
		return NULL;
	}
	close(memory);
	madvise(arena, sizeof(struct arena), MADV_DONTDUMP);
	return arena;
}

bool handover_is_refused(const struct handover_collector *collector)
{
	struct sockaddr_un address;
	socklen_t size = handover_address(&address, collector->name);
	long channel = machine_system_call(SYS_socket, AF_UNIX,
					   SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, 0);

	if (channel < 0)
		return false;

	long result = machine_system_call(SYS_connect, channel, (uintptr_t)&address, size, 0);

	machine_system_call(SYS_close, channel, 0, 0, 0);
	return result == -ECONNREFUSED;
}
