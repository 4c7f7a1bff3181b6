/*
 * Sorts rows by one of their figures. The sort is stable, so to sort by several figures, sort by
 * the most important one last.
 */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

static inline int sort_compare_sizes(const void *first, const void *second, void *offset)
{
	uint64_t a = G_STRUCT_MEMBER(uint64_t, *(void *const *)first, GPOINTER_TO_SIZE(offset));
	uint64_t b = G_STRUCT_MEMBER(uint64_t, *(void *const *)second, GPOINTER_TO_SIZE(offset));

	return (a < b) - (a > b);
}

/* Sorts an array of pointers to @type by a uint64_t @member, the largest first. */
#define sort_by_size(array, type, member)                     \
	g_ptr_array_sort_with_data(array, sort_compare_sizes, \
				   GSIZE_TO_POINTER(offsetof(type, member)))
