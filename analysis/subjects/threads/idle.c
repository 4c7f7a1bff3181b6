#include "analysis/subjects/threads/idle.h"

#include "weft/wait-kind.h"

/* A thread has no work if a single wait takes these shares of its own life and of its process's. */
#define PARKED_THREAD_SHARE_MIN 0.9
#define PARKED_PROCESS_SHARE_MIN 0.5

/* The waits of a main thread's loop are spread over at least this share of its life. */
#define MAIN_LOOP_SHARE_MIN 0.1

/* The waits of all the pool's threads at one place. */
struct place {
	const Stack *stack;
	uint64_t kind;
	size_t depth; /* It counts only the program's own frames, and is 0 if it is unknown. */
	const WaitObject *object;
	uint64_t ns;
	int64_t from_ns; /* These two are when its first wait began and its last one ended. */
	int64_t to_ns;
	unsigned last_in;       /* The threads whose last wait it was. */
	unsigned unfinished_in; /* The threads that never returned from it. */
	bool repeats;
	bool is_parked;
	bool is_excluded;
	enum {
		IDLE_NEVER,
		IDLE_IN_SERVER,
		IDLE_ALWAYS
	} idle;
};

struct IdlePlaces {
	GHashTable *places; /* Of struct place. */
	bool shows_server;
};

static bool can_bring_work(enum lock_kind kind)
{
	const struct wait_kind *row = wait_kind_of(kind);

	if (row->group == WAIT_GROUP_LOCKS || row->is_for_thread ||
	    row->ended_by == ENDED_BY_LAST_ARRIVAL)
		return false;
	return kind != WAIT_FILE && kind != WAIT_FSYNC && kind != WAIT_PAGE_FAULT &&
	       kind != WAIT_STOPPED;
}

/* Where libc itself polls, as in getaddrinfo(), it awaits the answer to a request. */
static bool awaits_answer(const WaitPlace *place)
{
	return place->kind == WAIT_POLL && stack_first_own(place->stack) > 1;
}

static size_t count_own_frames(const Stack *stack)
{
	size_t count = 0;

	for (size_t i = 0; i < stack_own_depth(stack); i++)
		count += !stack->frames[i]->is_system;
	return count;
}

static bool is_parked(const ThreadLife *life, const WaitPlace *place)
{
	double thread_ns = (double)(life->ended_ns - life->began_ns);
	double process_ns = (double)(life->process->ended_ns - life->process->began_ns);

	return (double)place->longest_ns >=
	       MAX(PARKED_THREAD_SHARE_MIN * thread_ns, PARKED_PROCESS_SHARE_MIN * process_ns);
}

/* A main thread also has brief loops, in which it waits for other threads to start or to stop. */
static bool is_in_loop(const ThreadLife *life, const WaitPlace *place)
{
	return place->waits > 1 &&
	       (!life->is_main ||
		(double)(place->to_ns - place->from_ns) >=
			MAIN_LOOP_SHARE_MIN * (double)(life->ended_ns - life->began_ns));
}

static void add_place(GHashTable *places, const Survey *survey, const ThreadLife *life,
		      const WaitPlace *added)
{
	struct place key = { .stack = added->stack, .kind = added->kind };
	struct place *place = set_get(struct place, places, &key);

	place->depth = stack_reaches_start(added->stack) ? count_own_frames(added->stack) : 0;
	place->from_ns = place->ns ? MIN(place->from_ns, added->from_ns) : added->from_ns;
	place->to_ns = MAX(place->to_ns, added->to_ns);
	place->ns += added->ns;
	place->last_in += added->is_last;
	place->unfinished_in += added->is_unfinished;
	place->repeats |= is_in_loop(life, added);
	place->is_parked |= is_parked(life, added);
	place->object = added->object;
	place->is_excluded |= !can_bring_work(added->kind) || awaits_answer(added) ||
			      survey_takes_turns(survey, added);
}

static bool recurs(const struct place *place)
{
	return place->repeats || place->unfinished_in > 1 ||
	       (place->is_parked && place->unfinished_in);
}

/* Of two waits at one depth, a sleep is likelier to be a part of the work. */
static bool is_further_out(const struct place *a, const struct place *b)
{
	if (a->depth != b->depth)
		return a->depth < b->depth;
	if ((a->kind == WAIT_SLEEP) != (b->kind == WAIT_SLEEP))
		return b->kind == WAIT_SLEEP;
	return a->last_in != b->last_in ? a->last_in > b->last_in : a->ns > b->ns;
}

