/* The journal and its sieve, against random threads whose every moment is known. */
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
	MomentKind kind;
	int32_t tid;
	uint64_t from;
	uint64_t to;
	unsigned depth;
	int32_t holder;
};

struct actor {
	GArray *ring;  /* Of RawMoment. */
	GArray *calls; /* When each open one began. */
	bool waits;
	uint64_t wait_began;
	uint64_t longest_share;
	int32_t longest_holder;
	unsigned depth_heard;
};

struct world {
	GRand *random;
	Profile *profile;
	Image *image;
	Listener listener;
	TimelineLimits mesh;
	TimelineFilter *filter;
	uint64_t now;
	uint64_t from;
	uint64_t to;
	struct actor actors[THREADS + 1]; /* By tid. */
	int32_t holder;
	uint64_t acquired;
	GArray *expected;
	GArray *heard;
	int64_t latest_heard;
};

static uint64_t cut(const struct world *world, uint64_t time)
{
	return CLAMP(time, world->from, world->to);
}

static void expect(struct world *world, struct span span)
{
	bool is_call = span.kind == MOMENT_EXIT;
	bool outside = span.to < world->from || span.from > world->to;

	span.from = cut(world, span.from);
	span.to = cut(world, span.to);
	if (outside || (!is_call && span.from == span.to) ||
	    span.to - span.from < world->mesh.min_duration_ns ||
	    (is_call && span.depth >= world->mesh.depth))
		return;
	span.depth = MIN(span.depth, world->mesh.depth);
	g_array_append_val(world->expected, span);
}

static void record(struct world *world, int32_t tid, enum record_type type, uint64_t since)
{
	contention_add(contention_of(world->image), tid,
		       &(struct record){ .type = type,
					 .time = world->now,
					 .since = since,
					 .stack = STACK_ID_LOST,
					 .lock.address = LOCK });
}

static void unlock(struct world *world)
{
	bool kept_waiting = false;

	for (int32_t tid = 1; tid <= THREADS; tid++) {
		struct actor *actor = &world->actors[tid];
		uint64_t share = cut(world, world->now) -
				 cut(world, MAX(world->acquired, actor->wait_began));

		kept_waiting |= actor->waits && share;
		if (actor->waits && share > actor->longest_share) {
			actor->longest_share = share;
			actor->longest_holder = world->holder;
		}
	}
	record(world, world->holder, RECORD_HANDOFF, world->acquired);
	if (kept_waiting)
		expect(world, (struct span){ MOMENT_HOLD, world->holder, world->acquired,
					     world->now, 0, 0 });
	world->holder = 0;
}

static void use_lock(struct world *world, int32_t tid)
{
	struct actor *actor = &world->actors[tid];

	if (world->holder == tid) {
		unlock(world);
	} else if (!world->holder) {
		if (actor->waits) {
			record(world, tid, RECORD_WAIT_END, actor->wait_began);
			expect(world,
			       (struct span){ MOMENT_WAIT, tid, actor->wait_began, world->now,
					      actor->calls->len, actor->longest_holder });
		}
		actor->waits = false;
		world->holder = tid;
		world->acquired = world->now;
	} else if (!actor->waits) {
		record(world, tid, RECORD_WAIT, 0);
		actor->waits = true;
		actor->wait_began = world->now;
		actor->longest_share = actor->longest_holder = 0;
	}
}

static void call(struct world *world, int32_t tid, MomentKind kind)
{
	static const Frame function;
	struct actor *actor = &world->actors[tid];
	unsigned depth = actor->calls->len;

	g_array_append_vals(
		actor->ring,
		&(RawMoment){ .kind = kind, .tid = tid, .time = world->now, .frame = &function },
		1);
	if (kind == MOMENT_ENTER) {
		g_array_append_val(actor->calls, world->now);
	} else if (depth) {
		expect(world, (struct span){ MOMENT_EXIT, tid,
					     g_array_index(actor->calls, uint64_t, depth - 1),
					     world->now, depth - 1, 0 });
		g_array_set_size(actor->calls, depth - 1);
	}
}

/* Time passes in steps that differ widely, so that no two holds are equally long. */
static void step(struct world *world)
{
	int32_t tid = 1 + (int32_t)seeded_below(world->random, THREADS);
	unsigned choice = seeded_below(world->random, 7);

	world->now += 1 + seeded_below(world->random, 1 << 24);
	if (world->actors[tid].waits || choice < 2)
		use_lock(world, tid);
	else
		call(world, tid, choice < 4 ? MOMENT_ENTER : MOMENT_EXIT);
}

