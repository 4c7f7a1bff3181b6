/*
 * Each instruction keeps its length and its offset, so that an address in a trampoline is easy to
 * map back. One that cannot do its work from there jumps to a detour after the others, which does.
 */
#include "planner/move.h"

#define OPCODE_JUMP 0xe9
#define OPCODE_SHORT_JUMP 0xeb
#define SHORT_JUMP_SIZE 2

/* The bits of the ModRM byte that turn an indirect call into an indirect jump. */
#define CALL_TO_JUMP (2 << 3 ^ 4 << 3)

struct move {
	const ModuleCode *code;
	struct patch_entry *entry;
	uint64_t site;
	size_t size; /* Of the code so far. It may exceed the room, and the move then fails. */
	Decoded moved[PATCH_JUMP_SIZE];
	size_t count;
};

static void put(struct move *move, const void *bytes, size_t size)
{
	if (move->size + size <= PATCH_CODE_SIZE)
		memcpy(move->entry->code + move->size, bytes, size);
	move->size += size;
}

/* Points the displacement at @offset, in the instruction that was put last, at @target. */
static void aim(struct move *move, size_t offset, uint64_t target)
{
	int32_t displacement = target - (move->site + move->size);

	if (move->size > PATCH_CODE_SIZE)
		return;
	memcpy(move->entry->code + offset, &displacement, sizeof displacement);
	move->entry->displacements |= UINT64_C(1) << offset;
}

static void put_jump(struct move *move, uint64_t target)
{
	put(move, (uint8_t[PATCH_JUMP_SIZE]){ OPCODE_JUMP }, PATCH_JUMP_SIZE);
	aim(move, move->size - sizeof(int32_t), target);
}

static uint64_t target_of(const Decoded *decoded)
{
	const ZydisDecodedInstruction *info = &decoded->info;

	return decoded_is_rip_relative(info)
		       ? decoded->address + info->length + info->raw.disp.value
		       : decoded_branch_target(info, decoded->address);
}

static void put_copy(struct move *move, const Decoded *decoded)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	size_t start = move->size;

	put(move, decoded->bytes, info->length);
	if (decoded_is_rip_relative(info))
		aim(move, start + info->raw.disp.offset, target_of(decoded));
	else if (info->raw.imm[0].is_relative && info->raw.imm[0].size == 32)
		aim(move, start + info->raw.imm[0].offset, target_of(decoded));
}

static bool is_call(const Decoded *decoded)
{
	return decoded->info.meta.category == ZYDIS_CATEGORY_CALL;
}

/*
 * The callee must return to the function itself, which has the unwind data and the exception
 * handlers. So the detour pushes that address, and jumps. It begins with a call that is thrown
 * away, or the CPU would mispredict every return from here on up.
 */
static void put_call_detour(struct move *move, const Decoded *call)
{
	static const uint8_t start[] = {
		0xe8, 0x01, 0x00, 0x00, 0x00, 0xcc, /* call 1f; int3 */
		0x48, 0x8d, 0x64, 0x24, 0x08,       /* 1: lea 8(%rsp), %rsp */
		0xff, 0x35,                         /* push RESUME(%rip) */
	};

	put(move, start, sizeof start);

	int32_t to_resume = offsetof(struct patch, resume) -
			    (offsetof(struct patch, entry.code) + move->size + sizeof to_resume);

	put(move, &to_resume, sizeof to_resume);
	if (call->info.raw.imm[0].is_relative) {
		put_jump(move, target_of(call));
		return;
	}
	put_copy(move, call);
	if (move->size <= PATCH_CODE_SIZE)
		move->entry->code[move->size - call->info.length + call->info.raw.modrm.offset] ^=
			CALL_TO_JUMP;
}

static void put_detour(struct move *move, const Decoded *decoded)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	size_t offset = decoded->address - move->site;
	uint8_t *moved = move->entry->code + offset;

	if (is_call(decoded)) {
		moved[0] = OPCODE_SHORT_JUMP;
		moved[1] = move->size - (offset + SHORT_JUMP_SIZE);
		put_call_detour(move, decoded);
	} else if (info->raw.imm[0].is_relative && info->raw.imm[0].size == 8) {
		moved[info->raw.imm[0].offset] = move->size - (offset + info->length);
		put_jump(move, target_of(decoded));
	}
}

