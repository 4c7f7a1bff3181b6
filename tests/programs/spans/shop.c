/* Usage: shop CASE... A program with tracepoints of its own, whose spans are known. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "spans/shop-events.h"

#include "spans/ros2-events.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

#include "cases.h"

#define STALL_MS 300
#define QUICK_REQUESTS 100
#define JOBS 3

#define begin(id, path) lttng_ust_tracepoint(shop, begin, id, path)
#define end(id) lttng_ust_tracepoint(shop, end, id)

void log_message(int round);

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_rotating;

static KEEP void allocate(size_t size)
{
	void *volatile block = malloc(size);

	free(block);
}

static KEEP void append(void)
{
	pthread_mutex_lock(&log_lock); /* appends */
	pthread_mutex_unlock(&log_lock);
}

static KEEP void handle_request(int id)
{
	begin(id, "/cart");
	allocate(getenv("LARGE") ? 50000 : 1000);
	append();
	end(id);
}

static KEEP void rotate_log(void)
{
	pthread_mutex_lock(&log_lock);
	sem_post(&is_rotating);
	await_waiter(&log_lock);
	sleep_ms(STALL_MS);
	pthread_mutex_unlock(&log_lock);
	KEEP_FRAME();
}

static void *rotate(void *unused)
{
	name_thread("rotator");
	begin(1120, "/rotate");
	rotate_log();
	end(1120);
	return unused;
}

/* Request 1121 waits for request 1120. Between the requests are a wait, a sleep and allocations. */
static void log_stall(void)
{
	for (int id = 0; id < QUICK_REQUESTS; id++) {
		handle_request(id);
		allocate(7777);
	}
	pthread_mutex_lock(&other_lock);

	pthread_t waiter = keep_waiting(&other_lock, HOLD_MS);

	pthread_mutex_unlock(&other_lock);
	join(waiter);
	sem_init(&is_rotating, 0, 0);

	pthread_t rotator = start(rotate, NULL);

	sem_wait(&is_rotating);
	handle_request(1121);
	join(rotator);
}

static KEEP void export_all(void)
{
	sleep_ms(100);
	KEEP_FRAME();
}

static void exports(void)
{
	for (int id = 0; id < 200; id++) {
		bool is_export = id % 40 == 7;

		begin(id, is_export ? "/export" : "/cart");
		if (is_export)
			export_all();
		end(id);
	}
}

static void *work_off_jobs(void *unused)
{
	name_thread("worker");
	for (int id = 1; id <= JOBS; id++) {
		sleep_ms(id == 1 ? STALL_MS : 1);
		end(id);
	}
	return unused;
}

/* Main begins the jobs, and a worker ends them in the same order. The first holds up the others. */
static void queue(void)
{
	for (int id = 1; id <= JOBS; id++)
		begin(id, "/job");
	join(start(work_off_jobs, NULL));
}

static void unpaired(void)
{
	end(1);
	end(2);
	begin(3, "/outer");
	begin(4, "/inner");
	end(4);
	end(3);
	begin(5, "/never");
}

static void odd_fields(void)
{
	begin(1, "a \"b\"=\033[2J\n\xff</script>");
	end(1);
	lttng_ust_tracepoint(shop, order, (short[]){ 1, -2, 3 });
	end(2);
}

/* Emits far more than small buffers hold, and pauses so that they are emptied now and then. */
static void flood(void)
{
	for (int id = 0; id < 100000; id++) {
		begin(id, "/flood");
		if (id % 2500 == 0)
			sleep_ms(2);
		end(id);
	}
}

/* It allocates one block in each round, and nothing else. */
static void logging(void)
{
	for (int i = 0; i < 100; i++) {
		log_message(i);
		begin(i, "/log");
		allocate(70001);
		end(i);
	}
}

static void run_callback(uintptr_t handle, int ms)
{
	lttng_ust_tracepoint(ros2, callback_start, (void *)handle);
	allocate(handle);
	if (ms)
		sleep_ms(ms);
	lttng_ust_tracepoint(ros2, callback_end, (void *)handle);
}

static void ros(void)
{
	lttng_ust_tracepoint(ros2, rclcpp_callback_register, (void *)0x10, "Talker::on_timer()");
	lttng_ust_tracepoint(ros2, rclcpp_callback_register, (void *)0x20,
			     "Listener::on_scan(Scan)");
	for (int i = 0; i < 20; i++) {
		run_callback(0x10, 0);
		if (i % 2)
			run_callback(0x20, i == 5 ? 100 : 0);
	}
	run_callback(0x30, 0);
}

/* It emits about 3 MiB. */
static void steady(void)
{
	for (int id = 0; id < 60000; id++) {
		begin(id, "/steady");
		end(id);
		if (id % 500 == 0)
			sleep_ms(10);
	}
}

static void exit_at_once(int number)
{
	_exit(number == SIGSEGV ? 0 : 1);
}

/* liblttng-ust reads a sequence only after it has made room for the event. */
static void die_in_event(void)
{
	signal(SIGSEGV, exit_at_once);
	lttng_ust_tracepoint(shop, order,
			     mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	exit(1);
}

static void gate(void)
{
	touch("ready");
	await_file("go");
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(log_stall),  CASE(exports), CASE(queue),        CASE(unpaired),
		CASE(odd_fields), CASE(flood),   CASE(logging),      CASE(ros),
		CASE(gate),       CASE(steady),  CASE(die_in_event),
	};

	return argc < 2 ? 2 : run_cases(cases, LENGTH(cases), argv);
}
