// control_loop() allocates 1,000 blocks and takes a mutex as often. It is a plugin, or with -DMAIN
// a program. -DALLOCATE=NAME makes it call another function than malloc().
#include <pthread.h>
#include <stdlib.h>

#ifdef ALLOCATE
void *ALLOCATE(size_t size);
#else
#define ALLOCATE malloc
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline, visibility("default"))) void control_loop(void)
{
	for (int i = 0; i < 1000; i++) {
		void *volatile block = ALLOCATE(64);

		free(block);
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
}

#ifdef MAIN
int main(void)
{
	control_loop();
	return 0;
}
#endif
