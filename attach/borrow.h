/* Makes a stopped thread load a library and call ATTACH_FUNCTION, and then gives the thread back.
 */
#pragma once

#include "attach/library.h"
#include "attach/stopped-thread.h"
#include "weft/attach.h"

struct errand {
	const Library *library;
	bool is_dependency; /* It is only loaded, because weft's own library needs it. */
	bool is_loaded;
	const struct attach_request *request;
};

enum borrow_result {
	BORROW_DONE,
	BORROW_AGAIN, /* Nothing has changed, and another moment or another thread may do. */
	BORROW_NOT_LOADED,
	BORROW_FAILED,
};

/*
 * The thread must be at a safe point. It is released in any case. The last two results come with an
 * error, which for BORROW_NOT_LOADED has dlerror()'s message, or is empty if only the function was
 * missing.
 */
enum borrow_result borrow_thread(struct stopped_thread *thread, const RemoteProcess *process,
				 const struct glibc *glibc, const struct errand *errand,
				 GError **error);
