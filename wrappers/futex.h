/* Records the futex calls that a program makes through syscall(). */
#pragma once

#include <stdint.h>

/*
 * Makes the call, and takes its arguments where syscall() has them, with the caller in place of the
 * number. Of the drop-in's libraries only the pthread wrapper has it, so that a call that passes
 * through all of them is recorded once.
 */
__attribute__((weak, visibility("hidden"))) long
futex_call(uintptr_t caller, long word, long op, long value, long timeout, long word2, long value3);
