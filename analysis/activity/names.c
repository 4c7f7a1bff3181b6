/*
 * Gives a number to each stack and object that the store refers to. What an id stands for is known
 * only when its image ends, and by then the entries that use it are in the file.
 */
#include "analysis/activity/store.h"
#include "analysis/waits/lock-naming.h"
#include "weft/hash.h"

struct stack_key {
	uint64_t detail; /* A cause's other members, or the address of a sample. */
	uint32_t id;
	uint32_t module : 30;
	uint32_t type : 2;
};

enum {
	KEY_STACK,
	KEY_CAUSE,
	KEY_SAMPLE
};

static unsigned hash_key(const void *pointer)
{
	const struct stack_key *key = pointer;

	return (key->detail * HASH_MULTIPLIER + key->id) * HASH_MULTIPLIER >> 32;
}

void names_init(ImageActivity *activity)
{
	activity->stack_numbers = g_hash_table_new_full(hash_key, pair_equal, g_free, NULL);
	activity->lock_numbers = g_hash_table_new(NULL, NULL);
	activity->object_numbers = g_hash_table_new(NULL, NULL);
}

void names_deinit(ImageActivity *activity)
{
	g_hash_table_unref(activity->stack_numbers);
	g_hash_table_unref(activity->lock_numbers);
	g_hash_table_unref(activity->object_numbers);
}

static uint32_t number_stack(ImageActivity *activity, struct stack_key key)
{
	GPtrArray *stacks = activity->store->stacks;
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(activity->stack_numbers, &key));

	if (number)
		return number;
	g_hash_table_insert(activity->stack_numbers, g_memdup2(&key, sizeof key),
			    GUINT_TO_POINTER(stacks->len));
	g_ptr_array_add(stacks, NULL);
	return stacks->len - 1;
}

uint32_t names_stack(ImageActivity *activity, uint32_t id)
{
	return id ? number_stack(activity, (struct stack_key){ .id = id, .type = KEY_STACK }) : 0;
}

uint32_t names_cause(ImageActivity *activity, Cause cause)
{
	if (!cause.stack && !cause.site)
		return 0;
	return number_stack(activity,
			    (struct stack_key){ (uint64_t)cause.release << 32 | cause.site,
						cause.stack, .type = KEY_CAUSE });
}

uint32_t names_sample(ImageActivity *activity, RawFrame running, uint32_t callers)
{
	return number_stack(activity, (struct stack_key){ running.address, callers, running.module,
							  KEY_SAMPLE });
}

static uint32_t number_object(ImageActivity *activity, GHashTable *numbers, const void *key)
{
	const Image *image = activity->image;
	Store *store = activity->store;
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));

	if (number)
		return number;

	struct object *object = g_new(struct object, 1);

	*object = (struct object){ .host = image->process->host,
				   .process = image->is_shared ? NULL : image->process };
	track_init(&object->holds, store->file, sizeof(struct stored_hold));
	g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(store->objects->len));
	g_ptr_array_add(store->objects, object);
	return store->objects->len - 1;
}

uint32_t names_lock(ImageActivity *activity, const LockStats *stats)
{
	return number_object(activity, activity->lock_numbers, stats);
}

uint32_t names_object(ImageActivity *activity, uint32_t id)
{
	return id ? number_object(activity, activity->object_numbers, GUINT_TO_POINTER(id)) : 0;
}

static const Stack *name_stack(Image *image, const struct stack_key *key)
{
	switch (key->type) {
	case KEY_CAUSE:
		return lock_naming_cause(image, (Cause){ .release = key->detail >> 32,
							 .stack = key->id,
							 .site = (uint32_t)key->detail });
	case KEY_SAMPLE:
		return symbolize_sample(image, (RawFrame){ key->detail, key->module }, key->id);
	default:
		if (stack_is_lttngs(image, key->id))
			return stacks_label(image->profile->stacks, LABEL_LTTNG);
		return image_stack(image, key->id) ? symbolize_stack(image, key->id) : NULL;
	}
}

void names_resolve(ImageActivity *activity)
{
	Store *store = activity->store;

	for_each_key(const struct stack_key *, key, activity->stack_numbers)
		store->stacks->pdata[number_stack(activity, *key)] =
			(void *)name_stack(activity->image, key);
	for_each_key(const LockStats *, stats, activity->lock_numbers) {
		struct object *object = store->objects->pdata[names_lock(activity, stats)];

		object->named =
			(WaitObject){ lock_naming_name(activity->image, &stats->origin).name,
				      stats->row };
		track_flush(&object->holds);
	}
}
