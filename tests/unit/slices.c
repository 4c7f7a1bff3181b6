/*
 * A thread's slices, against a made-up thread whose every nanosecond is known. Its counters lag as
 * the kernel's do: running time grows at a tick or a switch, and runnable time when it next runs.
 */
#include "analysis/activity/store.h"
#include "tests/unit/seeded.h"
#include "weft/clock.h"

#define US ((int64_t)NS_PER_US)
#define MS ((int64_t)NS_PER_MS)
#define TICK_NS (4 * MS)
#define LOOK_NS (10 * MS + 7)
#define BEGIN_NS (1000 * MS)

/* The stacks, one for each thing that the thread does. */
enum {
	WORK = 1,
	SLEEP,
	COPY,      /* A wrapped call that never sleeps. */
	UNWRAPPED, /* A block that only a look from outside sees. */
	STACKS
};

struct plan {
	int64_t longest[STACKS]; /* The longest turn of each, or 0 if it does not occur. */
	int64_t queue_ns;        /* The longest wait for a CPU. */
	bool looks;              /* The collector may look from outside. */
	bool lacks_switches;
	bool is_nonblocking; /* The copying call is, and the thread waits for a CPU inside it. */
	bool skips_switches; /* Most readings only repeat an earlier count of them. */
};

struct simulation {
	GRand *random;
	struct plan plan;
	struct life life;
	int64_t now;
	int64_t next_look;
	int64_t running;
	struct counters shown;
	int64_t switches_read;
	int64_t unwrapped_blocks;
	int64_t truth[STATES][STACKS];
};

static void append(struct simulation *simulation, enum input input, struct entry entry)
{
	track_append(&simulation->life.inputs->entries[input], &entry);
}

static void read_counters(struct simulation *simulation, int64_t time)
{
	struct counters reading = simulation->shown;

	reading.time = time;
	if (simulation->plan.skips_switches && time != simulation->now &&
	    seeded_below(simulation->random, 3)) {
		reading.known &= ~THREAD_CLOCK_SWITCHES;
		reading.switches = simulation->switches_read;
	}
	simulation->switches_read = reading.switches;
	track_append(&simulation->life.inputs->counters, &reading);
}

static void spend(struct simulation *simulation, ThreadState state, unsigned stack, int64_t length)
{
	struct entry seen = { .stack = stack, .kind = WAIT_PIPE, .flags = SLICE_SAMPLED };
	int64_t end = simulation->now + length;

	if (state != STATE_RUNNING && length)
		simulation->shown.running = simulation->running;
	simulation->shown.switches += state == STATE_BLOCKED;
	simulation->unwrapped_blocks += state == STATE_BLOCKED && stack == UNWRAPPED;
	for (; simulation->next_look < end; simulation->next_look += LOOK_NS) {
		int64_t tick = simulation->next_look / TICK_NS * TICK_NS;

		if (state == STATE_RUNNING && tick > simulation->now)
			simulation->shown.running = simulation->running + tick - simulation->now;
		read_counters(simulation, simulation->next_look);
		seen.from = seen.from ?: simulation->next_look;
		seen.to = simulation->next_look;
	}
	if (state == STATE_BLOCKED && stack == UNWRAPPED && seen.to && simulation->plan.looks)
		append(simulation, INPUT_SEEN_BLOCKED, seen);
	simulation->running += state == STATE_RUNNING ? length : 0;
	simulation->shown.runnable += state == STATE_RUNNABLE ? length : 0;
	simulation->truth[state][stack] += length;
	simulation->now = end;
}

static int64_t up_to(struct simulation *simulation, int64_t longest)
{
	return longest ? longest / 4 + seeded_below(simulation->random, longest * 3 / 4) : 0;
}

