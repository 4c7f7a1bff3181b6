/*
 * Resolves a path that root was given, through folders that other users may be able to change.
 *
 * The path is walked once, a step at a time, and the result is a pair of descriptors. A symbolic
 * link that belongs to another user is followed only if it leads to something that this user owns,
 * so the user gains nothing by it. For callers other than root, every link is followed.
 */
#pragma once

#include <sys/stat.h>

#include "analysis/error.h"

/* Both descriptors are opened with O_PATH. */
typedef struct {
	int file;           /* -1 if nothing has that name yet. */
	struct stat status; /* The status of that file. */
	int parent;         /* -1 if the path ends in a link of /proc, as /dev/stdout does. */
	char *name;         /* The file's name in its parent. */
} SafePath;

#define SAFE_PATH_NONE                   \
	{                                \
		.file = -1, .parent = -1 \
	}

/* On failure it also sets errno. The error's message has only the reason, and not the path. */
bool safe_path_resolve(SafePath *resolved, const char *path, bool make_parents, GError **error);
void safe_path_clear(SafePath *resolved);

/*
 * Makes the folder if it does not exist, and returns a descriptor for it, or -1. For root, it fails
 * if another user owns the folder or can write to it.
 */
int safe_path_open_folder(const char *path, bool *created, GError **error);

/* Returns a path that leads to @descriptor's file in this process, while @descriptor is open. */
char *safe_path_of(int descriptor);

/*
 * LTTng's daemon is given a folder by its path, and opens that path again for each chunk and
 * snapshot. If another user could swap the folder at *@path, this replaces the path with one that
 * leads through a descriptor of this process.
 */
bool safe_path_pin_folder(char **path, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SafePath, safe_path_clear)
