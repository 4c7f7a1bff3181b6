/*
 * Keeps two kinds of work apart, where a lock would not do because either may block, be cancelled
 * or hold a lock that the other needs. Each side increments its own counter and then reads the
 * other's. On a conflict one side backs off, and each waits for at most @limit_ns.
 */
#pragma once

#include <stdint.h>

void exclusion_enter_or_back_off(uint32_t *own, uint32_t *other, uint64_t limit_ns);
void exclusion_enter(uint32_t *own, uint32_t *other, uint64_t limit_ns);
void exclusion_leave(uint32_t *own);
