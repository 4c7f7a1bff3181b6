/* Adapts the collector's handover to a process that weft has not started, and that may be in a
 * container. */
#pragma once

#include "attach/library.h"
#include "weft/attach.h"

/* @handover is the value of HANDOVER_VARIABLE that a child of weft would get. */
struct attach_request start_request_make(const RemoteProcess *process, const Library *library,
					 const char *handover);