static void take_turn(struct simulation *simulation, unsigned stack)
{
	int64_t length = up_to(simulation, simulation->plan.longest[stack]);
	int64_t queued = up_to(simulation, simulation->plan.queue_ns);
	struct entry call = { .from = simulation->now, .stack = stack };
	bool blocks = stack == SLEEP || stack == UNWRAPPED;

	spend(simulation, blocks ? STATE_BLOCKED : STATE_RUNNING, stack, length);
	if (stack != COPY || simulation->plan.is_nonblocking)
		spend(simulation, STATE_RUNNABLE, stack, queued);
	call.to = simulation->now;
	call.is_nonblocking = stack == COPY && simulation->plan.is_nonblocking;
	call.cpu_ns = simulation->running;
	call.kind = stack == SLEEP ? WAIT_SLEEP : WAIT_FILE;
	if (stack == SLEEP || stack == COPY)
		append(simulation, INPUT_CALLS, call);
}

static void simulate(struct simulation *simulation, TrackFile *file)
{
	static const Process process = { .host = "" };
	struct life *life = &simulation->life;

	*life = (struct life){ .thread = { &process, .began_ns = BEGIN_NS },
			       .inputs = g_new(struct inputs, 1) };
	for (enum input input = 0; input < INPUTS; input++)
		track_init(&life->inputs->entries[input], file, sizeof(struct entry));
	track_init(&life->inputs->counters, file, sizeof(struct counters));
	track_init(&life->slices, file, sizeof(struct stored_slice));

	simulation->now = BEGIN_NS;
	simulation->next_look = BEGIN_NS + LOOK_NS;
	simulation->shown.known = THREAD_CLOCK_RUNNING | THREAD_CLOCK_RUNNABLE |
				  (simulation->plan.lacks_switches ? 0 : THREAD_CLOCK_SWITCHES);
	read_counters(simulation, BEGIN_NS);
	while (simulation->now < BEGIN_NS + 20000 * MS) {
		for (unsigned stack = WORK; stack < STACKS; stack++) {
			if (simulation->plan.longest[stack])
				take_turn(simulation, stack);
		}
	}
	simulation->shown.running = simulation->running;
	read_counters(simulation, simulation->now);
	life->thread.ended_ns = simulation->now;
}

/* Adds up the slices by state and stack. Those outside waits and blocks count as work. */
static void add_up(const struct life *life, int64_t found[STATES][STACKS])
{
	int64_t reached = life->thread.began_ns;
	struct stored_slice slice;

	for (size_t i = 0; track_read(&life->slices, i, &slice); i++) {
		bool has_stack = !(slice.flags & SLICE_NEXT_STACK);

		g_assert_cmpint(slice.from, ==, reached);
		g_assert_cmpint(slice.to, >, slice.from);
		found[slice.state][has_stack ? slice.stack : WORK] += slice.to - slice.from;
		reached = slice.to;
	}
	g_assert_cmpint(reached, ==, life->thread.ended_ns);
}

static int64_t total_of(const int64_t by_stack[STACKS])
{
	int64_t total = 0;

	for (unsigned stack = 0; stack < STACKS; stack++)
		total += by_stack[stack];
	return total;
}

static void assert_near(int64_t found, int64_t truth, int64_t tolerance)
{
	g_assert_cmpfloat_with_epsilon((double)found, (double)truth, (double)tolerance + 1);
}

static void test_plan(const void *plan)
{
	g_autoptr(GRand) random = seeded_new();
	struct simulation simulation = { random, .plan = *(const struct plan *)plan };
	int64_t(*truth)[STACKS] = simulation.truth;
	int64_t found[STATES][STACKS] = { 0 };
	Store store = { .file = track_file_new() };

	simulate(&simulation, store.file);
	slices_make(&store, &simulation.life);
	add_up(&simulation.life, found);

	int64_t life = simulation.now - BEGIN_NS;
	int64_t unseen = simulation.plan.looks ? 0 : truth[STATE_BLOCKED][UNWRAPPED];

	assert_near(total_of(found[STATE_RUNNING]), total_of(truth[STATE_RUNNING]), life / 100);
	assert_near(total_of(found[STATE_RUNNABLE]), total_of(truth[STATE_RUNNABLE]), life / 50);
	assert_near(total_of(found[STATE_UNEXPLAINED]), unseen, life / 50);
	assert_near(found[STATE_BLOCKED][SLEEP], truth[STATE_BLOCKED][SLEEP],
		    truth[STATE_BLOCKED][SLEEP] / (simulation.plan.queue_ns > MS ? 20 : 200));
	assert_near(found[STATE_BLOCKED][COPY], 0, total_of(truth[STATE_RUNNING]) / 50);
	if (!simulation.plan.is_nonblocking)
		assert_near(found[STATE_RUNNING][COPY], truth[STATE_RUNNING][COPY],
			    truth[STATE_RUNNING][COPY] / 20);
	assert_near(found[STATE_BLOCKED][UNWRAPPED], truth[STATE_BLOCKED][UNWRAPPED] - unseen,
		    life / 50);
	life_free_inputs(&simulation.life);
	track_deinit(&simulation.life.slices);
	track_file_free(store.file);
}

