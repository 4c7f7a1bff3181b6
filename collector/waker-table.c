#include "collector/waker-table.h"

#include <glib.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>

static struct {
	struct waker_table *table;
	int kernel; /* A netlink socket, or -1 until it is needed. */
} wakers = { .kernel = -1 };

int waker_table_create(const char *recording)
{
	int id = shmget(IPC_PRIVATE, WAKER_TABLE_SIZE, IPC_CREAT | 0600);

	if (id < 0)
		return -1;

	struct waker_table *table = shmat(id, NULL, 0);

	/* Linux still lets a process attach the segment, and frees it after the last one. */
	shmctl(id, IPC_RMID, NULL);
	if (table == MAP_FAILED)
		return -1;
	g_strlcpy(table->recording, recording, sizeof table->recording);
	wakers.table = table;
	return id;
}

struct waker_table *waker_table_get(void)
{
	return wakers.table;
}

/* Returns 0 if the socket is closed, is not accepted yet, or is in another network namespace. */
static uint32_t find_peer(uint32_t inode)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} question = {
		{ sizeof question, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ AF_UNIX, .udiag_ino = inode, .udiag_show = UDIAG_SHOW_PEER,
		  .udiag_cookie = { ~0U, ~0U } },
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct rtattr attribute;
		uint32_t peer;
	} answer;

	if (wakers.kernel < 0)
		wakers.kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				       NETLINK_SOCK_DIAG);

	/* The kernel answers before send() returns. recv() drops the attributes after the first. */
	bool has_peer = send(wakers.kernel, &question, sizeof question, 0) > 0 &&
			recv(wakers.kernel, &answer, sizeof answer, 0) == sizeof answer &&
			answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
			answer.body.udiag_ino == inode &&
			answer.attribute.rta_type == UNIX_DIAG_PEER;

	return has_peer ? answer.peer : 0;
}

void waker_table_answer(void)
{
	for (size_t i = 0; wakers.table && i < WAKER_QUESTIONS; i++) {
		uint32_t *question = &wakers.table->questions[i];
		uint32_t inode = uatomic_read(question) ? uatomic_xchg(question, 0) : 0;
		uint32_t peer =
			inode && !waker_table_peer(wakers.table, inode) ? find_peer(inode) : 0;

		if (peer)
			waker_table_pair(wakers.table, inode, peer);
	}
}
