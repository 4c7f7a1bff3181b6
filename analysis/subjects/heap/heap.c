#include "analysis/subjects/heap/heap.h"

#include "analysis/profile/symbolize.h"
#include "analysis/profile/tables.h"
#include "analysis/timeline/timeline.h"

/* A program that starts a thread for each request must not fill the memory with them. */
#define THREADS_MAX 16384

/* A trace whose watermarks were not enabled, or were lost, must not be held in memory whole. */
#define QUEUED_MAX (1 << 22)

struct heap_thread {
	int32_t tid;
	uint64_t latest;
	uint64_t freed_address; /* Its last free, which a failed realloc may undo. */
	HeapBlock freed;
	bool freed_as_temporary;
};

static void free_queue(void *queue)
{
	queue_clear(queue);
	g_free(queue);
}

Heap *heap_of(Image *image)
{
	Heap *heap = image_state(image, &heap_subject);

	if (heap)
		return heap;
	heap = image_set_state(image, &heap_subject, g_new(Heap, 1));
	*heap = (Heap){
		.image = image,
		.queues = g_hash_table_new_full(NULL, NULL, NULL, free_queue),
		.lttng_blocks = g_hash_table_new(NULL, NULL),
		.blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.stack_stats = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL),
		.holds = heap_holds_new(),
		.threads = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL),
		.earlier.summary = g_array_new(false, false, sizeof(struct heap_live)),
	};
	return heap;
}

void heap_free(void *state)
{
	Heap *heap = state;

	g_hash_table_unref(heap->queues);
	g_clear_pointer(&heap->peak.sampled, sampled_peak_free);
	g_hash_table_unref(heap->blocks);
	g_hash_table_unref(heap->lttng_blocks);
	g_clear_pointer(&heap->large_blocks, g_tree_unref);
	g_hash_table_unref(heap->stack_stats);
	g_hash_table_unref(heap->holds);
	g_hash_table_unref(heap->threads);
	g_array_unref(heap->earlier.summary);
	g_free(heap);
}

static struct heap_thread *get_thread(Heap *heap, int32_t tid)
{
	if (g_hash_table_size(heap->threads) >= THREADS_MAX)
		g_hash_table_remove_all(heap->threads);
	return set_get(struct heap_thread, heap->threads, &tid);
}

uint64_t *heap_latest_allocation(Heap *heap, int32_t tid)
{
	return &get_thread(heap, tid)->latest;
}

/* Adds to the Horvitz-Thompson estimate of a total and its variance. A @sign of -1 subtracts. */
static void add_weighted(Sum *sum, double amount, double weight, int sign)
{
	sum->value += sign * weight * amount;
	sum->variance += sign * weight * (weight - 1) * amount * amount;
}

