#include "analysis/subjects/threads/survey.h"

#include "weft/wait-kind.h"

/* A thread's start-up and clean-up may take this share of its time without moving its pool. */
#define STRAY_SHARE_MAX 0.01

/* A thread that takes turns need not wait each time, but it waits once for this many wake-ups. */
#define WAKES_PER_WAIT_MAX 4

struct Survey {
	GPtrArray *threads;
	GHashTable *sites; /* Of struct site. */
};

/* One line that waits for one object, whatever its callers are. */
struct site {
	const Frame *frame;
	const WaitObject *object;
	GHashTable *parties; /* Of struct party. */
	uint64_t wakes;
	uint64_t wakes_by_waiters;
};

struct party {
	const ThreadLife *thread;
	uint64_t waits;
	uint64_t wakes;
};

struct stack_time {
	const Stack *stack;
	uint64_t ns;
};

/* The state of the pass over one thread. */
struct pass {
	Survey *survey;
	const ThreadLife *thread;
	GHashTable *blocked; /* Of struct stack_time, as is the next. */
	GHashTable *others;
	GHashTable *places;
	WaitPlace *last;
	int64_t wait_from_ns; /* These two bound the last wait, which may have several slices. */
	int64_t wait_to_ns;
	bool has_new_wait; /* A wait has begun since then. */
};

/* Returns a set that owns its members, which are told apart by the pointer that they begin with. */
static GHashTable *pointer_set_new(GHashFunc hash)
{
	return g_hash_table_new_full(hash, g_int64_equal, g_free, NULL);
}

static struct site site_key(const Stack *stack, const WaitObject *object)
{
	return (struct site){ .frame = stack->frames[stack_first_own(stack)], .object = object };
}

static void free_site(void *site)
{
	g_hash_table_unref(((struct site *)site)->parties);
	g_free(site);
}

static struct party *get_party(struct site *site, const ThreadLife *thread)
{
	struct party key = { .thread = thread };

	return set_get(struct party, site->parties, &key);
}

static void count_turn(struct pass *pass, const Slice *slice)
{
	struct site key = site_key(slice->stack, slice->object);
	struct site *site = set_get(struct site, pass->survey->sites, &key);

	if (!site->parties)
		site->parties = pointer_set_new(g_int64_hash);
	get_party(site, pass->thread)->waits++;
	if (slice->waker && slice->waker != pass->thread)
		get_party(site, slice->waker)->wakes++;
}

/* The time around a block that was seen from outside comes in pieces, with that block's sample. */
static bool continues_wait(const struct pass *pass, const Slice *slice)
{
	if (!(slice->flags & SLICE_SAMPLED))
		return !pass->has_new_wait;
	return (slice->flags & SLICE_IN_WAIT ? slice->from_ns : slice->sampled_ns) <=
	       pass->wait_to_ns;
}

static void add_wait(struct pass *pass, const Slice *slice)
{
	WaitPlace key = { .stack = slice->stack, .kind = slice->kind };
	WaitPlace *place = set_get(WaitPlace, pass->places, &key);

	if (place != pass->last || !continues_wait(pass, slice)) {
		if (!place->waits++)
			place->from_ns = slice->from_ns;
		pass->wait_from_ns = slice->from_ns;
		if (wait_kind_of(slice->kind)->group == WAIT_GROUP_THREADS)
			count_turn(pass, slice);
	}
	place->ns += slice->to_ns - slice->from_ns;
	place->longest_ns = MAX(place->longest_ns, (uint64_t)(slice->to_ns - pass->wait_from_ns));
	place->to_ns = slice->to_ns;
	place->object = slice->object;
	place->is_unfinished = slice->flags & SLICE_UNFINISHED;
	pass->last = place;
	pass->wait_to_ns = MAX(slice->to_ns, slice->sampled_ns);
	pass->has_new_wait = false;
}

/* Whether it shows which of the program's functions the thread was started for. */
static bool shows_role(const Stack *stack)
{
	const Frame *own = stack->frames[stack_first_own(stack)];

	return stack_reaches_start(stack) && !own->is_system && own->binary;
}

