/*
 * Finds the hosts that differ from the others by more than their load explains. docs/report.md has
 * the rules.
 */
#include "analysis/subjects/hosts/hosts-profile.h"
#include "weft/clock.h"

/*
 * A hold is seen from when somebody first waits. On average that is all of it on a busy host, and
 * half of it on an idle one, so a factor of two means nothing.
 */
#define HOLD_FACTOR 4
#define HOLDS_MIN 5
#define PEER_HOLDS_MIN 3
#define HOLD_MIN_NS (100 * NS_PER_US)

#define RATE_FACTOR 3
#define TOTAL_FACTOR 1.5
#define ALMOST_AS_BUSY 0.9

/* A smaller excess does not matter. */
#define EXCESS_SHARE_MIN 0.02
#define EXCESS_MIN_NS (50 * NS_PER_MS)
#define EXCESS_MIN_BYTES (16 << 20)

static int compare_doubles(const void *first, const void *second)
{
	double a = *(const double *)first;
	double b = *(const double *)second;

	return (a > b) - (a < b);
}

/* Of two middle values this is the higher, so that one good host does not make the others odd. */
static double median_of(GArray *values)
{
	g_array_sort(values, compare_doubles);
	return g_array_index(values, double, values->len / 2);
}

static GArray *new_values(void)
{
	return g_array_new(false, false, sizeof(double));
}

static void add_value(GArray *values, double value)
{
	g_array_append_val(values, value);
}

static void add_if_material(const HostRow *row, Oddity oddity, uint64_t cost)
{
	double least = oddity.cost == COST_ALLOCATION
			       ? EXCESS_MIN_BYTES
			       : MAX(EXCESS_MIN_NS, EXCESS_SHARE_MIN * (double)row->duration_ns);
	double excess = (double)cost * (1 - oddity.usual / oddity.value);

	oddity.excess = (uint64_t)MIN(excess, 0x1p63);
	if (excess >= least)
		g_array_append_val(row->oddities, oddity);
}

static void compare_hold(const HolderByHost *by_host, const HostHolder *holder)
{
	g_autoptr(GArray) medians = new_values();

	for_each_item(const HostHolder *, peer, by_host->hosts) {
		if (peer != holder && peer->lengths.count >= PEER_HOLDS_MIN)
			add_value(medians, (double)peer->median_ns);
	}
	if (!medians->len || holder->lengths.count < HOLDS_MIN || holder->median_ns < HOLD_MIN_NS)
		return;

	Oddity oddity = { true,
			  COST_LOCK_WAIT,
			  (double)holder->median_ns,
			  median_of(medians),
			  .holder = holder,
			  .stack = holder->stack };

	if (oddity.value >= HOLD_FACTOR * oddity.usual)
		add_if_material(holder->host, oddity, holder->caused_ns);
}

static double per_second(const HostRow *row, double amount)
{
	return amount * NS_PER_S / (double)MAX(row->duration_ns, 1);
}

/*
 * Waiting for locks grows faster than the load does. And on an idle host, the CPU time is mostly
 * that of its timers. In both cases only a host that is as busy can show what is usual.
 */
static bool is_peer(const HostsProfile *hosts, const HostRow *row, const HostRow *other,
		    HostCost cost)
{
	if (other == row || !host_row_has_rate(other, cost))
		return false;
	return (hosts->span && cost != COST_LOCK_WAIT) ||
	       per_second(other, other->work) >= ALMOST_AS_BUSY * per_second(row, row->work);
}

static const HostHolder *find_worst_holder(const HostsProfile *hosts, const HostRow *row)
{
	const HostHolder *worst = NULL;

	for_each_item(const HolderByHost *, by_host, hosts->holders) {
		for_each_item(const HostHolder *, holder, by_host->hosts) {
			if (holder->host == row && (!worst || holder->caused_ns > worst->caused_ns))
				worst = holder;
		}
	}
	return worst;
}

/* The waiting is the host's own fault unless its holder mostly lacked a CPU. */
static bool blame_holder(const HostsProfile *hosts, const HostRow *row, Oddity *oddity)
{
	oddity->holder = find_worst_holder(hosts, row);
	if (!oddity->holder)
		return false;
	oddity->stack = oddity->holder->stack;
	return oddity->holder->lengths.sum >= oddity->holder->held_ns / 2;
}

static void compare_rate(const HostsProfile *hosts, const HostRow *row, HostCost cost)
{
	g_autoptr(GArray) rates = new_values();
	g_autoptr(GArray) totals = new_values();
	g_autoptr(GArray) speeds = new_values();
	double total = (double)row->costs[cost];

	for_each_item(const HostRow *, other, hosts->rows) {
		if (!is_peer(hosts, row, other, cost))
			continue;
		add_value(rates, host_row_rate(other, cost));
		add_value(totals, (double)other->costs[cost]);
		add_value(speeds, per_second(other, (double)other->costs[cost]));
	}
	if (!rates->len || !row->costs[cost])
		return;

	Oddity oddity = { false, cost, host_row_rate(row, cost), median_of(rates),
			  .stack = row->largest[cost] };

	/* Start-up and timers cost the same everywhere, which gives an idle host high rates. */
	if (oddity.value < RATE_FACTOR * oddity.usual || total < TOTAL_FACTOR * median_of(totals) ||
	    per_second(row, total) < TOTAL_FACTOR * median_of(speeds))
		return;
	if (cost != COST_LOCK_WAIT || blame_holder(hosts, row, &oddity))
		add_if_material(row, oddity, row->costs[cost]);
}

void outliers_find(HostsProfile *hosts)
{
	for_each_item(const HolderByHost *, by_host, hosts->holders) {
		for_each_item(const HostHolder *, holder, by_host->hosts)
			compare_hold(by_host, holder);
	}
	for_each_item(const HostRow *, row, hosts->rows) {
		/* A long hold says more than the waiting that follows from it. */
		bool has_long_hold = row->oddities->len > 0;

		for (HostCost cost = 0; cost < COSTS; cost++) {
			if (host_row_has_rate(row, cost) &&
			    !(cost == COST_LOCK_WAIT && has_long_hold))
				compare_rate(hosts, row, cost);
		}
	}
}
