#include "unwind/call-site.h"

#ifdef __x86_64__

#define DIRECT_CALL 0xe8
#define INDIRECT_CALL 0xff
#define RIP_RELATIVE 0x15 /* The ModRM byte of "call *N(%rip)". */

/* Returns the size of an instruction that has a ModRM byte after its one byte of opcode. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;

	return 2 + has_sib + (mode == 1) + (mode == 2 || is_absolute ? 4 : 0);
}

bool call_site_decode(const struct unwind_target *target, uintptr_t return_address,
		      struct call_site *call)
{
	uint8_t code[8] = { 0 };
	const size_t longest = sizeof code - 1;
	int32_t distance;

	*call = (struct call_site){ 0 };
	if (!target->read_code(target, return_address - longest, code, longest))
		return false;
	__builtin_memcpy(&distance, &code[longest - 4], sizeof distance);
	if (code[longest - 6] == INDIRECT_CALL && code[longest - 5] == RIP_RELATIVE) {
		call->slot = return_address + distance;
		return true;
	}
	if (code[longest - 5] == DIRECT_CALL &&
	    target->is_module_code(target, return_address + distance)) {
		call->callee = return_address + distance;
		return true;
	}
	for (size_t at = 0; at + 2 <= longest; at++) {
		if (code[at] == INDIRECT_CALL && (code[at + 1] >> 3 & 7) == 2 &&
		    indirect_call_size(code[at + 1], code[at + 2]) == longest - at)
			return true;
	}
	/* Generated code may also call other generated code directly. */
	return code[longest - 5] == DIRECT_CALL &&
	       !target->is_module_code(target, return_address - 1);
}

#else

bool call_site_decode(const struct unwind_target *target, uintptr_t return_address,
		      struct call_site *call)
{
	uint32_t code;
	uintptr_t address = return_address - sizeof code;

	*call = (struct call_site){ 0 };
	if (address % sizeof code || !target->read_code(target, address, &code, sizeof code))
		return false;
	/* This is BL. The other pattern is BLR, with or without authentication. */
	if ((code & 0xfc000000) == 0x94000000)
		call->callee = address + (int64_t)((int32_t)(code << 6) >> 4);
	return call->callee || (code & 0xfefff000) == 0xd63f0000;
}

#endif
