#include "analysis/model/subject.h"

const Subject heap_subject = { 0 };
