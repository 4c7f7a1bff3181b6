/*
 * A profile is all that a trace has to say, with names in place of ids and addresses. Reports and
 * exports are made from it. All of its text is valid UTF-8, except the names of threads.
 */
#pragma once

#include "analysis/error.h"
#include "analysis/for-each.h"
#include "analysis/profile/examples.h"
#include "analysis/profile/recording.h"
#include "analysis/profile/stack.h"
#include "analysis/profile/tables.h"
#include "analysis/profile/thread-set.h"
#include "weft/record.h"

/* The list of subjects is never longer. */
#define SUBJECTS_MAX 16

typedef struct Subject Subject;
typedef struct Metric Metric;
typedef struct Profile Profile;
typedef struct Scope Scope; /* See scope.h. */

typedef struct {
	const char *host;  /* The interned name of its Host. */
	const char *label; /* It is like "123", or "web1:123" if there are several hosts. */
	int32_t pid;       /* It is 0 if the trace does not say. */
	int32_t parent;
	char *command;
	const char *executable; /* Its path, or NULL if the trace does not say. */
	/* These two bound the part of its life that was recorded, and count from the Unix epoch. */
	int64_t began_ns;
	int64_t ended_ns;
	uint64_t threads; /* How many took a lock, or 0 if the trace does not say. */
	bool classic;     /* The trace has only classic events of it. */
	bool ended_early; /* It died before the trace had said what is recorded of it. */
} Process;

typedef struct Listener Listener; /* See timeline/timeline.h. */

/* The part of a trace that the user asked for. A zeroed struct selects all of it. */
typedef struct {
	/* These two choose among the recordings. See load/recordings.h. */
	const char *recording;
	const char *const *labels; /* The list ends with NULL, or is NULL. */
	/* If several are left, this gets them, and the loading fails. It may be NULL. */
	void (*list_recordings)(const GPtrArray *recordings);
	/* If it is set, its recordings are read again, and the choice is not made anew. */
	const Profile *whole;

	const char *host;
	int32_t pid;
	const char *executable;
	const char *thread; /* Only threads with this tid or name count. */
	uint64_t from_ns;   /* These two count from when the trace began. */
	uint64_t to_ns;
	/*
	 * The window may instead be given as wall-clock times. The recordings decide which moments
	 * those mean, and the first event then decides @from_ns and @to_ns. Until then, a @to_ns
	 * beside a @from_time is the window's length.
	 */
	const char *from_time;
	const char *to_time;
	int64_t from_unix_ns;
	int64_t to_unix_ns;
	const char *under; /* Only the time inside this function or span counts. */
	/* Each of these four lists ends with NULL, or is NULL. */
	const char *const *spans;          /* The values of --span. */
	const char *const *libraries;      /* More files in which to look for that function. */
	const char *const *idle;           /* Waits under these functions are idle. */
	const char *const *not_idle;       /* Waits under these never are. */
	const Listener *listener;          /* It gets the timeline of that part. */
	const char *const *symbol_folders; /* The list ends with NULL, or is NULL. */
	/* If it is set, the profile borrows it, so that binaries are read only once. */
	Symbols *symbols;
} Selection;

/* Something that the reader should know before trusting the figures. */
typedef struct {
	const char *code;
	char *message;
	bool is_loss; /* Something that happened is not in the trace. */
	/* For a blind spot, this has the profile_subject_bit() of each subject that it touches. */
	unsigned hidden_subjects;
} Note;

/* Whether the note means that the figures may be too low. */
static inline bool note_is_gap(const Note *note)
{
	return note->is_loss || note->hidden_subjects;
}

struct Profile {
	const Subject *const *subjects; /* The list ends with NULL. */
	void *results[SUBJECTS_MAX];    /* See profile_result(). */
	Symbols *symbols;
	Stacks *stacks;
	GPtrArray *recordings;      /* Of Recording: those that were read, the earliest first. */
	GPtrArray *hosts;           /* Of Host, sorted by name. */
	GPtrArray *processes;       /* One for each image, in the order in which they began. */
	GPtrArray *other_processes; /* Those that the selection leaves out. */
	GPtrArray *notes;
	GStringChunk *texts;
	Selection selection;
	/* The selection's functions, looked up before the subjects' finish() hooks run. */
	Scope *under; /* It is NULL without --under. */
	/* --under names a span. It is set before any image is read, and their filters apply it. */
	bool under_is_span;
	GPtrArray *idle_scopes;
	GPtrArray *not_idle_scopes;
	bool has_selected_thread; /* Some weft:thread event matches the selection's thread. */
	Examples thread_names;    /* The names that those events have, if a thread is selected. */
	bool has_patched_allocator;
	int64_t began_ns;
	uint64_t trace_bytes;
};

Profile *profile_new(const Subject *const *subjects);
void profile_free(Profile *profile);

/* Returns the subject's position in the profile's list. */
static inline unsigned profile_subject_index(const Profile *profile, const Subject *subject)
{
	unsigned index = 0;

	while (profile->subjects[index] != subject)
		index++;
	return index;
}

static inline unsigned profile_subject_bit(const Profile *profile, const Subject *subject)
{
	return 1U << profile_subject_index(profile, subject);
}

/* Returns what the subject has made of the trace, or NULL if the subject was not recorded. */
static inline void *profile_result(const Profile *profile, const Subject *subject)
{
	return profile->results[profile_subject_index(profile, subject)];
}

/* Takes @result, which may be NULL, and frees the subject's earlier one. */
void profile_set_result(Profile *profile, const Subject *subject, void *result);

/* Whether some blind spot touches the subject. */
bool profile_has_blind_spot(const Profile *profile, const Subject *subject);

/* Returns false if the trace has lost something, or has a blind spot. */
bool profile_is_complete(const Profile *profile);
bool profile_has_loss(const Profile *profile);

uint64_t profile_duration_ns(const Profile *profile);
uint64_t profile_threads(const Profile *profile);

/* A process counts once, however often it has called exec. */
unsigned profile_processes(const Profile *profile);

/*
 * Whether @process is known from classic events while the trace also has its weft:* events, which
 * say more.
 */
bool profile_has_weft_events_for(const Profile *profile, const Process *process);

/* Frees @text, and returns it as valid UTF-8 that lasts as long as the profile. */
const char *profile_intern(Profile *profile, char *text);

/* Whether --pid and --executable select the process. */
bool selection_has_process(const Selection *selection, const Process *process);

/* Whether @name is the end of its executable's path, or of the first word of its command. */
bool process_runs(const Process *process, const char *name);

/* Returns the base name of its executable, or else of its program. It is "" if both are unknown. */
char *process_executable_name(const Process *process);

/* Returns the first word of its command. */
char *process_program(const Process *process);

/* Returns a name for a note to use, such as "server (pid 12 on web1)". */
char *process_describe(const Process *process, const Profile *profile);

void profile_note(Profile *profile, const char *code, bool is_loss, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Empties @examples. If there were any, it notes them between the two parts of a message. */
void profile_note_examples(Profile *profile, Examples *examples, const char *code, bool is_loss,
			   const char *before, const char *after);

/*
 * Notes a blind spot: the program may have made calls that weft could not see. The message says
 * what is not covered and how to cover it. Every output shows it ahead of the figures, and no
 * check of a subject in @hidden_subjects can pass.
 */
void profile_note_blind_spot(Profile *profile, const char *code, unsigned hidden_subjects,
			     const char *format, ...) G_GNUC_PRINTF(4, 5);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)
