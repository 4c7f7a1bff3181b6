/*
 * This makes its system calls directly. Another preloaded library may wrap fstat(), as fakeroot
 * does, and call a wrapper of ours from there.
 */
#include "runtime/blocking/file-table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "runtime/blocking/object.h"

/* A flag of an entry that is not identified yet. A vfork child may have replaced the file. */
#define FILE_REPLACED (1 << 7)

struct open_file weft_file_table[FILE_TABLE_SIZE];

const struct open_file weft_file_unknown = { .kind = WAIT_FILE };

static uint32_t last_serial;

/* No entry from this one on has been used. It only ever grows. */
static uint32_t entries_used;

/* If it returns true, the caller must call process_end_system_calls(). */
static bool begin_asking_kernel(void)
{
	return CMM_LOAD_SHARED(weft_process.image) && weft_runtime.settings.waits != WAITS_OFF &&
	       !CMM_LOAD_SHARED(weft_runtime.sandboxed) && process_begin_system_calls();
}

/*
 * Sets only the type, the device and the inode. To get the times right, fstat() may wait for a
 * network file system to write out the file, or for a FUSE server to answer.
 */
static __attribute__((noinline)) bool read_status(int descriptor, struct stat *status)
{
	struct statx cached;

	if (descriptor < 0)
		return false;
	/* Some containers refuse statx(). */
	if (syscall(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		    STATX_TYPE | STATX_INO, &cached) != 0)
		return errno != EBADF && syscall(SYS_fstat, descriptor, status) == 0;
	status->st_mode = cached.stx_mode;
	status->st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor);
	status->st_ino = cached.stx_ino;
	return true;
}

static uint32_t inode_of(const struct stat *status)
{
	return waker_key_of_file(status->st_dev, status->st_ino) >> 32;
}

static void describe_socket(int descriptor, uint32_t inode, struct open_file *file)
{
	struct sockaddr_storage own;
	struct sockaddr_storage peer;
	socklen_t size = sizeof own;

	file->kind = WAIT_SOCKET;
	if (syscall(SYS_getsockname, descriptor, &own, &size) != 0 ||
	    (own.ss_family != AF_UNIX && own.ss_family != AF_INET && own.ss_family != AF_INET6))
		return;

	/* Unlike getpeername(), this works while a connection is still being made. */
	socklen_t peer_size = own.ss_family == AF_UNIX ? sizeof own.ss_family : size;

	if (syscall(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERNAME, &peer, &peer_size) != 0) {
		file->flags |= FILE_LISTENS;
		file->peer = weft_wakers_listener_key((struct sockaddr *)&own, size);
	} else if (own.ss_family == AF_UNIX) {
		file->flags |= FILE_IS_UNIX;
		file->key = waker_key(KEY_UNIX_SOCKET, inode);
		file->peer = inode;
		wakers_ask_for_peer(inode);
	} else {
		file->key = wakers_connection_key((void *)&own, (void *)&peer);
		file->peer = wakers_connection_key((void *)&peer, (void *)&own);
	}
}

/* These all share one inode, so only their names tell what they are. */
static void describe_anonymous(int descriptor, struct open_file *file)
{
	char name[32] = "";

	object_read_link(descriptor, name, sizeof name - 1);
	if (strstr(name, "[eventfd]")) {
		file->kind = WAIT_PIPE;
		file->key = file->peer =
			waker_key(waker_key(KEY_EVENTFD, weft_runtime.identity.pid), descriptor);
	} else if (strstr(name, "[signalfd]")) {
		file->kind = WAIT_SIGNAL;
	} else if (strstr(name, "[timerfd]")) {
		file->kind = WAIT_SLEEP;
	} else if (strstr(name, "pidfd")) {
		file->kind = WAIT_CHILD;
	} else {
		file->kind = WAIT_DEVICE;
	}
}

static struct open_file describe(int descriptor, const struct stat *status, unsigned flags)
{
	struct open_file file = { .inode = inode_of(status), .kind = WAIT_FILE, .flags = flags };

	switch (status->st_mode & S_IFMT) {
	case S_IFIFO:
		file.kind = WAIT_PIPE;
		file.key = file.peer = waker_key_of_file(status->st_dev, status->st_ino);
		break;
	case S_IFSOCK:
		describe_socket(descriptor, status->st_ino, &file);
		break;
	case S_IFCHR:
		file.kind = WAIT_DEVICE;
		break;
	case 0:
		describe_anonymous(descriptor, &file);
		break;
	}
	return file;
}

static const struct open_file *store(int descriptor, struct open_file file)
{
	struct open_file *entry = file_table_entry(descriptor);
	uint32_t index = entry - weft_file_table;
	uint32_t used;

	while ((used = CMM_LOAD_SHARED(entries_used)) <= index)
		uatomic_cmpxchg(&entries_used, used, index + 1);
	CMM_STORE_SHARED(entry->tag, 0);
	cmm_smp_wmb();
	*entry = file;
	cmm_smp_wmb();
	CMM_STORE_SHARED(entry->tag, descriptor + 1U);
	return entry;
}

static const struct open_file *store_identified(int descriptor, const struct stat *status,
						unsigned flags)
{
	struct open_file file = describe(descriptor, status, flags);

	file.serial = uatomic_add_return(&last_serial, 1);
	return store(descriptor, file);
}

/* A vfork child shares this table with its parent, but has descriptors of its own. */
static bool is_vfork_child(void)
{
	return syscall(SYS_getpid) != weft_runtime.identity.pid;
}

