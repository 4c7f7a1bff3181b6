/*
 * The waker table tells a thread who ended its wait for a pipe, a socket or a signal.
 *
 * The write() that wakes a reader is short, and so leaves no record. Instead it stamps its thread
 * and its time in this table, under a key that the reader can compute too. The reader looks there
 * only after a call that it records. In the same way, a read() wakes the writer of a full pipe.
 *
 * All the processes of a recording share one table, which is a System V segment of the collector's
 * because attaching that takes no descriptor. Any of them can overwrite it, and keys can collide,
 * so it holds only plain numbers, and a look-up may always fail.
 */
#pragma once

#include <stdalign.h>
#include <urcu/uatomic.h>

#include "weft/blocking.h"
#include "weft/hash.h"

#define WAKER_STAMP_BITS 13
#define WAKER_PAIRS 8192
#define WAKER_QUESTIONS 256

/* The table is mapped over static data, so it has to be whole pages of any size. */
#define WAKER_TABLE_ALIGNMENT 65536

/* What a call does to its pipe or socket. A call is woken by one that does the opposite. */
enum direction {
	DIRECTION_READ,
	DIRECTION_WRITE
};

static inline enum direction direction_opposite(enum direction direction)
{
	return direction == DIRECTION_READ ? DIRECTION_WRITE : DIRECTION_READ;
}

/* Keeps the keys of different things apart. */
enum key_space {
	KEY_FILE = 1,
	KEY_UNIX_SOCKET,
	KEY_CONNECTION,
	KEY_LISTENER,
	KEY_CONNECTING, /* One key for every connect() that has not returned. */
	KEY_EVENTFD,
	KEY_SIGNAL,
	KEY_MESSAGE_QUEUE,
	KEY_SEMAPHORE_SET,
	KEY_STANDARD_STREAM, /* The process that last got a pipe as its input or output. */
	KEY_SHELL,           /* The child of system() or popen(). */
};

/* Adds @number to a key, or to a key space. The lowest bit is left free for a direction. */
static inline uint64_t waker_key(uint64_t key, uint64_t number)
{
	uint64_t mixed = (key * HASH_MULTIPLIER ^ number) * HASH_MULTIPLIER;

	return (mixed ^ mixed >> 29) << 1;
}

static inline uint64_t waker_key_of_file(uint64_t device, uint64_t inode)
{
	return waker_key(waker_key(KEY_FILE, device), inode);
}

/* The last call that had this key. */
struct waker_stamp {
	uint64_t key;
	uint64_t thread; /* The pid, above the tid. */
	uint64_t began;
	uint64_t ended; /* 0 until the call returns. */
};

struct waker_table {
	alignas(64) struct waker_stamp stamps[1 << WAKER_STAMP_BITS];
	/* The inode of a Unix socket, above that of its peer. */
	uint64_t pairs[WAKER_PAIRS];
	/* Inodes whose peers the collector is to find. The kernel tells only a netlink socket. */
	uint32_t questions[WAKER_QUESTIONS];
	uint32_t questions_asked;
	char recording[32]; /* The name of the collector's socket. */
};

#define WAKER_TABLE_SIZE \
	((sizeof(struct waker_table) / WAKER_TABLE_ALIGNMENT + 1) * WAKER_TABLE_ALIGNMENT)

static inline struct waker_stamp *waker_table_entry(struct waker_table *table, uint64_t key)
{
	return &table->stamps[key * HASH_MULTIPLIER >> (64 - WAKER_STAMP_BITS)];
}

static inline struct waker_stamp *waker_table_stamp(struct waker_table *table,
						    struct waker_stamp stamp)
{
	struct waker_stamp *entry = waker_table_entry(table, stamp.key);

	CMM_STORE_SHARED(entry->key, 0);
	/* These pair with the barriers in waker_table_read(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(entry->thread, stamp.thread);
	CMM_STORE_SHARED(entry->began, stamp.began);
	CMM_STORE_SHARED(entry->ended, stamp.ended);
	cmm_smp_wmb();
	CMM_STORE_SHARED(entry->key, stamp.key);
	return entry;
}

static inline bool waker_table_read(struct waker_table *table, uint64_t key,
				    struct waker_stamp *stamp)
{
	const struct waker_stamp *entry = waker_table_entry(table, key);

	if (CMM_LOAD_SHARED(entry->key) != key)
		return false;
	cmm_smp_rmb();
	*stamp = *entry;
	cmm_smp_rmb();
	return CMM_LOAD_SHARED(entry->key) == key;
}

/* A call that did not begin during the wait can have woken it at any time, so this takes @until. */
static inline struct waker waker_from_stamp(const struct waker_stamp *stamp, uint64_t since,
					    uint64_t until)
{
	return (struct waker){
		.pid = stamp->thread >> 32,
		.tid = (int32_t)stamp->thread,
		.time = stamp->began >= since && stamp->began <= until ? stamp->began : until,
	};
}

/* Returns the thread whose call with @key overlaps a wait from @since to @until, if there is one.
 */
static inline struct waker waker_table_find(struct waker_table *table, uint64_t key, uint64_t since,
					    uint64_t until)
{
	struct waker_stamp stamp;

	if (!waker_table_read(table, key, &stamp) || (stamp.ended && stamp.ended < since))
		return (struct waker){ 0 };
	return waker_from_stamp(&stamp, since, until);
}

/*
 * Like waker_table_find(), for a key with a direction. stdio reads and writes inside libc, where
 * nothing stamps. So if no call fits, this takes the process whose standard stream the file is.
 */
static inline struct waker waker_table_find_for_file(struct waker_table *table, uint64_t key,
						     uint64_t since, uint64_t until)
{
	struct waker waker = waker_table_find(table, key, since, until);
	struct waker_stamp stamp;

	if (!waker.pid && waker_table_read(table, waker_key(KEY_STANDARD_STREAM, key), &stamp))
		waker = waker_from_stamp(&stamp, until, until);
	return waker;
}

/*
 * Returns who used the end of a pipe with @key last, or got it as a standard stream last. A wait
 * that is seen only from outside has no exact times to go by.
 */
static inline struct waker waker_table_last_user(struct waker_table *table, uint64_t key)
{
	struct waker_stamp call;
	struct waker_stamp stream;
	bool has_call = waker_table_read(table, key, &call);

	if (waker_table_read(table, waker_key(KEY_STANDARD_STREAM, key), &stream) &&
	    (!has_call || stream.began > call.began))
		return waker_from_stamp(&stream, 0, 0);
	return has_call ? waker_from_stamp(&call, 0, 0) : (struct waker){ 0 };
}

static inline void waker_table_pair(struct waker_table *table, uint32_t inode, uint32_t peer)
{
	CMM_STORE_SHARED(table->pairs[inode % WAKER_PAIRS], (uint64_t)inode << 32 | peer);
	CMM_STORE_SHARED(table->pairs[peer % WAKER_PAIRS], (uint64_t)peer << 32 | inode);
}

/* Returns the inode of a Unix socket's peer, or 0 if it is not known. */
static inline uint32_t waker_table_peer(const struct waker_table *table, uint32_t inode)
{
	uint64_t pair = CMM_LOAD_SHARED(table->pairs[inode % WAKER_PAIRS]);

	return pair >> 32 == inode ? (uint32_t)pair : 0;
}
