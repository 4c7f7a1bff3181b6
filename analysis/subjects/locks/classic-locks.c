/*
 * Infers waits and hand-offs from one process's classic mutex events. Those record every call, but
 * do not say which calls blocked.
 *
 * A request was a wait if the lock changed hands before it was granted. Two things complicate that.
 * The unlock event comes after the unlock itself, so the next holder's grant may overtake it. And a
 * condition wait releases and retakes the mutex with no event at all.
 */
#include <errno.h>

#include "analysis/subjects/locks/image-locks.h"

/* A call that takes less than this did not sleep, even if another thread seems to hold the lock. */
#define SLEEP_MIN_NS 20000

/* This bounds the requests whose grants were discarded, or were not enabled in the session. */
#define REQUESTS_MAX 4096

typedef struct {
	uint64_t time;
	uint64_t mutex;
	uint64_t cpu;
	int32_t tid;   /* It is 0 without the vtid context. */
	uint32_t site; /* It is STACK_ID_LOST without the ip context. */
	int status;
} ClassicCall;

struct request {
	ClassicCall call;
	int32_t id; /* The tid, or a negative number that stands in for it. */
	bool is_wait;
};

struct mutex {
	uint64_t address;
	GArray *requests;
	ClassicCall hold;
	unsigned depth;       /* It is 0 if the mutex seems to be free. */
	int32_t overtaken;    /* The previous holder, if its unlock event is still to come. */
	unsigned unlocks_due; /* How many such events are to come, if threads have no ids. */
};

struct ClassicLocks {
	Contention *contention;
	GHashTable *mutexes; /* It has only the mutexes that are held or requested. */
	GArray *spare_ids;   /* Stand-ins for tids that are free to be used again. */
	int32_t lowest_id;
};

static void free_mutex(void *mutex)
{
	g_array_unref(((struct mutex *)mutex)->requests);
	g_free(mutex);
}

static ClassicLocks *locks_of(Image *image)
{
	ClassicLocks **locks = &image_locks(image)->classic;

	if (!*locks) {
		*locks = g_new0(ClassicLocks, 1);
		(*locks)->contention = contention_of(image);
		(*locks)->mutexes =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, free_mutex, NULL);
		(*locks)->spare_ids = g_array_new(false, false, sizeof(int32_t));
	}
	return *locks;
}

static ClassicCall read_call(Image *image, const Event *event)
{
	int32_t tid = event_number(event, "vtid");

	return (ClassicCall){
		.time = event->timestamp,
		.mutex = event_number(event, "mutex"),
		.cpu = tid ? 0 : event_cpu(event),
		.tid = tid,
		.site = image_classic_site(image, event_number(event, "ip")),
		.status = event_number(event, "status"),
	};
}

static struct mutex *get_mutex(ClassicLocks *locks, uint64_t address)
{
	struct mutex *mutex = set_get(struct mutex, locks->mutexes, &address);

	if (!mutex->requests)
		mutex->requests = g_array_new(false, false, sizeof(struct request));
	return mutex;
}

static struct request *request_at(const struct mutex *mutex, unsigned index)
{
	return &g_array_index(mutex->requests, struct request, index);
}

static int32_t borrow_id(ClassicLocks *locks)
{
	GArray *spare = locks->spare_ids;

	if (spare->len == 0)
		return --locks->lowest_id;

	int32_t id = g_array_index(spare, int32_t, spare->len - 1);

	g_array_set_size(spare, spare->len - 1);
	return id;
}

static void begin_waits(ClassicLocks *locks, struct mutex *mutex)
{
	for_each_element(struct request *, request, mutex->requests) {
		if (request->is_wait)
			continue;
		request->is_wait = true;
		request->id = request->call.tid ? request->call.tid : borrow_id(locks);
		contention_add(locks->contention, request->id,
			       &(struct record){
				       .type = RECORD_WAIT,
				       .time = request->call.time,
				       .lock = { mutex->address, .module = MODULE_ID_BY_ADDRESS },
				       .stack = request->call.site });
	}
}

/* Ends, at @time, the hold that the call @hold began. */
static void hand_off(ClassicLocks *locks, struct mutex *mutex, const ClassicCall *hold,
		     uint64_t time, uint8_t flags)
{
	if (mutex->requests->len == 0)
		return;
	begin_waits(locks, mutex);

	struct record handoff = { .type = RECORD_HANDOFF,
				  .flags = flags,
				  .time = time,
				  .since = hold->time,
				  .lock.address = mutex->address,
				  .stack = hold->site,
				  .site = hold->site };

	/*
	 * A thread that asks between a grant and the grant's event seems to have no holder. So the
	 * hand-off is sent a second time, as a late one.
	 */
	contention_add(locks->contention, hold->tid, &handoff);
	handoff.type = RECORD_LATE_HANDOFF;
	contention_add(locks->contention, hold->tid, &handoff);
}

/*
 * Returns the index of the request that @call answers, or -1. Without thread ids, it relies on the
 * fact that a call which did not block ends on the CPU where it has just begun.
 */
