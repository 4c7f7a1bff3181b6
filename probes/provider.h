/*
 * The settings that every provider here shares. Each has a source file of its own, because
 * LTTNG_UST_TP_IP_PARAM applies to all events created while it is set.
 *
 * The classic providers repeat the names, fields, types, log levels and even the argument names
 * of LTTng-UST 2.13's helpers: readers depend on the former, and liblttng-ust compares the latter.
 */
#pragma once

/* Otherwise ours and those of LTTng's helpers would merge in a process that has both. */
#define LTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION
#define LTTNG_UST_TRACEPOINT_PROVIDER_HIDDEN_DEFINITION

/*
 * LTTng's headers define constructors that register the providers. They must run before the
 * drop-in's own, whatever the linker does. Newer LTTng-UST gives them a priority, and these two
 * macros do the same for 2.13. So a file that includes this one can have no constructor of its own.
 */
#include <lttng/ust-compiler.h>

#ifndef LTTNG_UST_CONSTRUCTOR_PRIO
#define constructor constructor(150)
#define destructor destructor(150)
#endif
