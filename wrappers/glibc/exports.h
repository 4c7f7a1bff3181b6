/* Takes symbols out of this library's exports, as if it had never had them. */
#pragma once

#include <stdbool.h>

/* What is already bound to them stays so. Nothing happens if the table cannot be written. */
void exports_withdraw(bool (*is_unwanted)(const char *name));
