// Evaluates expressions, some of which throw through recursion, tail calls and destructors.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <unistd.h>

#include "script.h"

namespace calculator
{

static volatile int depth;

struct Scope {
	KEEP Scope()
	{
		depth = depth + 1;
	}
	KEEP ~Scope()
	{
		depth = depth - 1;
	}
};

class Parser
{
	const char *at;

	KEEP long fail(const char *why)
	{
		throw std::runtime_error(std::string(why) + " at '" + at + "'");
	}

	KEEP long divide(long left, long right)
	{
		return right ? left / right : fail("division by zero");
	}

	KEEP long atom()
	{
		Scope scope;

		if (*at >= '0' && *at <= '9')
			return *at++ - '0';
		if (*at++ != '(')
			return fail("no number");

		long value = sum();

		return *at++ == ')' ? value : fail("no bracket");
	}

	KEEP long quotient()
	{
		long value = atom();

		return *at == '/' ? (at++, divide(value, quotient())) : value;
	}

	KEEP long sum()
	{
		long value = quotient();

		while (*at == '+') {
			at++;
			value += quotient();
		}
		return value;
	}

public:
	KEEP long evaluate(const char *text)
	{
		at = text;
		try {
			return sum();
		} catch (const std::runtime_error &) {
			Scope scope;

			throw;
		}
	}
};

} // namespace calculator

int main()
{
	for (int round = 0; round < 20; round++) {
		for (const char *text :
		     { "1+(8/2)", "((4/(1+1))+3)/0", "(((1+x)))", "(7", "(9/0)" }) {
			try {
				printf("%ld\n", calculator::Parser().evaluate(text));
			} catch (const std::exception &error) {
				printf("%s, depth %d\n", error.what(), calculator::depth);
			}
		}
	}
	// No hook runs after the last exception, and yet this time belongs to none of the
	// functions.
	usleep(300000);
	return 0;
}
