/*
 * The findings say what to fix first. They are drawn from all subjects, and the terminal, the JSON
 * and the page show the same ones in the same order.
 *
 * A finding's effect is its time on the critical path. Where the path says nothing, because the
 * trace has no thread times or the main thread only waits, it is the time summed over threads.
 * Whatever is too small to matter is left out.
 */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/json-writer.h"

/* The findings are sorted by this, and then by their amounts. */
typedef enum {
	EFFECT_HANG,      /* It is a deadlock. The amount is the time since it began. */
	EFFECT_PATH,      /* The amount is its time on the critical path. */
	EFFECT_THREADS,   /* The amount is summed over threads. */
	EFFECT_MEMORY,    /* The amount is in bytes. */
	EFFECT_POTENTIAL, /* It could do harm, but did not in this run. There is no amount. */
} Effect;

/* One line under a finding, such as "held by   flush log.c:88   92% of the waiting". */
typedef struct {
	const char *role;   /* It has at most 10 characters. */
	const Stack *stack; /* Either of these two may be NULL. */
	const char *remark;
} Evidence;

/* All of its text is valid UTF-8, but may have control characters from the program's names. */
typedef struct {
	const char *code; /* docs/formats.md lists them. */
	Effect effect;
	uint64_t amount;
	bool is_estimate;
	bool is_disease; /* Something is wrong, and it is not just where the time went. */
	const char *title;
	GArray *evidence;     /* The first that has a stack gives the line to look at. */
	const char *cure;     /* One sentence, or NULL. */
	const char *gain;     /* A sentence that says what there is to gain at most, or NULL. */
	const Report *report; /* The report that shows more. */
	const char *option;   /* The option to give it, such as "--lock=log_lock", or NULL. */

	/* What it is about, for a link. Each may be NULL. */
	const Metric *metric; /* The one whose stacks show it best. */
	const LockRow *lock;
	const Deadlock *deadlock;
	const Inversion *inversion;
} Finding;

typedef struct {
	const char *name; /* Such as "running", "locks" or "unexplained". */
	uint64_t ns;
} TimePart;

/* One account of where the time went. */
typedef struct {
	const char *title; /* Such as "main" or "9 threads". */
	uint64_t total_ns; /* The parts add up to it. It is 0 if they overlap, or leave gaps. */
	GArray *parts;     /* Of TimePart, the largest first. None is zero. */
} TimeAccount;

typedef struct {
	GPtrArray *list;     /* Of Finding, in order. */
	GArray *accounts;    /* Of TimeAccount: that of the path, of all threads, or both. */
	Effect main_effect;  /* EFFECT_PATH, or EFFECT_THREADS if the trace has no path. */
	uint64_t whole_ns;   /* The time of which the amounts with that effect are shares. */
	const char *ranking; /* A sentence that says why the path does not rank them, or NULL. */
	GPtrArray *lacks;    /* Sentences on what was not recorded. The notes have the rest. */
	/* If no disease and no wait was found, this says so as far as weft can know. Else NULL. */
	const char *verdict;
	unsigned unexplained_percent; /* The share of the threads' time. */
	/* The resident peak, or else the heap's. Its role is NULL if it is too small. */
	Evidence memory;
	GStringChunk *texts;
} Findings;

/* Whether it is in a function of the program's own, and that function has a name. */
static inline bool frame_is_named_own(const Frame *frame)
{
	return frame->binary && frame->place.function && !frame->is_system;
}

/* @profile must outlast the result. */
Findings *findings_new(const Profile *profile);
void findings_free(Findings *findings);

/*
 * Returns the words of the command that shows more. @input_words are the options that chose the
 * trace. Any of the three may be NULL.
 */
GStrv findings_command(const Report *report, const char *option, const char *const *input_words);

/* Adds "findings", the list, and "overview", which has the other members. */
void findings_write_json(JsonWriter *out, json_object *root, const Findings *findings,
			 const char *const *input_words);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)
