#include "probes/drain-state.h"
#include "probes/weft.h"

const struct drain_subject calls_drain = { 0 };
