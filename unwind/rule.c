#include "unwind/rule.h"

#include "unwind/cfi.h"
#include "unwind/expression.h"

static uint32_t pack(enum rule_kind kind, uint32_t slot, uint32_t offset)
{
	return (uint32_t)kind << 24 | slot << 16 | offset;
}

/* Converts @size to words. Returns 0 unless it is a whole number of them, from 1 to @max. */
static uint32_t in_words(int64_t size, uint32_t max)
{
	if (size <= 0 || size % MACHINE_WORD || size / MACHINE_WORD > max)
		return 0;
	return size / MACHINE_WORD;
}

/* Each of the following functions returns 0 if the row does not fit its kind of rule. */

static uint32_t pack_plain(const struct cfi_row *row, uint8_t slot)
{
	uint32_t offset = in_words(row->cfa_offset, UINT16_MAX);

	if (offset && row->cfa_register == MACHINE_SP)
		return pack(RULE_FROM_SP, slot, offset);
	if (offset && row->cfa_register == MACHINE_FP)
		return pack(RULE_FROM_FP, slot, offset);
	return 0;
}

#if MACHINE_HAS_LINK_REGISTER

/* Only the row that cfi.c makes for a trampoline has MACHINE_PC as its return column. */
static uint32_t signal_rule(const struct cfi_row *row)
{
	return row->return_column == MACHINE_PC ? pack(RULE_SIGNAL, 0, 0) : 0;
}

static uint32_t leaf_rule(const struct cfi_row *row)
{
	uint32_t size = in_words(row->cfa_offset, UINT8_MAX);

	if (row->cfa_register != MACHINE_SP || row->how[MACHINE_FP] != CFI_UNCHANGED ||
	    (row->cfa_offset && !size))
		return 0;
	return pack(RULE_LEAF, size, 0);
}

static uint32_t plain_rule(const struct cfi_row *row)
{
	int64_t from_cfa = row->operand[MACHINE_RETURN];
	int64_t from_base = row->cfa_offset + from_cfa;
	bool saves_fp = row->how[MACHINE_FP] != CFI_UNCHANGED;

	if (from_cfa >= 0 || from_cfa % MACHINE_WORD || from_base < 0)
		return 0;
	if (saves_fp && (row->how[MACHINE_FP] != CFI_AT_OFFSET ||
			 row->operand[MACHINE_FP] != from_cfa - MACHINE_WORD))
		return 0;

	int64_t slot = (from_cfa / MACHINE_WORD >= INT8_MIN ? from_cfa : from_base) / MACHINE_WORD;
	uint32_t rule = slot <= INT8_MAX ? pack_plain(row, slot) : 0;

	return rule && saves_fp ? rule | RULE_SAVES_FP : rule;
}

static uint32_t call_rule(const struct cfi_row *row)
{
	if (row->cfa_is_expression || row->return_column != MACHINE_RETURN ||
	    row->how[MACHINE_SP] != CFI_UNCHANGED)
		return 0;
	if (row->how[MACHINE_RETURN] == CFI_UNCHANGED)
		return leaf_rule(row);
	return row->how[MACHINE_RETURN] == CFI_AT_OFFSET ? plain_rule(row) : 0;
}

#else

static bool cfa_is_saved_at(const struct cfi_row *row, unsigned base, int64_t *offset)
{
	if (!row->cfa_is_expression)
		return false;

	struct bytes code = cfi_expression(row, row->cfa_expression);

	return expression_is_offset(&code, base, true, offset);
}

static bool is_saved_at(const struct cfi_row *row, unsigned column, unsigned base, int64_t expected)
{
	if (row->how[column] != CFI_AT_EXPRESSION)
		return false;

	struct bytes code = cfi_expression(row, row->operand[column]);
	int64_t offset;

	return expression_is_offset(&code, base, false, &offset) && offset == expected;
}

static uint32_t signal_rule(const struct cfi_row *row)
{
	if (is_saved_at(row, MACHINE_SP, MACHINE_SP, MACHINE_SIGNAL_SP) &&
	    is_saved_at(row, MACHINE_FP, MACHINE_SP, MACHINE_SIGNAL_FP) &&
	    is_saved_at(row, MACHINE_PC, MACHINE_SP, MACHINE_SIGNAL_PC))
		return pack(RULE_SIGNAL, 0, 0);
	return 0;
}

static uint32_t realigned_rule(const struct cfi_row *row)
{
	int64_t offset;

	if (!cfa_is_saved_at(row, MACHINE_FP, &offset) || offset < INT32_MIN ||
	    !is_saved_at(row, MACHINE_FP, MACHINE_FP, 0))
		return 0;

	uint32_t slot = in_words(-offset, UINT8_MAX);

	return slot ? pack(RULE_REALIGNED, slot, 0) : 0;
}

static uint32_t plain_rule(const struct cfi_row *row)
{
	uint32_t slot = RULE_FP_UNCHANGED;

	if (row->how[MACHINE_FP] == CFI_AT_OFFSET) {
		/* A slot this close to a valid CFA is at worst in the red zone. */
		slot = in_words(-(int64_t)row->operand[MACHINE_FP],
				MACHINE_RED_ZONE / MACHINE_WORD);
		if (!slot || slot == RULE_FP_UNCHANGED)
			return 0;
	} else if (row->how[MACHINE_FP] != CFI_UNCHANGED) {
		return 0;
	}
	return pack_plain(row, slot);
}

static uint32_t call_rule(const struct cfi_row *row)
{
	if (row->how[MACHINE_SP] != CFI_UNCHANGED || row->how[MACHINE_PC] != CFI_AT_OFFSET ||
	    row->operand[MACHINE_PC] != -MACHINE_WORD)
		return 0;
	return row->cfa_is_expression ? realigned_rule(row) : plain_rule(row);
}

#endif

uint32_t rule_derive(const struct unwind_target *target, uintptr_t address, bool *cacheable)
{
	struct cfi_row row;

	if (!cfi_find_row(target, address, &row, cacheable))
		return pack(RULE_NO_DATA, 0, 0);
	if (row.how[row.return_column] == CFI_UNDEFINED)
		return pack(RULE_OUTERMOST, 0, 0);

	uint32_t rule = row.is_signal_frame ? signal_rule(&row) : call_rule(&row);

	return rule ? rule : pack(RULE_GENERAL, 0, 0);
}
