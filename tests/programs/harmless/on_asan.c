// Runs under AddressSanitizer, which intercepts the same calls and must find nothing to report.
// build: -fsanitize=address
#include "allocator.h"

int main(void)
{
	exercise_allocator();
	start_busy_threads();
	stop_busy_threads();
	puts("ok");
}
