// Exceptions that skip ordinary, inlined and recursive calls; and two overloads.
#define FUNCTION static __attribute__((noinline))

static volatile int one = 1;
static volatile int sink;

FUNCTION void raise_it()
{
	if (one)
		throw 1;
}

FUNCTION void skipped()
{
	raise_it();
}

static inline __attribute__((always_inline)) void skipped_inline()
{
	raise_it();
}

FUNCTION void stack_user(int)
{
	volatile char room[2000];

	room[one] = 1;
	sink += room[one];
}

FUNCTION void stack_user(double)
{
	sink += 1;
}

FUNCTION void nest(int depth)
{
	if (depth == 0)
		raise_it();
	if (depth != 3) {
		nest(depth - 1);
		return;
	}
	try {
		nest(depth - 1);
	} catch (int) {
	}
}

int main() // NOLINT(bugprone-exception-escape): nest() catches what its last call throws.
{
	for (int i = 0; i < 20 * one; i++) {
		try {
			skipped();
		} catch (int) {
			stack_user(one);
		}
		try {
			skipped_inline();
		} catch (int) {
			stack_user(one * 0.5);
		}
		nest(5 * one);
	}
}
