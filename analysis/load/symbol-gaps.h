/* Says why some of a profile's frames lack names or lines, and why some stacks lack frames. */
#pragma once

#include "analysis/profile/profile.h"

void symbol_gaps_describe(Profile *profile);
