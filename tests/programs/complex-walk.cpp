/* Spends its time in the standard library, nearly all of it inlined into a loop of a few lines. */
#include <complex>
#include <cstdio>
#include <ctime>
#include <random>

int main()
{
	std::mt19937 engine(1);
	std::uniform_real_distribution<double> uniform(-1e5, 1e5);
	double sum = 0;

	while (std::clock() < CLOCKS_PER_SEC) {
		for (int i = 0; i < 2000000; i++) {                               /* loops */
			std::complex<double> z(uniform(engine), uniform(engine)); /* draws */

			sum += std::abs(z); /* measures */
		}
	}
	std::printf("%g\n", sum);
}
