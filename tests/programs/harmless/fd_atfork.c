// Closes every descriptor above 2 in a pthread_atfork handler, in the child.
// The child must be able to open files of its own, and to exit normally.
// allocates: 70001 x 1
#include "descriptors.h"

static void close_all(void)
{
	closefrom(3);
}

static void use_a_file(int unused)
{
	int file = memfd_create("data", 0);

	(void)unused;
	CHECK(file == 3);
	expect_left_alone(&file, 1);
	leave_mark(70001);
}

int main(void)
{
	CHECK(pthread_atfork(NULL, NULL, close_all) == 0);
	in_children(use_a_file, 1, 0);
	puts("ok");
}
