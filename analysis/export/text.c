#include <inttypes.h>
#include <libsmartcols.h>
#include <string.h>

#include "analysis/export/export.h"
#include "analysis/export/plain.h"
#include "analysis/trace/folder.h"

#define WIDTH 100
#define STACK_COLUMN 19
#define COMMAND_WIDTH 48

#define LOCKS_LISTED 20
#define LOCKS_EXPLAINED 5
#define HOLDERS_SHOWN 6
#define WAITERS_SHOWN 3
#define FRAMES_SHOWN 16
#define SHARE_SHOWN_MIN 0.005

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Three significant digits. */
static char *format_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

static void print_heading(const Profile *profile, FILE *stream)
{
	const Process *first = profile->processes->pdata[0];
	g_autofree char *command = plain_text(*first->command ? first->command : "(unnamed)");
	g_autofree char *duration = format_duration(profile_duration_ns(profile));
	g_autofree char *size = folder_format_size(profile->trace_bytes);
	g_autoptr(GHashTable) pids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint64_t threads = profile_threads(profile);

	for (unsigned i = 0; i < profile->processes->len; i++) {
		const Process *process = profile->processes->pdata[i];

		g_hash_table_add(pids, g_strdup_printf("%d %s", process->pid, process->host));
	}
	if (g_utf8_strlen(command, -1) > COMMAND_WIDTH)
		memcpy(g_utf8_offset_to_pointer(command, COMMAND_WIDTH - 3), "...", sizeof "...");
	fprintf(stream, "%s   %s", command, duration);
	if (g_hash_table_size(pids) > 1)
		fprintf(stream, "   %u processes", g_hash_table_size(pids));
	if (threads)
		fprintf(stream, "   %" PRIu64 " thread%s", threads, plural(threads));
	fprintf(stream, "   trace %s   %s\n", size,
		profile_is_complete(profile) ? "nothing lost" : "incomplete: see the notes");
}

static void print_table(const Profile *profile, FILE *stream)
{
	static const struct {
		const char *heading;
		int flags;
	} columns[] = {
		{ "LOCKS", 0 },
		{ "kind", 0 },
		{ "pid", SCOLS_FL_RIGHT },
		{ "waited", SCOLS_FL_RIGHT },
		{ "waits", SCOLS_FL_RIGHT },
		{ "p99", SCOLS_FL_RIGHT },
		{ "longest", SCOLS_FL_RIGHT },
	};
	struct libscols_table *table = scols_new_table();
	unsigned listed = MIN(profile->locks->len, LOCKS_LISTED);

	scols_table_set_stream(table, stream);
	scols_table_set_column_separator(table, "   ");
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		bool hidden =
			g_str_equal(columns[i].heading, "pid") && profile->processes->len == 1;

		scols_table_new_column(table, columns[i].heading, 0,
				       columns[i].flags | (hidden ? SCOLS_FL_HIDDEN : 0));
	}
	for (unsigned i = 0; i < listed; i++) {
		const LockRow *lock = profile->locks->pdata[i];
		struct libscols_line *line = scols_table_new_line(table, NULL);
		g_autofree char *name = plain_text(lock->name);
		char *cells[] = {
			g_strdup_printf("%-2u %s", i + 1, name),
			g_strdup(lock_kind_name(lock->kind)),
			g_strdup_printf("%d", lock->process->pid),
			format_duration(lock->wait_ns),
			g_strdup_printf("%" PRIu64, lock->waits),
			format_duration(lock->p99_ns),
			format_duration(lock->longest_ns),
		};

		for (size_t j = 0; j < G_N_ELEMENTS(cells); j++)
			scols_line_refer_data(line, j, cells[j]);
	}
	scols_print_table(table);
	scols_unref_table(table);
	if (profile->locks->len > listed)
		fprintf(stream, "   and %u more (--json has them all)\n",
			profile->locks->len - listed);
}

/* A line that is broken between its pieces, and goes on at an indent. */
struct flow {
	FILE *stream;
	int indent;
	long column;
};

static void flow_add(struct flow *flow, const char *gap, const char *piece)
{
	g_autofree char *plain = plain_text(piece);
	long width = g_utf8_strlen(plain, -1);

	if (flow->column > flow->indent && flow->column + (long)strlen(gap) + width > WIDTH) {
		fprintf(flow->stream, "\n%*s", flow->indent, "");
		flow->column = flow->indent;
	} else if (flow->column > flow->indent) {
		flow->column += fprintf(flow->stream, "%s", gap);
	}
	fputs(plain, flow->stream);
	flow->column += width;
}

static void print_stack(const char *share, const char *role, const Stack *stack, const char *remark,
			FILE *stream)
{
	struct flow flow = { stream, STACK_COLUMN, STACK_COLUMN };
	size_t depth = stack_own_depth(stack);

	fprintf(stream, "  %4s  %-11s", share, role);
	for (size_t i = 0; i < MIN(depth, FRAMES_SHOWN); i++) {
		g_autoptr(GString) piece = g_string_new(i ? "< " : "");

		frame_append_place(stack->frames[i], piece);
		flow_add(&flow, " ", piece->str);
	}
	if (depth > FRAMES_SHOWN || stack->truncated)
		flow_add(&flow, " ", "< ...");
	if (*remark)
		flow_add(&flow, "   ", remark);
	fputc('\n', stream);
}

