// An optimized loop whose time is all in inlined and called code of the standard library.
#include <complex>
#include <cstdio>
#include <ctime>
#include <random>

int main()
{
	std::mt19937 engine;
	std::uniform_real_distribution<double> uniform(-1e5, 1e5);
	double sum = 0;

	while (std::clock() < CLOCKS_PER_SEC * 3 / 4) {
		for (int i = 0; i < 100000; i++) { /* loop */
			std::complex<double> point(uniform(engine), uniform(engine));

			sum += std::abs(point); /* measure */
		}
	}
	std::printf("%d\n", sum > 0);
}