void heap_count_block(Sum *count, Sum *bytes, uint64_t size, double weight)
{
	add_weighted(count, 1, weight, 1);
	add_weighted(bytes, (double)size, weight, 1);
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

void heap_change_level(Heap *heap, uint64_t time, const HeapBlock *block, int sign)
{
	HeapStackStats *stats = block->stats;
	double before = stats->live.bytes.value;

	add_weighted(&heap->live, (double)block->size, block->weight, sign);
	heap->recorded_bytes += sign * (double)block->size;
	heap_peak_update(heap, time, block, sign);
	begin_curve(heap);
	curve_set(&heap->curve, time, (int64_t)CLAMP(heap->recorded_bytes, -0x1p62, 0x1p62));
	heap->curve.unrecorded_bytes =
		heap->peak.sampled ? heap->live.value - heap->recorded_bytes : 0;
	stats->live.bytes.value += sign * (double)block->weight * (double)block->size;
	heap_history_change(&stats->history, heap_age(heap, time), before, stats->live.bytes.value);
}

void heap_change_live(Heap *heap, uint64_t time, const HeapBlock *block, int sign)
{
	BlockSums *live = &block->stats->live;
	double size = (double)block->size;

	add_weighted(&live->count, 1, block->weight, sign);
	live->bytes.variance += sign * (double)block->weight * (block->weight - 1.0) * size * size;
	heap_change_level(heap, time, block, sign);
}

/* Until a summary has come, the size of the earlier blocks is not known, and they are left out. */
static uint64_t live_bytes_so_far(const Heap *heap)
{
	const EarlierBlocks *earlier = &heap->earlier;

	return round_bytes(heap->live.value +
			   (earlier->are_known ? earlier->offset.value : -earlier->change));
}

static void change_live(Heap *heap, const HeapOp *op, const HeapBlock *block, int sign)
{
	TimelineEventKind kind = sign > 0 ? TIMELINE_ALLOCATION : TIMELINE_FREE;

	heap_change_live(heap, op->time, block, sign);
	if (timeline_wants(heap->image, kind))
		timeline_add(heap->image,
			     &(RawTimelineEvent){ .kind = kind,
						  .tid = op->tid,
						  .time = op->time,
						  .stack = block->stats->stack,
						  .address = op->address,
						  .size = block->size,
						  .live_bytes = live_bytes_so_far(heap),
						  .sampled = heap->peak.sampled });
}

static void add_block(Heap *heap, const HeapOp *op, HeapBlock block)
{
	const HeapBlock *before = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(op->address));

	if (before)
		change_live(heap, op, before, -1);
	block.awaits_earlier_free = before != NULL;
	g_hash_table_insert(heap->blocks, GSIZE_TO_POINTER(op->address),
			    g_memdup2(&block, sizeof block));
	pool_memory_add_block(heap, op->address, block.size);
	change_live(heap, op, &block, 1);
}

static bool is_selected(const Heap *heap, const HeapOp *op)
{
	const Image *image = heap->image;

	if (!filter_has_span(&image->filter, op->tid, op->time))
		return false;
	if (!image->filter.thread)
		return true;

	ThreadName thread = thread_table_name(image->threads, op->tid);

	return filter_has_thread(&image->filter, &thread);
}

static size_t size_class(uint64_t size)
{
	return size > 1 ? MIN(g_bit_storage(size - 1), HEAP_SIZE_CLASSES - 1) : 0;
}

static void remove_block(Heap *heap, const HeapOp *op, const HeapBlock *block)
{
	change_live(heap, op, block, -1);
	pool_memory_remove_block(heap, op->address);
	g_hash_table_remove(heap->blocks, GSIZE_TO_POINTER(op->address));
}

/* The pool's blocks count in place of the memory that they are cut from. */
static void discount_pool(Heap *heap, const HeapOp *inner)
{
	HeapOp op = *inner;

	op.address = pool_memory_find(heap, inner);
	if (!op.address)
		return;

	const HeapBlock *pool = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(op.address));
	double size = (double)pool->size;

	add_weighted(&pool->stats->figures[HEAP_BYTES], size, pool->weight, -1);
	add_weighted(&heap->sizes[size_class(pool->size)].bytes, size, pool->weight, -1);
	remove_block(heap, &op, pool);
	heap->pools++;
}

static void apply_allocation(Heap *heap, const HeapOp *op)
{
	if (!is_selected(heap, op))
		return;
	if (stack_is_lttngs(heap->image, op->stack)) {
		g_hash_table_add(heap->lttng_blocks, GSIZE_TO_POINTER(op->address));
		return;
	}
	if (heap->large_blocks)
		discount_pool(heap, op);

	bool sampled = op->flags & HEAP_SAMPLED && heap->interval;
	float weight = sampled ? heap_sample_weight(op->size, heap->interval) : 1;
	HeapStackStats *stats = set_get(HeapStackStats, heap->stack_stats, &op->stack);
	BlockSums *class = &heap->sizes[size_class(op->size)];

	stats->smallest =
		stats->figures[HEAP_COUNT].value > 0 ? MIN(stats->smallest, op->size) : op->size;
	stats->largest = MAX(stats->largest, op->size);
	heap_count_block(&stats->figures[HEAP_COUNT], &stats->figures[HEAP_BYTES], op->size,
			 weight);
	heap_count_block(&class->count, &class->bytes, op->size, weight);
	if (op->hold) {
		BlockSums *sums = set_get(BlockSums, op->hold->stacks, &op->stack);

		heap_count_block(&sums->count, &sums->bytes, op->size, weight);
	}
	add_block(heap, op,
		  (HeapBlock){ stats, op->size, op->time, weight,
			       .halves = sampled ? heap_peak_assign(heap, op) : PEAK_EXACT });
}

