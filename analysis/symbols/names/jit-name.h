/* Takes apart the names that V8, Python and the JVM give to generated code in their perf maps. */
#pragma once

#include <glib.h>

#include "analysis/symbols/names/place.h"

/* Any other name is taken as that of a function. The result's texts are interned in @strings. */
CodePlace jit_name_parse(GStringChunk *strings, const char *name);
