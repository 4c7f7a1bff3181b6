#include "analysis/symbols/dwarf/member-path.h"

#include <inttypes.h>

#define MAX_STEPS 32

/* This bounds the search, because nested unions have exponentially many paths. */
#define MAX_WORK 100000

/*
 * Says how well a path explains the address, worst first. Among overlapping members the best wins.
 */
typedef enum {
	FIT_NONE,
	FIT_PADDING,
	FIT_GUESS, /* The address may be in an object of unknown size. */
	FIT_INSIDE,
	FIT_SCALAR,
	FIT_LOCK,
} Fit;

typedef struct {
	const char *member; /* NULL for an index. */
	uint64_t index;
} Step;

typedef struct {
	Step steps[MAX_STEPS];
	unsigned length;
	uint64_t offset; /* The offset in the object that the steps name. */
	Fit fit;
} Path;

typedef struct {
	Path current;
	Path best;
	unsigned depth;
	unsigned work;
} Search;

static void descend(Search *search, const Layout *layout, uint64_t offset);

static void keep_if_best(Search *search, Fit fit)
{
	if (fit > search->best.fit) {
		search->best = search->current;
		search->best.fit = fit;
	}
}

static void take_step(Search *search, Step step, const Layout *layout, uint64_t offset)
{
	Path *path = &search->current;
	uint64_t outer_offset = path->offset;

	if (path->length == MAX_STEPS)
		return;
	path->steps[path->length++] = step;
	path->offset = offset;
	descend(search, layout, offset);
	path->offset = outer_offset;
	path->length--;
}

static void descend_members(Search *search, const GArray *members, uint64_t offset)
{
	const Member *all = (const Member *)members->data;
	uint64_t nearest = 0;

	search->work += members->len;
	for (unsigned i = 0; i < members->len; i++) {
		if (all[i].start <= offset)
			nearest = MAX(nearest, all[i].start);
	}
	for (unsigned i = 0; i < members->len; i++) {
		const Member *member = &all[i];
		uint64_t inner = offset - member->start;

		/* A member of unknown size reaches no further than the next one. */
		if (member->start > offset || inner >= member->layout->size ||
		    (member->layout->size == LAYOUT_UNKNOWN_SIZE && member->start < nearest))
			continue;
		if (member->name)
			take_step(search, (Step){ .member = member->name }, member->layout, inner);
		else
			descend(search, member->layout, inner);
	}
}

static void descend(Search *search, const Layout *layout, uint64_t offset)
{
	/* A flexible array member lies beyond the size of its struct. */
	if (offset >= layout->size && layout->kind != LAYOUT_RECORD)
		return;
	if (search->depth == DIE_MAX_DEPTH || search->work++ > MAX_WORK)
		return;

	search->depth++;
	switch (layout->kind) {
	case LAYOUT_OPAQUE:
		keep_if_best(search, layout->size == LAYOUT_UNKNOWN_SIZE ? FIT_GUESS : FIT_INSIDE);
		break;
	case LAYOUT_SCALAR:
		keep_if_best(search, offset ? FIT_INSIDE : FIT_SCALAR);
		break;
	case LAYOUT_LOCK:
		keep_if_best(search, offset ? FIT_INSIDE : FIT_LOCK);
		break;
	case LAYOUT_ARRAY:
		take_step(search, (Step){ .index = offset / layout->element->size },
			  layout->element, offset % layout->element->size);
		break;
	case LAYOUT_RECORD:
		descend_members(search, layout->members, offset);
		keep_if_best(search, FIT_PADDING);
		break;
	}
	search->depth--;
}

void member_path_extend(DataPlace *place, const Layout *layout, GStringChunk *strings)
{
	Search search = { .current.offset = place->offset, .best.offset = place->offset };
	g_autoptr(GString) name = g_string_new(place->name);
	g_autoptr(GString) pattern = g_string_new(place->name);

	descend(&search, layout, place->offset);
	for (unsigned i = 0; i < search.best.length; i++) {
		const Step *step = &search.best.steps[i];

		if (step->member) {
			g_string_append_printf(name, ".%s", step->member);
			g_string_append_printf(pattern, ".%s", step->member);
		} else {
			g_string_append_printf(name, "[%" PRIu64 "]", step->index);
			g_string_append(pattern, "[*]");
		}
	}
	place->name = name_intern(strings, name->str);
	place->pattern = name_intern(strings, pattern->str);
	place->offset = search.best.offset;
}
