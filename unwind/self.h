/* The calling process as a target for the unwinder. All of this is safe in a signal handler. */
#pragma once

#include "unwind/target.h"

extern const struct unwind_target self_target __attribute__((visibility("hidden")));

/* Returns whether @address lies in libc or in the dynamic linker. */
bool self_is_in_glibc(uintptr_t address);
