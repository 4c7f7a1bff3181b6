/*
 * Recognizes a wait for a pthread mutex, rwlock or thread from outside, by the futex call and the
 * memory around its word. It is for waits that began before an attach, which no wrapper has seen.
 *
 * Static initializers and locks in shared files have made the fields that it reads a part of
 * glibc's ABI.
 */
#pragma once

#include "sampler/unwinder/stack-walk.h"
#include "weft/threads.h"

/*
 * @position must be in glibc. The result's address is 0 if the futex is something else. Its holder
 * is what the memory says, and may be no thread of the process.
 */
struct sampled_lock blocked_lock_read(int memory, const struct blocked_position *position);
