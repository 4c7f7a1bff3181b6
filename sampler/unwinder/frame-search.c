#include "sampler/unwinder/frame-search.h"

#include <string.h>

#include "unwind/call-site.h"
#include "unwind/fde.h"

/* A search covers this much of the stack, beyond what the function is known to use. */
#define SEARCH_SIZE (256 << 10)
#define CHAIN_SEARCH_SIZE 1024

/* Arguments and alignment may add this much to the frame that the prologue has made. */
#define FRAME_SLACK 48

struct frame_record {
	uint64_t caller_fp;
	uint64_t return_address;
};

struct frame_shape {
	uint64_t variables; /* The bytes that the prologue takes for them. */
	bool is_fixed;      /* The function has neither called alloca() nor aligned its frame. */
};

#ifdef __x86_64__

#define PROLOGUE_SIZE 96
#define FUNCTION_SIZE_MAX (64 << 10)
#define PATTERN_SIZE_MAX 16

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"     /* jmp *N(%rip) */
#define SET_FRAME_POINTER "\x48\x89\xe5" /* mov %rsp, %rbp */
#define SUBTRACT_SHORT "\x48\x83\xec"    /* sub $N, %rsp */
#define SUBTRACT_LONG "\x48\x81\xec"
#define SUBTRACT_128 "\x48\x83\xc4\x80" /* add $-128, %rsp */
#define LOOP_LIMIT "\x4c\x8d\x9c\x24"   /* lea -N(%rsp), %r11 */
#define PROBE "\x48\x83\x0c\x24"        /* orq $0, (%rsp) */

#define STARTS_WITH(code, pattern) (memcmp(code, pattern, sizeof(pattern) - 1) == 0)

/* Returns the function that a PLT stub at @address jumps to, or else @address. */
static uint64_t resolve_stub(struct remote_target *remote, uint64_t address)
{
	uint8_t code[12];
	const uint8_t *jump = code;
	int32_t distance;

	if (!remote_target_read(remote, address, code, sizeof code))
		return address;
	jump += STARTS_WITH(jump, ENDBR64) ? sizeof ENDBR64 - 1 : 0;
	jump += STARTS_WITH(jump, BND_PREFIX);
	memcpy(&distance, jump + 2, sizeof distance);
	if (STARTS_WITH(jump, JUMP_THROUGH_SLOT))
		remote_target_read(remote, address + (jump - code) + 6 + distance, &address,
				   sizeof address);
	return address;
}

/* Whether this rounds %rsp down, subtracts a register from it, or moves a register into it. */
static bool resizes_frame(const uint8_t *code)
{
	if (code[0] == 0x48 && (code[1] == 0x83 || code[1] == 0x81) && code[2] == 0xe4)
		return true;
	return (code[0] == 0x48 || code[0] == 0x4c) && (code[1] == 0x29 || code[1] == 0x89) &&
	       (code[2] & 0xc7) == 0xc4;
}

/* -fstack-clash-protection takes a large frame page by page, in a loop if there are many. */
static uint64_t measure_variables(const uint8_t *at, const uint8_t *end)
{
	uint64_t size = 0;
	bool has_loop = false;

	for (; at < end; at++) {
		int32_t amount;

		memcpy(&amount, at + 3 + STARTS_WITH(at, LOOP_LIMIT), sizeof amount);
		if (STARTS_WITH(at, LOOP_LIMIT)) {
			size = (uint32_t) - (int64_t)amount;
			has_loop = true;
		} else if (STARTS_WITH(at, SUBTRACT_LONG) && STARTS_WITH(at + 7, PROBE)) {
			size += has_loop ? 0 : (uint32_t)amount;
		} else if (STARTS_WITH(at, SUBTRACT_LONG)) {
			return size + (uint32_t)amount;
		} else if (STARTS_WITH(at, SUBTRACT_128)) {
			return size + 128;
		} else if (STARTS_WITH(at, SUBTRACT_SHORT)) {
			/* One word may be padding for one call's arguments, and is in the slack. */
			return size + (at[3] > MACHINE_WORD ? at[3] : 0);
		}
	}
	return size;
}

