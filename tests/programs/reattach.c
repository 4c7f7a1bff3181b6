/*
 * Attaches to itself and detaches as often as its last argument says, while its threads lock,
 * allocate, make instrumented calls, and come and go. It fails if a result is wrong, or if the
 * rounds leave anything behind. The other arguments are the library and a value of
 * HANDOVER_VARIABLE.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdatomic.h>

#include "cases.h"
#include "weft/attach.h"

#define WORKERS 3
#define WARM_UP_ROUNDS 20
#define GROWTH_MAX_KIB 1024

struct footprint {
	long mapped_kib;
	long resident_kib;
	int descriptors;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t running = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static long total;
static atomic_long expected;
static atomic_bool is_done;

static void *count(void *unused)
{
	for (int i = 0; i < 200; i++) {
		long *volatile block = malloc(sizeof *block + i);

		*block = 1;
		pthread_mutex_lock(&lock);
		total += *block;
		pthread_mutex_unlock(&lock);
		free(block);
	}
	expected += 200;
	return unused;
}

static void *work(void *starts_threads)
{
	while (!is_done) {
		pthread_rwlock_rdlock(&running);
		if (starts_threads)
			join(start(count, NULL));
		count(NULL);
		pthread_rwlock_unlock(&running);
		usleep(100);
	}
	return NULL;
}

static long read_status(const char *key)
{
	char text[4096] = "";
	FILE *file = fopen("/proc/self/status", "r");

	CHECK(file && fread(text, 1, sizeof text - 1, file) && strstr(text, key));
	fclose(file);
	return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static bool has_timers(void)
{
	FILE *file = fopen("/proc/self/timers", "r");
	bool found = file && fgetc(file) != EOF;

	if (file)
		fclose(file);
	return found;
}

static void repeat(AttachFunction *attach, struct attach_request *request, long rounds)
{
	for (long i = 0; i < 2 * rounds; i++) {
		int error;

		request->action = i % 2 ? ATTACH_STOP : ATTACH_START;
		while ((error = attach(request)) == EAGAIN)
			usleep(100);
		CHECK(error == 0);
		usleep(i * 7919 % 2000);
	}
}

static struct footprint measure(AttachFunction *attach, struct attach_request *request)
{
	pthread_rwlock_wrlock(&running);
	/* What the threads that have exited leave behind is freed at the next attach. */
	repeat(attach, request, 1);

	struct footprint found = { read_status("VmSize:"),
				   read_status("RssAnon:") + read_status("RssShmem:"), 0 };
	DIR *folder = opendir("/proc/self/fd");

	while (readdir(folder))
		found.descriptors++;
	closedir(folder);
	CHECK(!has_timers());
	pthread_rwlock_unlock(&running);
	return found;
}

int main(int argc, char **argv)
{
	struct attach_request request = { .magic = ARENA_MAGIC };
	pthread_t workers[WORKERS];

	CHECK(argc == 4);
	snprintf(request.handover, sizeof request.handover, "%s", argv[2]);
	for (size_t i = 0; i < WORKERS; i++)
		workers[i] = start(work, (void *)(uintptr_t)(i == 0));

	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);

	CHECK(library);

	AttachFunction *attach = dlsym(library, ATTACH_FUNCTION);

	repeat(attach, &request, WARM_UP_ROUNDS);

	struct footprint before = measure(attach, &request);

	repeat(attach, &request, strtol(argv[3], NULL, 10) - WARM_UP_ROUNDS);

	struct footprint after = measure(attach, &request);

	printf("mapped %ld KiB more, resident %ld KiB more\n", after.mapped_kib - before.mapped_kib,
	       after.resident_kib - before.resident_kib);
	CHECK(after.mapped_kib < before.mapped_kib + GROWTH_MAX_KIB);
	CHECK(after.resident_kib < before.resident_kib + GROWTH_MAX_KIB);
	CHECK(after.descriptors == before.descriptors);
	is_done = true;
	for (size_t i = 0; i < WORKERS; i++)
		join(workers[i]);
	CHECK(total == expected);
	return 0;
}