const struct open_file *weft_file_table_identify(int descriptor)
{
	const struct open_file *file = file_table_entry(descriptor);
	unsigned flags = file->tag == descriptor + 1U ? file->flags : 0;
	int saved_errno = errno;
	struct stat status;

	if (!begin_asking_kernel())
		return &weft_file_unknown;
	if (!(flags & FILE_REPLACED && is_vfork_child()) && read_status(descriptor, &status))
		file = store_identified(descriptor, &status, flags & FILE_ACCEPTED);
	else
		file = &weft_file_unknown;
	process_end_system_calls();
	errno = saved_errno;
	return file;
}

const struct open_file *file_table_verify(int descriptor, uint32_t serial)
{
	const struct open_file *file = file_table_entry(descriptor);
	int saved_errno = errno;
	struct stat status;

	if (file->tag != descriptor + 1U || file->serial != serial)
		return NULL;
	if (!begin_asking_kernel())
		return file;
	if (!read_status(descriptor, &status))
		file = NULL;
	else if (inode_of(&status) != file->inode)
		file = store_identified(descriptor, &status, 0);
	process_end_system_calls();
	errno = saved_errno;
	return file;
}

uint64_t file_table_peer_key(const struct open_file *file)
{
	if (!(file->flags & FILE_IS_UNIX))
		return file->peer;

	uint32_t peer = waker_table_peer(&weft_wakers.table, file->peer);

	return peer ? waker_key(KEY_UNIX_SOCKET, peer) : 0;
}

void weft_file_table_note_new(int descriptor, unsigned flags)
{
	if (descriptor >= 0 && (flags || file_table_entry(descriptor)->tag))
		store(descriptor, (struct open_file){ .flags = flags });
}

void weft_file_table_note_pair(const int descriptors[2])
{
	weft_file_table_note_new(descriptors[0], 0);
	weft_file_table_note_new(descriptors[1], 0);

	struct open_file first = *file_table_find(descriptors[0]);
	struct open_file second = *file_table_find(descriptors[1]);

	if (first.flags & second.flags & FILE_IS_UNIX)
		waker_table_pair(&weft_wakers.table, first.peer, second.peer);
}

/* Both ends of a pipe have one key, so its last stamp has to tell which end this process used. */
static void stamp_closing(const struct open_file *file, enum direction direction)
{
	uint64_t key = file->key | direction;
	struct waker_stamp last;

	if (file->kind == WAIT_SOCKET ||
	    (waker_table_read(&weft_wakers.table, key, &last) &&
	     last.thread == wakers_thread(weft_runtime.identity.pid, weft_thread.tid))) {
		uint64_t now = process_now();

		wakers_stamp(key, now, now);
	}
}

void weft_file_table_note_closing(unsigned first, unsigned last)
{
	size_t used = CMM_LOAD_SHARED(entries_used);
	size_t from = first == last ? first % FILE_TABLE_SIZE : 0;
	size_t to = first == last ? MIN(from + 1, used) : used;

	for (size_t i = from; i < to; i++) {
		struct open_file *file = &weft_file_table[i];

		if (!file->tag || file->tag - 1 < first || file->tag - 1 > last)
			continue;
		if (file->key && thread_has_slot() && !weft_thread.guard_cfa) {
			stamp_closing(file, DIRECTION_READ);
			stamp_closing(file, DIRECTION_WRITE);
		}
		CMM_STORE_SHARED(file->tag, 0);
	}
}

/* Returns the key of the pipe at a standard descriptor, or 0 if something else is there. */
static uint64_t claim_standard_stream(int descriptor)
{
	enum direction direction = descriptor == STDIN_FILENO ? DIRECTION_READ : DIRECTION_WRITE;
	struct stat status;

	if (!read_status(descriptor, &status) || !S_ISFIFO(status.st_mode))
		return 0;

	uint64_t key = waker_key_of_file(status.st_dev, status.st_ino);

	wakers_stamp_process(waker_key(KEY_STANDARD_STREAM, key | direction), syscall(SYS_getpid));
	return key;
}

void weft_file_table_note_replaced(int descriptor)
{
	int saved_errno = errno;

	if (descriptor < 0)
		return;
	store(descriptor, (struct open_file){ .flags = FILE_REPLACED });
	if (descriptor <= STDOUT_FILENO && begin_asking_kernel()) {
		claim_standard_stream(descriptor);
		process_end_system_calls();
	}
	errno = saved_errno;
}

/* Returns the command if this program was started as system() and popen() start their shell. */
static const char *shell_command(void)
{
	const char *command = weft_runtime.identity.command;

	if (strncmp(command, "sh -c ", strlen("sh -c ")) != 0)
		return NULL;
	command += strlen("sh -c ");
	return strncmp(command, "-- ", strlen("-- ")) == 0 ? command + strlen("-- ") : command;
}

void file_table_forget(void)
{
	process_clear(weft_file_table, entries_used * sizeof *weft_file_table);
}

void file_table_begin_image(void)
{
	const struct image_identity *identity = &weft_runtime.identity;
	const char *command = shell_command();

	/* A forked child only shares its parent's streams. */
	if (weft_runtime.images)
		return;
	if (command)
		wakers_stamp_process(wakers_shell_key(identity->parent, command), identity->pid);
	for (int descriptor = STDIN_FILENO; descriptor <= STDOUT_FILENO; descriptor++) {
		uint64_t pipe = claim_standard_stream(descriptor);

		if (pipe && command)
			wakers_stamp_process(
				waker_key(waker_key(KEY_SHELL, identity->parent), pipe),
				identity->pid);
	}
}
