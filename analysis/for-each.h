/*
 * Loops over GLib's containers, for code outside the traced process. Each declares its variable
 * with the type that it is given, and break and continue work as usual:
 *
 *	for_each_item(const LockRow *, row, rows)
 *		total += row->wait_ns;
 *
 * The outer loop of each macro runs once, and is there only to declare the position.
 */
#pragma once

#include <glib.h>

/* Goes over the pointers in a GPtrArray, which may grow meanwhile. */
#define for_each_item(type, item, array)                                                         \
	for (unsigned item##_index = 0, item##_once = 1; item##_once; item##_once = 0)           \
		for (type item;                                                                  \
		     item##_index < (array)->len && (item = (array)->pdata[item##_index], TRUE); \
		     item##_index++)

/* Points @item at each element of a GArray. @type is that of the pointer. */
#define for_each_element(type, item, array)                                                \
	for (unsigned item##_index = 0, item##_once = 1; item##_once; item##_once = 0)     \
		for (type item; item##_index < (array)->len &&                             \
				(item = (type)(void *)(array)->data + item##_index, TRUE); \
		     item##_index++)

#define for_each_in_table(type, item, table, key, value)                                         \
	for (GHashTableIter item##_iterator,                                                     \
	     *item##_once = (g_hash_table_iter_init(&item##_iterator, table), &item##_iterator); \
	     item##_once; item##_once = NULL)                                                    \
		for (type item; g_hash_table_iter_next(&item##_iterator, key, value);)

/* These go over a GHashTable, which must not change meanwhile. */
#define for_each_key(type, item, table) for_each_in_table(type, item, table, (void **)&item, NULL)
#define for_each_value(type, item, table) for_each_in_table(type, item, table, NULL, (void **)&item)
