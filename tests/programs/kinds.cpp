/*
 * quick_user() waits about 100 ms for slow_owner(), and prints how many nanoseconds it took. The
 * argument picks what it waits on. "mutex" is the control.
 */
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <future>
#include <latch>
#include <mutex>
#include <omp.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/spin_mutex.h>
#include <semaphore>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define KEEP __attribute__((noinline))

using Action = void (*)();

static std::mutex plain;
static std::promise<void> promise;
static std::latch latch(1);
static std::barrier barrier(2);
static std::atomic<int> flag;
static std::counting_semaphore<4> semaphore(1);
static omp_lock_t omp_lock;
static tbb::mutex tbb_mutex;
static tbb::spin_mutex tbb_spin;
static FILE *stream;

/* It is in shared memory, because the user of a record lock is another process. */
enum Step {
	STARTING,
	OWNED,
	WANTED
};
static struct Shared {
	std::atomic<Step> step;
	pid_t user_tid;
} * shared;

/*
 * These locks yield while they spin. On a busy machine each yield would cost a whole time slice,
 * and the user would get too little CPU time to be sampled, or to reach its sleep.
 */
extern "C" int sched_yield() noexcept
{
	return 0;
}

static void await_step(Step wanted)
{
	while (shared->step != wanted)
		usleep(500);
}

/* Whether the user is asleep, or has been spinning for long enough to be sampled. */
static bool is_user_waiting()
{
	std::string folder = "/proc/" + std::to_string(shared->user_tid);
	std::string tid, name, state;
	long running_ns = 0;

	std::ifstream(folder + "/stat") >> tid >> name >> state;
	std::ifstream(folder + "/schedstat") >> running_ns;
	return state == "S" || running_ns > 50000000;
}

static void linger()
{
	shared->step = OWNED;
	await_step(WANTED);
	while (!is_user_waiting())
		usleep(500);
	usleep(100000);
}

static void nothing()
{
}

template <auto &lock> static void locked(Action work)
{
	std::lock_guard hold(lock);

	work();
}

/* A description of its own, since flock belongs to that. */
static int reopen()
{
	char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(stream));
	return open(path, O_RDWR);
}

static void with_flock(Action work)
{
	int file = reopen();

	flock(file, LOCK_EX);
	work();
	flock(file, LOCK_UN);
	close(file);
}

static void with_fcntl(Action work)
{
	struct flock whole = { .l_type = F_WRLCK };

	fcntl(fileno(stream), F_SETLKW, &whole);
	work();
	whole.l_type = F_UNLCK;
	fcntl(fileno(stream), F_SETLK, &whole);
}

static void with_critical(Action work)
{
#pragma omp critical
	work();
}

/* A lock has only @own, which both sides call. An event has @use too, which waits for it. */
static const struct Kind {
	const char *name;
	void (*own)(Action work);
	Action use;
} kinds[] = {
	{ "mutex", locked<plain> },
	{ "future",
	  [](Action work) {
		  work();
		  promise.set_value();
	  },
	  [] { promise.get_future().wait(); } },
	{ "latch",
	  [](Action work) {
		  work();
		  latch.count_down();
	  },
	  [] { latch.wait(); } },
	{ "barrier",
	  [](Action work) {
		  work();
		  barrier.arrive_and_wait();
	  },
	  [] { barrier.arrive_and_wait(); } },
	{ "atomic",
	  [](Action work) {
		  work();
		  flag = 1;
		  flag.notify_all();
	  },
	  [] { flag.wait(0); } },
	{ "semaphore",
	  [](Action work) {
		  semaphore.acquire();
		  work();
		  semaphore.release();
	  } },
	{ "flockfile",
	  [](Action work) {
		  flockfile(stream);
		  work();
		  funlockfile(stream);
	  } },
	{ "flock", with_flock },
	{ "fcntl", with_fcntl },
	{ "omp-critical", with_critical },
	{ "omp-lock",
	  [](Action work) {
		  omp_set_lock(&omp_lock);
		  work();
		  omp_unset_lock(&omp_lock);
	  } },
	{ "tbb-mutex", locked<tbb_mutex> },
	{ "tbb-spin", locked<tbb_spin> },
};

KEEP void slow_owner(const Kind &kind)
{
	kind.own(linger);
	asm volatile("");
}

KEEP void quick_user(const Kind &kind)
{
	shared->user_tid = gettid();
	await_step(OWNED);

	auto start = std::chrono::steady_clock::now();

	shared->step = WANTED;
	kind.use ? kind.use() : kind.own(nothing);

	std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;

	dprintf(STDOUT_FILENO, "%ld\n", (long)waited.count());
}

static void run(const Kind &kind)
{
	if (kind.own != with_fcntl) {
		std::jthread user([&] { quick_user(kind); });

		slow_owner(kind);
	} else if (fork() == 0) {
		quick_user(kind);
	} else {
		slow_owner(kind);
		wait(nullptr);
	}
}

int main(int argc, char **argv)
{
	shared = new (mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared;
	stream = tmpfile();
	omp_init_lock(&omp_lock);
	for (const Kind &kind : kinds) {
		if (argc == 2 && strcmp(argv[1], kind.name) == 0) {
			run(kind);
			return 0;
		}
	}
	return 2;
}
