/*
 * Passes a request to weft's library in a running process, and first loads the library there if
 * need be. weft/attach.h describes the requests.
 *
 * A child process does the work, so that it is finished even if weft is killed or suspended.
 */
#pragma once

#include "attach/library.h"
#include "weft/attach.h"

enum injection {
	INJECTION_DONE,
	INJECTION_FAILED,  /* The error's message completes "the process was left alone, as ...". */
	INJECTION_REFUSED, /* The error's message has the cause and the cure. */
};

/* Fails if weft cannot attach on this machine's architecture. */
bool injector_check_machine(GError **error);

/* Fails if the process has a seccomp filter that weft will be unable to judge. */
bool injector_check_filters(const RemoteProcess *process, GError **error);

/* @helpers is the folder in which the collector is installed. */
enum injection injector_send(pid_t pid, const Library *library, const char *helpers,
			     const struct attach_request *request, GError **error);
