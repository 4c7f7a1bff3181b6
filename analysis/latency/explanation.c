#include "analysis/latency/explanation.h"

#include "analysis/profile/sort.h"
#include "weft/wait-kind.h"

#define PARTS_SHOWN_MAX 4

/* A part is shown if it has at least the total divided by this. */
#define SHOWN_DIVISOR 20

struct visit {
	Explanation *explanation;
	const Span *span;
	SpanPart *part; /* That of the slice whose holds are being visited. */
	uint64_t covered_ns;
	bool has_holds;
};

static unsigned hash_part(const void *pointer)
{
	const SpanPart *part = pointer;

	return g_direct_hash(part->line) * 31 + part->kind * STATES + part->state;
}

/* Objects go by name, so that those of several processes are one. */
static gboolean parts_are_equal(const void *first, const void *second)
{
	const SpanPart *a = first;
	const SpanPart *b = second;

	return a->line == b->line && a->state == b->state && a->kind == b->kind &&
	       g_strcmp0(a->object, b->object) == 0;
}

static void free_part(void *part)
{
	g_hash_table_unref(((SpanPart *)part)->causes);
	g_free(part);
}

Explanation *explanation_new(const Profile *profile)
{
	Explanation *explanation = g_new(Explanation, 1);

	*explanation = (Explanation){ profile, g_ptr_array_new_with_free_func(free_part),
				      .index = g_hash_table_new(hash_part, parts_are_equal) };
	return explanation;
}

void explanation_free(Explanation *explanation)
{
	g_hash_table_unref(explanation->index);
	g_ptr_array_unref(explanation->parts);
	g_free(explanation);
}

static SpanPart *get_part(Explanation *explanation, const SpanPart *key)
{
	SpanPart *part = set_get(SpanPart, explanation->index, key);

	if (!part->causes) {
		part->causes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
		g_ptr_array_add(explanation->parts, part);
	}
	return part;
}

static const Frame *own_frame(const Stack *stack)
{
	return stack ? stack->frames[stack_first_own(stack)] : NULL;
}

static void add_cause(SpanPart *part, const Stack *stack, const ThreadLife *thread, int64_t from_ns,
		      int64_t to_ns)
{
	if ((!stack && !thread) || from_ns >= to_ns)
		return;

	const Frame *frame = own_frame(stack);
	const void *function =
		frame && frame->place.signature ? (const void *)frame->place.signature : frame;
	PartCause *cause = set_get(PartCause, part->causes, &function);

	cause->ns += to_ns - from_ns;
	if (to_ns - from_ns > cause->to_ns - cause->from_ns)
		*cause = (PartCause){ function, cause->ns, stack, thread, from_ns, to_ns };
	if (!part->cause || cause->ns > part->cause->ns)
		part->cause = cause;
}

static void add_hold(const Hold *hold, void *data)
{
	struct visit *visit = data;

	visit->has_holds = true;
	add_cause(visit->part, hold->stack, hold->thread, hold->from_ns, hold->to_ns);
}

static void add_wait_causes(struct visit *visit, SpanPart *part, const Slice *slice)
{
	visit->part = part;
	visit->has_holds = false;
	activity_visit_holds(visit->explanation->profile, slice, add_hold, visit);
	if (!visit->has_holds)
		add_cause(part, slice->waker_stack, slice->waker, slice->from_ns,
			  MIN(slice->woken_ns ?: slice->to_ns, slice->to_ns));
}

/* A sample from before or after the span says nothing about the code inside it. */
static bool has_own_sample(const Slice *slice, const Span *span)
{
	return slice->flags & SLICE_SAMPLED && slice->sampled_ns >= span->from_ns &&
	       slice->sampled_ns <= span->to_ns;
}

static void add_slice(const Slice *slice, void *data)
{
	struct visit *visit = data;
	bool is_wait = slice->state == STATE_BLOCKED ||
		       (slice->state == STATE_RUNNING && slice->flags & SLICE_IN_WAIT);
	uint64_t ns = slice->to_ns - slice->from_ns;
	SpanPart key = { .state = slice->state, .kind = LOCK_KINDS };

	if (is_wait && !(slice->flags & SLICE_IN_WAIT) && !has_own_sample(slice, visit->span)) {
		is_wait = false;
		key.state = STATE_UNEXPLAINED;
	}
	if (is_wait) {
		key.line = own_frame(slice->stack);
		key.object = slice->object ? slice->object->name : NULL;
		key.kind = slice->kind;
	}

	SpanPart *part = get_part(visit->explanation, &key);

	visit->covered_ns += ns;
	part->ns += ns;
	if (ns > part->longest_ns) {
		part->longest_ns = ns;
		part->middle_ns = slice->from_ns + (int64_t)(ns / 2);
		part->stack = is_wait ? slice->stack : NULL;
	}
	if (is_wait)
		add_wait_causes(visit, part, slice);
	else if (slice->state == STATE_RUNNING && has_own_sample(slice, visit->span))
		add_cause(part, slice->stack, NULL, slice->from_ns, slice->to_ns);
}

static void add_on_thread(Explanation *explanation, const ThreadLife *thread, const Span *span)
{
	struct visit visit = { explanation, .span = span };

	if (thread)
		activity_visit(explanation->profile, thread, span->from_ns, span->to_ns, add_slice,
			       &visit);
	if (visit.covered_ns < span_length(span))
		get_part(explanation, &(SpanPart){ .state = STATES, .kind = LOCK_KINDS })->ns +=
			span_length(span) - visit.covered_ns;
	explanation->total_ns += span_length(span);
	explanation->count++;
}

void explanation_add(Explanation *explanation, const Span *span)
{
	add_on_thread(explanation, span_thread(explanation->profile, span), span);
}

void explanation_rank(Explanation *explanation)
{
	sort_by_size(explanation->parts, SpanPart, ns);
}

Explanation *explanation_of(const Profile *profile, const Span *span)
{
	Explanation *explanation = explanation_new(profile);

	explanation_add(explanation, span);
	explanation_rank(explanation);
	return explanation;
}

unsigned explanation_count_shown(const Explanation *explanation)
{
	for_each_item(const SpanPart *, part, explanation->parts) {
		if (part_index == PARTS_SHOWN_MAX ||
		    (part_index && part->ns < explanation->total_ns / SHOWN_DIVISOR))
			return part_index;
	}
	return explanation->parts->len;
}

Explanation *explanation_of_cause(const Profile *profile, const PartCause *cause)
{
	Explanation *explanation = explanation_new(profile);

	add_on_thread(explanation, cause->thread,
		      &(Span){ .from_ns = cause->from_ns, .to_ns = cause->to_ns });
	explanation_rank(explanation);
	return explanation;
}

Span span_part_find_holder(const Profile *profile, const SpanPart *part, const Span *span)
{
	const PartCause *cause = part->cause;

	if (!cause || !cause->thread)
		return (Span){ 0 };

	/* A waker may have done many things during the wait. The last of them ended it. */
	int64_t time = wait_kind_has_holder(part->kind)
			       ? cause->from_ns + (cause->to_ns - cause->from_ns) / 2
			       : cause->to_ns - 1;

	return spans_find(profile, cause->thread, time, span->name);
}

Span span_part_find_earlier(const Profile *profile, const SpanPart *part, const Span *span)
{
	const ThreadLife *thread = span_thread(profile, span);

	if (!thread || span->first_tid == span->tid || !part->longest_ns)
		return (Span){ 0 };

	Span found = spans_find(profile, thread, part->middle_ns, span->name);

	return found.name == span->name && found.to_ns < span->to_ns ? found : (Span){ 0 };
}
