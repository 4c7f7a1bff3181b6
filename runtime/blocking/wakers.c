#include "runtime/blocking/wakers.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/un.h>

/* The child sees only the start of a long command, in its image's identity. */
#define SHELL_KEY_LENGTH 256

union waker_memory weft_wakers;

static bool is_shared;

/* In another IPC namespace, @id may be a segment of the program's. */
static bool is_table_of(int id, const char *recording, size_t name_length)
{
	struct shmid_ds status;

	if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof weft_wakers)
		return false;

	const struct waker_table *table = shmat(id, NULL, SHM_RDONLY);

	if (table == MAP_FAILED)
		return false;

	bool matches = memcmp(table->recording, recording, name_length) == 0;

	shmdt(table);
	return matches;
}

void wakers_join(int id, const char *recording, size_t name_length)
{
	is_shared = is_table_of(id, recording, name_length) &&
		    shmat(id, &weft_wakers, SHM_REMAP) == &weft_wakers;
}

void wakers_leave(void)
{
	if (is_shared && process_unshare(&weft_wakers, sizeof weft_wakers))
		is_shared = false;
}

void wakers_ensure_shared(void)
{
	if (is_shared)
		return;
	is_shared = true;

	/* A failing MAP_FIXED could leave a hole, so the mapping is made first and then moved. */
	void *table = mmap(NULL, sizeof weft_wakers, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (table != MAP_FAILED &&
	    mremap(table, sizeof weft_wakers, sizeof weft_wakers, MREMAP_MAYMOVE | MREMAP_FIXED,
		   &weft_wakers) == MAP_FAILED)
		munmap(table, sizeof weft_wakers);
}

void wakers_stamp_process(uint64_t key, int32_t pid)
{
	uint64_t now = process_now();

	waker_table_stamp(&weft_wakers.table,
			  (struct waker_stamp){ key, wakers_thread(pid, pid), now, now });
}

void weft_wakers_note_signal(int32_t pid)
{
	if (pid <= 0 || !thread_has_slot() || weft_thread.guard_cfa)
		return;

	uint64_t now = process_now();

	wakers_stamp(waker_key(KEY_SIGNAL, pid), now, now);
}

void weft_wakers_note_child(int32_t child)
{
	if (child > 0 && thread_has_slot() && !weft_thread.guard_cfa)
		wakers_stamp_process(waker_key(KEY_SIGNAL, weft_runtime.identity.pid), child);
}

static uint64_t key_of_bytes(uint64_t key, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		key = waker_key(key, (uint8_t)bytes[i]);
	return key;
}

/* Only the last four bytes of an IPv6 address count, so that it equals a mapped IPv4 address. */
static uint32_t host_of(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
	return ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr32[3];
}

/* Both families have the port in the same place. */
static uint16_t port_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_port;
}

/* A socket may listen on every address of the host, so only its port counts. */
uint64_t weft_wakers_listener_key(const struct sockaddr *address, size_t size)
{
	const size_t path_offset = offsetof(struct sockaddr_un, sun_path);
	const char *path = (const char *)address + path_offset;

	if (size <= path_offset)
		return 0;
	if (address->sa_family == AF_UNIX)
		return key_of_bytes(KEY_LISTENER, path,
				    *path ? strnlen(path, size - path_offset) : size - path_offset);
	if (size >= sizeof(struct sockaddr_in) &&
	    (address->sa_family == AF_INET || address->sa_family == AF_INET6))
		return waker_key(KEY_LISTENER, (uint64_t)port_of(address) << 8);
	return 0;
}

uint64_t wakers_connection_key(const struct sockaddr *from, const struct sockaddr *to)
{
	return waker_key(waker_key(KEY_CONNECTION, (uint64_t)host_of(from) << 16 | port_of(from)),
			 (uint64_t)host_of(to) << 16 | port_of(to));
}

uint64_t wakers_shell_key(int32_t parent, const char *command)
{
	return key_of_bytes(waker_key(KEY_SHELL, parent), command,
			    strnlen(command, SHELL_KEY_LENGTH));
}

void wakers_ask_for_peer(uint32_t inode)
{
	struct waker_table *table = &weft_wakers.table;

	if (!waker_table_peer(table, inode))
		CMM_STORE_SHARED(table->questions[uatomic_add_return(&table->questions_asked, 1) %
						  WAKER_QUESTIONS],
				 inode);
}
