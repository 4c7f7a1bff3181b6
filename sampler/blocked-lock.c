#include "sampler/blocked-lock.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TID_MAX (1 << 22)

/* These are the bits that a mutex's kind can have, and the one that says that it is shared. */
#define MUTEX_KIND_BITS 0x3f3
#define MUTEX_SHARED 128

/* The word of an ordinary mutex that has waiters. A priority ceiling would be above the mask. */
#define MUTEX_CONTENDED 2
#define MUTEX_STATE_MASK ((1 << 19) - 1)

/* These are in an rwlock's __readers, above which it counts the readers. */
#define RWLOCK_WRITE_PHASE 1
#define RWLOCK_WRITER_PRESENT 2
#define RWLOCK_READER_SHIFT 3

/* An rwlock's two futex words have this bit while a thread sleeps on them. */
#define RWLOCK_FUTEX_USED 2

struct futex_wait {
	uint64_t word;
	int operation;
	bool is_private;
	uint32_t expected;
	uint8_t flags;
};

static bool read_memory(int memory, uint64_t address, void *buffer, size_t size)
{
	return pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
}

static bool is_tid(int number)
{
	return number > 0 && number <= TID_MAX;
}

/* glibc's own locks wait in the same way, but have no owner and count of users after the word. */
static bool read_mutex(int memory, const struct futex_wait *wait, struct sampled_lock *lock)
{
	struct __pthread_mutex_s mutex;

	if (!read_memory(memory, wait->word, &mutex, sizeof mutex) || !is_tid(mutex.__owner) ||
	    !is_tid((int)mutex.__nusers) || mutex.__kind & ~MUTEX_KIND_BITS)
		return false;

	/* The word of a robust or priority-inheriting mutex has the owner too. */
	bool has_owner = ((uint32_t)mutex.__lock & FUTEX_TID_MASK) == (uint32_t)mutex.__owner &&
			 (uint32_t)mutex.__lock & FUTEX_WAITERS;

	if (!has_owner && !(mutex.__lock && (wait->expected & MUTEX_STATE_MASK) == MUTEX_CONTENDED))
		return false;
	*lock = (struct sampled_lock){ wait->word, mutex.__owner, .kind = LOCK_MUTEX,
				       .flags = wait->flags |
						(mutex.__kind & MUTEX_SHARED ? LOCK_SHARED : 0) };
	return true;
}

/* @offset is that of the word within the lock. Only a writer leaves its id there. */
static bool read_rwlock(int memory, const struct futex_wait *wait, size_t offset,
			struct sampled_lock *lock)
{
	struct __pthread_rwlock_arch_t rwlock;

	if ((wait->expected | 1) != (RWLOCK_FUTEX_USED | 1) ||
	    !read_memory(memory, wait->word - offset, &rwlock, sizeof rwlock) ||
	    !(rwlock.__readers & RWLOCK_WRITER_PRESENT) || rwlock.__pad3 ||
	    rwlock.__wrphase_futex > 3 || (rwlock.__writers_futex | RWLOCK_FUTEX_USED) != 3 ||
	    rwlock.__shared != !wait->is_private ||
	    (rwlock.__readers ^ rwlock.__wrphase_futex) & RWLOCK_WRITE_PHASE)
		return false;

	bool is_written = rwlock.__readers & RWLOCK_WRITE_PHASE;
	bool is_reader =
		is_written && offset == offsetof(struct __pthread_rwlock_arch_t, __wrphase_futex);

	if (is_written ? !is_tid(rwlock.__cur_writer)
		       : rwlock.__cur_writer || !(rwlock.__readers >> RWLOCK_READER_SHIFT))
		return false;
	*lock = (struct sampled_lock){ wait->word - offset, rwlock.__cur_writer,
				       .kind = LOCK_RWLOCK,
				       .flags = wait->flags | (is_reader ? LOCK_READER : 0) |
						(rwlock.__shared ? LOCK_SHARED : 0) };
	return true;
}

/* The word has the thread's id until the kernel clears it, with a wake-up that is not private. */
static bool read_join(const struct futex_wait *wait, struct sampled_lock *lock)
{
	if (wait->is_private || !is_tid((int)wait->expected))
		return false;
	*lock = (struct sampled_lock){ wait->word, (int32_t)wait->expected, .kind = LOCK_JOIN,
				       .flags = wait->flags };
	return true;
}

struct sampled_lock blocked_lock_read(int memory, const struct blocked_position *position)
{
	const struct futex_wait wait = {
		.word = position->arguments[0],
		.operation = (int)position->arguments[1] & FUTEX_CMD_MASK,
		.is_private = position->arguments[1] & FUTEX_PRIVATE_FLAG,
		.expected = position->arguments[2],
		.flags = position->arguments[3] ? LOCK_TIMED : 0,
	};
	struct sampled_lock lock = { 0 };

	if (position->number != SYS_futex || read_mutex(memory, &wait, &lock) ||
	    wait.operation != FUTEX_WAIT_BITSET)
		return lock;
	if (!read_rwlock(memory, &wait, offsetof(struct __pthread_rwlock_arch_t, __wrphase_futex),
			 &lock) &&
	    !read_rwlock(memory, &wait, offsetof(struct __pthread_rwlock_arch_t, __writers_futex),
			 &lock))
		read_join(&wait, &lock);
	return lock;
}
