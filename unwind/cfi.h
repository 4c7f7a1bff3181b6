/*
 * Call frame information (CFI) describes a table that has a row for each machine instruction. A row
 * says how to compute the canonical frame address (CFA), which is the caller's stack pointer before
 * the call, and where the caller's registers are. This module builds one row by running the
 * instructions of an FDE (see fde.h).
 */
#pragma once

#include "unwind/bytes.h"
#include "unwind/target.h"

/* How to recover one of the caller's registers. */
enum cfi_how {
	CFI_UNCHANGED,
	CFI_UNDEFINED,
	CFI_AT_OFFSET,     /* It is saved at CFA + operand. */
	CFI_IS_OFFSET,     /* It equals CFA + operand. */
	CFI_IN_REGISTER,   /* The operand is the number of the register that holds it. */
	CFI_AT_EXPRESSION, /* It is saved at the address that cfi_expression(operand) computes. */
	CFI_IS_EXPRESSION, /* It equals what cfi_expression(operand) computes. */
};

/* The members are narrow because a row lives on the stack, which may be very small. */
struct cfi_row {
	const uint8_t *expression_base;
	int32_t cfa_offset;
	int32_t cfa_expression;
	int32_t operand[MACHINE_REGISTERS];
	uint8_t how[MACHINE_REGISTERS];
	uint8_t cfa_register; /* MACHINE_REGISTERS if it is not a tracked register. */
	uint8_t return_column;
	bool cfa_is_expression;
	bool is_signal_frame;
};

/* Returns false if @address has no valid unwind data. @cacheable is set as by fde_find(). */
bool cfi_find_row(const struct unwind_target *target, uintptr_t address, struct cfi_row *row,
		  bool *cacheable);

/* Returns the code of the DWARF expression that one of the row's operands refers to. */
struct bytes cfi_expression(const struct cfi_row *row, int32_t operand);
