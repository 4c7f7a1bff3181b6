/*
 * Wraps flock(), lockf() and the locking commands of fcntl(). A call that may block is first made
 * in its form that cannot, so only a lock that is really taken gets a wait.
 */
#include <sys/stat.h>
#include <sys/syscall.h>

#include "runtime/locks/file-holds.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/idle-wait.h"

/*
 * A seccomp filter might allow the program's call, but not the others that weft makes around it. A
 * program that has inherited a filter is untraced.
 */
static bool is_traced(uintptr_t caller)
{
	return lock_traces_sync(caller) && !weft_runtime.sandboxed &&
	       CMM_LOAD_SHARED(weft_process.state) != PROCESS_UNTRACED;
}

static bool is_taken_error(int error)
{
	return error == EAGAIN || error == EACCES;
}

/* Sets the range's file, and *@size. */
static bool identify_file(struct file_range *range, int64_t *size)
{
	int saved_errno = errno;
	struct stat status;

	if (!process_begin_system_calls())
		return false;

	bool found = REAL(syscall)(SYS_fstat, range->descriptor, &status) == 0;

	process_end_system_calls();
	errno = saved_errno;
	if (!found)
		return false;
	range->file = (status.st_dev * HASH_MULTIPLIER + status.st_ino) * HASH_MULTIPLIER;
	range->file ^= range->file >> 32;
	*size = status.st_size;
	return true;
}

/* Begins a wait for the lock that starts at the first byte of @taken. */
static void begin_wait(struct idle_wait *wait, const struct file_range *taken, bool reader,
		       uintptr_t caller)
{
	wait->wait.lock = file_lock_identity(taken, reader);
	weft_file_holds_note_wait(taken);
	idle_wait_begin(wait, NULL, 0, caller);
}

/* @result is the real call's. Returns when the lock was taken. */
static uint64_t end_wait(struct idle_wait *wait, int result)
{
	wait->status = result == 0 ? 0 : errno;
	idle_wait_end(wait);
	return wait->ended ?: process_now();
}

static int lock_whole_file(struct file_range *range, int operation, uintptr_t caller)
{
	IDLE_WAIT(wait, 0, LOCK_FILE, 0);
	bool reader = operation & LOCK_SH;
	bool may_block = !(operation & LOCK_NB);
	int saved_errno = errno;
	uint64_t since = process_now();
	int result = REAL(flock)(range->descriptor, operation | LOCK_NB);
	int64_t size;
	bool is_known = (result == 0 || may_block) && identify_file(range, &size);

	if (result != 0 && may_block) {
		if (is_known && errno == EWOULDBLOCK)
			begin_wait(&wait, range, reader, caller);
		errno = saved_errno;
		result = REAL(flock)(range->descriptor, operation);
		since = end_wait(&wait, result);
	}
	if (result == 0 && is_known)
		weft_file_holds_add(range, reader, since, may_block, caller);
	return result;
}

WEFT_EXPORT int flock(int descriptor, int operation)
{
	struct file_range range = { descriptor, .is_flock = true, .last = INT64_MAX };
	int request = operation & ~LOCK_NB;
	bool locks = request == LOCK_SH || request == LOCK_EX;

	/* The kernel changes a lock from one mode to the other by releasing it first. */
	if (locks || request == LOCK_UN)
		weft_file_holds_release(&range, CALLER());
	if (!locks || !is_traced(CALLER()))
		return REAL(flock)(descriptor, operation);
	return lock_whole_file(&range, operation, CALLER());
}

/* Sets the range's bytes as the kernel would. Returns false if the request is invalid. */
static bool find_bytes(struct file_range *range, const struct flock *request)
{
	int saved_errno = errno;
	int64_t base = 0;
	int64_t start;

	if (request->l_whence == SEEK_CUR) {
		if (!process_begin_system_calls())
			return false;
		base = lseek(range->descriptor, 0, SEEK_CUR);
		process_end_system_calls();
	} else if (request->l_whence == SEEK_END && !identify_file(range, &base)) {
		return false;
	}
	errno = saved_errno;
	/* A pipe or a device has no position. */
	if (__builtin_add_overflow(base < 0 ? 0 : base, request->l_start, &start) || start < 0)
		return false;
	range->first = request->l_len < 0 ? start + request->l_len : start;
	range->last = request->l_len < 0 ? start - 1 : INT64_MAX;
	return range->first >= 0 &&
	       (request->l_len <= 0 ||
		!__builtin_add_overflow(start, request->l_len - 1, &range->last));
}

