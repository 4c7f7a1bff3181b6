/* Writes the tracks that come from the activity store: each thread's states, and the critical path.
 */
#include "analysis/export/perfetto.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

typedef struct {
	Perfetto *perfetto;
	Packets *packets;
	const Profile *profile;
	uint64_t shortest_ns;
} Writer;

/* A thread's track of states. Neighbouring slices of one state become one. */
typedef struct {
	const Writer *writer;
	const ThreadLife *thread;
	TrackId track;
	Slice slice; /* It is held back, unless it has no length. */
} States;

typedef struct {
	const Writer *writer;
	const Path *path;
	const ThreadLife *followed;
	TrackId track;
	GHashTable *labels; /* From PathStep to Label, with the thread still to be added. */
	GHashTable *marks;  /* From ThreadLife to the track on which the path is marked. */
	/* The time for which the path has been in one thread. It is held back. */
	const ThreadLife *thread;
	int64_t from_ns;
	int64_t to_ns;
	uint64_t arrow; /* The arrow that leads to it, or 0. */
} PathTrack;

/* Returns false if the slice is too short to be written. */
static bool is_long(const Writer *writer, int64_t from_ns, int64_t to_ns)
{
	return to_ns > from_ns && (uint64_t)to_ns - (uint64_t)from_ns >= writer->shortest_ns;
}

static TrackId add_thread_track(const Writer *writer, const ThreadLife *thread, const char *name)
{
	return packets_track(
		writer->packets,
		perfetto_thread_track(writer->perfetto, thread->process, &thread->name), name,
		false);
}

static void flush_state(States *states)
{
	const Writer *writer = states->writer;
	const Slice *slice = &states->slice;
	bool is_blocked = slice->state == STATE_BLOCKED;

	if (!is_long(writer, slice->from_ns, slice->to_ns))
		return;
	if (!states->track)
		states->track = add_thread_track(writer, states->thread, "state");

	Label label = packets_label(writer->packets, "state", thread_state_name(slice->state));

	if (is_blocked)
		packets_add_text(writer->packets, &label, "kind", wait_kind_of(slice->kind)->name);
	if (is_blocked && slice->object)
		packets_add_text(writer->packets, &label, "object", slice->object->name);
	if (is_blocked && slice->stack)
		packets_add_stack(writer->packets, &label, "stack", slice->stack);
	packets_begin(writer->packets, states->track, slice->from_ns, &label);
	packets_end(writer->packets, states->track, slice->to_ns);
}

static bool continues(const Slice *slice, const Slice *next)
{
	return slice->to_ns == next->from_ns && slice->state == next->state &&
	       (slice->state != STATE_BLOCKED ||
		(slice->kind == next->kind && slice->object == next->object &&
		 slice->stack == next->stack));
}

static void add_state(const Slice *slice, void *data)
{
	States *states = data;

	if (threads_slice_under(states->writer->profile, states->thread, slice) != UNDER_YES)
		return;
	if (continues(&states->slice, slice)) {
		states->slice.to_ns = slice->to_ns;
		return;
	}
	flush_state(states);
	states->slice = *slice;
}

static void put_states(const Writer *writer, const ThreadLife *thread)
{
	States states = { writer, .thread = thread };

	activity_visit(writer->profile, thread, thread->began_ns, thread->ended_ns, add_state,
		       &states);
	flush_state(&states);
}

/* Marks the path on the thread that it was in, with an arrow to the next one if there is any. */
static void flush_mark(PathTrack *track, bool goes_on)
{
	const Writer *writer = track->writer;

	if (!track->thread || !is_long(writer, track->from_ns, track->to_ns))
		return;

	TrackId mark = GPOINTER_TO_SIZE(g_hash_table_lookup(track->marks, track->thread));
	Label label = packets_label(writer->packets, "on-path", "on the critical path");

	if (!mark) {
		mark = add_thread_track(writer, track->thread, "on the critical path");
		g_hash_table_insert(track->marks, (void *)track->thread, GSIZE_TO_POINTER(mark));
	}
	label.arrow_ended = track->arrow;
	label.arrow_begun = track->arrow = goes_on ? packets_new_arrow(writer->packets) : 0;
	packets_begin(writer->packets, mark, track->from_ns, &label);
	packets_end(writer->packets, mark, track->to_ns);
}

static void add_mark(PathTrack *track, const PathPiece *piece)
{
	if (piece->thread != track->thread || piece->from_ns != track->to_ns) {
		flush_mark(track, piece->from_ns == track->to_ns);
		track->thread = piece->thread;
		track->from_ns = piece->from_ns;
	}
	track->to_ns = piece->to_ns;
}

static Label label_step(const PathTrack *track, const PathStep *step)
{
	Packets *packets = track->writer->packets;
	const Label *known = g_hash_table_lookup(track->labels, step);

	if (known)
		return *known;

	g_autofree char *name = path_describe_step(step);
	g_autofree char *chain = path_describe_chain(track->path, step->link);
	g_autoptr(GString) title = g_string_new(name);

	path_append_function(step, title);

	Label label = packets_label(packets, "path", title->str);

	packets_add_text(packets, &label, "chain", chain);
	packets_add_stack(packets, &label, "stack", step->stack);
	g_hash_table_insert(track->labels, g_memdup2(step, sizeof *step),
			    g_memdup2(&label, sizeof label));
	return label;
}

static void add_piece(const PathPiece *piece, void *data)
{
	PathTrack *track = data;
	const Writer *writer = track->writer;
	bool is_alone = track->path->thread_count == 1;

	/* The paths of several threads may be in one thread at once, and slices must not overlap.
	 */
	if (is_alone)
		add_mark(track, piece);
	if (!is_long(writer, piece->from_ns, piece->to_ns))
		return;
	if (piece->followed != track->followed) {
		g_autofree char *name = is_alone ? g_strdup("critical path")
						 : g_strdup_printf("critical path of thread %d",
								   piece->followed->name.tid);

		track->track = packets_track(writer->packets, 0, name, false);
		track->followed = piece->followed;
	}

	Label label = label_step(track, &piece->step);

	packets_add_number(writer->packets, &label, "tid", piece->thread->name.tid);
	packets_begin(writer->packets, track->track, piece->from_ns, &label);
	packets_end(writer->packets, track->track, piece->to_ns);
}

static void put_path(const Writer *writer, const Path *path)
{
	g_autoptr(GHashTable) labels =
		g_hash_table_new_full(path_step_hash, path_steps_are_equal, g_free, g_free);
	g_autoptr(GHashTable) marks = g_hash_table_new(NULL, NULL);
	PathTrack track = { writer, path, .labels = labels, .marks = marks };

	path_visit(writer->profile, path, add_piece, &track);
	flush_mark(&track, false);
}

void perfetto_put_threads(Perfetto *perfetto, Packets *packets, const Profile *profile,
			  uint64_t shortest_ns)
{
	Writer writer = { perfetto, packets, profile, shortest_ns };

	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->is_selected && thread->has_all_waits)
			put_states(&writer, thread);
	}
	if (path_profile(profile))
		put_path(&writer, path_profile(profile)->path);
}
