#include "analysis/timeline/timeline-filter.h"

#include "analysis/timeline/thread-key.h"

struct open_call {
	int64_t time_ns;
	const Frame *frame;
};

struct thread {
	ThreadKey key;
	GArray *calls;     /* The open ones within the mesh's function and depth. */
	unsigned passed;   /* Of those. */
	uint64_t too_deep; /* The open ones beyond them. */
};

struct Sieve {
	Mesh mesh;
	SieveReader *read;
	void *data;
	GHashTable *threads; /* Those with open calls, and the latest. */
	struct thread *latest;
	SieveCounts counts;
};

static void free_thread(void *thread)
{
	g_array_unref(((struct thread *)thread)->calls);
	g_free(thread);
}

Sieve *sieve_new(const Mesh *mesh, SieveReader *read, void *data)
{
	Sieve *sieve = g_new(Sieve, 1);

	*sieve = (Sieve){
		.mesh = *mesh, .read = read, .data = data, .threads = thread_table_new(free_thread)
	};
	return sieve;
}

void sieve_free(Sieve *sieve)
{
	g_hash_table_unref(sieve->threads);
	g_free(sieve);
}

static struct thread *get_thread(Sieve *sieve, const Moment *moment)
{
	ThreadKey key = { moment->process, moment->thread.tid };
	struct thread *previous = sieve->latest;

	if (previous && thread_keys_are_equal(previous, &key))
		return previous;
	if (previous && previous->calls->len == 0)
		g_hash_table_remove(sieve->threads, previous);
	sieve->latest = g_hash_table_lookup(sieve->threads, &key);
	if (!sieve->latest) {
		sieve->latest = g_new0(struct thread, 1);
		sieve->latest->key = key;
		sieve->latest->calls = g_array_new(false, false, sizeof(struct open_call));
		g_hash_table_add(sieve->threads, sieve->latest);
	}
	return sieve->latest;
}

/* Passes the open calls, which are at least as long as the moment inside them, and then that. */
static void pass(Sieve *sieve, struct thread *thread, const Moment *moment, bool whole)
{
	for (; thread->passed < thread->calls->len; thread->passed++) {
		const struct open_call *call =
			&g_array_index(thread->calls, struct open_call, thread->passed);
		Moment entry = { .kind = MOMENT_ENTER,
				 .process = moment->process,
				 .thread = moment->thread,
				 .time_ns = call->time_ns,
				 .zero_ns = moment->zero_ns,
				 .frame = call->frame };

		sieve->read(&entry, thread->passed, false, sieve->data);
	}
	sieve->read(moment, thread->passed, whole, sieve->data);
}

static bool is_named(const Frame *frame, const char *name)
{
	return g_strcmp0(frame->place.function, name) == 0 ||
	       g_strcmp0(frame->place.signature, name) == 0;
}

static void enter(const Mesh *mesh, struct thread *thread, const Moment *moment)
{
	if (mesh->depth && thread->calls->len == mesh->depth)
		thread->too_deep++;
	else if (!mesh->function || thread->calls->len || is_named(moment->frame, mesh->function))
		g_array_append_vals(thread->calls,
				    &(struct open_call){ moment->time_ns, moment->frame }, 1);
}

static void leave(Sieve *sieve, struct thread *thread, const Moment *moment)
{
	bool is_long = moment->duration_ns >= sieve->mesh.min_duration_ns;
	unsigned count = thread->calls->len;

	if (thread->too_deep) {
		thread->too_deep--;
		sieve->counts.deep_calls += is_long;
		sieve->counts.short_calls += !is_long;
	} else if (count) {
		bool whole = thread->passed < count;

		g_array_set_size(thread->calls, count - 1);
		thread->passed = MIN(thread->passed, count - 1);
		if (is_long || !whole)
			pass(sieve, thread, moment, whole);
		else
			sieve->counts.short_calls++;
	}
}

static void count_short(SieveCounts *counts, const Moment *moment)
{
	counts->short_waits += moment->kind == MOMENT_WAIT;
	counts->short_holds += moment->kind == MOMENT_HOLD;
}

void sieve_add(Sieve *sieve, const Moment *moment)
{
	struct thread *thread = get_thread(sieve, moment);

	if (moment->kind == MOMENT_ENTER)
		enter(&sieve->mesh, thread, moment);
	else if (moment->kind == MOMENT_EXIT)
		leave(sieve, thread, moment);
	else if (moment->duration_ns < sieve->mesh.min_duration_ns)
		count_short(&sieve->counts, moment);
	else if (moment->kind == MOMENT_HOLD)
		sieve->read(moment, 0, false, sieve->data);
	else if (!sieve->mesh.function || thread->calls->len)
		pass(sieve, thread, moment, false);
}

const SieveCounts *sieve_counts(const Sieve *sieve)
{
	return &sieve->counts;
}