static int find_request(const struct mutex *mutex, const ClassicCall *call)
{
	int oldest = -1;

	for (int i = mutex->requests->len - 1; i >= 0; i--) {
		const ClassicCall *asked = &request_at(mutex, i)->call;

		if (asked->tid != call->tid || asked->site != call->site)
			continue;
		if (call->tid ||
		    (asked->cpu == call->cpu && call->time - asked->time < SLEEP_MIN_NS))
			return i;
		oldest = i;
	}
	return oldest;
}

static void end_request(ClassicLocks *locks, struct mutex *mutex, int index, uint64_t time,
			int status)
{
	const struct request *request = request_at(mutex, index);

	if (request->is_wait) {
		contention_add(locks->contention, request->id,
			       &(struct record){ .type = RECORD_WAIT_END,
						 .time = time,
						 .lock.address = mutex->address,
						 .status = status });
		if (request->id < 0)
			g_array_append_val(locks->spare_ids, request->id);
	}
	g_array_remove_index(mutex->requests, index);
}

static void on_request(Image *image, const Event *event)
{
	ClassicLocks *locks = locks_of(image);
	ClassicCall call = read_call(image, event);
	struct mutex *mutex = get_mutex(locks, call.mutex);
	int stale = call.tid ? find_request(mutex, &call) : -1;

	if (stale < 0 && mutex->requests->len >= REQUESTS_MAX)
		stale = 0;
	if (stale >= 0)
		end_request(locks, mutex, stale, request_at(mutex, stale)->call.time,
			    WAIT_CANCELLED);
	g_array_append_vals(mutex->requests, &(struct request){ .call = call }, 1);
}

static void take(ClassicLocks *locks, const ClassicCall *call, bool requested)
{
	struct mutex *mutex = get_mutex(locks, call->mutex);
	int index = requested ? find_request(mutex, call) : -1;
	bool taken = call->status == 0 || call->status == EOWNERDEAD;
	bool nested = mutex->depth && call->tid && mutex->hold.tid == call->tid;

	if (taken && mutex->depth && !nested) {
		const struct request *request = index >= 0 ? request_at(mutex, index) : NULL;

		if (request &&
		    (request->is_wait || call->time - request->call.time >= SLEEP_MIN_NS))
			hand_off(locks, mutex, &mutex->hold, call->time, 0);
		mutex->overtaken = mutex->hold.tid;
		mutex->unlocks_due += !call->tid;
		mutex->depth = 0;
	}
	if (index >= 0)
		end_request(locks, mutex, index, call->time, call->status);
	if (taken && mutex->depth++ == 0)
		mutex->hold = *call;
}

static void on_grant(Image *image, const Event *event)
{
	ClassicCall call = read_call(image, event);

	take(locks_of(image), &call, true);
}

static void on_try(Image *image, const Event *event)
{
	ClassicLocks *locks = locks_of(image);
	ClassicCall call = read_call(image, event);

	if (call.status != EBUSY)
		take(locks, &call, false);
}

static void on_unlock(Image *image, const Event *event)
{
	ClassicLocks *locks = locks_of(image);
	ClassicCall call = read_call(image, event);
	struct mutex *mutex = g_hash_table_lookup(locks->mutexes, &call.mutex);

	if (!mutex || call.status != 0)
		return;
	if (mutex->unlocks_due) {
		mutex->unlocks_due--;
	} else if (mutex->depth && mutex->hold.tid == call.tid) {
		if (--mutex->depth == 0)
			hand_off(locks, mutex, &mutex->hold, call.time, 0);
	} else if (mutex->depth && mutex->overtaken == call.tid) {
		mutex->overtaken = 0;
	} else {
		/* The trace has no event for the lock call, so only the unlock can be shown. */
		hand_off(locks, mutex, &(ClassicCall){ .tid = call.tid, .site = call.site },
			 call.time, 0);
		mutex->depth = 0;
	}
	if (!mutex->depth && !mutex->unlocks_due && mutex->requests->len == 0)
		g_hash_table_remove(locks->mutexes, &call.mutex);
}

const NamedClassicHandler classic_locks_events[] = {
	{ "lttng_ust_pthread:pthread_mutex_lock_req", on_request },
	{ "lttng_ust_pthread:pthread_mutex_lock_acq", on_grant },
	{ "lttng_ust_pthread:pthread_mutex_trylock", on_try },
	{ "lttng_ust_pthread:pthread_mutex_unlock", on_unlock },
	{ NULL, NULL },
};

void classic_locks_forget(ClassicLocks *locks)
{
	GHashTableIter iterator;
	struct mutex *mutex;

	g_hash_table_iter_init(&iterator, locks->mutexes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&mutex)) {
		while (mutex->requests->len)
			end_request(locks, mutex, 0, request_at(mutex, 0)->call.time,
				    WAIT_CANCELLED);
		g_hash_table_iter_remove(&iterator);
	}
}

void classic_locks_finish(ClassicLocks *locks, uint64_t time)
{
	for_each_value(struct mutex *, mutex, locks->mutexes) {
		if (mutex->depth)
			hand_off(locks, mutex, &mutex->hold, time, RECORD_UNFINISHED);
	}
	g_hash_table_unref(locks->mutexes);
	g_array_unref(locks->spare_ids);
	g_free(locks);
}
