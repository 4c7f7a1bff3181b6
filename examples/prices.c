/*
 * A program that is slower than it should be. docs/tutorial.md finds out why, and fixes it.
 *
 * Two threads bill orders from a table of prices, and a third saves that table from time to time.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define ITEMS 1000
#define CLERKS 2
#define ORDERS 2000
#define ORDERS_PER_SAVE 80
#define SLOW_DISK_US 20000

static pthread_rwlock_t prices_lock = PTHREAD_RWLOCK_INITIALIZER;
static unsigned prices[ITEMS];
static atomic_uint orders;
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

static unsigned add_tax(unsigned price)
{
	for (int rule = 1; rule < 20000; rule++)
		price += price % rule == 0;
	return price;
}

static void *bill(void *unused)
{
	for (unsigned order; (order = orders++) < ORDERS;)
		takings += add_tax(quote(order % ITEMS));
	return unused;
}

static void *back_up(void *file)
{
	for (unsigned saved_at = 0; !closing; usleep(500)) {
		if (orders - saved_at >= ORDERS_PER_SAVE) {
			saved_at = orders;
			save_prices(file);
		}
	}
	return NULL;
}

int main(void)
{
	pthread_t clerks[CLERKS];
	pthread_t saver;
	FILE *file = tmpfile();

	if (!file) {
		perror("tmpfile");
		return 1;
	}
	load_prices();
	pthread_create(&saver, NULL, back_up, file);
	for (int i = 0; i < CLERKS; i++)
		pthread_create(&clerks[i], NULL, bill, NULL);
	for (int i = 0; i < CLERKS; i++)
		pthread_join(clerks[i], NULL);
	closing = 1;
	pthread_join(saver, NULL);
	fclose(file);
	printf("billed %d orders\n", ORDERS);
	return 0;
}
