/* The locks in weft top: the deadlocks, two tables for the overview, and the full report. */
#include <inttypes.h>
#include <string.h>

#include "analysis/subjects/locks/internal-locks.h"
#include "analysis/writer/pane.h"
#include "analysis/writer/plain-text.h"

#define HOLDERS_SHOWN 2
#define HOLDER_SHARE_MIN 0.1

static void print_deadlocks(const TextWriter *out, const Profile *profile,
			    G_GNUC_UNUSED uint64_t span_ns)
{
	text_print_deadlocks(out, profile);
}

/* The largest holder is always shown, and so is the largest one that is a thread. */
static void print_holders(const TextWriter *out, const LockRow *lock)
{
	const char *role = wait_kind_has_holder(lock->kind) ? "held by " : "ended by ";
	unsigned threads = 0;

	for (unsigned i = 0; i < lock->holders->len && threads < HOLDERS_SHOWN; i++) {
		const HolderRow *holder = lock->holders->pdata[i];
		bool is_thread = holder->kind == CAUSE_THREAD;
		double share = pane_percent(holder->blame_ns, lock->wait_ns);

		if (i > 0 && (!is_thread || (threads && share < 100 * HOLDER_SHARE_MIN)))
			continue;
		threads += is_thread;
		text_print(out, STYLE_PLAIN, "%27s%4.0f%% %s", "", share, is_thread ? role : "");
		pane_stack(out, holder->stack,
			   PANE_NAME_COLUMN +
				   (long)(strlen("100%  ") + (is_thread ? strlen(role) : 0)));
	}
}

/* A lock is known by its name, but what a condition stands for shows in who waits for it. */
static void print_waiter(const TextWriter *out, const LockRow *row)
{
	const WaiterRow *waiter = row->waiters->pdata[0];

	text_print(out, STYLE_PLAIN, "%27s%4.0f%% waited in ", "",
		   pane_percent(waiter->wait_ns, row->wait_ns));
	pane_stack(out, waiter->stack, PANE_NAME_COLUMN + (long)strlen("100%  waited in "));
}

static void print_lock(const TextWriter *out, const Profile *profile, uint64_t span_ns,
		       const LockRow *lock)
{
	g_autofree char *longest = format_duration(lock->longest_ns);
	g_autofree char *plain = plain_text(lock->name);
	g_autofree char *name = plain_fit(plain, out->options->width / 2);

	pane_cells(out, pane_rate(span_ns, lock->wait_ns, UNIT_NS, false),
		   pane_rate(span_ns, lock->waits, UNIT_COUNT, false));
	text_print(out, STYLE_BOLD, "%s", name);
	text_print(out, STYLE_DIM, "   %s", wait_kind_of(lock->kind)->name);
	if (lock->count > 1)
		text_print(out, STYLE_DIM, ", %" PRIu64 " of them", lock->count);
	if (profile->processes->len > 1)
		text_print(out, STYLE_DIM, ", pid %d", lock->process->pid);
	text_print(out, STYLE_DIM, ", longest wait %s", longest);
	if (lock->unfinished)
		text_print(out, STYLE_PLAIN, "   %" PRIu64 " waiting now", lock->unfinished);
	text_end_line(out);
	if (!wait_kind_has_holder(lock->kind) && lock->waiters->len)
		print_waiter(out, lock);
	print_holders(out, lock);
}

static unsigned count_awaited(const GPtrArray *rows)
{
	unsigned count = 0;

	while (count < MIN(rows->len, PANE_ROWS_MAX) && ((LockRow *)rows->pdata[count])->waits)
		count++;
	return count;
}

static void print_locks(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	const GPtrArray *locks = lock_profile(profile)->locks;
	unsigned count = count_awaited(locks);

	if (count)
		pane_heading(out, "waited/s", "waits/s", "LOCKS", NULL);
	else if (internal_locks_wait_ns(profile))
		pane_heading(out, "", "", "LOCKS", "only inside libraries; see THREADS");
	else
		pane_heading(out, "", "", "LOCKS",
			     lock_profile(profile)->has_lock_events ? "no contention"
								    : "not recorded");
	for (unsigned i = 0; i < count; i++)
		print_lock(out, profile, span_ns, locks->pdata[i]);
}

static void print_waits(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	const GPtrArray *waits = lock_profile(profile)->waits;
	unsigned count = count_awaited(waits);

	if (count)
		pane_heading(out, "waited/s", "waits/s", "OTHER WAITS", NULL);
	for (unsigned i = 0; i < count; i++)
		print_lock(out, profile, span_ns, waits->pdata[i]);
}

static void print_explained(const TextWriter *out, const Profile *profile,
			    G_GNUC_UNUSED uint64_t span_ns)
{
	text_print_locks(out, profile);
	text_print_waits(out, profile);
}

const Pane lock_panes[] = {
	{ PANE_ALARM, 10, "locks", print_deadlocks },
	{ PANE_TABLE, 30, NULL, print_locks },
	{ PANE_TEXT, 30, "locks", print_explained },
	{ PANE_TABLE, 90, NULL, print_waits },
	{ 0 },
};
