/*
 * A server whose requests stall now and then. docs/tutorial.md finds out why, and fixes it.
 *
 * Three threads quote prices from a table, and the main thread saves that table from time to time.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define ITEMS 1000
#define SERVERS 3
#define SAVES 20
#define REQUESTS_PER_SAVE 30
#define SLOW_DISK_US 20000

static pthread_rwlock_t prices_lock = PTHREAD_RWLOCK_INITIALIZER;
static unsigned prices[ITEMS];
static atomic_uint requests;
static atomic_uint takings;
static atomic_bool closing;

static void load_prices(void)
{
	pthread_rwlock_wrlock(&prices_lock);
	for (unsigned item = 0; item < ITEMS; item++)
		prices[item] = 100 + item;
	pthread_rwlock_unlock(&prices_lock);
}

static void save_prices(FILE *file)
{
	pthread_rwlock_wrlock(&prices_lock);
	fwrite(prices, sizeof prices, 1, file);
	usleep(SLOW_DISK_US);
	pthread_rwlock_unlock(&prices_lock);
}

static unsigned quote(unsigned item)
{
	pthread_rwlock_rdlock(&prices_lock);

	unsigned price = prices[item];

	pthread_rwlock_unlock(&prices_lock);
	return price;
}

static void *serve(void *unused)
{
	while (!closing) {
		takings += quote(requests++ % ITEMS);
		usleep(1000);
	}
	return unused;
}

static void await_requests(unsigned count)
{
	for (unsigned first = requests; requests - first < count;)
		usleep(1000);
}

int main(void)
{
	pthread_t servers[SERVERS];
	FILE *file = tmpfile();

	if (!file) {
		perror("tmpfile");
		return 1;
	}
	load_prices();
	for (int i = 0; i < SERVERS; i++)
		pthread_create(&servers[i], NULL, serve, NULL);
	for (int i = 0; i < SAVES; i++) {
		await_requests(REQUESTS_PER_SAVE);
		save_prices(file);
	}
	closing = 1;
	for (int i = 0; i < SERVERS; i++)
		pthread_join(servers[i], NULL);
	fclose(file);
	printf("served %u requests\n", requests);
	return 0;
}
