/* The timeline and its filter, against random threads whose every moment is known. */
#include "analysis/profile/subject.h"
#include "analysis/subjects/subjects.h"
#include "analysis/timeline/timeline-filter.h"
#include "analysis/waits/contention.h"
#include "tests/unit/seeded.h"

#define THREADS 6
#define STEPS 20000
#define STEPS_PER_PASS 100
#define ROUNDS 20
#define LOCK 0x1000
#define BEGAN 1000

/* A call, a wait or a hold. */
struct span {
	TimelineEventKind kind;
	int32_t tid;
	uint64_t from;
	uint64_t to;
	unsigned depth;
	int32_t holder;
};

struct thread_state {
	GArray *ring;  /* Of RawTimelineEvent. */
	GArray *calls; /* When each open one began. */
	bool waits;
	uint64_t wait_began;
	uint64_t longest_share;
	int32_t longest_holder;
	unsigned received_depth;
};

struct simulation {
	GRand *random;
	Profile *profile;
	Image *image;
	Listener listener;
	TimelineLimits limits;
	TimelineFilter *filter;
	uint64_t now;
	uint64_t from;
	uint64_t to;
	struct thread_state threads[THREADS + 1]; /* They are indexed by tid. */
	int32_t holder;
	uint64_t acquired;
	GArray *expected;
	GArray *received;
	int64_t latest_received_ns;
};

static uint64_t clip(const struct simulation *simulation, uint64_t time)
{
	return CLAMP(time, simulation->from, simulation->to);
}

static void expect(struct simulation *simulation, struct span span)
{
	bool is_call = span.kind == TIMELINE_EXIT;
	bool outside = span.to < simulation->from || span.from > simulation->to;

	span.from = clip(simulation, span.from);
	span.to = clip(simulation, span.to);
	if (outside || (!is_call && span.from == span.to) ||
	    span.to - span.from < simulation->limits.min_duration_ns ||
	    (is_call && span.depth >= simulation->limits.depth))
		return;
	span.depth = MIN(span.depth, simulation->limits.depth);
	g_array_append_val(simulation->expected, span);
}

static void record(struct simulation *simulation, int32_t tid, enum record_type type,
		   uint64_t since)
{
	contention_add(contention_of(simulation->image), tid,
		       &(struct record){ .type = type,
					 .time = simulation->now,
					 .since = since,
					 .stack = STACK_ID_LOST,
					 .lock.address = LOCK });
}

static void unlock(struct simulation *simulation)
{
	bool kept_waiting = false;

	for (int32_t tid = 1; tid <= THREADS; tid++) {
		struct thread_state *state = &simulation->threads[tid];
		uint64_t share = clip(simulation, simulation->now) -
				 clip(simulation, MAX(simulation->acquired, state->wait_began));

		kept_waiting |= state->waits && share;
		if (state->waits && share > state->longest_share) {
			state->longest_share = share;
			state->longest_holder = simulation->holder;
		}
	}
	record(simulation, simulation->holder, RECORD_HANDOFF, simulation->acquired);
	if (kept_waiting)
		expect(simulation, (struct span){ TIMELINE_HOLD, simulation->holder,
						  simulation->acquired, simulation->now, 0, 0 });
	simulation->holder = 0;
}

static void use_lock(struct simulation *simulation, int32_t tid)
{
	struct thread_state *state = &simulation->threads[tid];

	if (simulation->holder == tid) {
		unlock(simulation);
	} else if (!simulation->holder) {
		if (state->waits) {
			record(simulation, tid, RECORD_WAIT_END, state->wait_began);
			expect(simulation, (struct span){ TIMELINE_WAIT, tid, state->wait_began,
							  simulation->now, state->calls->len,
							  state->longest_holder });
		}
		state->waits = false;
		simulation->holder = tid;
		simulation->acquired = simulation->now;
	} else if (!state->waits) {
		record(simulation, tid, RECORD_WAIT, 0);
		state->waits = true;
		state->wait_began = simulation->now;
		state->longest_share = state->longest_holder = 0;
	}
}

static void call(struct simulation *simulation, int32_t tid, TimelineEventKind kind)
{
	static const Frame function;
	struct thread_state *state = &simulation->threads[tid];
	unsigned depth = state->calls->len;

	g_array_append_vals(
		state->ring,
		&(RawTimelineEvent){
			.kind = kind, .tid = tid, .time = simulation->now, .frame = &function },
		1);
	if (kind == TIMELINE_ENTER) {
		g_array_append_val(state->calls, simulation->now);
	} else if (depth) {
		expect(simulation, (struct span){ TIMELINE_EXIT, tid,
						  g_array_index(state->calls, uint64_t, depth - 1),
						  simulation->now, depth - 1, 0 });
		g_array_set_size(state->calls, depth - 1);
	}
}

/* Time passes in steps that differ widely, so that no two holds are equally long. */
static void step(struct simulation *simulation)
{
	int32_t tid = 1 + (int32_t)seeded_below(simulation->random, THREADS);
	unsigned choice = seeded_below(simulation->random, 7);

	simulation->now += 1 + seeded_below(simulation->random, 1 << 24);
	if (simulation->threads[tid].waits || choice < 2)
		use_lock(simulation, tid);
	else
		call(simulation, tid, choice < 4 ? TIMELINE_ENTER : TIMELINE_EXIT);
}

