#include "analysis/journal/journal.h"

#include "analysis/model/subject.h"

void journal_add(Image *image, const RawMoment *moment)
{
	(void)image;
	(void)moment;
}

const Subject journal_subject = { 0 };
