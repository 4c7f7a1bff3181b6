#include "wrappers/dropin/classic.h"

#include "runtime/core/guard.h"
#include "wrappers/dropin/dropin.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probes/cyg-profile-fast.h"
#include "probes/cyg-profile.h"
#include "probes/libc.h"
#include "probes/pthread.h"
#include "probes/weft.h"

#define CLASSIC_ALIAS(name, provider, event, ...)                 \
	extern struct lttng_ust_tracepoint weft_tracepoint_##name \
		__attribute__((alias("lttng_ust_tracepoint_" #provider "___" #event)));
CLASSIC_TRACEPOINTS(CLASSIC_ALIAS)

const void *weft_calls_recorder;

unsigned classic_count_probes(void)
{
#define CLASSIC_ADDRESS(name, ...) &weft_tracepoint_##name,
	static struct lttng_ust_tracepoint *const tracepoints[] = { CLASSIC_TRACEPOINTS(
		CLASSIC_ADDRESS) };
	unsigned count = 0;

	lttng_ust_tp_rcu_read_lock();
	for (size_t i = 0; i < CAA_ARRAY_SIZE(tracepoints); i++) {
		const struct lttng_ust_tracepoint_probe *probe =
			lttng_ust_tp_rcu_dereference(tracepoints[i]->probes);

		for (; probe && probe->func; probe++)
			count++;
	}
	lttng_ust_tp_rcu_read_unlock();
	return count;
}

#define emit(provider, event, ...)                                             \
	do {                                                                   \
		struct guard guard;                                            \
                                                                               \
		dropin_check_stack();                                          \
		if (guard_enter(&guard)) {                                     \
			fatal_catch();                                         \
			lttng_ust_do_tracepoint(provider, event, __VA_ARGS__); \
			weft_thread.was_rcu_reader = true;                     \
			guard_leave(&guard);                                   \
		}                                                              \
	} while (0)

/* liblttng-ust also locks and allocates on the program's threads, for the program's tracepoints. */
#define CLASSIC_DEFINE_EMIT(name, provider, event, parameters, ...)         \
	void weft_classic_##name CLASSIC_WITH_CALLER parameters             \
	{                                                                   \
		if (!dropin_is_lttng(caller))                               \
			emit(provider, event, __VA_ARGS__, (void *)caller); \
	}
CLASSIC_CALLS(CLASSIC_DEFINE_EMIT)

void weft_classic_func_entry(void *function, void *call_site)
{
	emit(lttng_ust_cyg_profile, func_entry, function, call_site);
}

void weft_classic_func_exit(void *function, void *call_site)
{
	emit(lttng_ust_cyg_profile, func_exit, function, call_site);
}

void weft_classic_fast_func_entry(void *function, void *call_site)
{
	(void)call_site;
	emit(lttng_ust_cyg_profile_fast, func_entry, function);
}

void weft_classic_fast_func_exit(void *function, void *call_site)
{
	(void)call_site;
	emit(lttng_ust_cyg_profile_fast, func_exit, function);
}