static void test_switches(void)
{
	g_autoptr(GRand) random = seeded_new();
	struct simulation simulation = { random,
					 .plan = { { [WORK] = 80 * MS, [UNWRAPPED] = 10 * US },
						   .skips_switches = true } };
	Store store = { .file = track_file_new() };
	struct stored_slice slice;
	int64_t unexplained = 0;

	simulate(&simulation, store.file);
	slices_make(&store, &simulation.life);
	for (size_t i = 0; track_read(&simulation.life.slices, i, &slice); i++)
		unexplained += slice.unexplained_switches;
	g_assert_cmpint(unexplained, ==, simulation.unwrapped_blocks);
	life_free_inputs(&simulation.life);
	track_deinit(&simulation.life.slices);
	track_file_free(store.file);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		struct plan plan;
	} plans[] = {
		{ "/slices/work-alone", { { [WORK] = 50 * MS }, 0, .looks = true } },
		{ "/slices/work-on-a-busy-cpu", { { [WORK] = 4 * MS }, 30 * MS, .looks = true } },
		{ "/slices/counters-that-lag",
		  { { [WORK] = 4 * MS }, 30 * MS, true, .lacks_switches = true } },
		{ "/slices/short-sleeps",
		  { { [WORK] = 3 * MS, [SLEEP] = 2 * MS }, 20 * US, .looks = true } },
		{ "/slices/long-sleeps",
		  { { [WORK] = 60 * MS, [SLEEP] = 40 * MS }, 0, .looks = true } },
		{ "/slices/sleeps-on-a-busy-cpu",
		  { { [WORK] = 4 * MS, [SLEEP] = 4 * MS }, 12 * MS, .looks = true } },
		{ "/slices/a-long-call-is-not-a-blocked-call",
		  { { [WORK] = 500 * US, [SLEEP] = 2 * MS, [COPY] = 2 * MS }, 0, .looks = true } },
		{ "/slices/a-very-long-call-is-not-either",
		  { { [WORK] = MS, [SLEEP] = 50 * MS, [COPY] = 300 * MS }, 0, .looks = true } },
		{ "/slices/a-nonblocking-call-is-never-blocked",
		  { { [WORK] = 500 * US, [SLEEP] = 8 * MS, [COPY] = 100 * US },
		    6 * MS,
		    .is_nonblocking = true } },
		{ "/slices/short-blocks-seen-from-outside",
		  { { [WORK] = 300 * US, [UNWRAPPED] = 200 * US }, 0, .looks = true } },
		{ "/slices/long-blocks-seen-from-outside",
		  { { [WORK] = 30 * MS, [SLEEP] = 20 * MS, [UNWRAPPED] = 60 * MS },
		    0,
		    .looks = true } },
		{ "/slices/blocks-that-nobody-saw-are-unexplained",
		  { { [WORK] = 30 * MS, [SLEEP] = 20 * MS, [UNWRAPPED] = 60 * MS },
		    0,
		    .looks = false } },
	};

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
		g_test_add_data_func(plans[i].name, &plans[i].plan, test_plan);
	g_test_add_func("/slices/no-switch-is-lost-between-readings", test_switches);
	return g_test_run();
}
