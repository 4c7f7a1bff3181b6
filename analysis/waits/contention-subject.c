/* Gives each image a sweep. The collector links the sweep without this file. */
#include "analysis/profile/symbolize.h"
#include "analysis/waits/lock-groups.h"
#include "analysis/waits/sweep.h"

Contention *contention_of(Image *image)
{
	Contention *contention = image_state(image, &contention_subject);

	if (contention)
		return contention;
	contention = contention_new(image->threads, &image->filter);
	contention->groups = lock_groups_new();
	return image_set_state(image, &contention_subject, contention);
}

static void free_state(void *state)
{
	Contention *contention = state;

	lock_groups_free(contention->groups);
	contention_free(contention);
}

static void begin_image(Image *image)
{
	Contention *contention = contention_of(image);

	contention->image = image;
	contention->ignores_stack = stack_is_lttngs;
	contention->began = image->began;
}

/* A trace that merely stops early has no gap: its open waits did last until then. */
static void lose(Image *image, uint64_t time)
{
	if (time != UINT64_MAX)
		contention_add_gap(contention_of(image));
}

const Subject contention_subject = {
	.begin_image = begin_image,
	.lose = lose,
	.free_state = free_state,
};
