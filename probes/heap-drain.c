#include "probes/drain-state.h"
#include "probes/weft.h"

const struct drain_subject heap_drain = { 0 };
