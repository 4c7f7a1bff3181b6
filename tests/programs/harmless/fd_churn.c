// Keeps closing and replacing low descriptors, until the file "stop" appears. Sessions that start
// meanwhile send descriptors to the process. Neither side may lose one to the other.
#include "descriptors.h"

int main(void)
{
	int file = memfd_create("data", 0);

	CHECK(file == 3 && mkdir("started", 0700) == 0);
	while (access("stop", F_OK) != 0) {
		for (int at = 4; at < 12; at++)
			close(at);
		CHECK(dup2(file, 4) == 4);
		CHECK(lseek(4, 0, SEEK_END) == 0);
		closefrom(4);
	}
	expect_left_alone(&file, 1);
	leave_mark(70001);
	puts("ok");
}
