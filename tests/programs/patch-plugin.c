/* A library whose constructor already calls the function that is traced. */
#include "script.h"

static volatile int step = 1;

KEEP int traced_in_plugin(int value)
{
	return value + step;
}

__attribute__((constructor)) static void start_plugin(void)
{
	CHECK(traced_in_plugin(0) == 1);
}
