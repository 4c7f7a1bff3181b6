/* Records a new name at once, because the thread may exit before the next epoch reads it. */
#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "wrappers/glibc/real.h"

static void announce(int32_t tid, const char *name)
{
	struct name_entry name_entry = { .type = RECORD_THREAD_NAME, .tid = tid };
	struct guard guard;

	if (!guard_enter(&guard))
		return;

	void *entry = guard.slot ? ring_reserve(&guard.slot->ring, sizeof name_entry) : NULL;

	if (entry) {
		memcpy(name_entry.name, name, strnlen(name, sizeof name_entry.name - 1));
		memcpy(entry, &name_entry, sizeof name_entry);
		ring_commit(&guard.slot->ring, sizeof name_entry);
	}
	guard_leave(&guard);
}

WEFT_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
	int32_t tid = thread_id_of(thread);
	int result = REAL(pthread_setname_np)(thread, name);

	if (result == 0) {
		weft_thread_forget_name(tid);
		announce(tid, name);
	}
	return result;
}
