/* Reports each host that differs from the others by more than its load explains. */
#include "analysis/findings/finder.h"
#include "analysis/subjects/hosts/hosts-profile.h"

static void add_finding(Finder *finder, const HostsProfile *hosts, const HostRow *row,
			const Oddity *oddity)
{
	g_autofree char *title = oddity_title(hosts, oddity);
	g_autofree char *figures = oddity_figures(hosts, oddity);
	g_autofree char *activity = oddity->holder ? host_holder_activity(oddity->holder) : NULL;
	Finding *finding = finder_add(
		finder, "odd-host",
		oddity->cost == COST_ALLOCATION ? EFFECT_MEMORY : EFFECT_THREADS, oddity->excess);

	finding->is_disease = true;
	finding->title = finder_text(finder, "%s %s", row->host->name, title);
	finding->report = &hosts_report;
	if (oddity->stack)
		finding_add_evidence(finding, oddity->holder ? "held by" : "mostly in",
				     oddity->stack,
				     activity ? finder_text(finder, "%s", activity) : NULL);
	finding_add_evidence(finding, "compared", NULL, finder_text(finder, "%s", figures));
}

void find_odd_hosts(Finder *finder)
{
	const HostsProfile *hosts = hosts_profile(finder->profile);

	if (!hosts)
		return;
	for_each_item(const HostRow *, row, hosts->rows) {
		if (row->oddities->len)
			add_finding(finder, hosts, row, &g_array_index(row->oddities, Oddity, 0));
	}
}
