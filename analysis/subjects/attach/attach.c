#include "analysis/subjects/attach/attach.h"

#include "analysis/subjects/heap/heap-profile.h"

struct attached {
	Examples loaded;
	Examples outside; /* Nothing was loaded into these. */
};

static void *new_result(void)
{
	return g_new0(struct attached, 1);
}

static void free_result(void *result)
{
	struct attached *attached = result;

	g_free(examples_take(&attached->loaded));
	g_free(examples_take(&attached->outside));
	g_free(attached);
}

/* Only an attached image has a state, which says whether it was seen from outside alone. */
static void on_attached(const Reading *reading)
{
	bool is_outside = event_number(reading->event, "outside");

	reading->image->was_joined = true;
	if (!image_state(reading->image, &attach_subject))
		image_set_state(reading->image, &attach_subject,
				g_memdup2(&is_outside, sizeof is_outside));
}

static void finish_image(Image *image, G_GNUC_UNUSED uint64_t time)
{
	struct attached *attached = profile_result(image->profile, &attach_subject);
	const bool *is_outside = image_state(image, &attach_subject);

	if (is_outside)
		examples_add(*is_outside ? &attached->outside : &attached->loaded,
			     process_describe(image->process, image->profile));
}

static unsigned measuring_subjects(const Profile *profile)
{
	unsigned subjects = 0;

	for_each_subject(subject, profile->subjects)
		subjects |= subject->metrics ? profile_subject_bit(profile, subject) : 0;
	return subjects;
}

static void add_notes(Profile *profile)
{
	struct attached *attached = profile_result(profile, &attach_subject);
	g_autofree char *loaded = examples_take(&attached->loaded);
	g_autofree char *outside = examples_take(&attached->outside);

	if (outside)
		profile_note_blind_spot(
			profile, "attached-outside", measuring_subjects(profile),
			"weft loaded nothing into %s, and only looked at its threads from outside: waits are sampled, and the heap, calls and CPU samples are missing",
			outside);
	if (loaded && heap_profile(profile))
		profile_note_blind_spot(
			profile, "attached-heap", profile_subject_bit(profile, &heap_subject),
			"the blocks that %s allocated before weft attached are unknown, and so are calls through pointers to malloc or free that it saved before then",
			loaded);
	if (loaded)
		profile_note(
			profile, "attached", false,
			"weft attached to %s as it ran: a wait that had begun counts from then, and where a lock was taken before then is unknown",
			loaded);
}

const Subject attach_subject = {
	.handlers = (const NamedHandler[]){ { "weft:attached", on_attached }, { NULL, NULL } },
	.new_result = new_result,
	.finish_image = finish_image,
	.free_state = g_free,
	.add_last_notes = add_notes,
	.free_result = free_result,
};
