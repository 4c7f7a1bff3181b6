/* Writes the outliers among the hosts, each host's rates, and the holders by host. */
#include <inttypes.h>

#include "analysis/subjects/hosts/hosts-profile.h"
#include "analysis/writer/text-writer.h"

#define HOSTS_LISTED 20
#define HOLDERS_SHOWN 5
#define HOSTS_OF_HOLDER 6

static char *format_rate(double rate, HostCost cost)
{
	return format_amount((uint64_t)MIN(rate, 0x1p63),
			     cost == COST_ALLOCATION ? UNIT_BYTES : UNIT_NS);
}

static const char *name_work(const HostsProfile *hosts)
{
	return hosts->span ?: "second of CPU";
}

char *oddity_title(const HostsProfile *hosts, const Oddity *oddity)
{
	static const char *const verbs[COSTS] = { [COST_LOCK_WAIT] = "waits for locks",
						  [COST_IO] = "waits for I/O",
						  [COST_CPU] = "runs",
						  [COST_ALLOCATION] = "allocates" };
	const char *measure = oddity->cost == COST_ALLOCATION ? "much" : "long";
	const char *others = hosts->rows->len > 2 ? "the other hosts" : "the other host";
	g_autofree char *what = oddity->is_hold ? g_strconcat("holds ", oddity->holder->lock, NULL)
						: g_strdup(verbs[oddity->cost]);

	if (oddity->usual < 1)
		return g_strdup_printf("%s, unlike %s", what, others);
	return g_strdup_printf("%s %.0f times as %s as %s", what, oddity->value / oddity->usual,
			       measure, others);
}

char *oddity_figures(const HostsProfile *hosts, const Oddity *oddity)
{
	g_autofree char *value = format_rate(oddity->value, oddity->cost);
	g_autofree char *usual = format_rate(oddity->usual, oddity->cost);

	if (oddity->is_hold)
		return g_strdup_printf("median hold %s, against %s", value, usual);
	return g_strdup_printf("%s for each %s, against %s", value, name_work(hosts), usual);
}

char *host_holder_activity(const HostHolder *holder)
{
	if (!holder->activities->len)
		return NULL;

	const HolderActivityRow *row = &g_array_index(holder->activities, HolderActivityRow, 0);
	g_autofree char *share = format_percent(MIN(row->ns, holder->held_ns), holder->held_ns);
	g_autofree char *what = holder_activity_describe(row);

	return g_strdup_printf("%s %s", share, what);
}

static void print_oddity(const TextWriter *out, const HostsProfile *hosts, const HostRow *row,
			 const Oddity *oddity)
{
	g_autofree char *title = oddity_title(hosts, oddity);
	g_autofree char *figures = oddity_figures(hosts, oddity);
	g_autofree char *activity = oddity->holder ? host_holder_activity(oddity->holder) : NULL;

	text_heading(out, STYLE_ALARM, "OUTLIER   %s %s", row->host->name, title);
	text_stack(out, "", "compared", NULL, figures);
	if (oddity->stack)
		text_stack(out, "", oddity->holder ? "held by" : "mostly in", oddity->stack,
			   activity);
}

static void print_outliers(const TextWriter *out, const HostsProfile *hosts)
{
	if (!((const HostRow *)hosts->rows->pdata[0])->oddities->len)
		text_heading(out, STYLE_PLAIN,
			     "OUTLIERS   none, by the rates and the holds that were recorded");
	for_each_item(const HostRow *, row, hosts->rows) {
		for_each_element(const Oddity *, oddity, row->oddities)
			print_oddity(out, hosts, row, oddity);
	}
}

static void print_rates(const TextWriter *out, const HostsProfile *hosts)
{
	g_autofree char *title = g_strconcat("FOR EACH ", name_work(hosts), NULL);
	const char *headings[2 + COSTS] = { title, hosts->span ? "spans" : "cpu" };
	unsigned listed = text_row_limit(out, HOSTS_LISTED);

	for_each_item(const HostRow *, row, hosts->rows) {
		for (HostCost cost = 0; cost < COSTS; cost++) {
			if (host_row_has_rate(row, cost))
				headings[2 + cost] = host_cost_name(cost);
		}
	}

	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(hosts->rows->len, listed); i++) {
		const HostRow *row = hosts->rows->pdata[i];
		char *cells[2 + COSTS] = { g_strdup(row->host->name),
					   hosts->span
						   ? format_amount((uint64_t)row->work, UNIT_COUNT)
					   : row->work > 0 ? format_duration(row->costs[COST_CPU])
							   : g_strdup("unknown") };

		for (HostCost cost = 0; cost < COSTS; cost++)
			cells[2 + cost] = host_row_has_rate(row, cost)
						  ? format_rate(host_row_rate(row, cost), cost)
						  : g_strdup("unknown");
		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, hosts->rows->len, listed);
}

static void print_on_host(const TextWriter *out, const HostHolder *holder)
{
	g_autofree char *median = format_duration(holder->median_ns);
	g_autofree char *caused = format_duration(holder->caused_ns);
	g_autofree char *activity = host_holder_activity(holder);
	g_autofree char *text = g_strdup_printf(
		"%s   median %s of %" PRIu64 " hold%s, caused %s%s%s", holder->host->host->name,
		median, holder->lengths.count, format_plural(holder->lengths.count), caused,
		activity ? ", " : "", activity ?: "");

	text_stack(out, "", "on host", NULL, text);
}

static void print_holders(const TextWriter *out, const HostsProfile *hosts)
{
	unsigned shown = text_row_limit(out, HOLDERS_SHOWN);
	unsigned hosts_shown = MAX(out->options->top, HOSTS_OF_HOLDER);

	for (unsigned i = 0; i < MIN(hosts->holders->len, shown); i++) {
		const GPtrArray *by_host = ((const HolderByHost *)hosts->holders->pdata[i])->hosts;
		const HostHolder *first = by_host->pdata[0];

		text_heading(out, STYLE_BOLD, "HOLDS OF %s", first->lock);
		text_stack(out, "", "held by", first->stack, NULL);
		for (unsigned j = 0; j < MIN(by_host->len, hosts_shown); j++)
			print_on_host(out, by_host->pdata[j]);
		text_more_details(out, by_host->len, hosts_shown);
	}
	text_more_rows(out, TEXT_RANK_WIDTH, hosts->holders->len, shown);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const HostsProfile *hosts = hosts_profile(profile);

	if (!hosts) {
		text_heading(out, STYLE_PLAIN, "HOSTS   only one, so there is nothing to compare");
		return;
	}
	print_outliers(out, hosts);
	print_rates(out, hosts);
	print_holders(out, hosts);
}

const Report hosts_report = {
	.name = "hosts",
	.help = "Compare hosts by rate and by the length of their holds, and show\n"
		"what an outlier does differently.",
	.page_view = "locks",
	.subject = &hosts_subject,
	.write_text = write_text,
};
