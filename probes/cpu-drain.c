#include "probes/drain-state.h"
#include "probes/weft.h"

const struct drain_subject cpu_drain = { 0 };
