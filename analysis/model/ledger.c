#include "analysis/model/ledger.h"

#include <string.h>

struct unclaimed {
	ThreadName holder;
	uint32_t site;
	Waiter *waiter;
	uint64_t ns;
};

/* Holders that never speak again, such as threads that exited, must not pile up. */
#define UNCLAIMED_HOLDERS_MAX 4096

static unsigned hash_bill(const void *pointer)
{
	const Bill *bill = pointer;

	return ((bill->party.stack * 31 + bill->party.site) * 31 + bill->party.kind) * 31 +
	       bill->waiter->stack;
}

static gboolean bills_are_equal(const void *first, const void *second)
{
	const Bill *a = first;
	const Bill *b = second;

	return a->waiter == b->waiter && memcmp(&a->party, &b->party, sizeof a->party) == 0;
}

static void free_bill(void *bill)
{
	thread_set_clear(&((Bill *)bill)->holders);
	g_free(bill);
}

static void free_waiter(void *waiter)
{
	thread_set_clear(&((Waiter *)waiter)->threads);
	g_free(waiter);
}

void ledger_init(Ledger *ledger, uint64_t address)
{
	*ledger = (Ledger){
		.address = address,
		.waiters = g_hash_table_new_full(NULL, NULL, NULL, free_waiter),
		.bills = g_hash_table_new_full(hash_bill, bills_are_equal, free_bill, NULL),
		.unclaimed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
}

void ledger_deinit(Ledger *ledger)
{
	g_hash_table_unref(ledger->unclaimed);
	g_hash_table_unref(ledger->bills);
	g_hash_table_unref(ledger->waiters);
	histogram_clear(&ledger->durations);
}

Waiter *ledger_waiter(Ledger *ledger, uint32_t stack)
{
	Waiter *waiter = g_hash_table_lookup(ledger->waiters, GUINT_TO_POINTER(stack));

	if (!waiter) {
		waiter = g_new0(Waiter, 1);
		waiter->stack = stack;
		g_hash_table_insert(ledger->waiters, GUINT_TO_POINTER(stack), waiter);
	}
	return waiter;
}

void ledger_bill(Ledger *ledger, Party party, const ThreadName *holder, Waiter *waiter, uint64_t ns)
{
	if (!ns)
		return;

	Bill key = { .party = party, .waiter = waiter };
	Bill *bill = g_hash_table_lookup(ledger->bills, &key);

	if (!bill) {
		bill = g_memdup2(&key, sizeof key);
		g_hash_table_add(ledger->bills, bill);
	}
	bill->ns += ns;
	if (holder)
		thread_set_add(&bill->holders, holder);
}

void ledger_set_aside(Ledger *ledger, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns)
{
	GArray *list = g_hash_table_lookup(ledger->unclaimed, GINT_TO_POINTER(holder->tid));

	if (!list) {
		if (g_hash_table_size(ledger->unclaimed) >= UNCLAIMED_HOLDERS_MAX)
			ledger_give_up_all(ledger);
		list = g_array_new(false, false, sizeof(struct unclaimed));
		g_hash_table_insert(ledger->unclaimed, GINT_TO_POINTER(holder->tid), list);
	}
	for (unsigned i = 0; i < list->len; i++) {
		struct unclaimed *entry = &g_array_index(list, struct unclaimed, i);

		if (entry->site == site && entry->waiter == waiter) {
			entry->ns += ns;
			return;
		}
	}
	g_array_append_vals(list, &(struct unclaimed){ *holder, site, waiter, ns }, 1);
}

static void bill_site(Ledger *ledger, const struct unclaimed *entry)
{
	Party party = { .kind = entry->site ? PARTY_THREAD : PARTY_UNKNOWN, .site = entry->site };

	ledger_bill(ledger, party, &entry->holder, entry->waiter, entry->ns);
}

/* With no @party, nobody claims it. Neither does one who took the lock somewhere else. */
static void settle(Ledger *ledger, int32_t tid, const ThreadName *holder, const Party *party)
{
	GArray *list = g_hash_table_lookup(ledger->unclaimed, GINT_TO_POINTER(tid));

	for (unsigned i = 0; list && i < list->len; i++) {
		const struct unclaimed *entry = &g_array_index(list, struct unclaimed, i);

		if (party && (!entry->site || entry->site == party->site))
			ledger_bill(ledger, *party, holder, entry->waiter, entry->ns);
		else
			bill_site(ledger, entry);
	}
	if (list)
		g_hash_table_remove(ledger->unclaimed, GINT_TO_POINTER(tid));
}

void ledger_claim(Ledger *ledger, const ThreadName *holder, Party party)
{
	settle(ledger, holder->tid, holder, &party);
	settle(ledger, 0, holder, &party);
}

void ledger_give_up(Ledger *ledger, int32_t tid)
{
	settle(ledger, tid, NULL, NULL);
}

void ledger_give_up_all(Ledger *ledger)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(ledger->unclaimed);

	for (const GList *tid = tids; tid; tid = tid->next)
		ledger_give_up(ledger, GPOINTER_TO_INT(tid->data));
}
