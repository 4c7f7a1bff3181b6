// The same as fork_locked_heap, with handlers that are registered before any library's.
#define EARLY
#include "fork_locked_heap.c" // NOLINT(bugprone-suspicious-include)