static void drain(struct simulation *simulation)
{
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		GArray *ring = simulation->threads[tid].ring;

		for (unsigned i = 0; i < ring->len; i++)
			timeline_add(simulation->image, &g_array_index(ring, RawTimelineEvent, i));
		g_array_set_size(ring, 0);
	}
}

static void on_event(const TimelineEvent *event, void *data)
{
	struct simulation *simulation = data;

	/* The entries from before the window come with their thread's first moment in it. */
	if (event->time_ns != (int64_t)simulation->from || event->kind != TIMELINE_ENTER) {
		g_assert_cmpint(timeline_event_end_ns(event), >=, simulation->latest_received_ns);
		simulation->latest_received_ns = timeline_event_end_ns(event);
	}
	timeline_filter_add(simulation->filter, event);
}

static void on_filtered(const TimelineEvent *event, unsigned depth, bool whole, void *data)
{
	struct simulation *simulation = data;
	struct thread_state *state = &simulation->threads[event->thread.tid];
	uint64_t end = timeline_event_end_ns(event);

	state->received_depth -= event->kind == TIMELINE_EXIT && !whole;
	if (event->kind != TIMELINE_HOLD)
		g_assert_cmpuint(depth, ==, state->received_depth);
	state->received_depth += event->kind == TIMELINE_ENTER;
	if (event->kind != TIMELINE_ENTER)
		g_array_append_vals(simulation->received,
				    &(struct span){ event->kind, event->thread.tid,
						    end - event->duration_ns, end, depth,
						    event->holder.tid },
				    1);
}

static int compare_spans(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(struct span));
}

static void begin(struct simulation *simulation, bool whole)
{
	Selection *selection = &simulation->profile->selection;

	simulation->listener = (Listener){ .kinds = ~0U, .on_event = on_event, .data = simulation };
	simulation->limits.depth = whole ? G_MAXUINT : 1 + seeded_below(simulation->random, 6);
	simulation->limits.min_duration_ns = whole ? 0 : seeded_below(simulation->random, 1 << 27);
	simulation->filter = timeline_filter_new(&simulation->limits, on_filtered, simulation);
	selection->listener = &simulation->listener;
	selection->from_ns =
		whole ? 0 : (uint64_t)(1 + seeded_below(simulation->random, STEPS / 2)) << 23;
	selection->to_ns = whole ? 0 : selection->from_ns + ((uint64_t)STEPS << 21);
	simulation->now = BEGAN;
	simulation->from = whole ? 0 : BEGAN + selection->from_ns;
	simulation->to = whole ? UINT64_MAX : BEGAN + selection->to_ns;
	simulation->image = image_new(simulation->profile, "", 1, 0);
	image_begin(simulation->image, BEGAN);
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		simulation->threads[tid].ring = g_array_new(false, false, sizeof(RawTimelineEvent));
		simulation->threads[tid].calls = g_array_new(false, false, sizeof(uint64_t));
	}
}

/* The timeline gets no exits for the calls that are still open, and must end them itself. */
static void end(struct simulation *simulation)
{
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		for (int steps = 0;
		     steps < 2 && (simulation->holder || simulation->threads[tid].waits); steps++) {
			simulation->now++;
			use_lock(simulation, simulation->holder ? simulation->holder : tid);
		}
	}
	drain(simulation);
	simulation->now++;
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		while (simulation->threads[tid].calls->len)
			call(simulation, tid, TIMELINE_EXIT);
		g_array_unref(simulation->threads[tid].ring);
		g_array_unref(simulation->threads[tid].calls);
	}
	image_finish(simulation->image, simulation->now);
	image_free(simulation->image);
	timeline_filter_free(simulation->filter);
}

static void test_every_moment_arrives(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		g_autoptr(GArray) expected = g_array_new(false, false, sizeof(struct span));
		g_autoptr(GArray) received = g_array_new(false, false, sizeof(struct span));
		struct simulation simulation = { .random = random,
						 .profile = profile,
						 .expected = expected,
						 .received = received };

		begin(&simulation, round == 0);
		for (int i = 1; i <= STEPS; i++) {
			step(&simulation);
			if (i % STEPS_PER_PASS)
				continue;
			drain(&simulation);
			timeline_subject.release(simulation.image,
						 simulation.now - seeded_below(random, 1 << 20));
			/* Nothing is kept for longer than a pass. */
			g_assert_cmpuint(received->len + STEPS_PER_PASS, >=, expected->len);
		}
		end(&simulation);
		g_array_sort(expected, compare_spans);
		g_array_sort(received, compare_spans);
		g_assert_cmpuint(received->len, >, 100);
		g_assert_cmpmem(received->data, received->len * sizeof(struct span), expected->data,
				expected->len * sizeof(struct span));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/timeline/every-moment-arrives", test_every_moment_arrives);
	return g_test_run();
}
