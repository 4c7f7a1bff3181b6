/*
 * The settings that all of the providers share. Each provider has a source file of its own, because
 * LTTNG_UST_TP_IP_PARAM applies to every event that is created while it is set.
 *
 * The classic providers copy the event names, fields, types and log levels of LTTng-UST 2.13's
 * helpers, because readers depend on them. They also copy the argument names, because liblttng-ust
 * compares those.
 */
#pragma once

/* Without these, our tracepoints would merge with those of LTTng's helpers if both are loaded. */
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
