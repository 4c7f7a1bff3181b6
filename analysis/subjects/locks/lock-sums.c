/* Decodes the events of --min-wait, and notes what a trace with them lacks. */
#include <inttypes.h>

#include "analysis/subjects/locks/image-locks.h"
#include "analysis/writer/format.h"

/* No real batch comes near this. */
#define BATCH_SIZE_MAX (64 << 20)

static ImageLocks *expect_sums(Image *image)
{
	ImageLocks *locks = image_locks(image);

	if (!locks->sums) {
		locks->sums = sum_reader_new(contention_of(image), locks->records);
		locks->batch = g_byte_array_new();
	}
	return locks;
}

void lock_sums_on_min_wait(const Reading *reading)
{
	LockProfile *result = lock_profile(reading->image->profile);
	uint64_t min_wait_ns = event_number(reading->event, "duration");

	expect_sums(reading->image);
	result->min_wait_ns = MAX(result->min_wait_ns, min_wait_ns);
}

void lock_sums_on_part(const Reading *reading)
{
	Image *image = reading->image;
	ImageLocks *locks = expect_sums(image);
	uint64_t part = event_number(reading->event, "part");
	uint64_t earliest = reading->time;
	struct block block;

	image->starts_mid_epoch |= reading->is_before_epoch;
	if (part == 0)
		g_byte_array_set_size(locks->batch, 0);
	/* Otherwise an earlier part is missing, which the sequence numbers have shown. */
	if (part * BLOCK_SIZE_MAX != locks->batch->len || locks->batch->len > BATCH_SIZE_MAX ||
	    !reading_block(reading, &block))
		return;
	g_byte_array_append(locks->batch, (const uint8_t *)block.words, block.size);
	if (!event_number(reading->event, "last"))
		return;
	if (!sum_reader_add(locks->sums, locks->batch->data, locks->batch->len,
			    image->left_out ? RECORD_LEFT_OUT : 0, &earliest))
		reading_reject(reading);
	image_cover(image, earliest);
	g_byte_array_set_size(locks->batch, 0);
}

void lock_sums_end_image(Image *image)
{
	SumTotals *all = &lock_profile(image->profile)->summed;
	const SumReader *reader = image_locks(image)->sums;
	SumTotals own = reader ? sum_reader_totals(reader) : (SumTotals){ 0 };

	all->waits += own.waits;
	all->wait_ns += own.wait_ns;
	all->doubtful_waits += own.doubtful_waits;
	all->doubtful_ns += own.doubtful_ns;
}

void lock_sums_add_notes(Profile *profile)
{
	const LockProfile *locks = lock_profile(profile);
	g_autofree char *limit = format_duration(locks->min_wait_ns);
	g_autofree char *total = format_duration(locks->summed.wait_ns);
	g_autofree char *doubt = lock_sums_describe_doubt(profile);

	if (locks->min_wait_ns)
		profile_note(profile, "min-wait", false,
			     "--min-wait summed up %" PRIu64
			     " wait%s under %s, %s in all; totals and blame "
			     "have them, but their times are approximate",
			     locks->summed.waits, format_plural(locks->summed.waits), limit, total);
	if (doubt)
		profile_note(profile, "min-wait-selection", false, "%s", doubt);
}

char *lock_sums_describe_doubt(const Profile *profile)
{
	const SumTotals *summed = &lock_profile(profile)->summed;
	g_autofree char *time = format_duration(summed->doubtful_ns);

	if (!summed->doubtful_waits)
		return NULL;
	return g_strdup_printf("%" PRIu64 " summed wait%s (%s) may lie on either side of %s; "
			       "to know, record without --min-wait",
			       summed->doubtful_waits, format_plural(summed->doubtful_waits), time,
			       profile->under_is_span ? "a span's start or end" : "--from or --to");
}
