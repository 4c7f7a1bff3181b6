#include "analysis/sums/wait-sum.h"

#include "analysis/for-each.h"

#define NUMBER_SIZE_MAX 10

/* The numbers that follow a sum's record. Most are 0, so a mask says which are written. */
enum {
	NUMBER_TO,
	NUMBER_NS,
	NUMBER_LENGTHS,
	NUMBER_SHARES,
	NUMBER_BEFORE,
	NUMBER_AFTER,
	NUMBER_HANDOFFS,
	NUMBER_TIMEOUTS,
	NUMBER_RETAKE,
	NUMBER_OVERTAKES,
	NUMBERS
};

/* The bits of the record's status. */
enum {
	SUM_RETAKES = 1 << 0,
	SUM_HAS_OTHER_LOCKS = 1 << 1
};

struct SumEncoder {
	GByteArray *bytes;
	struct block_state state;
	GHashTable *causes; /* Numbers from 1 the BlameShares that the batch has, whatever their
			       time. */
};

void wait_sum_free(WaitSum *sum)
{
	g_array_unref(sum->lengths);
	g_array_unref(sum->shares);
	g_free(sum);
}

static unsigned hash_cause(const void *pointer)
{
	const BlameShare *share = pointer;

	return (share->cause.stack * 31 + share->cause.site) * 31 + share->tid;
}

static gboolean causes_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(BlameShare, ns)) == 0;
}

SumEncoder *sum_encoder_new(void)
{
	SumEncoder *encoder = g_new0(SumEncoder, 1);

	encoder->bytes = g_byte_array_new();
	encoder->causes = g_hash_table_new_full(hash_cause, causes_are_equal, g_free, NULL);
	return encoder;
}

void sum_encoder_free(SumEncoder *encoder)
{
	g_byte_array_unref(encoder->bytes);
	g_hash_table_unref(encoder->causes);
	g_free(encoder);
}

GByteArray *sum_encoder_take(SumEncoder *encoder)
{
	GByteArray *batch = encoder->bytes;

	g_hash_table_remove_all(encoder->causes);
	*encoder = (SumEncoder){ g_byte_array_new(), .causes = encoder->causes };
	return batch;
}

static void put_number(SumEncoder *encoder, uint64_t value)
{
	uint8_t bytes[NUMBER_SIZE_MAX];

	g_byte_array_append(encoder->bytes, bytes, block_put_number(bytes, value) - bytes);
}

static void put_share(SumEncoder *encoder, const BlameShare *share)
{
	unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->causes, share));
	const Cause *cause = &share->cause;

	put_number(encoder, known);
	if (!known) {
		g_hash_table_insert(encoder->causes, g_memdup2(share, sizeof *share),
				    GUINT_TO_POINTER(g_hash_table_size(encoder->causes) + 1));
		put_number(encoder, cause->kind | cause->reader << 3 | cause->release << 4 |
					    share->is_deferred << 6);
		put_number(encoder, (uint32_t)share->tid);
		put_number(encoder, cause->stack);
		put_number(encoder, cause->site);
	}
	put_number(encoder, share->ns);
}

static void put_record(SumEncoder *encoder, const WaitSum *sum)
{
	uint8_t bytes[BLOCK_ENTRY_SIZE_MAX];
	struct record record = {
		.type = sum->kind,
		.status = (int16_t)((sum->retakes ? SUM_RETAKES : 0) |
				    (sum->has_other_locks ? SUM_HAS_OTHER_LOCKS : 0)),
		.holder = sum->woken_tid,
		.time = sum->time,
		.since = sum->from,
		.stack = sum->stack,
		.site = sum->site,
		.lock = sum->lock,
	};

	g_byte_array_append(encoder->bytes, bytes,
			    block_put(&encoder->state, bytes, &record) - bytes);
}

void sum_encoder_add(SumEncoder *encoder, const WaitSum *sum)
{
	const uint64_t numbers[NUMBERS] = {
		[NUMBER_TO] = sum->to - sum->from,
		[NUMBER_NS] = sum->ns,
		[NUMBER_LENGTHS] = sum->lengths ? sum->lengths->len : 0,
		[NUMBER_SHARES] = sum->shares ? sum->shares->len : 0,
		[NUMBER_BEFORE] = sum->before_ns,
		[NUMBER_AFTER] = sum->after_ns,
		[NUMBER_HANDOFFS] = sum->handoffs,
		[NUMBER_TIMEOUTS] = sum->timeouts,
		[NUMBER_RETAKE] = sum->retake_ns,
		[NUMBER_OVERTAKES] = sum->overtakes,
	};
	unsigned mask = 0;
	uint64_t previous = 0;

	put_record(encoder, sum);
	put_number(encoder, (uint32_t)sum->tid);
	for (unsigned i = 0; i < NUMBERS; i++)
		mask |= (numbers[i] != 0) << i;
	put_number(encoder, mask);
	for (; mask; mask &= mask - 1)
		put_number(encoder, numbers[__builtin_ctz(mask)]);
	for (unsigned i = 0; i < numbers[NUMBER_LENGTHS]; i++) {
		HistogramCount length = g_array_index(sum->lengths, HistogramCount, i);

		put_number(encoder, (length.value - previous) << 1 | (length.count != 1));
		if (length.count != 1)
			put_number(encoder, length.count);
		previous = length.value;
	}
	for (unsigned i = 0; i < numbers[NUMBER_SHARES]; i++)
		put_share(encoder, &g_array_index(sum->shares, BlameShare, i));
}

