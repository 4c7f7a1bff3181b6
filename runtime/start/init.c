#include "runtime/start/init.h"

bool runtime_init(int argc, char **argv, enum clock_source clock)
{
	return process_init(argc, argv, clock);
}
