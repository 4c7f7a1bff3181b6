// Closes every descriptor above 2 in each further way that there is, then opens files of its own.
// Those files must get the lowest numbers, and stay open and empty.
// allocates: 70001 x 6
#include "descriptors.h"

static void close_all(int method)
{
	int list[DESCRIPTORS_MAX];
	int count = list_descriptors(list);

	if (method == 0)
		closefrom(3);
	if (method == 1)
		CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0);
	if (method == 2)
		CHECK(close_range(3, ~0U, CLOSE_RANGE_UNSHARE) == 0);
	for (int i = 0; i < count; i++) {
		FILE *stream;

		if (method == 3)
			close(list[i]);
		if (method == 4)
			syscall(SYS_close, list[i]);
		if (method == 5 && (stream = fdopen(list[i], "w")))
			fclose(stream);
	}
}

static void close_and_reopen(int method)
{
	int files[32];

	CHECK(dup2(0, 9) == 9);
	close_all(method);
	CHECK(method == 5 || fcntl(9, F_GETFD) < 0);
	close(9);
	for (int i = 0; i < COUNT(files); i++)
		CHECK((files[i] = memfd_create("data", 0)) == 3 + i);
	expect_left_alone(files, COUNT(files));
	leave_mark(70001);
}

int main(void)
{
	in_children(close_and_reopen, 6, 0);
	puts("ok");
}