/* This looks for patterns of bytes, and does not decode. A false match only ends a stack early. */
static struct frame_shape read_shape(struct remote_target *remote, uint64_t start, uint64_t pc)
{
	size_t size = MIN(pc - start, FUNCTION_SIZE_MAX);
	g_autofree uint8_t *code = g_malloc0(size + PATTERN_SIZE_MAX);
	const uint8_t *at =
		remote_target_read(remote, start, code, size)
			? memmem(code, size, SET_FRAME_POINTER, sizeof SET_FRAME_POINTER - 1)
			: NULL;

	if (!at)
		return (struct frame_shape){ 0 };

	struct frame_shape shape = { measure_variables(at, MIN(at + PROLOGUE_SIZE, code + size)),
				     true };

	for (; at < code + size; at++)
		shape.is_fixed &= !resizes_frame(at);
	return shape;
}

#else

static uint64_t resolve_stub(struct remote_target *remote G_GNUC_UNUSED, uint64_t address)
{
	return address;
}

/* The record may be anywhere in the frame. Nearly every function saves it, so few need a search. */
static struct frame_shape read_shape(struct remote_target *remote G_GNUC_UNUSED,
				     uint64_t start G_GNUC_UNUSED, uint64_t pc G_GNUC_UNUSED)
{
	return (struct frame_shape){ 0 };
}

#endif

/* *@callee is the function that the call names, or 0 if that is in a register. */
static bool is_return_address(struct remote_target *remote, uint64_t address, uint64_t *callee)
{
	struct call_site call;

	if (!call_site_in_module(&remote->target, address, &call))
		return false;
	*callee = call.callee;
	return !call.slot || remote_target_read(remote, call.slot, callee, sizeof *callee);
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

static bool find_row(struct remote_target *remote, uint64_t return_address, struct cfi_row *row)
{
	bool cacheable;

	return cfi_find_row(&remote->target, return_address - 1, row, &cacheable);
}

/*
 * If the frame has a fixed size, the record is the first one after that. Otherwise it is the one
 * from a call of this very function. If there are several of those, or the call went through a
 * pointer, nothing tells it from a stale one, and a stack that ends early is better than a wrong
 * one.
 */
uint64_t frame_search_by_function(struct remote_target *remote, uint64_t pc, uint64_t sp,
				  const struct cfi_row *row)
{
	uint64_t function = find_function(remote, pc);
	struct frame_shape shape = read_shape(remote, function, pc);
	uint64_t expected = sp + measure_pushes(row) + shape.variables;
	uint64_t found = 0;
	struct frame_record record;

	/* Generated code is believed to be the caller only where the record is sure to be. */
	if (shape.is_fixed && read_record(remote, expected, &record) &&
	    call_site_decode(&remote->target, record.return_address, &(struct call_site){ 0 }))
		return expected;
	for (uint64_t at = expected;
	     at < expected + SEARCH_SIZE && read_record(remote, at, &record); at += MACHINE_WORD) {
		uint64_t callee;
		bool is_return = is_return_address(remote, record.return_address, &callee);
		struct cfi_row caller;
		bool has_row = find_row(remote, record.return_address, &caller);

		/* A signal handler returns to a trampoline, which no call precedes. */
		if (!is_return && !(has_row && caller.is_signal_frame))
			continue;
		if (shape.is_fixed && at <= expected + FRAME_SLACK)
			return at;
		if (is_return && resolve_stub(remote, callee) == function) {
			if (found)
				return 0;
			found = at;
		}
		/* Another mapping follows the end of the stack. */
		if (has_row && caller.how[caller.return_column] == CFI_UNDEFINED)
			break;
	}
	return found;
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
