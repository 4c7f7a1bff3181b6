// Puts a file of its own on every number from 3 to 1023, open or not.
// Each call must succeed, even if that leaves no number for anybody else.
#include "descriptors.h"

int main(void)
{
	int files[1021];
	int file = memfd_create("data", 0);

	for (int i = 0; i < COUNT(files); i++)
		CHECK((files[i] = dup2(file, 3 + i)) == 3 + i);
	wait_once();
	expect_left_alone(files, COUNT(files));
	puts("ok");
}
