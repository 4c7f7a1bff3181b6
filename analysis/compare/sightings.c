/* Finds out whether the trace shows that the function of --under ever ran. */
#include "analysis/compare/check.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/locks/lock-profile.h"

struct search {
	const Scope *scope;
	bool found;
};

static void search_stack(const Stack *stack, G_GNUC_UNUSED Estimate cost, void *data)
{
	struct search *search = data;

	search->found = search->found || scope_is_in_stack(search->scope, stack);
}

bool sightings_in_calls(const Scope *scope)
{
	struct search search = { scope, false };

	metric_visit_all(scope->profile, &call_count_metric, search_stack, &search);
	return search.found || scope->is_span;
}

/* With --locks=all, a lock that nobody waited for has stacks too, but they are in no metric. */
static void search_lock_sites(struct search *search)
{
	const GPtrArray *locks = lock_profile(search->scope->profile)->locks;

	for_each_item(const LockRow *, lock, locks) {
		for_each_item(const SiteRow *, site, lock->sites) {
			search_stack(site->stack, (Estimate){ 0 }, search);
		}
	}
}

char *sightings_remark(const Scope *scope)
{
	struct search search = { scope, false };

	for_each_metric(metric, subjects_metrics())
		metric_visit_all(scope->profile, metric, search_stack, &search);
	search_lock_sites(&search);
	if (search.found || !scope->binary)
		return NULL;
	return g_strdup_printf("%s is in %s, but in no recorded stack, so it may never have run",
			       scope->function, binary_path(scope->binary));
}
