#include "analysis/model/subject.h"

const Subject cpu_subject = { 0 };
