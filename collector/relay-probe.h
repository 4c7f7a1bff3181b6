/*
 * Finds out whether lttng-relayd is there, with a connection of the collector's own. LTTng reports
 * a dead relay only when the session is destroyed, and can wait for a silent one without a limit.
 */
#pragma once

/*
 * Returns a socket once the relay at @url has answered on its control port, or -1 after a few
 * seconds. The socket becomes readable when the relay has gone.
 */
int relay_probe_connect(const char *url);
