/* Forks children that wait at once, most of them before the drop-in's drain has had the CPU. */
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHILDREN 20

int main(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		if (fork() == 0) {
			sem_t never;

			sem_init(&never, 0, 0);
			sem_timedwait(&never, &(struct timespec){ 0 });
			exit(0);
		}
		wait(NULL);
	}
	return 0;
}
