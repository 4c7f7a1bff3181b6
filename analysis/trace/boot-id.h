/* What tells apart two machines of one name: LTTng makes the boot id its clock's UUID. */
#pragma once

#include "analysis/trace/event.h"
