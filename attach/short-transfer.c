#include "attach/short-transfer.h"

#include <linux/major.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "attach/interrupted-call.h"
#include "attach/stub.h"

/* Other transfers are short only for reasons of their own. */
static bool may_be_cut_short(const RemoteProcess *process, pid_t tid,
			     const struct blocked_position *position)
{
	int descriptor = (int)position->arguments[0];
	g_autofree char *link = g_strdup_printf("%d/fd/%d", tid, descriptor);
	g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor);
	struct stat file;

	if (position->number == SYS_getrandom)
		return true;
	if (fstatat(process->tasks, link, &file, 0) != 0 || S_ISREG(file.st_mode))
		return false;
	/* These are /dev/zero, /dev/urandom and their like. */
	if (position->number == SYS_read || position->number == SYS_readv)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR;

	g_autofree char *details = remote_process_file(process, tid, name);
	const char *flags = strstr(details, "flags:");

	return flags && !(g_ascii_strtoull(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* A second call would add the start of the next message. */
static bool is_stream(const RemoteProcess *process, pid_t tid, int descriptor)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%d/task/%d/fd/%d", process->pid, tid, descriptor);
	char protocol[32] = "";

	return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
	       (g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM"));
}

/* Copies to @transfer those of the parts that remain. Returns how many there are, or 0. */
static size_t find_remaining_parts(const RemoteProcess *process, uint64_t address, size_t count,
				   struct stub_transfer *transfer)
{
	uint64_t skipped = transfer->done;
	size_t remaining = 0;
	struct iovec part;

	for (size_t i = 0; i < MIN(count, IOV_MAX); i++) {
		if (!remote_process_read(process, address + i * sizeof part, &part, sizeof part))
			return 0;

		size_t done = MIN(skipped, part.iov_len);

		skipped -= done;
		if (done < part.iov_len && remaining < G_N_ELEMENTS(transfer->parts))
			transfer->parts[remaining++] =
				(struct iovec){ (char *)part.iov_base + done, part.iov_len - done };
	}
	return remaining;
}

/* Gives @next the arguments for the rest. @place is where @transfer will be in the process. */
static bool plan_rest(const RemoteProcess *process, struct user_regs_struct *next,
		      struct stub_transfer *transfer, uint64_t place)
{
	uint64_t parts = place + offsetof(struct stub_transfer, parts);
	struct msghdr message;

	switch (next->orig_rax) {
	case SYS_getrandom:
		next->rdi += transfer->done;
		next->rsi -= transfer->done;
		return next->rsi != 0;
	case SYS_read:
	case SYS_recvfrom:
	case SYS_sendto:
	case SYS_write:
		next->rsi += transfer->done;
		next->rdx -= transfer->done;
		return (int64_t)next->rdx > 0;
	case SYS_readv:
	case SYS_writev:
		next->rdx = find_remaining_parts(process, next->rsi, next->rdx, transfer);
		next->rsi = parts;
		return next->rdx != 0;
	case SYS_recvmsg:
	case SYS_sendmsg:
		if (!remote_process_read(process, next->rsi, &message, sizeof message))
			return false;
		transfer->message = (struct msghdr){
			.msg_iov = (struct iovec *)parts,
			.msg_iovlen = find_remaining_parts(process, (uintptr_t)message.msg_iov,
							   message.msg_iovlen, transfer),
		};
		next->rsi = place + offsetof(struct stub_transfer, message);
		return transfer->message.msg_iovlen != 0;
	default:
		return false;
	}
}

static bool wanted_all(const RemoteProcess *process, pid_t tid,
		       const struct blocked_position *position)
{
	if (position->number != SYS_recvfrom && position->number != SYS_recvmsg)
		return true;
	return interrupted_call_kind(position) == CALL_TRANSFER &&
	       !(position->arguments[position->number == SYS_recvmsg ? 2 : 3] & MSG_PEEK) &&
	       is_stream(process, tid, (int)position->arguments[0]);
}

bool short_transfer_finish(const RemoteProcess *process, const struct glibc *glibc, pid_t tid,
			   struct user_regs_struct *registers)
{
	struct blocked_position position = interrupted_call_position(registers);
	struct stub_transfer transfer = { registers->rax, registers->rdi, registers->rsi,
					  registers->rdx, .pc = registers->rip };
	struct user_regs_struct next = *registers;
	struct stub stub;

	next.rsp -= RED_ZONE + sizeof transfer;
	if ((int64_t)registers->rax <= 0 || !plan_rest(process, &next, &transfer, next.rsp) ||
	    !wanted_all(process, tid, &position) || !may_be_cut_short(process, tid, &position) ||
	    !stub_install(process, glibc, &stub) ||
	    !remote_process_write(process, next.rsp, &transfer, sizeof transfer))
		return false;
	next.rip = stub.finish_transfer;
	next.rax = next.orig_rax;
	next.orig_rax = -1;
	*registers = next;
	return true;
}