struct decoder {
	const uint8_t *at;
	const uint8_t *end;
	bool is_damaged;
	struct block_state state;
	GArray *causes; /* Of BlameShare. */
};

static uint64_t get_number(struct decoder *decoder)
{
	uint64_t value;

	decoder->is_damaged |= !block_get_number(&decoder->at, decoder->end, &value);
	return value;
}

static BlameShare get_share(struct decoder *decoder)
{
	uint64_t known = get_number(decoder);
	BlameShare share = { 0 };

	if (known > decoder->causes->len) {
		decoder->is_damaged = true;
	} else if (known) {
		share = g_array_index(decoder->causes, BlameShare, known - 1);
	} else {
		uint64_t bits = get_number(decoder);

		share.cause = (Cause){ .kind = bits & 7,
				       .reader = bits >> 3 & 1,
				       .release = bits >> 4 & 3 };
		share.is_deferred = bits >> 6 & 1;
		share.tid = (int32_t)get_number(decoder);
		share.cause.stack = get_number(decoder);
		share.cause.site = get_number(decoder);
		decoder->is_damaged |=
			share.cause.kind > CAUSE_TIME_OUT || share.cause.release > RELEASE_BY_DEATH;
		g_array_append_val(decoder->causes, share);
	}
	share.ns = get_number(decoder);
	return share;
}

static void get_arrays(struct decoder *decoder, WaitSum *sum, uint64_t lengths, uint64_t shares)
{
	HistogramCount length = { 0 };

	sum->lengths = g_array_new(false, false, sizeof(HistogramCount));
	sum->shares = g_array_new(false, false, sizeof(BlameShare));
	for (; lengths && !decoder->is_damaged; lengths--) {
		uint64_t head = get_number(decoder);

		length.value += head >> 1;
		length.count = head & 1 ? get_number(decoder) : 1;
		g_array_append_val(sum->lengths, length);
	}
	for (; shares && !decoder->is_damaged; shares--) {
		BlameShare share = get_share(decoder);

		g_array_append_val(sum->shares, share);
	}
}

static WaitSum *get_sum(struct decoder *decoder)
{
	struct record record = { 0 };
	uint64_t numbers[NUMBERS] = { 0 };

	decoder->is_damaged |= !block_get(&decoder->state, &decoder->at, decoder->end, &record);

	int32_t tid = (int32_t)get_number(decoder);

	/* A later version may add numbers. */
	for (uint64_t mask = get_number(decoder); mask; mask &= mask - 1) {
		uint64_t value = get_number(decoder);

		if (__builtin_ctzll(mask) < NUMBERS)
			numbers[__builtin_ctzll(mask)] = value;
	}

	WaitSum sum = {
		.kind = record.type,
		.tid = tid,
		.time = record.time,
		.lock = record.lock,
		.stack = record.stack,
		.site = record.site,
		.from = record.since,
		.to = record.since + numbers[NUMBER_TO],
		.before_ns = numbers[NUMBER_BEFORE],
		.after_ns = numbers[NUMBER_AFTER],
		.ns = numbers[NUMBER_NS],
		.handoffs = numbers[NUMBER_HANDOFFS],
		.timeouts = numbers[NUMBER_TIMEOUTS],
		.retake_ns = numbers[NUMBER_RETAKE],
		.overtakes = numbers[NUMBER_OVERTAKES],
		.retakes = record.status & SUM_RETAKES,
		.has_other_locks = record.status & SUM_HAS_OTHER_LOCKS,
		.woken_tid = record.holder,
	};

	get_arrays(decoder, &sum, numbers[NUMBER_LENGTHS], numbers[NUMBER_SHARES]);
	return g_memdup2(&sum, sizeof sum);
}

bool wait_sums_decode(const uint8_t *bytes, size_t size, GPtrArray *sums)
{
	g_autoptr(GArray) causes = g_array_new(false, false, sizeof(BlameShare));
	struct decoder decoder = { bytes, bytes + size, .causes = causes };

	while (decoder.at < decoder.end && !decoder.is_damaged)
		g_ptr_array_add(sums, get_sum(&decoder));
	return !decoder.is_damaged;
}
