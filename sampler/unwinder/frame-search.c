#include "sampler/unwinder/frame-search.h"

#include <string.h>

#include "unwind/fde.h"

/* A search covers this much of the stack, beyond what the function is known to use. */
#define SEARCH_SIZE (256 << 10)
#define CHAIN_SEARCH_SIZE 1024

/* Arguments and alignment may add this much to the frame that the prologue has made. */
#define FRAME_SLACK 48

#define PROLOGUE_SIZE 96

struct frame_record {
	uint64_t caller_fp;
	uint64_t return_address;
};

#ifdef __x86_64__

/* Returns the size of an instruction that has a ModRM byte after its one byte of opcode. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;

	return 2 + has_sib + (mode == 1) + (mode == 2 || is_absolute ? 4 : 0);
}

/* *@callee is the function that a direct call names, or 0. */
static bool decode_call(struct remote_target *remote, uint64_t end, uint64_t *callee)
{
	uint8_t code[8] = { 0 };
	const size_t longest = sizeof code - 1;
	int32_t distance;

	*callee = 0;
	if (!remote_target_read(remote, end - longest, code, longest))
		return false;
	if (code[longest - 5] == 0xe8) {
		memcpy(&distance, &code[longest - 4], sizeof distance);
		*callee = end + distance;
		if (remote_target_module(remote, *callee))
			return true;
	}
	for (size_t at = 0; at + 2 <= longest; at++) {
		if (code[at] == 0xff && (code[at + 1] >> 3 & 7) == 2 &&
		    indirect_call_size(code[at + 1], code[at + 2]) == longest - at)
			return true;
	}
	return false;
}

/* Returns what the first "sub $N, %rsp" after "mov %rsp, %rbp" takes, or 0. */
static uint64_t measure_variables(struct remote_target *remote, uint64_t start, uint64_t pc)
{
	uint8_t code[PROLOGUE_SIZE + 8] = { 0 };
	size_t size = MIN(pc - start, PROLOGUE_SIZE);
	const uint8_t *at = remote_target_read(remote, start, code, size)
				    ? memmem(code, size, "\x48\x89\xe5", 3)
				    : NULL;

	for (; at && at < code + size; at++) {
		uint32_t amount;

		memcpy(&amount, at + 3, sizeof amount);
		if (memcmp(at, "\x48\x81\xec", 3) == 0)
			return amount;
		/* A single word may be padding for one call's arguments, and is in the slack. */
		if (memcmp(at, "\x48\x83\xec", 3) == 0)
			return at[3] > MACHINE_WORD ? at[3] : 0;
		if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0)
			return 128;
	}
	return 0;
}

#else

static bool decode_call(struct remote_target *remote, uint64_t end, uint64_t *callee)
{
	uint32_t code;

	*callee = 0;
	if (end % sizeof code || !remote_target_read(remote, end - sizeof code, &code, sizeof code))
		return false;
	/* This is BL. The other pattern is BLR, with or without authentication. */
	if ((code & 0xfc000000) == 0x94000000)
		*callee = end - sizeof code + (int64_t)((int32_t)(code << 6) >> 4);
	return *callee || (code & 0xfefff000) == 0xd63f0000;
}

/* The record may be at the bottom of the frame, so nothing can be skipped. */
static uint64_t measure_variables(struct remote_target *remote G_GNUC_UNUSED,
				  uint64_t start G_GNUC_UNUSED, uint64_t pc G_GNUC_UNUSED)
{
	return 0;
}

#endif

static bool is_return_address(struct remote_target *remote, uint64_t address, uint64_t *callee)
{
	return remote_target_module(remote, address - 1) && decode_call(remote, address, callee);
}

bool frame_search_follows_call(struct remote_target *remote, uint64_t address)
{
	uint64_t callee;

	return is_return_address(remote, address, &callee);
}

static bool read_record(struct remote_target *remote, uint64_t address, struct frame_record *record)
{
	if (!remote_target_read(remote, address, record, sizeof *record))
		return false;
	record->return_address = machine_code_address(record->return_address);
	return true;
}

/* Returns how many bytes of registers the function has pushed after its frame record. */
static uint64_t measure_pushes(const struct cfi_row *row)
{
	int64_t lowest = -MACHINE_FRAME_RECORD;

	for (size_t i = 0; i < MACHINE_REGISTERS && !MACHINE_HAS_LINK_REGISTER; i++) {
		if (row->how[i] == CFI_AT_OFFSET)
			lowest = MIN(lowest, row->operand[i]);
	}
	return -lowest - MACHINE_FRAME_RECORD;
}

static uint64_t find_function(struct remote_target *remote, uint64_t address)
{
	struct fde fde;
	bool cacheable;

	return fde_find(&remote->target, address, &fde, &cacheable) ? fde.start : 0;
}

static bool is_outermost(struct remote_target *remote, uint64_t address)
{
	struct cfi_row row;
	bool cacheable;

	return cfi_find_row(&remote->target, address, &row, &cacheable) &&
	       row.how[row.return_column] == CFI_UNDEFINED;
}

/*
 * The prologue tells exactly where the record is, unless the function has used alloca() or aligned
 * its frame. Then the best record is the first from a call of this very function. If the function
 * was called through a pointer, it is the first that no call made by the function has left behind.
 */
uint64_t frame_search_by_function(struct remote_target *remote, uint64_t pc, uint64_t sp,
				  const struct cfi_row *row)
{
	uint64_t function = find_function(remote, pc);
	uint64_t expected = sp + measure_pushes(row) + measure_variables(remote, function, pc);
	uint64_t near = 0, plausible = 0;
	struct frame_record record;

	for (uint64_t at = expected;
	     at < expected + SEARCH_SIZE && read_record(remote, at, &record); at += MACHINE_WORD) {
		uint64_t callee;

		if (near && at > expected + FRAME_SLACK)
			break;
		if (!is_return_address(remote, record.return_address, &callee))
			continue;
		if (callee == function)
			return at;
		if (find_function(remote, record.return_address - 1) == function)
			continue;
		if (!near && at <= expected + FRAME_SLACK)
			near = at;
		if (!plausible)
			plausible = at;
		if (is_outermost(remote, record.return_address - 1))
			break;
	}
	return near ? near : plausible;
}

uint64_t frame_search_by_chain(struct remote_target *remote, uint64_t sp)
{
	struct frame_record record, next;

	for (uint64_t at = sp; at < sp + CHAIN_SEARCH_SIZE && read_record(remote, at, &record);
	     at += MACHINE_WORD) {
		if (record.caller_fp > at && record.caller_fp - at < SEARCH_SIZE &&
		    frame_search_follows_call(remote, record.return_address) &&
		    read_record(remote, record.caller_fp, &next) &&
		    remote_target_module(remote, next.return_address - 1))
			return at;
	}
	return 0;
}
