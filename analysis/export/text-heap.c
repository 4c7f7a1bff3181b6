#include "analysis/export/pen.h"

void text_print_heap(const Pen *pen, const Profile *profile)
{
	(void)pen;
	(void)profile;
}