/* A loop may wait on two lines, as with and without a deadline. */
static bool is_same_point(const struct place *a, const struct place *b)
{
	const Frame *first = a->stack->frames[stack_first_own(a->stack)];
	const Frame *second = b->stack->frames[stack_first_own(b->stack)];

	return a->depth == b->depth && a->kind == b->kind &&
	       (first == second || frame_same_function(first, second) ||
		(a->object && a->object == b->object));
}

/* An interpreter that optimizes a loop goes on to make the same poll with other callers. */
static bool takes_over(const struct place *a, const struct place *b)
{
	return a->kind == WAIT_POLL && b->kind == WAIT_POLL &&
	       a->stack->frames[0] == b->stack->frames[0] &&
	       (a->object == b->object || !a->object || !b->object) &&
	       (a->to_ns <= b->from_ns || b->to_ns <= a->from_ns);
}

/* A thread that has left its loop may wait to be used again, or for the program to end. */
static bool follows_loop(const struct place *place, const struct place *outermost)
{
	return place->last_in && place->depth < outermost->depth &&
	       wait_kind_of(place->kind)->group == WAIT_GROUP_THREADS;
}

/* The whole stack may also have libc's frames, inside that of the call. */
static bool is_on_line(const Stack *whole, const Stack *part)
{
	for (size_t i = 0; i <= stack_first_own(whole); i++) {
		if (whole->frames[i] == part->frames[0])
			return true;
	}
	return false;
}

/* A wait whose callers are unknown is taken for the likeliest of those on the same line. */
static void judge_without_depth(struct place *place, GHashTable *places)
{
	const struct place *likeliest = NULL;

	for_each_key(const struct place *, other, places) {
		if (other->depth && other->kind == place->kind && other->object == place->object &&
		    is_on_line(other->stack, place->stack) &&
		    (!likeliest || other->ns > likeliest->ns))
			likeliest = other;
	}
	if (likeliest)
		place->idle = likeliest->idle;
	else if (place->is_parked || place->unfinished_in > 1)
		place->idle = place->unfinished_in ? IDLE_ALWAYS : IDLE_IN_SERVER;
}

IdlePlaces *idle_places_new(const Survey *survey, const GPtrArray *threads)
{
	GHashTable *places = g_hash_table_new_full(stack_pair_hash, pair_equal, g_free, NULL);
	const struct place *outermost = NULL;
	IdlePlaces *result = g_new(IdlePlaces, 1);

	for_each_item(const ThreadSurvey *, thread, threads) {
		for_each_element(const WaitPlace *, place, thread->places)
			add_place(places, survey, thread->life, place);
	}
	for_each_key(const struct place *, place, places) {
		if (!place->is_excluded && place->depth && recurs(place) &&
		    (!outermost || is_further_out(place, outermost)))
			outermost = place;
	}
	for_each_key(struct place *, place, places) {
		if (place->is_excluded || !place->depth)
			continue;
		if (outermost && (is_same_point(place, outermost) || takes_over(place, outermost) ||
				  follows_loop(place, outermost)))
			place->idle = IDLE_ALWAYS;
		else if (place->is_parked && (!outermost || place->depth <= outermost->depth))
			place->idle = IDLE_IN_SERVER;
	}
	for_each_key(struct place *, place, places) {
		if (!place->is_excluded && !place->depth)
			judge_without_depth(place, places);
	}
	*result = (IdlePlaces){ places,
				outermost && outermost->repeats && outermost->kind != WAIT_SLEEP };
	return result;
}

void idle_places_free(IdlePlaces *places)
{
	g_hash_table_unref(places->places);
	g_free(places);
}

bool idle_places_show_server(const IdlePlaces *places)
{
	return places->shows_server;
}

bool idle_places_has(const IdlePlaces *places, const Slice *slice, bool is_in_server)
{
	struct place key = { .stack = slice->stack, .kind = slice->kind };
	const struct place *place = g_hash_table_lookup(places->places, &key);

	if (!place || slice->state != STATE_BLOCKED || slice->flags & SLICE_HOLDS_LOCK)
		return false;
	return place->idle == IDLE_ALWAYS || (place->idle == IDLE_IN_SERVER && is_in_server);
}
