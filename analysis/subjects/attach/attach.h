/* Says what a recording cannot know of a process that was already running. It has only notes. */
#pragma once

#include "analysis/profile/subject.h"

extern const Subject attach_subject;
