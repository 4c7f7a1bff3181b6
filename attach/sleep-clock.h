/*
 * Finds out how long a thread has been asleep, which the kernel does not say when it interrupts a
 * call such as epoll_wait().
 *
 * /proc shows when a thread last ran, by the scheduler's clock. Each CPU has its own, which lacks
 * the time that went to interrupts and to other virtual machines. A sleeping thread may have been
 * moved to another CPU, so every CPU's clock gives one possible answer, and the shortest is taken.
 */
#pragma once

#include "attach/remote-process.h"

/* Compares each CPU's clock with CLOCK_MONOTONIC, for which the calling thread visits it. */
void sleep_clock_calibrate(void);

/* Returns the scheduler's time at which the thread last ran, or 0. */
uint64_t sleep_clock_last_run(const RemoteProcess *process, pid_t tid);

/* Returns the least time that can have passed since @last_run. That is 0 if it is not known. */
uint64_t sleep_clock_elapsed_ns(uint64_t last_run);
