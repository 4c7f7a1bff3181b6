#include "unwind/frame-pointer.h"

#include "unwind/call-site.h"
#include "unwind/cfi.h"

/* No larger frame is believed. */
#define FRAME_BYTES_MAX ((uintptr_t)1 << 20)

/* A chain of this many records is no accident, wherever it leads. */
#define CHAIN_RECORDS_MAX 64

/* The kernel maps nothing below this address. */
#define LOWEST_CODE 0x10000

struct frame_record {
	uintptr_t caller_fp;
	uintptr_t return_address;
};

static bool read_return_address(const struct unwind_target *target,
				const struct address_range *stack, uintptr_t location,
				uintptr_t *address)
{
	if (!target_read_word(target, stack, location, address))
		return false;
	*address = machine_code_address(*address);
	return true;
}

/* Reads the record at @fp, for a frame that begins at @sp. */
static bool read_record(const struct unwind_target *target, const struct address_range *stack,
			uintptr_t sp, uintptr_t fp, struct frame_record *record)
{
	return fp % MACHINE_WORD == 0 && fp - sp <= FRAME_BYTES_MAX &&
	       target_read_word(target, stack, fp, &record->caller_fp) &&
	       read_return_address(target, stack, fp + MACHINE_WORD, &record->return_address);
}

/* A signal handler returns to a trampoline, which no call precedes. */
static __attribute__((noinline)) bool is_signal_return(const struct unwind_target *target,
						       uintptr_t address)
{
	struct cfi_row row;
	bool cacheable;

	return cfi_find_row(target, address - 1, &row, &cacheable) && row.is_signal_frame;
}

static bool returns_to_module(const struct unwind_target *target, uintptr_t address)
{
	struct call_site call;

	return call_site_in_module(target, address, &call) || is_signal_return(target, address);
}

/* @fp is where @address was found. Generated code is neither in a module nor on the stack. */
static bool may_be_generated(const struct unwind_target *target, uintptr_t address, uintptr_t fp)
{
	struct unwind_module module;

	return address >= LOWEST_CODE && address >> MACHINE_ADDRESS_BITS == 0 &&
	       address % (1U << MACHINE_CODE_ALIGNMENT_BITS) == 0 &&
	       address - (fp - FRAME_BYTES_MAX / 16) > FRAME_BYTES_MAX / 8 &&
	       !target->find_module(target, address - 1, &module);
}

/* Returns the address of the last record that the check of the chain from @fp covers, or 0. */
static uintptr_t check_chain(const struct unwind_target *target, const struct address_range *stack,
			     uintptr_t sp, uintptr_t fp)
{
	struct frame_record record;

	for (unsigned count = 1; read_record(target, stack, sp, fp, &record); count++) {
		if (returns_to_module(target, record.return_address))
			return fp;
		if (!may_be_generated(target, record.return_address, fp))
			return 0;
		if (count == CHAIN_RECORDS_MAX)
			return fp;
		sp = fp + MACHINE_FRAME_RECORD;
		fp = record.caller_fp;
	}
	return 0;
}

/* What the instructions that a frame runs next reveal about its layout. */
struct frame_top {
	uint8_t code[5];
	uint8_t code_size;
	uint8_t words;        /* How many words lie below the return address. */
	bool starts_with_fp;  /* The first of them is the caller's frame pointer. */
	bool needs_interrupt; /* After a call, these instructions would prove nothing. */
};

/*
 * A frame pointer is not yet valid in a prologue, and no longer in an epilogue. And the trampolines
 * that name Python 3.12's functions have none: they only align the stack, call, and return.
 */
static const struct frame_top *recognize_code(const struct unwind_target *target, uintptr_t address,
					      bool is_interrupted)
{
	static const struct frame_top tops[] = {
		{ { 0x48, 0x83, 0xc4, 0x08, 0xc3 }, 5, 1, false, false }, /* add $8, %rsp; ret */
		{ { 0x5d, 0xc3 }, 2, 1, true, false },                    /* pop %rbp; ret */
		{ { 0xc3 }, 1, 0, false, true },                          /* ret */
		{ { 0x55, 0x48, 0x89, 0xe5 }, 4, 0, false, true }, /* push %rbp; mov %rsp, %rbp */
		{ { 0x48, 0x89, 0xe5 }, 3, 1, true, true },        /* mov %rsp, %rbp */
		{ { 0xff, 0xd1, 0x48, 0x83, 0xc4 }, 5, 1, false, true }, /* call *%rcx; add */
		{ { 0x48, 0x83, 0xec, 0x08, 0xff }, 5, 0, false, true }, /* sub $8, %rsp; call */
	};
	uint8_t code[sizeof tops->code];

	if (MACHINE_HAS_LINK_REGISTER || !target->read_code(target, address, code, sizeof code))
		return NULL;
	for (const struct frame_top *top = tops; top < tops + sizeof tops / sizeof *tops; top++) {
		size_t same = 0;

		while (same < top->code_size && code[same] == top->code[same])
			same++;
		if (same == top->code_size && (is_interrupted || !top->needs_interrupt))
			return top;
	}
	return NULL;
}

static bool step_by_code(const struct unwind_target *target, const struct address_range *stack,
			 const struct frame_top *top, struct frame_position *frame)
{
	uintptr_t location = frame->sp + (uintptr_t)top->words * MACHINE_WORD;
	struct frame_position caller = { .sp = location + MACHINE_WORD, .fp = frame->fp };
	struct call_site call;

	if (!read_return_address(target, stack, location, &caller.pc) ||
	    (top->starts_with_fp && !target_read_word(target, stack, frame->sp, &caller.fp)) ||
	    !call_site_decode(target, caller.pc, &call))
		return false;
	*frame = caller;
	return true;
}

bool frame_pointer_step(const struct unwind_target *target, struct frame_position *frame,
			bool is_interrupted, uintptr_t *checked_until)
{
	struct address_range stack = target->find_stack(target, frame->sp);
	struct frame_record record;
	struct call_site call;

	/* Inside a chain that has passed the check, no code needs to be read. */
	if (is_interrupted || frame->sp > *checked_until) {
		const struct frame_top *top =
			is_interrupted || !target->is_module_code(target, frame->pc - 1)
				? recognize_code(target, frame->pc - is_interrupted, is_interrupted)
				: NULL;

		if (top && step_by_code(target, &stack, top, frame)) {
			*checked_until = 0;
			return true;
		}
		*checked_until = check_chain(target, &stack, frame->sp, frame->fp);
	}
	if (frame->fp > *checked_until ||
	    !read_record(target, &stack, frame->sp, frame->fp, &record))
		return false;
	/* The JVM's interpreter pushes return addresses itself, but never to enter a module. */
	if (frame->fp < *checked_until && target->is_module_code(target, frame->pc - 1) &&
	    !call_site_decode(target, record.return_address, &call))
		return false;
	*frame = (struct frame_position){ record.return_address, frame->fp + MACHINE_FRAME_RECORD,
					  record.caller_fp };
	return true;
}
