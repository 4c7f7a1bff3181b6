#include "analysis/subjects/heap/heap.h"

#include "analysis/timeline/timeline.h"

/* A program that starts a thread for each request must not fill the memory with them. */
#define THREADS_MAX 16384

struct heap_thread {
	uint64_t latest;
	uint64_t freed_address; /* Its last free, which a realloc may take back. */
	HeapBlock freed;
	bool freed_as_temporary;
};

/* Beyond this many holds, the locks that no call initialized are told apart only by their sites. */
#define SINGLE_HOLDS_MAX (1 << 16)

static uint64_t group_of(const HeapHold *hold)
{
	if (hold->lock.module)
		return hold->lock.address;
	return hold->lock.init_site
		       ?: hold->lock.address ^ hold->lock.generation * UINT64_C(0x9e3779b97f4a7c15);
}

static unsigned hash_hold(const void *hold)
{
	return (unsigned)group_of(hold) * 31 + ((const HeapHold *)hold)->site;
}

static gboolean holds_are_equal(const void *first, const void *second)
{
	const HeapHold *a = first;
	const HeapHold *b = second;

	return group_of(a) == group_of(b) && a->site == b->site &&
	       a->lock.module == b->lock.module && a->lock.kind == b->lock.kind;
}

static void free_hold(void *hold)
{
	g_hash_table_unref(((HeapHold *)hold)->shares);
	g_free(hold);
}

static void take_step(void *heap, const void *entry);

Heap *heap_of(Image *image)
{
	Heap *heap = image_state(image, &heap_subject);

	if (heap)
		return heap;
	heap = image_set_state(image, &heap_subject, g_new(Heap, 1));
	*heap = (Heap){
		.image = image,
		.steps = heap_steps_new(take_step, heap),
		.blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.holds = g_hash_table_new_full(hash_hold, holds_are_equal, free_hold, NULL),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	return heap;
}

void heap_free(Heap *heap)
{
	heap_steps_free(heap->steps);
	g_clear_pointer(&heap->peak.sampled, sampled_peak_free);
	g_hash_table_unref(heap->blocks);
	g_hash_table_unref(heap->accounts);
	g_hash_table_unref(heap->holds);
	g_hash_table_unref(heap->threads);
	g_free(heap);
}

/* A new entry is all zeroes. */
static void *get_entry(GHashTable *table, uint32_t key, size_t size)
{
	void *entry = g_hash_table_lookup(table, GUINT_TO_POINTER(key));

	if (!entry)
		g_hash_table_insert(table, GUINT_TO_POINTER(key), entry = g_malloc0(size));
	return entry;
}

static struct heap_thread *get_thread(Heap *heap, int32_t tid)
{
	if (g_hash_table_size(heap->threads) >= THREADS_MAX)
		g_hash_table_remove_all(heap->threads);
	return get_entry(heap->threads, tid, sizeof(struct heap_thread));
}

uint64_t *heap_latest_of(Heap *heap, int32_t tid)
{
	return &get_thread(heap, tid)->latest;
}

HeapHold *heap_hold(Heap *heap, const struct lock_identity *lock, uint32_t site)
{
	HeapHold wanted = { *lock, site, NULL };
	HeapHold *hold = g_hash_table_lookup(heap->holds, &wanted);

	if (!hold && !lock->module && !lock->init_site &&
	    g_hash_table_size(heap->holds) >= SINGLE_HOLDS_MAX) {
		wanted.lock = (struct lock_identity){ .kind = lock->kind };
		hold = g_hash_table_lookup(heap->holds, &wanted);
	}
	if (!hold) {
		wanted.shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		hold = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(heap->holds, hold);
	}
	hold->lock = wanted.lock;
	return hold;
}

/* Horvitz and Thompson's estimate of a total and its variance. A @sign of -1 takes it back. */
static void weigh(Sum *sum, double amount, double weight, int sign)
{
	sum->value += sign * weight * amount;
	sum->variance += sign * weight * (weight - 1) * amount * amount;
}

void heap_count_block(Sum *count, Sum *bytes, uint64_t size, double weight)
{
	weigh(count, 1, weight, 1);
	weigh(bytes, (double)size, weight, 1);
}

static void begin_curve(Heap *heap)
{
	const Image *image = heap->image;
	uint64_t began =
		MAX((uint64_t)image->process->began_ns,
		    (uint64_t)image->profile->began_ns + image->profile->selection.from_ns);

	if (!heap->curve.count)
		curve_init(&heap->curve, began - (uint64_t)image->origin_ns);
}

static void change_live(Heap *heap, const HeapStep *step, const HeapBlock *block, int sign)
{
	TimelineEventKind kind = sign > 0 ? TIMELINE_ALLOCATION : TIMELINE_FREE;

	weigh(&heap->live, (double)block->size, block->weight, sign);
	heap->recorded_bytes += sign * (double)block->size;
	heap_peak_follow(heap, step->time, block, sign);
	begin_curve(heap);
	curve_set(&heap->curve, step->time, sum_estimate((Sum){ heap->recorded_bytes, 0 }).value);
	heap->curve.unseen = heap->peak.sampled ? heap->live.value - heap->recorded_bytes : 0;
	if (timeline_wants(heap->image, kind))
		timeline_add(heap->image,
			     &(RawTimelineEvent){ .kind = kind,
						  .tid = step->tid,
						  .time = step->time,
						  .stack = block->account->stack,
						  .address = step->address,
						  .size = block->size,
						  .live_bytes = sum_estimate(heap->live).value,
						  .sampled = heap->peak.sampled });
}

static void keep_block(Heap *heap, const HeapStep *step, HeapBlock block)
{
	const HeapBlock *before =
		g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(step->address));

	if (before)
		change_live(heap, step, before, -1);
	block.overtook = before != NULL;
	g_hash_table_insert(heap->blocks, GSIZE_TO_POINTER(step->address),
			    g_memdup2(&block, sizeof block));
	change_live(heap, step, &block, 1);
}

