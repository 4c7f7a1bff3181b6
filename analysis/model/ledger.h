/*
 * The accounts of one lock: how long each stack waited, and whom that time is billed to. Stacks are
 * still the recorded ids here. Every nanosecond of every wait ends up in exactly one bill.
 */
#pragma once

#include "analysis/model/histogram.h"
#include "analysis/model/thread-set.h"

typedef enum {
	PARTY_THREAD,
	PARTY_WAKE_UP, /* The lock was free, and the waiter not yet running. */
	PARTY_WEFT,
	PARTY_UNKNOWN,
} PartyKind;

typedef struct {
	uint32_t kind;
	uint32_t stack; /* Of the unlock; may be STACK_ID_NONE, as may the site. */
	uint32_t site;  /* Where the lock was taken. */
} Party;

typedef struct {
	uint32_t stack;
	uint64_t waits;
	uint64_t wait_ns;
	ThreadSet threads;
} Waiter;

typedef struct {
	Party party;
	Waiter *waiter;
	uint64_t ns;
	ThreadSet holders;
} Bill;

typedef struct {
	uint64_t address;
	uint32_t module;
	enum lock_kind kind;
	uint64_t unfinished;
	Histogram durations;
	GHashTable *waiters; /* Waiter by stack. */
	GHashTable *bills;   /* A set of Bill. */
	GHashTable *unclaimed;
} Ledger;

void ledger_init(Ledger *ledger, uint64_t address);
void ledger_deinit(Ledger *ledger);

Waiter *ledger_waiter(Ledger *ledger, uint32_t stack);

/* @holder may be NULL. */
void ledger_bill(Ledger *ledger, Party party, const ThreadName *holder, Waiter *waiter,
		 uint64_t ns);

/*
 * Sets time aside for a holder whose stack may still come, in a late hand-off. Its tid is 0 if
 * not even the thread is known.
 */
void ledger_set_aside(Ledger *ledger, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns);

/* Bills to @party what was set aside for @holder, or for nobody in particular. */
void ledger_claim(Ledger *ledger, const ThreadName *holder, Party party);

/* No stack is coming for what was set aside for @tid: it goes to its site alone, or to nobody. */
void ledger_give_up(Ledger *ledger, int32_t tid);
void ledger_give_up_all(Ledger *ledger);
