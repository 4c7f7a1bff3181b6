#include "analysis/model/subject.h"

const Subject calls_subject = { 0 };
