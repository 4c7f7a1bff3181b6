/* Writes the text on deadlocks that happened, and on lock orders that could cause one. */
#include <inttypes.h>

#include "analysis/subjects/locks/lock-output.h"

#define FINDINGS_SHOWN 10
#define HOLDS_SHOWN 16

static unsigned shown_of(const TextWriter *out, const GPtrArray *findings)
{
	return MIN(findings->len, text_row_limit(out, FINDINGS_SHOWN));
}

static void print_rest(const TextWriter *out, const GPtrArray *findings)
{
	if (findings->len > shown_of(out, findings))
		text_end_line(out);
	text_more_rows(out, TEXT_RANK_WIDTH, findings->len, shown_of(out, findings));
}

static void print_use(const TextWriter *out, const char *verb, const LockUse *use,
		      const char *remark)
{
	g_autoptr(GString) text = g_string_new(use->lock);

	if (wait_kind_is_for_thread(use->kind))
		g_string_assign(text, "the next thread to end");
	else if (!use->in_variable)
		g_string_append_printf(text, ", at 0x%" PRIx64, use->address);
	if (wait_kind_of(use->kind)->has_readers)
		g_string_append(text, use->reader ? ", to read" : ", to write");
	text_stack(out, "", verb, NULL, text->str);
	text_stack(out, "", "  in", use->stack, remark);
}

static void print_stuck(const TextWriter *out, const StuckThread *stuck, DeadlockKind kind)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autofree char *duration = format_duration(stuck->wait_ns);
	g_autofree char *remark = g_strdup_printf("(for %s)", duration);
	const char *suffix =
		kind == DEADLOCK_FORKED ? " (of the parent, at the fork)" : " (exited)";

	if (stuck->thread.tid)
		format_threads(&(ThreadSet){ (ThreadName *)&stuck->thread, 1, false }, name);
	else
		g_string_assign(name, "an unknown thread");
	text_print(out, STYLE_BOLD, "   %s%s", name->str, stuck->exited ? suffix : "");
	text_end_line(out);
	for (unsigned i = stuck->holds->len - MIN(stuck->holds->len, HOLDS_SHOWN);
	     i < stuck->holds->len; i++)
		print_use(out, "holds", &g_array_index(stuck->holds, LockUse, i), NULL);
	if (!stuck->exited)
		print_use(out, "wants", &stuck->wants, remark);
}

void text_print_deadlocks(const TextWriter *out, const Profile *profile)
{
	for (unsigned i = 0; i < shown_of(out, lock_profile(profile)->deadlocks); i++) {
		const Deadlock *deadlock = lock_profile(profile)->deadlocks->pdata[i];
		g_autofree char *cycle =
			g_strdup_printf("a cycle of %u threads", deadlock->threads->len);
		const char *kinds[] = {
			[DEADLOCK_CYCLE] = cycle,
			[DEADLOCK_SELF] = "a thread waits for a lock that it holds itself",
			[DEADLOCK_EXITED] = "a lock is held by a thread that has exited",
			[DEADLOCK_FORKED] =
				"a lock was held by another thread when the process was forked",
		};

		text_heading(out, STYLE_ALARM, "DEADLOCK in process %s: %s",
			     deadlock->process->label, kinds[deadlock->kind]);
		for_each_item(const StuckThread *, stuck, deadlock->threads)
			print_stuck(out, stuck, deadlock->kind);
	}
	print_rest(out, lock_profile(profile)->deadlocks);
}

static void print_inversion(const TextWriter *out, const Inversion *inversion)
{
	static const char *const verdicts[] = {
		[VERDICT_POSSIBLE] = "could deadlock, although it did not",
		[VERDICT_SINGLE_THREAD] = "cannot deadlock: a single thread took both orders",
		[VERDICT_OUTER_LOCK] = "cannot deadlock: always under the common outer lock ",
		[VERDICT_READERS] = "cannot deadlock: readers do not exclude each other",
		[VERDICT_TRY_LOCK] = "cannot deadlock: one order is a try-lock, or has a deadline",
	};
	const GArray *orders = inversion->orders;

	text_heading(out, inversion->verdict == VERDICT_POSSIBLE ? STYLE_ALARM : STYLE_BOLD,
		     "LOCK ORDER INVERSION in process %s: %s%s", inversion->process->label,
		     verdicts[inversion->verdict],
		     inversion->outer_lock ? inversion->outer_lock : "");
	for (unsigned i = 0; i < orders->len; i++) {
		const LockOrder *order = &g_array_index(orders, LockOrder, i);

		/* A long cycle is mostly one loop that takes many locks. Omit its repeats. */
		if (i > 0 && i + 1 < orders->len && order->taken.stack == order[-1].taken.stack)
			continue;
		if (order->tid)
			text_print(out, STYLE_BOLD, "   thread %d", order->tid);
		else
			text_print(out, STYLE_BOLD, "   several threads");
		text_end_line(out);
		print_use(out, "held", &order->held, NULL);
		print_use(out, order->tried ? "and tried" : "and took", &order->taken, NULL);
	}
}

void text_print_inversions(const TextWriter *out, const Profile *profile)
{
	if (lock_profile(profile)->has_all_locks && lock_profile(profile)->inversions->len == 0)
		text_heading(out, STYLE_PLAIN, "LOCK ORDER   no inversion");
	for (unsigned i = 0; i < shown_of(out, lock_profile(profile)->inversions); i++)
		print_inversion(out, lock_profile(profile)->inversions->pdata[i]);
	print_rest(out, lock_profile(profile)->inversions);
}

static bool was_attached(const Profile *profile)
{
	for_each_item(const Note *, note, profile->notes) {
		if (g_str_has_prefix(note->code, "attached"))
			return true;
	}
	return false;
}

/* Every report starts with the deadlocks themselves. */
static void write_text(const TextWriter *out, const Profile *profile)
{
	if (!lock_profile(profile)->deadlocks->len)
		text_heading(
			out, STYLE_PLAIN, "DEADLOCKS   %s",
			was_attached(profile)
				? "none found; of older ones, weft sees only those of mutexes, write locks and joins"
				: "none when the trace ended");
	text_print_inversions(out, profile);
	if (!lock_profile(profile)->has_all_locks)
		text_heading(out, STYLE_PLAIN, "LOCK ORDER   not checked: record with --locks=all");
}

const Report deadlock_report = {
	.name = "deadlocks",
	.help = "Show the threads that were stuck when the trace ended, and the lock\n"
		"orders that could deadlock.",
	.page_view = "findings",
	.subject = &lock_subject,
	.omits_hosts = true,
	.write_text = write_text,
};