static void add_slice(const Slice *slice, void *data)
{
	struct pass *pass = data;
	struct stack_time key = { slice_own_stack(slice), 0 };
	bool is_blocked = slice->state == STATE_BLOCKED;

	pass->has_new_wait |= slice->flags & SLICE_WAIT_BEGINS;
	if (!key.stack)
		return;
	if (shows_role(key.stack))
		set_get(struct stack_time, is_blocked ? pass->blocked : pass->others, &key)->ns +=
			slice->to_ns - slice->from_ns;
	if (is_blocked && !(slice->flags & SLICE_HOLDS_LOCK))
		add_wait(pass, slice);
}

static size_t count_common_levels(const Stack *a, const Stack *b)
{
	size_t level = 0;

	while (level < MIN(a->depth, b->depth) &&
	       stack_frame_at_level(a, level) == stack_frame_at_level(b, level))
		level++;
	return level;
}

static void find_steady_frames(ThreadSurvey *thread, GHashTable *stacks)
{
	uint64_t most_ns = 0, total_ns = 0, stray_ns = 0;

	for_each_key(const struct stack_time *, row, stacks) {
		total_ns += row->ns;
		if (row->ns >= most_ns) {
			most_ns = row->ns;
			thread->stack = row->stack;
		}
	}
	if (!thread->stack)
		return;

	uint64_t *leaving_ns = g_new0(uint64_t, thread->stack->depth + 1);

	for_each_key(const struct stack_time *, row, stacks)
		leaving_ns[count_common_levels(row->stack, thread->stack)] += row->ns;
	for (; thread->steady_depth < thread->stack->depth; thread->steady_depth++) {
		stray_ns += leaving_ns[thread->steady_depth];
		if ((double)stray_ns > STRAY_SHARE_MAX * (double)total_ns)
			break;
	}
	g_free(leaving_ns);
}

static ThreadSurvey *survey_thread(Survey *survey, const Profile *profile, const ThreadLife *life)
{
	g_autoptr(GHashTable) blocked = pointer_set_new(stack_key_hash);
	g_autoptr(GHashTable) others = pointer_set_new(stack_key_hash);
	g_autoptr(GHashTable) places =
		g_hash_table_new_full(stack_pair_hash, pair_equal, g_free, NULL);
	struct pass pass = { survey, life, blocked, others, .places = places };
	ThreadSurvey *thread = g_new0(ThreadSurvey, 1);

	activity_visit(profile, life, life->began_ns, life->ended_ns, add_slice, &pass);
	if (pass.last)
		pass.last->is_last = true;
	thread->life = life;
	thread->places = g_array_new(false, false, sizeof(WaitPlace));
	for_each_key(const WaitPlace *, place, places)
		g_array_append_vals(thread->places, place, 1);
	/* On a busy machine, one sample in a thread's start-up can stand for much of its time. */
	find_steady_frames(thread, g_hash_table_size(blocked) ? blocked : others);
	return thread;
}

static void free_thread(void *thread)
{
	g_array_unref(((ThreadSurvey *)thread)->places);
	g_free(thread);
}

Survey *survey_new(const Profile *profile)
{
	Survey *survey = g_new(Survey, 1);

	survey->threads = g_ptr_array_new_with_free_func(free_thread);
	survey->sites = g_hash_table_new_full(pair_hash, pair_equal, free_site, NULL);
	for_each_item(const ThreadLife *, life, activity_threads(profile))
		g_ptr_array_add(survey->threads, survey_thread(survey, profile, life));
	for_each_key(struct site *, site, survey->sites) {
		for_each_key(const struct party *, party, site->parties) {
			site->wakes += party->wakes;
			site->wakes_by_waiters +=
				MIN(party->wakes, WAKES_PER_WAIT_MAX * party->waits);
		}
	}
	return survey;
}

void survey_free(Survey *survey)
{
	g_ptr_array_unref(survey->threads);
	g_hash_table_unref(survey->sites);
	g_free(survey);
}

const GPtrArray *survey_threads(const Survey *survey)
{
	return survey->threads;
}

bool survey_takes_turns(const Survey *survey, const WaitPlace *place)
{
	struct site key = site_key(place->stack, place->object);
	const struct site *site = g_hash_table_lookup(survey->sites, &key);

	return site && site->wakes_by_waiters >= 2 && 2 * site->wakes_by_waiters > site->wakes;
}
