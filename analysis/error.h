/*
 * Errors outside the traced process. They gather context on their way up to main(), which prints
 * them.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WEFT_ERROR g_quark_from_static_string("weft")

enum error_code {
	ERROR_FAILED,
	ERROR_USAGE,
	ERROR_NO_PROGRAM,
	ERROR_CANNOT_EXECUTE,
};

/* Sets the error and evaluates to false, so that a caller can write "return fail(...)". */
#define fail_as(error, code, ...) (g_set_error(error, WEFT_ERROR, code, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)

/* The same for a function that returns a pointer. */
#define fail_null(error, ...) (g_set_error(error, WEFT_ERROR, ERROR_FAILED, __VA_ARGS__), NULL)
