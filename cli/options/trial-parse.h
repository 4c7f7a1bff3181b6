/*
 * Finds the options that GLib's parser would accept and then lose: the first of two values for an
 * option that holds only one, and a number that cannot be told from leaving the option out.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Call it before the real parse, while the options' variables still have their first values.
 * Mistakes of other kinds are left for that parse to report.
 */
bool trial_parse_check(char **argv, const GOptionEntry *options, bool stop_at_operand,
		       GError **error);
