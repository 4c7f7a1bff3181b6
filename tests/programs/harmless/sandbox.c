// Installs a seccomp filter that kills the process for socket(), then forks, execs and spawns.
// It opens no socket itself, so every process must live.
// allocates: 70001 x 1
#include "harmless.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static void child(int method)
{
	wait_once();
	if (method == 1)
		err(1, "exec returned %d", execl("/bin/true", "true", NULL));
}

static void enter_sandbox(int method)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT(rules), rules };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (method == 0)
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	else
		CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			      &filter) == 0);
	leave_mark(70001);
	start_busy_threads();
	in_children(child, 2, 0);
	CHECK(system("exit 7") == 7 << 8);
	if (method == 0)
		_exit(0);
	child(1);
}

int main(void)
{
	in_children(enter_sandbox, 2, 0);
	puts("ok");
}
