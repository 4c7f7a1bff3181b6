/* This header only includes event.h, which declares event_boot_id(). */
#pragma once

#include "analysis/trace/event.h"
