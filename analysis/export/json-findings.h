/* Deadlocks and inversions as the report has them. */
#pragma once

#include "analysis/export/json-put.h"

Converter convert_deadlock, convert_inversion;
