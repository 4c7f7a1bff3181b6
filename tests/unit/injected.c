/*
 * Takes the place of weft's library in tests/unit/injector.c. It changes all that a function may
 * change, and counts its calls. If the request has a handover, it also raises SIGUSR1.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

#include "weft/attach.h"

uint64_t injected_calls;

AttachFunction weft_attach;

int weft_attach(const struct attach_request *request)
{
	const volatile int *is_unsafe = dlsym(RTLD_DEFAULT, "borrowed_is_unsafe");

	if (request->magic != ARENA_MAGIC || *is_unsafe)
		abort();
	for (size_t size = 16; size < 4096; size += 400) {
		void *volatile block = malloc(size);

		free(block);
	}
	__asm__ volatile("pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm15, %%xmm15" ::: "xmm0", "xmm15");
	if (dlsym(RTLD_DEFAULT, "another_missing_symbol"))
		abort();
	if (*request->handover)
		raise(SIGUSR1);
	errno = EDOM;
	injected_calls++;
	return 0;
}
