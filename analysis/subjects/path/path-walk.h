/*
 * Follows one thread's critical path through the activity store.
 *
 * A wait is replaced by what its holder or waker did within that wait, and no earlier. A walk that
 * stayed on the waker would bill the whole run to a background thread that main joins at the end.
 * The walk only ever moves forward in time, so its pieces cannot overlap, whatever the trace says.
 */
#pragma once

#include "analysis/subjects/path/path-profile.h"

/* A wait at the end of a chain this long stays on the path as itself. */
#define PATH_DEPTH_MAX 64

/* Once a path has this many links, a new chain keeps only its first link and its last. */
#define PATH_LINKS_MAX 1000

typedef void ThreadSliceVisitor(const ThreadLife *thread, const Slice *slice, void *data);

typedef struct {
	const Profile *profile;
	Path *path; /* It gets the links. */
	/* Chooses the slices of the followed thread that count. If it is NULL, they all do. */
	bool (*wants)(const Profile *profile, const ThreadLife *thread, const Slice *slice);
	PathVisitor *on_piece; /* Either of these may be NULL. */
	/* It gets every blocked slice on the path, whether that is replaced or not. */
	ThreadSliceVisitor *on_wait;
	void *data;
	PathSplit own;        /* The walk adds the followed threads' own slices to this. */
	uint64_t too_deep_ns; /* It adds the waits at PATH_DEPTH_MAX to this. */
} PathWalk;

/* Follows @thread to its end, through every exec if @through_exec is set. */
void path_walk(PathWalk *walk, const ThreadLife *thread, bool through_exec);

/* path-links.c */

/* Returns the link of @path that is like @wanted, and notes that it leads to wanted->waker. */
const PathLink *path_link_get(Path *path, const PathLink *wanted);

/* Returns one object for all the locks that share a row, and for all others of one name. */
const WaitObject *path_object_get(Path *path, const WaitObject *object);

GHashTable *path_links_new(void);
GHashTable *path_objects_new(void);

/* path-profile.c */

Path *path_new(PathScope scope, const char *label);
void path_free(Path *path);

/* Follows the path's threads, and fills in the rest of it. */
void path_build(const Profile *profile, Path *path);

/* Follows the path's threads again. The walk's profile and path must be set. */
void path_walk_all(PathWalk *walk);

void path_split_add(PathSplit *split, ThreadState state, enum lock_kind kind, uint64_t ns);

/* path-scope.c */

/* These return a path that has its threads, and is not built yet. */
Path *path_of_main(const Profile *profile);
Path *path_of_selection(const Profile *profile);
Path *path_of_work(const Profile *profile);

/* Whether a slice of a followed thread counts in a path of PATH_OF_WORK. */
bool path_slice_is_work(const Profile *profile, const ThreadLife *thread, const Slice *slice);

/* Whether the built path of the main thread says nothing about the program's work. */
bool path_misses_the_work(const Profile *profile, Path *main_path);

/* Returns a name for the thread that its peers share. It lasts as long as the profile. */
const char *path_thread_name(const Profile *profile, const ThreadLife *thread);

/* json-path.c */

void path_write_json(struct JsonWriter *out, struct json_object *root);
