#include "privileges/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "os/descriptor.h"
#include "os/proc.h"

/* Reads the numbers on the line of @text that begins with @label. Returns how many. */
static int read_ids(const char *text, const char *label, id_t *ids, int capacity)
{
	const char *rest = strstr(text, label);
	int count = 0;

	for (rest = rest ? rest + strlen(label) : ""; count < capacity; count++) {
		rest += strspn(rest, " \t");
		if (!g_ascii_isdigit(*rest))
			break;
		ids[count] = strtoul(rest, NULL, 10);
		rest += strspn(rest, "0123456789");
	}
	return count;
}

static bool is_only_user(void)
{
	g_autofree char *map = NULL;
	id_t range[3];

	return g_file_get_contents("/proc/self/uid_map", &map, NULL, NULL) &&
	       read_ids(map, "", range, 3) == 3 && range[2] == 1 &&
	       strchr(map, '\n') == strrchr(map, '\n');
}

bool credentials_are_root(void)
{
	return geteuid() == 0 && !is_only_user();
}

bool credentials_of_process(pid_t pid, Credentials *credentials)
{
	g_autofree char *status = proc_read(pid, "status");
	id_t uids[2]; /* The real id, and then the effective one. */
	id_t gids[2];

	if (!status || read_ids(status, "\nUid:", uids, 2) != 2 ||
	    read_ids(status, "\nGid:", gids, 2) != 2)
		return false;

	int which = uids[1] != 0;

	credentials->uid = uids[which];
	credentials->gid = gids[which];
	credentials->group_count =
		read_ids(status, "\nGroups:", credentials->groups, CREDENTIALS_GROUPS_MAX);
	return true;
}

Credentials credentials_of_user(uid_t uid)
{
	const struct passwd *account = getpwuid(uid);
	Credentials credentials = { .uid = uid, .gid = CREDENTIALS_UNUSED_ID };
	int count = CREDENTIALS_GROUPS_MAX;

	if (account) {
		credentials.gid = account->pw_gid;
		getgrouplist(account->pw_name, account->pw_gid, credentials.groups, &count);
		credentials.group_count = MIN(count, CREDENTIALS_GROUPS_MAX);
	}
	return credentials;
}

char *credentials_name(uid_t uid)
{
	const struct passwd *account = getpwuid(uid);

	return account ? g_strconcat("the user ", account->pw_name, NULL)
		       : g_strdup_printf("the user %u", uid);
}

/*
 * glibc's setgroups() would change every thread, so this makes the system call itself. setfsuid()
 * and setfsgid() never report a failure, so each is called again to read back the id.
 */
static bool set_file_ids(uid_t uid, gid_t gid, int group_count, const gid_t *groups)
{
	bool has_groups = syscall(SYS_setgroups, group_count, groups) == 0;

	setfsgid(gid);
	setfsuid(uid);
	return has_groups && (gid_t)setfsgid(gid) == gid && (uid_t)setfsuid(uid) == uid;
}

int credentials_open(const Credentials *credentials, int folder, const char *path, int flags)
{
	if (credentials->uid == geteuid())
		return openat(folder, path, flags);

	int own_count = getgroups(0, NULL);
	gid_t *own_groups = g_new(gid_t, own_count + 1);
	int file = -1;

	own_count = getgroups(own_count, own_groups);
	if (set_file_ids(credentials->uid, credentials->gid, credentials->group_count,
			 credentials->groups))
		file = openat(folder, path, flags);
	set_file_ids(geteuid(), getegid(), own_count, own_groups);
	g_free(own_groups);
	return file;
}

/*
 * A process can push input into its controlling terminal, and so could type into root's shell.
 * Ctrl-C still reaches the process after it has left the terminal.
 */
static void leave_terminal(void)
{
	g_auto(Descriptor) terminal =
		getsid(0) == getpid() ? -1 : open("/dev/tty", O_RDONLY | O_CLOEXEC);

	if (terminal >= 0)
		ioctl(terminal, TIOCNOTTY);
}

bool credentials_become(const Credentials *credentials)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	uid_t uid = credentials->uid;
	gid_t gid = credentials->gid;

	leave_terminal();
	/* The last call keeps the user's own processes from debugging this one. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       setgroups(credentials->group_count, credentials->groups) == 0 &&
	       setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
	       syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}
