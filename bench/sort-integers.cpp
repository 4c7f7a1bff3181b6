/* Usage: sort-integers COUNT. Sorts random integers with std::sort; prints the milliseconds. */
#include <algorithm>
#include <vector>

#include "bench/workload.h"

static std::vector<int> numbers;

static double time_sort_ms()
{
	unsigned long state = 1;

	for (int &number : numbers) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		number = (int)(state >> 33);
	}

	long long began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	std::sort(numbers.begin(), numbers.end());
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / 1e6;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: sort-integers COUNT");
	numbers.resize(number_parse(argv[1]));
	keep_to_first_cpu();
	printf("%f\n", time_sort_ms());
	return 0;
}
