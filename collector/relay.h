/*
 * Notices that the relay has gone. LTTng tells nobody until the session is destroyed, so the
 * collector keeps an idle connection of its own to the relay's control port.
 */
#pragma once

#include "session/plan.h"

/* Returns the connection, which becomes readable when it breaks, or -1. Waits for no answer. */
int relay_connect(const Plan *plan);

/* For when the connection has broken, which a firewall may also cause. Asks LTTng. */
bool relay_is_gone(const Plan *plan);
