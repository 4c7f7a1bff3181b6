#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a function shares its code with others; see folded.h. */
typedef enum {
	FOLDING_NONE,
	FOLDING_RESOLVED,   /* It does, and which one ran is known. */
	FOLDING_NAMED,      /* The same, but what was inlined into that one is not. */
	FOLDING_UNRESOLVED, /* It may be any of them. */
} Folding;

/* One function at an address. Several share an address where calls were inlined. */
typedef struct {
	const char *function;  /* Demangled and qualified, without parameters; NULL if unknown. */
	const char *signature; /* The same with its parameters, which tell overloads apart. */
	uint64_t offset;       /* From the start of the symbol; set when there is no file. */
	const char *file;      /* Absolute where the debug information allows; NULL if unknown. */
	unsigned line;
	bool inlined;     /* Into the next place. */
	bool is_rust;     /* By the mangling of its name. */
	bool has_aliases; /* Other symbols start where it does. */
	Folding folding;
} CodePlace;

/* What lies at an address in a variable, down to the lock that starts there. */
typedef struct {
	const char *name;    /* Demangled, with members and indices: "stripes[3].lock". */
	const char *pattern; /* The same for any element: "stripes[*].lock". */
	uint64_t offset;     /* Of the address within what is named; 0 if DWARF has the type. */
	const char *file;    /* Where the variable is defined; NULL if unknown. */
	unsigned line;
} DataPlace;
