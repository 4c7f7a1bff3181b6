#include "collector/min-wait.h"

#include "probes/drain/lock-filter.h"

static void add(void *summarizer, int32_t tid, const struct record *record)
{
	summarizer_add(summarizer, tid, record);
}

static void begin_checkpoint(void *summarizer, uint64_t time)
{
	summarizer_begin_checkpoint(summarizer, time);
}

static void list_wait(void *summarizer, int32_t tid, const struct record *wait)
{
	summarizer_list_wait(summarizer, tid, wait);
}

static uint64_t advance(void *summarizer, uint64_t watermark)
{
	return summarizer_advance(summarizer, watermark);
}

static void flush(void *summarizer, uint64_t time)
{
	summarizer_flush(summarizer, time);
}

static void keep(int32_t tid, const struct record *record, void *drain)
{
	lock_filter_emit_record(drain, tid, record);
}

static void define(const struct record *ids, void *drain)
{
	lock_filter_define(drain, ids);
}

static void write_sums(const uint8_t *bytes, size_t size, void *drain)
{
	lock_filter_emit_sums(drain, bytes, size);
}

Summarizer *min_wait_apply(struct drain *drain, uint64_t min_wait_ns)
{
	Summarizer *summarizer =
		summarizer_new(min_wait_ns, (SummarizerOutput){ keep, define, write_sums, drain });

	lock_filter_install(drain, (struct lock_filter){ min_wait_ns, add, begin_checkpoint,
							 list_wait, advance, flush, summarizer });
	return summarizer;
}