static bool can_move(const struct move *move, const Decoded *decoded)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	const ZydisDecodedOperand *first = &decoded->operands[0];

	/* A thread would block or trap in the trampoline, where no other unwinder finds its way. */
	if (info->meta.category == ZYDIS_CATEGORY_SYSCALL ||
	    info->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
	    info->mnemonic == ZYDIS_MNEMONIC_UD2 || info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return false;
	if (info->attributes & ZYDIS_ATTRIB_IS_RELATIVE &&
	    (target_of(decoded) < move->code->start || target_of(decoded) > move->code->end ||
	     info->address_width != 64 ||
	     (info->raw.imm[0].is_relative && info->raw.imm[0].size == 16)))
		return false;
	/* A call must return to beyond the patch, and the detour's push moves the stack pointer. */
	return !is_call(decoded) ||
	       (decoded->address + info->length >= move->site + PATCH_JUMP_SIZE &&
		!(first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		  first->mem.base == ZYDIS_REGISTER_RSP));
}

static bool never_goes_on(const Decoded *decoded)
{
	return decoded->info.meta.category == ZYDIS_CATEGORY_RET ||
	       decoded->info.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

/* A function that is shorter than a jump may be followed by enough padding. */
static bool is_padding(const ModuleCode *code, uint64_t start, uint64_t end)
{
	Decoded decoded;

	for (uint64_t at = start; at < end; at += decoded.info.length) {
		if (!module_code_decode(code, at, &decoded) ||
		    (decoded.info.mnemonic != ZYDIS_MNEMONIC_NOP &&
		     decoded.info.mnemonic != ZYDIS_MNEMONIC_INT3))
			return false;
	}
	return elf_file_function_before(code->binary->elf, end - 1) < start;
}

static enum patch_outcome choose_instructions(struct move *move, uint64_t function_end)
{
	uint64_t at = move->site, needed = move->site + PATCH_JUMP_SIZE;

	while (at < needed) {
		Decoded *decoded = &move->moved[move->count++];

		if (at >= function_end)
			return PATCH_TOO_SHORT;
		if (!module_code_decode(move->code, at, decoded) || !can_move(move, decoded))
			return PATCH_UNMOVABLE;
		move->entry->starts |= 1 << (at - move->site);
		at += decoded->info.length;
		if (at < needed && never_goes_on(decoded)) {
			if (!is_padding(move->code, at, needed))
				return at < function_end ? PATCH_JUMPED_INTO : PATCH_TOO_SHORT;
			at = needed;
		}
	}
	move->entry->moved_size = at - move->site;
	return PATCH_APPLIED;
}

static void put_code(struct move *move)
{
	for (size_t i = 0; i < move->count; i++) {
		if (is_call(&move->moved[i]))
			move->size += move->moved[i].info.length;
		else
			put_copy(move, &move->moved[i]);
	}
	put_jump(move, move->site + move->entry->moved_size);
	for (size_t i = 0; i < move->count; i++)
		put_detour(move, &move->moved[i]);
}

enum patch_outcome move_first_instructions(const ModuleCode *code, const Targets *targets,
					   const Request *request, struct patch_entry *entry)
{
	const ElfSymbol *symbol = request->symbol;
	struct move move = { .code = code, .entry = entry, .site = symbol->start };
	Decoded first;
	size_t available;

	if (!module_code_is_text(code, symbol->start) ||
	    !module_code_decode(code, symbol->start, &first))
		return PATCH_UNMOVABLE;
	if (first.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		move.site += first.info.length;
	*entry = (struct patch_entry){ .function = symbol->start,
				       .data = request->data,
				       .kind = request->kind,
				       .stack_words = request->stack_words,
				       .site_offset = move.site - symbol->start };

	enum patch_outcome outcome = choose_instructions(&move, symbol->end);
	uint64_t moved_end = move.site + entry->moved_size;

	if (outcome != PATCH_APPLIED)
		return outcome;
	if (targets_next(targets, symbol->start + 1, moved_end) != moved_end)
		return PATCH_JUMPED_INTO;
	put_code(&move);

	const uint8_t *original = module_code_bytes(code, move.site, &available);
	uint64_t limit = MIN(symbol->end, move.site + MIN(available, PATCH_ORIGINAL_SIZE));

	/* Another function may begin at any target, and be patched there. */
	entry->original_size = targets_next(targets, moved_end, limit) - move.site;
	memcpy(entry->original, original, entry->original_size);
	return move.size <= PATCH_CODE_SIZE ? PATCH_APPLIED : PATCH_UNMOVABLE;
}
