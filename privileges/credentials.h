/* A user's ids and groups. Root can take them on to open one file, or for good. */
#pragma once

#include <sys/types.h>

#include "analysis/error.h"

/* Groups beyond this number are left out, which can only take rights away. */
#define CREDENTIALS_GROUPS_MAX 128

/* Debian and systemd give this id to no account and no group. */
#define CREDENTIALS_UNUSED_ID 65533

typedef struct {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t groups[CREDENTIALS_GROUPS_MAX];
} Credentials;

/*
 * Returns whether this process runs as root and has other users to distrust. That is false in a
 * user namespace that maps only one user.
 */
bool credentials_are_root(void);

/*
 * Returns false if the process has gone. It counts as root only if both its real and its effective
 * user are root.
 */
bool credentials_of_process(pid_t pid, Credentials *credentials);

/* The result has the groups of the user's account, if there is such an account. */
Credentials credentials_of_user(uid_t uid);

/* Returns a phrase such as "the user www-data" or "the user 1234". */
char *credentials_name(uid_t uid);

/* Opens a file as openat() would for that user. Only the calling thread briefly changes ids. */
int credentials_open(const Credentials *credentials, int folder, const char *path, int flags);

/* Gives up root for good. Sets errno if it fails. */
bool credentials_become(const Credentials *credentials);
