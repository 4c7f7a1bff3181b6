/* Usage: duktape SCRIPT COUNT. Runs a script in so many new heaps, and prints the milliseconds. */
#include <duktape.h>
#include <stdio.h>

#include "bench/workload.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: duktape SCRIPT COUNT");

	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	for (long count = number_parse(argv[2]); count > 0; count--) {
		duk_context *context = duk_create_heap_default();

		if (duk_peval_string(context, argv[1]) != 0)
			errx(1, "%s", duk_safe_to_string(context, -1));
		duk_destroy_heap(context);
	}
	printf("%f\n", (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / 1e6);
	return 0;
}
