/* Writes an archive. It takes its name only once it is whole. */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

typedef struct Pack Pack;

/* The end of @path chooses the compression: .tar, .gz, .tgz, .xz, or else zstd. */
Pack *pack_new(const char *path, GError **error);

/* @name is within the archive's root. One that is already there is passed over. */
bool pack_add_file(Pack *pack, const char *name, const char *path, GError **error);

/* Leaves out links, and all else that is neither a file nor a folder. */
bool pack_add_folder(Pack *pack, const char *name, const char *path, GError **error);

bool pack_finish(Pack *pack, GError **error);

/* In bytes, once it is finished. */
uint64_t pack_size(const Pack *pack);

/* Removes what was written, unless it was finished. */
void pack_free(Pack *pack);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)