/* The three commands of one family: that of a process's locks, or that of an open file's. */
struct commands {
	int get;
	int try;
	int block;
};

static const struct commands process_commands = { F_GETLK, F_SETLK, F_SETLKW };
static const struct commands open_file_commands = { F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW };

/* The waiter may want other bytes than the holder has, so it asks which lock is in its way. */
static struct file_range find_obstacle(const struct commands *commands, struct file_range range,
				       struct flock request)
{
	if (REAL(fcntl)(range.descriptor, commands->get, &request) == 0 &&
	    request.l_type != F_UNLCK)
		range.first = request.l_start;
	return range;
}

/* An unlock lets waiters in, and so does a change from writing to reading. */
static void release_before(int descriptor, const struct flock *request, uintptr_t caller)
{
	struct file_range range = { .descriptor = descriptor };

	if (file_holds_possible() && weft_file_holds_can_read(request) &&
	    request->l_type != F_WRLCK && find_bytes(&range, request))
		weft_file_holds_release(&range, caller);
}

static int lock_bytes(const struct commands *commands, int descriptor, struct flock *request,
		      bool may_block, uintptr_t caller)
{
	IDLE_WAIT(wait, 0, LOCK_FILE, 0);
	struct file_range range = { .descriptor = descriptor };
	int saved_errno = errno;

	/* A call that may block is a cancellation point even if it does not. */
	if (may_block)
		pthread_testcancel();
	release_before(descriptor, request, caller);

	uint64_t since = process_now();
	int result = REAL(fcntl)(descriptor, commands->try, request);
	bool is_taken = result != 0 && is_taken_error(errno);
	int64_t size;
	/* Unless the kernel has got this far, the request may be a bad pointer. */
	bool is_known = (result == 0 || (is_taken && may_block)) && request &&
			request->l_type != F_UNLCK && find_bytes(&range, request) &&
			identify_file(&range, &size);
	bool reader = is_known && request->l_type == F_RDLCK;

	/* The new lock replaces the caller's own on those bytes, which cannot be in its way. */
	if (is_known)
		weft_file_holds_release(&range, caller);
	if (result != 0 && may_block) {
		if (is_known) {
			struct file_range obstacle = find_obstacle(commands, range, *request);

			begin_wait(&wait, &obstacle, reader, caller);
		}
		errno = saved_errno;
		result = REAL(fcntl)(descriptor, commands->block, request);
		since = end_wait(&wait, result);
	}
	if (result == 0 && is_known)
		weft_file_holds_add(&range, reader, since, may_block, caller);
	return result;
}

static int control(int descriptor, int command, void *argument, uintptr_t caller)
{
	bool is_of_process = command == F_SETLK || command == F_SETLKW;
	const struct commands *commands = is_of_process ? &process_commands : &open_file_commands;

	if (command != commands->try && command != commands->block)
		return REAL(fcntl)(descriptor, command, argument);
	if (is_traced(caller))
		return lock_bytes(commands, descriptor, argument, command == commands->block,
				  caller);
	/* A hold that began during a session must end even after the session has stopped. */
	release_before(descriptor, argument, caller);
	return REAL(fcntl)(descriptor, command, argument);
}

/* As glibc does, this reads one argument whether the command has it or not. */
WEFT_EXPORT int fcntl(int descriptor, int command, ...)
{
	va_list arguments;

	va_start(arguments, command);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	return control(descriptor, command, argument, CALLER());
}

/* glibc builds this on fcntl(), without going through the exported symbol. */
WEFT_EXPORT int lockf(int descriptor, int command, off_t length)
{
	struct flock request = { .l_type = command == F_ULOCK ? F_UNLCK : F_WRLCK,
				 .l_whence = SEEK_CUR,
				 .l_len = length };

	if (command != F_LOCK && command != F_TLOCK && command != F_ULOCK)
		return REAL(lockf)(descriptor, command, length);
	return control(descriptor, command == F_LOCK ? F_SETLKW : F_SETLK, &request, CALLER());
}

/* Programs that are built for large files call these names. */
WEFT_EXPORT __typeof__(fcntl64) fcntl64 __attribute__((alias("fcntl")));
WEFT_EXPORT __typeof__(lockf64) lockf64 __attribute__((alias("lockf")));
