/*
 * The collector's part in the waker table (see weft/wakers.h). It makes the table, and finds out
 * which Unix sockets are connected to each other, which a traced process could not do without a
 * descriptor.
 */
#pragma once

#include "weft/wakers.h"

/*
 * Returns the id of a new table's segment, which lasts while any process has it attached. If it
 * returns -1, each traced program shares a table with its forked children only.
 */
int waker_table_create(const char *recording);

/* Returns the table, or NULL if there is none. */
struct waker_table *waker_table_get(void);

/* Finds the peers that processes have asked for since the last call. */
void waker_table_answer(void);
