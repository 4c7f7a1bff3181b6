// Puts a file of its own on every number in /proc/self/fd, with dup2, dup3 and the system call.
// Each call must succeed, and the files must stay open and empty.
// allocates: 70001 x 3
#include "descriptors.h"

static void replace_all(int method)
{
	int list[DESCRIPTORS_MAX];
	int count = list_descriptors(list);
	int file = memfd_create("data", 0);

	for (int i = 0; i < count; i++) {
		if (method == 0)
			CHECK(dup2(file, list[i]) == list[i]);
		else if (method == 1)
			CHECK(dup3(file, list[i], O_CLOEXEC) == list[i]);
		else
			CHECK(syscall(SYS_dup3, file, list[i], 0) == list[i]);
	}
	expect_left_alone(list, count);
	leave_mark(70001);
	for (int i = 0; i < count; i++)
		CHECK(close(list[i]) == 0);
}

int main(void)
{
	in_children(replace_all, 3, 0);
	puts("ok");
}
