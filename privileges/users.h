/*
 * Finds the users other than root who could influence a trace: those whose processes it records,
 * and those who own its files. They chose the paths in it, so root reads it with their credentials.
 *
 * The events cannot be trusted to name them, because those users may have written the events. The
 * answer comes from the files' owners, from the folders that LTTng names after each user, and from
 * a list that `weft record` writes when root runs it.
 */
#pragma once

#include "privileges/credentials.h"

#define USERS_NAME ".weft-users"

typedef GArray Users; /* An array of Credentials, with one for each user. */

Users *users_new(void);

/* Returns whether the user is a new one. Root is never added. */
bool users_add(Users *users, const Credentials *credentials);

/* Appends a user to the list in a recording's folder. Sets errno if it fails. */
bool users_write(const char *folder, const Credentials *credentials);

/* Reserves disk space for that list, so that it can still grow once the disk is full. */
bool users_reserve(const char *folder);

/* Adds the users from the list in @folder, if root has written one there. */
void users_read(Users *users, const char *folder);

/* Adds the users of the traces at or below @path. */
void users_find(Users *users, const char *path);

/*
 * Chooses the credentials to read with: root's if there is no user, the user's if there is one, and
 * those of CREDENTIALS_UNUSED_ID if there are several. WEFT_USER overrides the choice. Fails if
 * that variable names no user.
 */
bool users_choose_reader(const Users *users, Credentials *reader, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Users, g_array_unref)