static bool is_selected(const Heap *heap, const HeapStep *step)
{
	const Image *image = heap->image;

	if (!image->filter.thread)
		return true;

	ThreadName thread = thread_table_name(image->threads, step->tid);

	return filter_has_thread(&image->filter, &thread);
}

static size_t size_class(uint64_t size)
{
	return size > 1 ? MIN(g_bit_storage(size - 1), HEAP_SIZE_CLASSES - 1) : 0;
}

static void take_allocation(Heap *heap, const HeapStep *step)
{
	if (!is_selected(heap, step))
		return;

	bool sampled = step->flags & HEAP_SAMPLED && heap->interval;
	float weight =
		sampled ? (float)(-1 / expm1(-((double)step->size + 1) / (double)heap->interval))
			: 1;
	HeapAccount *account = get_entry(heap->accounts, step->stack, sizeof *account);
	HeapShareSums *class = &heap->sizes[size_class(step->size)];

	account->stack = step->stack;
	account->smallest = account->figures[HEAP_COUNT].value > 0
				    ? MIN(account->smallest, step->size)
				    : step->size;
	account->largest = MAX(account->largest, step->size);
	heap_count_block(&account->figures[HEAP_COUNT], &account->figures[HEAP_BYTES], step->size,
			 weight);
	heap_count_block(&class->count, &class->bytes, step->size, weight);
	if (step->hold) {
		HeapShareSums *share = get_entry(step->hold->shares, step->stack, sizeof *share);

		heap_count_block(&share->count, &share->bytes, step->size, weight);
	}
	keep_block(heap, step,
		   (HeapBlock){ account, step->size, step->time, weight,
				.halves = sampled ? heap_peak_deal(heap, step) : PEAK_EXACT });
}

static void take_free(Heap *heap, const HeapStep *step)
{
	HeapBlock *block = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(step->address));
	struct heap_thread *thread = get_thread(heap, step->tid);

	thread->freed.account = NULL;
	if (!block) {
		heap->unknown_frees++;
		return;
	}
	if (block->overtook && step->flags & HEAP_FREE_MAY_LAG) {
		block->overtook = false;
		return;
	}
	thread->freed_address = step->address;
	thread->freed = *block;
	thread->freed_as_temporary = step->flags & HEAP_TEMPORARY;
	if (thread->freed_as_temporary)
		weigh(&block->account->figures[HEAP_TEMPORARY_COUNT], 1, block->weight, 1);
	change_live(heap, step, block, -1);
	g_hash_table_remove(heap->blocks, GSIZE_TO_POINTER(step->address));
}

static void take_restore(Heap *heap, const HeapStep *step)
{
	struct heap_thread *thread = get_thread(heap, step->tid);
	HeapBlock block = thread->freed;

	if (!block.account || thread->freed_address != step->address)
		return;
	thread->freed.account = NULL;
	if (thread->freed_as_temporary)
		weigh(&block.account->figures[HEAP_TEMPORARY_COUNT], 1, block.weight, -1);
	keep_block(heap, step, block);
}

static void take_step(void *heap, const void *entry)
{
	const HeapStep *step = entry;

	if (step->type == HEAP_ALLOCATION)
		take_allocation(heap, step);
	else if (step->type == HEAP_FREE)
		take_free(heap, step);
	else
		take_restore(heap, step);
}

void heap_release(Heap *heap, uint64_t watermark)
{
	if (watermark)
		heap_steps_release(heap->steps, watermark - (watermark != UINT64_MAX));
}

void heap_add(Heap *heap, const HeapStep *step)
{
	if (!heap->image->left_out && filter_has_time(&heap->image->filter, step->time))
		heap_steps_add(heap->steps, step);
}

void heap_close(Heap *heap, uint64_t time)
{
	const Profile *profile = heap->image->profile;

	if (profile->selection.to_ns)
		time = MIN(time, image_zero(heap->image) + profile->selection.to_ns);
	heap_release(heap, UINT64_MAX);
	begin_curve(heap);
	curve_set(&heap->curve, time, heap->curve.level);
	heap_peak_close(heap, time);
}
