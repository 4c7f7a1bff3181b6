/* A user's ids, and how root takes them on. */
#pragma once

#include <sys/types.h>

#include "analysis/error.h"

/* Further groups are left out, which can only take rights away. */
#define CREDENTIALS_GROUPS_MAX 128

/* Debian and systemd give this id to no account and no group. */
#define CREDENTIALS_UNUSED_ID 65533

typedef struct {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t groups[CREDENTIALS_GROUPS_MAX];
} Credentials;

/* Whether this process is root's. The only user of a namespace has nobody to distrust. */
bool credentials_are_root(void);

/* Returns false if the process has gone. It is root's only if all of its user ids are. */
bool credentials_of_process(pid_t pid, Credentials *credentials);

/* With the groups of the user's account, if there is one. */
Credentials credentials_of_user(uid_t uid);

/* As in "the user www-data" or "the user 1234". */
char *credentials_name(uid_t uid);

/* Opens a file as openat() would for that user. It changes only the calling thread, and briefly. */
int credentials_open(const Credentials *credentials, int folder, const char *path, int flags);

/* Gives up root for good. Sets errno if it fails. */
bool credentials_become(const Credentials *credentials);