static void drain(struct world *world)
{
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		GArray *ring = world->actors[tid].ring;

		for (unsigned i = 0; i < ring->len; i++)
			timeline_add(world->image, &g_array_index(ring, RawMoment, i));
		g_array_set_size(ring, 0);
	}
}

static void hear(const Moment *moment, void *data)
{
	struct world *world = data;

	/* The entries from before the window come with their thread's first moment in it. */
	if (moment->time_ns != (int64_t)world->from || moment->kind != MOMENT_ENTER) {
		g_assert_cmpint(moment_end_ns(moment), >=, world->latest_heard);
		world->latest_heard = moment_end_ns(moment);
	}
	timeline_filter_add(world->filter, moment);
}

static void note(const Moment *moment, unsigned depth, bool whole, void *data)
{
	struct world *world = data;
	struct actor *actor = &world->actors[moment->thread.tid];
	uint64_t end = moment_end_ns(moment);

	actor->depth_heard -= moment->kind == MOMENT_EXIT && !whole;
	if (moment->kind != MOMENT_HOLD)
		g_assert_cmpuint(depth, ==, actor->depth_heard);
	actor->depth_heard += moment->kind == MOMENT_ENTER;
	if (moment->kind != MOMENT_ENTER)
		g_array_append_vals(world->heard,
				    &(struct span){ moment->kind, moment->thread.tid,
						    end - moment->duration_ns, end, depth,
						    moment->holder.tid },
				    1);
}

static int compare_spans(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(struct span));
}

static void begin(struct world *world, bool whole)
{
	Selection *selection = &world->profile->selection;

	world->listener = (Listener){ .kinds = ~0U, .hear = hear, .data = world };
	world->mesh.depth = whole ? G_MAXUINT : 1 + seeded_below(world->random, 6);
	world->mesh.min_duration_ns = whole ? 0 : seeded_below(world->random, 1 << 27);
	world->filter = timeline_filter_new(&world->mesh, note, world);
	selection->listener = &world->listener;
	selection->from_ns =
		whole ? 0 : (uint64_t)(1 + seeded_below(world->random, STEPS / 2)) << 23;
	selection->to_ns = whole ? 0 : selection->from_ns + ((uint64_t)STEPS << 21);
	world->now = BEGAN;
	world->from = whole ? 0 : BEGAN + selection->from_ns;
	world->to = whole ? UINT64_MAX : BEGAN + selection->to_ns;
	world->image = image_new(world->profile, "", 1, 0);
	image_begin(world->image, BEGAN);
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		world->actors[tid].ring = g_array_new(false, false, sizeof(RawMoment));
		world->actors[tid].calls = g_array_new(false, false, sizeof(uint64_t));
	}
}

/* The calls that are still open get no exits from us. */
static void end(struct world *world)
{
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		for (int steps = 0; steps < 2 && (world->holder || world->actors[tid].waits);
		     steps++) {
			world->now++;
			use_lock(world, world->holder ? world->holder : tid);
		}
	}
	drain(world);
	world->now++;
	for (int32_t tid = 1; tid <= THREADS; tid++) {
		while (world->actors[tid].calls->len)
			call(world, tid, MOMENT_EXIT);
		g_array_unref(world->actors[tid].ring);
		g_array_unref(world->actors[tid].calls);
	}
	image_finish(world->image, world->now);
	image_free(world->image);
	timeline_filter_free(world->filter);
}

static void test_every_moment_is_told(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		g_autoptr(GArray) expected = g_array_new(false, false, sizeof(struct span));
		g_autoptr(GArray) heard = g_array_new(false, false, sizeof(struct span));
		struct world world = {
			.random = random, .profile = profile, .expected = expected, .heard = heard
		};

		begin(&world, round == 0);
		for (int i = 1; i <= STEPS; i++) {
			step(&world);
			if (i % STEPS_PER_PASS)
				continue;
			drain(&world);
			timeline_subject.release(world.image,
						 world.now - seeded_below(random, 1 << 20));
			/* Nothing is kept for longer than a pass. */
			g_assert_cmpuint(heard->len + STEPS_PER_PASS, >=, expected->len);
		}
		end(&world);
		g_array_sort(expected, compare_spans);
		g_array_sort(heard, compare_spans);
		g_assert_cmpuint(heard->len, >, 100);
		g_assert_cmpmem(heard->data, heard->len * sizeof(struct span), expected->data,
				expected->len * sizeof(struct span));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/journal/every-moment-is-told", test_every_moment_is_told);
	return g_test_run();
}
