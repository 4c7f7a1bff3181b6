/* The functions that wrappers/blocking/ forwards to. real.h adds them to its list. */
#pragma once

#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>

/* A program that was built with _FORTIFY_SOURCE calls these, and only then are they declared. */
ssize_t __read_chk(int file, void *buffer, size_t size, size_t room);
ssize_t __pread_chk(int file, void *buffer, size_t size, off_t offset, size_t room);
ssize_t __pread64_chk(int file, void *buffer, size_t size, off64_t offset, size_t room);
ssize_t __recv_chk(int socket, void *buffer, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int socket, void *buffer, size_t size, size_t room, int flags,
		       __SOCKADDR_ARG address, socklen_t *address_size);
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);
int __poll_chk(struct pollfd *polled, nfds_t count, int timeout_ms, size_t room);
int __ppoll_chk(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t room);
__attribute__((noreturn)) void __longjmp_chk(struct __jmp_buf_tag target[1], int value);

/* clang-format off */
#if __GLIBC_PREREQ(2, 35)
#define REAL_NEWER_BLOCKING_CALLS(X) X(epoll_pwait2)
#else
#define REAL_NEWER_BLOCKING_CALLS(X)
#endif

#define REAL_BLOCKING_CALLS(X) \
	X(read) X(__read_chk) X(readv) X(pread) X(pread64) X(__pread_chk) X(__pread64_chk) \
	X(preadv) X(preadv64) X(preadv2) X(preadv64v2) \
	X(write) X(writev) X(pwrite) X(pwrite64) X(pwritev) X(pwritev64) X(pwritev2) \
	X(pwritev64v2) X(eventfd_read) X(eventfd_write) \
	X(sendfile) X(sendfile64) X(copy_file_range) X(splice) X(tee) \
	X(open) X(open64) X(__open_2) X(__open64_2) X(openat) X(openat64) X(__openat_2) \
	X(__openat64_2) X(creat) X(creat64) \
	X(fsync) X(fdatasync) X(sync_file_range) X(syncfs) X(sync) X(msync) X(tcdrain) \
	X(aio_suspend) X(aio_suspend64) \
	X(recv) X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg) X(recvmmsg) \
	X(send) X(sendto) X(sendmsg) X(sendmmsg) X(accept) X(accept4) X(connect) X(shutdown) \
	X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(select) X(pselect) \
	X(epoll_ctl) X(epoll_wait) X(epoll_pwait) REAL_NEWER_BLOCKING_CALLS(X) \
	X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep) \
	X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) X(pclose) \
	X(pause) X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait) \
	X(kill) X(sigqueue) X(tgkill) \
	X(msgrcv) X(msgsnd) X(semop) X(semtimedop) \
	X(mq_receive) X(mq_timedreceive) X(mq_send) X(mq_timedsend) \
	X(close) X(close_range) X(closefrom) X(dup2) X(dup3) X(fclose) X(freopen) X(freopen64) \
	X(closedir) X(mq_close) X(eventfd) X(socketpair) \
	X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)
/* clang-format on */
