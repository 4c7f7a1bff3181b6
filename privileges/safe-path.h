/*
 * Resolves a path that root was given, in folders that other users may be able to change.
 *
 * The path is walked once, a step at a time, and the result is descriptors. A symbolic link that
 * belongs to another user is followed only if it leads to something of that user's, who then gains
 * nothing by it. For callers other than root, every link is followed.
 */
#pragma once

#include <sys/stat.h>

#include "analysis/error.h"

/* Both descriptors are opened with O_PATH. */
typedef struct {
	int file;           /* -1 if nothing has that name yet. */
	struct stat status; /* Of that file. */
	int parent;         /* -1 if the path ends in a link of /proc, as /dev/stdout does. */
	char *name;         /* In the parent. */
} SafePath;

#define SAFE_PATH_NONE                   \
	{                                \
		.file = -1, .parent = -1 \
	}

/* If this fails, errno is set too, and the message is the reason alone. */
bool safe_path_resolve(SafePath *resolved, const char *path, bool make_parents, GError **error);
void safe_path_clear(SafePath *resolved);

/* Whether a user other than root can add to the folder, or rename what is in it. */
bool safe_path_is_open_to_others(const struct stat *folder);

/* Whether such a user could put something else in the place of @folder, a descriptor. */
bool safe_path_can_be_swapped(int folder);

/*
 * Makes the folder if there is none, and returns a descriptor for it, or -1. Root gets only a
 * folder that is not open to others.
 */
int safe_path_open_folder(const char *path, bool *created, GError **error);

/* A path that leads to the descriptor's file for as long as it is open, in this process. */
char *safe_path_of(int descriptor);

/*
 * LTTng's daemon takes a folder by its path, and opens that anew for each chunk and snapshot. If
 * another user could swap the folder at *@path, this replaces the path with one that leads through
 * a descriptor of this process.
 */
bool safe_path_pin_folder(char **path, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SafePath, safe_path_clear)
