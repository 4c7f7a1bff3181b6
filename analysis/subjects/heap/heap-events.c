/* Decodes the events that are about the heap: weft's own, and the classic ones. */
#include "analysis/subjects/heap/heap.h"
#include "weft/heap-block.h"

static void on_mode(const Reading *reading)
{
	Heap *heap = heap_of(reading->image);

	heap->recorded = true;
	heap->interval = MAX(heap->interval, event_number(reading->event, "interval"));
	if (event_number(reading->event, "resumed"))
		heap->gap_until = MAX(heap->gap_until, reading->time);
}

static void on_block(const Reading *reading)
{
	Heap *heap = heap_of(reading->image);
	uint64_t interval = event_number(reading->event, "interval");
	struct heap_block_state state = { .time = reading->time };
	struct block block;
	struct heap_entry entry;
	HeapHold *hold = NULL;

	if (!reading_block(reading, &block))
		return;
	heap->recorded = true;
	image_cover(reading->image, reading->time);
	for (const uint8_t *at = (const uint8_t *)block.words; at < block_end(&block);) {
		if (!heap_block_get(&state, &at, block_end(&block), &entry)) {
			reading_reject(reading);
			break;
		}
		if (entry.type == HEAP_LOCK) {
			hold = heap_hold(heap, &entry.lock, entry.stack);
			continue;
		}
		if (entry.type == HEAP_ALLOCATION && entry.flags & HEAP_SAMPLED)
			heap->interval = interval;
		heap_add(heap, &(HeapOp){ entry.time, entry.address, entry.size,
					  entry.flags & HEAP_UNDER_LOCK ? hold : NULL, entry.stack,
					  reading->tid, entry.type, entry.flags });
	}
}

const NamedHandler heap_handlers[] = {
	{ "weft:heap_auto", on_mode },
	{ "weft:heap_sample", on_mode },
	{ "weft:heap_exact", on_mode },
	{ "weft:heap_block", on_block },
	{ "weft:heap_live", earlier_blocks_read_summary },
	{ "weft:heap_released", earlier_blocks_read_releases },
	{ NULL, NULL },
};

static void add_classic(Image *image, const Event *event, HeapOp op)
{
	Heap *heap = heap_of(image);
	uint64_t ip = event_number(event, "ip");

	heap->recorded = true;
	if (!op.address)
		return;
	op.time = event->timestamp;
	op.tid = event_number(event, "vtid");

	uint64_t *latest = heap_latest_allocation(heap, op.tid);

	if (op.type == HEAP_ALLOCATION) {
		op.stack = image_classic_site(image, ip);
		*latest = op.address;
	} else if (*latest == op.address) {
		op.flags |= HEAP_TEMPORARY;
		*latest = 0;
	}
	heap_add(heap, &op);
}

static void allocate(Image *image, const Event *event, const char *field, uint64_t count)
{
	add_classic(image, event,
		    (HeapOp){ .type = HEAP_ALLOCATION,
			      .address = event_number(event, field),
			      .size = count * event_number(event, "size") });
}

static void on_malloc(Image *image, const Event *event)
{
	allocate(image, event, "ptr", 1);
}

static void on_calloc(Image *image, const Event *event)
{
	allocate(image, event, "ptr", event_number(event, "nmemb"));
}

static void on_posix_memalign(Image *image, const Event *event)
{
	if (event_number(event, "result") == 0)
		allocate(image, event, "out_ptr", 1);
}

/* A realloc counts as a free and an allocation, unless it failed. */
static void on_realloc(Image *image, const Event *event)
{
	uint64_t old_address = event_number(event, "in_ptr");
	uint64_t result = event_number(event, "ptr");

	if (!result && event_number(event, "size"))
		return;
	add_classic(image, event,
		    (HeapOp){ .type = HEAP_FREE,
			      .address = old_address,
			      .flags = result != old_address ? HEAP_FREE_MAY_LAG : 0 });
	on_malloc(image, event);
}

static void on_free(Image *image, const Event *event)
{
	add_classic(image, event,
		    (HeapOp){ .type = HEAP_FREE, .address = event_number(event, "ptr") });
}

const NamedClassicHandler heap_classic_handlers[] = {
	{ "lttng_ust_libc:malloc", on_malloc },
	{ "lttng_ust_libc:calloc", on_calloc },
	{ "lttng_ust_libc:realloc", on_realloc },
	{ "lttng_ust_libc:memalign", on_malloc },
	{ "lttng_ust_libc:posix_memalign", on_posix_memalign },
	{ "lttng_ust_libc:free", on_free },
	{ NULL, NULL },
};
