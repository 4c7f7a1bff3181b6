/*
 * Notices when lttng-relayd has gone. LTTng reports that only when the session is destroyed, so the
 * collector keeps an idle connection of its own to the relay's control port.
 */
#pragma once

#include "session/plan.h"

/* Starts to connect, and returns the socket or -1. The socket becomes readable if it breaks. */
int relay_connect(const Plan *plan);
