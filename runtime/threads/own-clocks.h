/*
 * Reads the kernel's counters for the threads of the calling process. These functions make raw
 * system calls, so they keep errno and are not cancellation points. Call them only between
 * process_begin_system_calls() and process_end_system_calls().
 */
#pragma once

#include "weft/threads.h"

/* Whether the process has no other thread. */
bool own_thread_is_alone(void);

/*
 * Returns the calling thread's counters. Only a file in /proc has the runnable time, and another
 * thread could notice its descriptor or take its number. So that time is read only if
 * @may_open_file is set and the process has no other thread.
 */
struct thread_clocks own_clocks_read(bool may_open_file);

/* Returns another thread's running time, or nothing that is known if the thread has gone. */
struct thread_clocks own_clocks_of(int32_t tid);