static void describe_threads(const ThreadSet *set, GString *text)
{
	const char *gap = text->len ? ", " : "";

	if (set->count > 1)
		g_string_append_printf(text, "%s%s%u threads", gap, set->overflowed ? "over " : "",
				       set->count);
	else if (set->count == 1)
		g_string_append_printf(text, "%sthread %d%s%s", gap, set->threads[0].tid,
				       set->threads[0].name[0] ? " " : "", set->threads[0].name);
}

static void print_party(const char *share, const char *role, const Stack *stack, uint64_t ns,
			const ThreadSet *threads, FILE *stream)
{
	g_autofree char *duration = format_duration(ns);
	g_autoptr(GString) remark = g_string_new(duration);

	describe_threads(threads, remark);
	g_string_append_c(g_string_prepend_c(remark, '('), ')');
	print_stack(share, role, stack, remark->str, stream);
}

static void print_waiters(const HolderRow *holder, FILE *stream)
{
	unsigned shown = MIN(holder->pairings->len, WAITERS_SHOWN);

	for (unsigned i = 0; i < shown; i++) {
		const Pairing *pairing = holder->pairings->pdata[i];

		print_party("", "waited in", pairing->waiter->stack, pairing->wait_ns,
			    &pairing->waiter->threads, stream);
	}
	if (holder->pairings->len > shown)
		fprintf(stream, "%*sand in %u more place%s\n", STACK_COLUMN, "",
			holder->pairings->len - shown, plural(holder->pairings->len - shown));
}

static void print_holder(const HolderRow *holder, double fraction, bool leads, FILE *stream)
{
	static const char *const meanings[] = {
		[PARTY_WAKE_UP] = "the lock was free, and the waiter not yet running",
		[PARTY_WEFT] = "weft itself held a thread up",
		[PARTY_UNKNOWN] = "the holder was not seen",
	};
	g_autofree char *share = g_strdup_printf("%.0f%%", 100 * fraction);

	if (holder->kind == PARTY_THREAD)
		print_party(share, "held by", holder->stack, holder->blame_ns, &holder->threads,
			    stream);
	else
		print_stack(share, "", holder->stack, meanings[holder->kind], stream);
	if (holder->acquired_at && holder->acquired_at->frames[0] != holder->stack->frames[0])
		print_stack("", "locked in", holder->acquired_at, "", stream);
	if (leads || holder->kind == PARTY_THREAD || holder->kind == PARTY_UNKNOWN)
		print_waiters(holder, stream);
}

static void print_lock(const LockRow *lock, unsigned rank, FILE *stream)
{
	g_autoptr(GString) title = g_string_new(lock->name);
	unsigned shown = 0;
	uint64_t rest = lock->wait_ns;

	if (lock->file) {
		g_autofree char *file = g_path_get_basename(lock->file);

		g_string_append_printf(title, " (%s:%u)", file, lock->line);
	}
	if (lock->unfinished)
		g_string_append_printf(title, "   %" PRIu64 " unfinished wait%s", lock->unfinished,
				       plural(lock->unfinished));

	g_autofree char *plain = plain_text(title->str);

	fprintf(stream, "\n%-2u %s\n", rank, plain);
	for (; shown < MIN(lock->holders->len, HOLDERS_SHOWN); shown++) {
		const HolderRow *holder = lock->holders->pdata[shown];
		double fraction = (double)holder->blame_ns / (double)lock->wait_ns;

		if (shown > 0 && fraction < SHARE_SHOWN_MIN)
			break;
		print_holder(holder, fraction, shown == 0, stream);
		rest -= holder->blame_ns;
	}
	if ((double)rest / (double)lock->wait_ns >= SHARE_SHOWN_MIN)
		fprintf(stream, "  %3.0f%%  %u more holder%s\n",
			100.0 * (double)rest / (double)lock->wait_ns, lock->holders->len - shown,
			plural(lock->holders->len - shown));
}

static void print_notes(const Profile *profile, FILE *stream)
{
	if (profile->notes->len)
		fputs("\nNOTES\n", stream);
	/* One line each, however long: a script can then search for a phrase. */
	for (unsigned i = 0; i < profile->notes->len; i++) {
		g_autofree char *message =
			plain_text(((const Note *)profile->notes->pdata[i])->message);

		fprintf(stream, "-  %s\n", message);
	}
}

void export_text(const Profile *profile, FILE *stream)
{
	print_heading(profile, stream);
	fputc('\n', stream);
	if (!profile->has_lock_events)
		fputs("LOCKS   not recorded\n", stream);
	else if (profile->locks->len == 0)
		fputs("LOCKS   no contention: the trace has no wait for a mutex\n", stream);
	else
		print_table(profile, stream);
	for (unsigned i = 0; i < MIN(profile->locks->len, LOCKS_EXPLAINED); i++)
		print_lock(profile->locks->pdata[i], i + 1, stream);
	print_notes(profile, stream);
}
