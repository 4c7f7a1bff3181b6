/* Withdraws symbols from this library's exports at run time, as if it had never had them. */
#pragma once

#include <stdbool.h>

/* Callers that are already bound to them stay bound. Does nothing if the table is not writable. */
void exports_withdraw(bool (*is_unwanted)(const char *name));