static void apply_free(Heap *heap, const HeapOp *op)
{
	HeapBlock *block = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(op->address));
	struct heap_thread *thread = get_thread(heap, op->tid);

	thread->freed.stats = NULL;
	if (!block) {
		if (g_hash_table_remove(heap->lttng_blocks, GSIZE_TO_POINTER(op->address)))
			return;
		if (heap->pools)
			heap->pools--;
		else
			heap->unknown_frees++;
		return;
	}
	if (block->awaits_earlier_free && op->flags & HEAP_FREE_MAY_LAG) {
		block->awaits_earlier_free = false;
		return;
	}
	thread->freed_address = op->address;
	thread->freed = *block;
	thread->freed_as_temporary = op->flags & HEAP_TEMPORARY;
	if (thread->freed_as_temporary)
		add_weighted(&block->stats->figures[HEAP_TEMPORARY_COUNT], 1, block->weight, 1);
	remove_block(heap, op, block);
}

static void apply_restore(Heap *heap, const HeapOp *op)
{
	struct heap_thread *thread = get_thread(heap, op->tid);
	HeapBlock block = thread->freed;

	if (!block.stats || thread->freed_address != op->address)
		return;
	thread->freed.stats = NULL;
	if (thread->freed_as_temporary)
		add_weighted(&block.stats->figures[HEAP_TEMPORARY_COUNT], 1, block.weight, -1);
	add_block(heap, op, block);
}

static void apply_op(void *heap, const void *entry)
{
	const HeapOp *op = entry;

	if (op->flags & HEAP_EARLIER)
		earlier_blocks_apply(heap, op);
	else if (op->type == HEAP_ALLOCATION)
		apply_allocation(heap, op);
	else if (op->type == HEAP_FREE)
		apply_free(heap, op);
	else
		apply_restore(heap, op);
}

/* The latest queue keeps its memory, because a single busy thread would only grow it again. */
static gboolean is_unused(G_GNUC_UNUSED void *tid, void *queue, void *latest)
{
	return queue != latest && queue_is_empty(queue);
}

void heap_release(Heap *heap, uint64_t watermark)
{
	if (!watermark)
		return;

	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	for_each_value(Queue *, queue, heap->queues)
		g_ptr_array_add(queues, queue);
	heap->queued -= queues_merge((Queue **)queues->pdata, queues->len,
				     watermark - (watermark != UINT64_MAX));
	g_hash_table_foreach_remove(heap->queues, is_unused, heap->latest_queue);
}

static Queue *get_queue(Heap *heap, int32_t tid)
{
	Queue *queue = g_hash_table_lookup(heap->queues, GINT_TO_POINTER(tid));

	if (!queue) {
		queue = g_new(Queue, 1);
		*queue = (Queue){ sizeof(HeapOp), apply_op, heap, .rank = ++heap->queues_made };
		g_hash_table_insert(heap->queues, GINT_TO_POINTER(tid), queue);
	}
	return queue;
}

void heap_add(Heap *heap, const HeapOp *op)
{
	if (heap->image->left_out || !filter_has_time(&heap->image->filter, op->time))
		return;
	if (!heap->latest_queue || heap->latest_tid != op->tid)
		heap->latest_queue = get_queue(heap, op->tid);
	heap->latest_tid = op->tid;
	*(HeapOp *)queue_append(heap->latest_queue) = *op;
	if (++heap->queued >= QUEUED_MAX)
		heap_release(heap, UINT64_MAX);
}

void heap_close(Heap *heap, uint64_t time)
{
	const Profile *profile = heap->image->profile;

	if (profile->selection.to_ns)
		time = MIN(time, image_zero(heap->image) + profile->selection.to_ns);
	heap_release(heap, UINT64_MAX);
	begin_curve(heap);
	curve_set(&heap->curve, time, heap->curve.level);
	earlier_blocks_close(heap);
	heap_peak_close(heap, time);
	heap->closed_at = time;
}
