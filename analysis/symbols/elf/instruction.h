/* Decodes as much of an x86-64 or aarch64 instruction as it takes to follow a function's paths. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define A64_SIZE 4
#define A64_LDR 0xf9400000
#define A64_LDR_MASK 0xffc00000

/* The instruction that sets a register is looked for this many instructions before its use. */
#define A64_LOOK_BACK 8

typedef enum {
	FLOW_UNKNOWN, /* The instruction could not be decoded. */
	FLOW_NEXT,
	FLOW_BRANCH, /* Control goes to the target, or to the next instruction. */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_TRAP,
} Flow;

typedef struct {
	Flow flow;
	unsigned size;
	uint64_t target;  /* 0 for a jump or a call through a pointer. */
	uint64_t operand; /* The fixed address of its operand in memory, or 0. */
} Instruction;

typedef struct {
	unsigned machine; /* As in the ELF header. */
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
} CodeSection;

/* The flow is FLOW_UNKNOWN if @address is outside @section, or if the machine is not supported. */
Instruction instruction_at(const CodeSection *section, uint64_t address);
