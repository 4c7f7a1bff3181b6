/*
 * A recording is what one `weft record`, or one session of the user's, wrote on one host. It may
 * consist of many CTF traces: chunks, users, and the sessions with which it resumed after an
 * outage.
 *
 * The recordings that one service made at the same time on several hosts are a group, and are read
 * together. A relay's folder may hold many groups.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Recording {
	char *name;           /* That of its session, without the labels. */
	const char *hostname; /* It is interned. */
	GStrv labels;         /* Each is KEY=VALUE. */
	GPtrArray *traces;    /* The folders of its CTF traces. */
	unsigned folder;      /* Which of the folders that the user named it was found in. */
	bool is_local;        /* It lies in a folder that `weft record` made. */
	char *snapshot;       /* The latest that it sent to a relay, to which @traces is limited. */
	/* The earliest recording of its group, which gives the group its name. */
	const struct Recording *first;

	/* The members below take a look at the events, and are set only if they are needed. */
	char *command; /* That of its oldest process. */
	char *boot_id;
	int64_t began_ns; /* These two count from the Unix epoch. */
	int64_t ended_ns;
} Recording;

void recording_free(Recording *recording);

/* Returns how many groups the recordings form. */
unsigned recordings_count_groups(const GPtrArray *recordings);

/*
 * Returns the labels that all the recordings of @hostname have, or all of them if that is NULL.
 */
GStrv recordings_common_labels(const GPtrArray *recordings, const char *hostname);
