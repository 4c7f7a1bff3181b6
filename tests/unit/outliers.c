/* Hosts whose costs follow from a model, so that it is known which of them is odd. */
#include "analysis/subjects/hosts/hosts-profile.h"
#include "tests/unit/seeded.h"
#include "weft/clock.h"

#define HOSTS_MAX 6
#define SECONDS 100
#define HOLD_NS NS_PER_MS

struct fleet {
	HostsProfile profile;
	HostRow rows[HOSTS_MAX];
	HostHolder holders[HOSTS_MAX];
	HolderByHost by_host;
};

/*
 * Every host has the same start-up and timers. Its lock is a queue, so the waiting grows faster
 * than the load, and a busy host's holds are waited for from earlier on.
 */
static void add_host(struct fleet *fleet, double per_second)
{
	HostRow *row = &fleet->rows[fleet->profile.rows->len];
	HostHolder *holder = &fleet->holders[fleet->profile.rows->len];
	double requests = per_second * SECONDS;
	double use = per_second * HOLD_NS / NS_PER_S;
	bool has_spans = fleet->profile.span != NULL;

	*row = (HostRow){
		.duration_ns = SECONDS * NS_PER_S,
		.costs = { [COST_LOCK_WAIT] = (uint64_t)(requests * HOLD_NS * use / (1 - use)),
			   [COST_IO] = (uint64_t)(5e9 + requests * 1e6),
			   [COST_CPU] = (uint64_t)(3e9 + requests * 2e6),
			   [COST_ALLOCATION] = (uint64_t)(1e8 + requests * 1e5) },
		.has_cost = { true, true, has_spans, true },
		.oddities = g_array_new(false, false, sizeof(Oddity)),
	};
	row->work = has_spans ? requests : (double)row->costs[COST_CPU] / NS_PER_S;
	*holder = (HostHolder){ row, .caused_ns = row->costs[COST_LOCK_WAIT],
				.lengths.count = (uint64_t)(requests * use),
				.median_ns = (uint64_t)(HOLD_NS * (1 + use) / 2) };
	g_ptr_array_add(fleet->profile.rows, row);
	g_ptr_array_add(fleet->by_host.hosts, holder);
}

static void fleet_init(struct fleet *fleet, bool has_spans)
{
	fleet->profile = (HostsProfile){ has_spans ? "request" : NULL, g_ptr_array_new(),
					 g_ptr_array_new() };
	fleet->by_host.hosts = g_ptr_array_new();
	g_ptr_array_add(fleet->profile.holders, &fleet->by_host);
}

/* Frees the fleet. Returns a bit for each host that is an outlier, and sets *@found to an oddity.
 */
static unsigned fleet_judge(struct fleet *fleet, Oddity *found)
{
	unsigned outliers = 0;

	outliers_find(&fleet->profile);
	for_each_item(HostRow *, row, fleet->profile.rows) {
		if (row->oddities->len) {
			outliers |= 1U << row_index;
			*found = g_array_index(row->oddities, Oddity, 0);
		}
		g_array_unref(row->oddities);
	}
	g_ptr_array_unref(fleet->profile.rows);
	g_ptr_array_unref(fleet->profile.holders);
	g_ptr_array_unref(fleet->by_host.hosts);
	return outliers;
}

static void test_unequal_load(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 2000; round++) {
		struct fleet fleet;
		Oddity found;

		fleet_init(&fleet, round % 2);
		for (unsigned left = 2 + seeded_below(random, HOSTS_MAX - 1); left; left--)
			add_host(&fleet, pow(900, g_rand_double(random)));
		g_assert_cmpuint(fleet_judge(&fleet, &found), ==, 0);
	}
}

static void test_each_cost(void)
{
	for (HostCost cost = 0; cost < COSTS; cost++) {
		struct fleet fleet;
		Oddity found = { .is_hold = true };

		fleet_init(&fleet, true);
		add_host(&fleet, 210);
		add_host(&fleet, 200);
		add_host(&fleet, 220);
		fleet.rows[1].costs[cost] *= 5;
		g_assert_cmpuint(fleet_judge(&fleet, &found), ==, 1 << 1);
		g_assert_false(found.is_hold);
		g_assert_cmpuint(found.cost, ==, cost);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/outliers/load-alone-makes-none", test_unequal_load);
	g_test_add_func("/outliers/each-cost-makes-one", test_each_cost);
	return g_test_run();
}
