/* Gives up root before a trace is parsed, so that the rest of the command runs as another user. */
#pragma once

#include "privileges/users.h"

/*
 * Takes on @reader's credentials for good, unless @reader is root or this process is not.
 *
 * In every case, it first opens the binary cache's folders for @users, and adds paths to them to
 * @symbol_folders. A process that keeps its credentials gets its own cache folder as well. Only
 * such a process uses the reading cache, since another user must not write what root later reads.
 */
bool drop_root(const Credentials *reader, const Users *users, GPtrArray *symbol_folders,
	       GError **error);

/* Returns advice to add to a message about an unreadable file, or NULL if root was not given up. */
char *drop_root_explain(void);
