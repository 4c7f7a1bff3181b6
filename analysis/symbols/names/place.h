/* Describes what lies at an address in a binary: a function and its source line, or a variable. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Says whether a function shares its code with others. icf.h explains how that happens. */
typedef enum {
	FOLDING_NONE,
	FOLDING_RESOLVED,   /* The code is shared, and the function that ran is known. */
	FOLDING_NAMED,      /* The function is known, but the calls inlined into it are not. */
	FOLDING_UNRESOLVED, /* Any of the functions may have run. */
} Folding;

typedef enum {
	CODE_NATIVE,
	CODE_SCRIPT,  /* Generated code, for a function of the program. */
	CODE_RUNTIME, /* Generated code that is the runtime's own, or its standard library's. */
} CodeOrigin;

/* Describes one function at an address. An address has several where calls were inlined. */
typedef struct {
	const char *function;  /* Demangled and qualified, without parameters; NULL if unknown. */
	const char *signature; /* The name with its parameters, which tell overloads apart. */
	uint64_t offset;       /* From the start of the symbol. It is set when @file is NULL. */
	const char *file;      /* Absolute where the debug information allows; NULL if unknown. */
	unsigned line;
	bool inlined;     /* The function was inlined into that of the next place. */
	bool is_rust;     /* Its name has Rust's mangling. */
	bool has_aliases; /* Other symbols start at the same address as the function's. */
	Folding folding;
	CodeOrigin origin;
} CodePlace;

/* Describes an address inside a variable, down to the lock that starts there. */
typedef struct {
	const char *name;    /* Demangled, with members and indices: "stripes[3].lock". */
	const char *pattern; /* The name without its indices: "stripes[*].lock". */
	uint64_t offset;     /* The address's offset in what @name names. */
	const char *file;    /* Where the variable is defined; NULL if unknown. */
	unsigned line;
} DataPlace;
