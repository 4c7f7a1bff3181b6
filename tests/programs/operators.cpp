// Uses each form of new and delete once, with sizes from 1,088 up. As a plugin it may have its own.
#include <cstdint>
#include <iostream>
#include <new>

#include "script.h"

static void *volatile sink;
static int own_calls;

#ifdef OWN_OPERATORS
void *operator new(std::size_t size)
{
	own_calls++;
	return malloc(size);
}

void operator delete(void *block) noexcept
{
	free(block);
}
#endif

static NOINLINE void every_form()
{
	const auto wide = std::align_val_t(64);

	operator delete(sink = operator new(1088));
	operator delete[](sink = operator new[](1152));
	operator delete(sink = operator new(1216), 1216);
	operator delete[](sink = operator new[](1280), 1280);
	operator delete(sink = operator new(1344, std::nothrow), std::nothrow);
	operator delete[](sink = operator new[](1408, std::nothrow), std::nothrow);
	operator delete(sink = operator new(1472, wide), wide);
	operator delete[](sink = operator new[](1536, wide), wide);
	operator delete(sink = operator new(1600, wide), 1600, wide);
	operator delete[](sink = operator new[](1664, wide), 1664, wide);
	operator delete(sink = operator new(1728, wide, std::nothrow), wide, std::nothrow);
	operator delete[](sink = operator new[](1792, wide, std::nothrow), wide, std::nothrow);
	KEEP_FRAME();
}

static NOINLINE void run_out()
{
	static volatile std::size_t too_much = PTRDIFF_MAX / 2;

	CHECK(!operator new(too_much, std::nothrow));
	try {
		sink = operator new(too_much, std::align_val_t(64));
	} catch (const std::bad_alloc &) {
		return;
	}
	CHECK(false);
}

static NOINLINE void leak()
{
	sink = new char[777];
}

extern "C" void enter()
{
#ifndef OWN_OPERATORS
	run_out();
#endif
	every_form();
	leak();
	std::cout << (own_calls ? "own operators" : "ok") << std::endl;
}

int main()
{
	enter();
}
