/*
 * Everything that a trace has to say, with names: what the reports and the exports are made from.
 * All text in it is valid UTF-8, but for the names of threads.
 */
#pragma once

#include "analysis/error.h"
#include "analysis/model/ledger.h"
#include "analysis/model/stack.h"

typedef struct {
	const char *host;
	int32_t pid; /* 0 if the trace does not say. */
	int32_t parent;
	char *command;
	int64_t began_ns; /* Since the Unix epoch: the part of its life that was recorded. */
	int64_t ended_ns;
	uint64_t threads; /* That took a lock; 0 if the trace does not say. */
	bool classic;     /* Known from classic events only. */
} Process;

typedef struct {
	const Stack *stack;
	uint64_t waits;
	uint64_t wait_ns;
	ThreadSet threads;
} WaiterRow;

typedef struct {
	const WaiterRow *waiter;
	uint64_t wait_ns;
} Pairing;

typedef struct {
	PartyKind kind;
	const Stack *stack;
	const Stack *acquired_at; /* One call, with what it was inlined into. May be NULL. */
	uint64_t blame_ns;
	ThreadSet threads;
	GPtrArray *pairings;
} HolderRow;

/* Its holders, its waiters and each holder's pairings go from the largest to the smallest. */
typedef struct {
	const Process *process;
	uint64_t address;
	enum lock_kind kind;
	char *name;       /* The variable's, or else the address. */
	const char *file; /* Where the variable is defined, or NULL. */
	unsigned line;
	uint64_t waits;
	uint64_t unfinished;
	uint64_t wait_ns;
	uint64_t p99_ns;
	uint64_t longest_ns;
	GPtrArray *holders;
	GPtrArray *waiters;
} LockRow;

/* Something that the reader should know before trusting the figures. */
typedef struct {
	const char *code;
	char *message;
	bool is_loss; /* Something that happened is not in the trace. */
} Note;

typedef struct {
	Symbols *symbols;
	Stacks *stacks;
	GPtrArray *processes; /* One for each image, in the order in which they began. */
	GPtrArray *locks;     /* The longest waited for first. */
	GPtrArray *notes;
	uint64_t trace_bytes;
	bool has_lock_events; /* If not, no locks does not mean no contention. */
} Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);

/* @folders is NULL-terminated. */
Profile *profile_load(const char *const *folders, GError **error);

bool profile_is_complete(const Profile *profile);
uint64_t profile_duration_ns(const Profile *profile);
uint64_t profile_threads(const Profile *profile);

void profile_note(Profile *profile, const char *code, bool is_loss, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

const char *lock_kind_name(enum lock_kind kind);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)
