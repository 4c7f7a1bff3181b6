/*
 * Remembers what each descriptor stands for, because asking the kernel costs more than a short
 * read() does. A descriptor is identified at its first use, and forgotten when a wrapper sees it
 * closed. As libc can also close one unseen, it is checked again whenever a call is recorded.
 *
 * A forked child keeps the table, as it keeps the descriptors. There is no lock: threads that
 * identify one descriptor at once store the same things. Every function here keeps errno, is
 * signal-safe, and makes no system call in a sandbox.
 */
#pragma once

#include "runtime/blocking/wakers.h"

/* Higher descriptors share the entries. */
#define FILE_TABLE_SIZE 16384

enum open_file_flag {
	FILE_ACCEPTED = 1 << 0,
	FILE_LISTENS = 1 << 1,
	FILE_IS_UNIX = 1 << 2, /* It is a connected Unix socket, and @peer is its own inode. */
};

struct open_file {
	uint32_t tag; /* The descriptor plus one, or 0 if the entry is empty. */
	/* Tells this file from those that had the descriptor before. It is 0 until it is
	 * identified. */
	uint32_t serial;
	uint32_t inode; /* Its low bits, mixed with those of the device. */
	uint8_t kind;   /* The kind of a wait for it. */
	uint8_t flags;
	uint64_t key;  /* What calls on it stamp in the waker table, or 0. */
	uint64_t peer; /* What calls on the other end stamp, or 0. */
};

extern WEFT_SHARED struct open_file weft_file_table[FILE_TABLE_SIZE];

/* Stands for a descriptor that is invalid, or that could not be identified. */
extern WEFT_SHARED const struct open_file weft_file_unknown;

WEFT_SHARED const struct open_file *weft_file_table_identify(int descriptor);

static inline struct open_file *file_table_entry(int descriptor)
{
	return &weft_file_table[(unsigned)descriptor % FILE_TABLE_SIZE];
}

/* Never returns NULL. The entry may change at any time. */
static inline const struct open_file *file_table_find(int descriptor)
{
	const struct open_file *file = file_table_entry(descriptor);

	if (caa_likely(file->tag == descriptor + 1U && file->serial))
		return file;
	return weft_file_table_identify(descriptor);
}

/*
 * Checks with the kernel that @descriptor is the file that had @serial when a call began. Returns
 * NULL if another thread has closed or replaced it since.
 */
const struct open_file *file_table_verify(int descriptor, uint32_t serial);

/* Returns the key that calls on the other end of @file stamp, or 0. */
uint64_t file_table_peer_key(const struct open_file *file);

/* Call this for a new descriptor, with FILE_ACCEPTED or 0. It accepts -1. */
WEFT_SHARED void weft_file_table_note_new(int descriptor, unsigned flags);

/* Call this for the two descriptors from socketpair(). */
WEFT_SHARED void weft_file_table_note_pair(const int descriptors[2]);

/* Call this before closing descriptors, as that may wake the other end. */
WEFT_SHARED void weft_file_table_note_closing(unsigned first, unsigned last);

/* Call this after dup2() or the like has put another file at @descriptor. */
WEFT_SHARED void weft_file_table_note_replaced(int descriptor);

/* Enters a new program in the waker table, as a user of its standard streams and as a shell. */
void file_table_begin_image(void);

/* Call this before an attach, because descriptors may have been closed unseen. */
void file_table_forget(void);
