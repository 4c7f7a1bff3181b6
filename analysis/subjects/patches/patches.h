/* The functions whose code weft changed, and those that it was asked to trace and could not. */
#pragma once

#include "analysis/profile/subject.h"
#include "weft/patch.h"

/* The strings are interned. A function is listed once for each outcome that it had. */
typedef struct {
	const char *path;
	const char *function; /* It is empty if the outcome is about the whole file. */
	const char *places;   /* Where it was inlined. */
	uint64_t address;
	enum patch_kind kind;
	enum patch_outcome outcome; /* PATCH_OUTCOME_COUNT if a later weft has added it. */
} Patch;

typedef struct {
	GHashTable *all; /* The set of every Patch, which owns them. */
	/* These are sorted by file and name. */
	GPtrArray *patched;
	GPtrArray *skipped;
	GPtrArray *inlined;
} Patches;

extern const Subject patches_subject;
extern const Report patches_report;

/* Returns NULL if the recording was not to patch anything. */
static inline Patches *patches_of(const Profile *profile)
{
	return profile_result(profile, &patches_subject);
}

/* Returns why a function was skipped, as a clause that begins with "it" or names the obstacle. */
const char *patch_explain(const Patch *patch);

void patches_write_json(struct JsonWriter *out, struct json_object *root);
