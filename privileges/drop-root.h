/* Turns a process of root's into one that reads traces as another user. */
#pragma once

#include "privileges/users.h"

/*
 * Gives up root for @reader's credentials, unless those are root's. Before that it opens the
 * cache's folders for the processes of @users, and adds paths that lead to them to @symbol_folders.
 * For a process that is not root's, it only does the latter.
 */
bool drop_root(const Credentials *reader, const Users *users, GPtrArray *symbol_folders,
	       GError **error);

/* If root has been given up: a sentence to add to a message about a file that cannot be read. */
char *drop_root_explain(void);
