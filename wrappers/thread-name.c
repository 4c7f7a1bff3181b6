/* A thread reads its name once in an epoch, and one that is named may not live that long. */
#include "runtime/thread.h"
#include "wrappers/real.h"

WEFT_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
	int32_t tid = thread_id_of(thread);
	int result = REAL(pthread_setname_np)(thread, name);

	if (result == 0)
		weft_thread_forget_name(tid);
	return result;
}
