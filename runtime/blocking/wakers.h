/*
 * This process's use of the waker table, which include/weft/wakers.h explains. The table is always
 * at one address, and is private memory until it is shared. Everything here is signal-safe.
 */
#pragma once

#include <sys/socket.h>

#include "runtime/core/thread.h"
#include "weft/wakers.h"

extern WEFT_SHARED union waker_memory {
	struct waker_table table;
	alignas(PAGE_SIZE_MAX) char bytes[WAKER_TABLE_SIZE];
} weft_wakers;

/* Attaches the collector's table, if segment @id is the one of the @recording with that name. */
void wakers_join(int id, const char *recording, size_t name_length);

/* Lets go of the table, so that the kernel can free it. */
void wakers_leave(void);

/* Without the collector's table, this makes one that at least forked children share. */
void wakers_ensure_shared(void);

static inline uint64_t wakers_thread(int32_t pid, int32_t tid)
{
	return (uint64_t)pid << 32 | (uint32_t)tid;
}

/* Stamps a call of this thread, which must have a slot. @ended is 0 if the call goes on. */
static inline struct waker_stamp *wakers_stamp(uint64_t key, uint64_t began, uint64_t ended)
{
	uint64_t thread = wakers_thread(weft_runtime.identity.pid, weft_thread.tid);

	return waker_table_stamp(&weft_wakers.table,
				 (struct waker_stamp){ key, thread, began, ended });
}

/* Stamps the present moment, in the name of a process's main thread. */
void wakers_stamp_process(uint64_t key, int32_t pid);

/* Call this just before sending a signal to process @pid. */
WEFT_SHARED void weft_wakers_note_signal(int32_t pid);

/* Call this after reaping a child, because its SIGCHLD may have interrupted another wait. */
WEFT_SHARED void weft_wakers_note_child(int32_t child);

/* Returns the key of the Unix or TCP socket that listens at @address, or 0. */
WEFT_SHARED uint64_t weft_wakers_listener_key(const struct sockaddr *address, size_t size);

/* Returns the key of the end at @from of a connection between two Internet addresses. */
uint64_t wakers_connection_key(const struct sockaddr *from, const struct sockaddr *to);

/* Returns the key with which the shell that process @parent started for @command stamps. */
uint64_t wakers_shell_key(int32_t parent, const char *command);

/* Asks the collector for the peer of a Unix socket, unless that is known. */
void wakers_ask_for_peer(uint32_t inode);
