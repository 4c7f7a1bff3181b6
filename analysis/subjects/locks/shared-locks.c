#include "analysis/subjects/locks/shared-locks.h"

#include "analysis/activity/activity.h"
#include "analysis/subjects/locks/image-locks.h"
#include "analysis/timeline/timeline.h"
#include "weft/clock.h"

/* No drain lets a record lag by as much as this. */
#define DELAY_NS (3 * NS_PER_S)
#define RELEASE_INTERVAL_NS (200 * NS_PER_MS)

/* Each image's modules get a range of ids of their own. */
#define MODULE_IDS_EACH 2048

/* An image that has used a shared lock. */
struct user {
	uint32_t first_module;
	GHashTable *stack_ids; /* Maps the image's own stack ids to the shared image's. */
	GHashTable *tids;      /* The set of its threads that have waited for one. */
	int16_t gaps;
};

struct SharedLocks {
	Image *image;
	uint64_t released;
	uint64_t latest;
	uint32_t last_id;
	uint32_t users_joined;
	GHashTable *users; /* Of struct user, by image. */
	/* Maps a lock's generation to its address in the first process that used it. */
	GHashTable *addresses;
};

static void free_user(void *user)
{
	g_hash_table_unref(((struct user *)user)->stack_ids);
	g_hash_table_unref(((struct user *)user)->tids);
	g_free(user);
}

/* The rows will be shown as those of the first process that uses a shared lock on its host. */
static SharedLocks *get_shared(const Image *from)
{
	GHashTable *hosts = lock_profile(from->profile)->shared;
	SharedLocks *shared = g_hash_table_lookup(hosts, from->process->host);

	if (shared)
		return shared;
	shared = g_new0(SharedLocks, 1);
	shared->image = image_new_beside(from);
	shared->last_id = STACK_ID_LOST;
	shared->users = g_hash_table_new_full(NULL, NULL, NULL, free_user);
	shared->addresses = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(hosts, (void *)from->process->host, shared);
	return shared;
}

static struct user *get_user(SharedLocks *shared, Image *image)
{
	struct user *user = g_hash_table_lookup(shared->users, image);

	if (!user) {
		user = g_new(struct user, 1);
		*user = (struct user){ ++shared->users_joined * MODULE_IDS_EACH,
				       g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
				       contention_gaps(contention_of(image)) };
		g_hash_table_insert(shared->users, image, user);
	}
	return user;
}

static uint32_t translate_stack(SharedLocks *shared, Image *from, uint32_t id)
{
	if (id <= STACK_ID_LOST)
		return id;

	GHashTable *ids = get_user(shared, from)->stack_ids;

	if (!g_hash_table_contains(ids, GUINT_TO_POINTER(id)))
		g_hash_table_insert(ids, GUINT_TO_POINTER(id), GUINT_TO_POINTER(++shared->last_id));
	return GPOINTER_TO_UINT(g_hash_table_lookup(ids, GUINT_TO_POINTER(id)));
}

/*
 * Two processes may have different locks at one address, so a number for each lock goes into the
 * unused bits of its address.
 */
static void translate_lock(SharedLocks *shared, Image *from, struct lock_identity *lock)
{
	void *generation = GUINT_TO_POINTER(lock->generation);

	if (!g_hash_table_contains(shared->addresses, generation)) {
		uint64_t number = g_hash_table_size(shared->addresses);

		g_hash_table_insert(
			shared->addresses, generation,
			GSIZE_TO_POINTER((lock->address & ADDRESS_MASK) | number << 48));
	}
	lock->address = GPOINTER_TO_SIZE(g_hash_table_lookup(shared->addresses, generation));
	lock->module = MODULE_ID_NONE;
	lock->init_site = translate_stack(shared, from, lock->init_site);
}

static void copy_stack(SharedLocks *shared, const Image *from, const RawStack *stack, uint32_t id,
		       uint32_t first_module)
{
	RawStack *copy = stack ? image_define_stack(shared->image, id, stack->depth) : NULL;

	for (size_t i = 0; copy && i < stack->depth; i++) {
		const Module *module = image_module(from, stack->frames[i].module);

		copy->truncated = stack->truncated;
		copy->frames[i].address = stack->frames[i].address;
		if (!module)
			continue;
		copy->frames[i].module = first_module + stack->frames[i].module % MODULE_IDS_EACH;
		if (!image_module(shared->image, copy->frames[i].module))
			image_define_module(shared->image, copy->frames[i].module, module);
	}
}

static void copy_stacks(void *image, void *pointer, void *shared)
{
	const struct user *user = pointer;
	GHashTableIter iterator;
	void *own_id;
	void *shared_id;

	g_hash_table_iter_init(&iterator, user->stack_ids);
	while (g_hash_table_iter_next(&iterator, &own_id, &shared_id))
		copy_stack(shared, image, image_stack(image, GPOINTER_TO_UINT(own_id)),
			   GPOINTER_TO_UINT(shared_id), user->first_module);
}

/* Sweeps the records that are old enough at @now. */
static void advance(void *sweep, uint64_t now)
{
	SharedLocks *shared = sweep;

	if (now <= shared->released + DELAY_NS + RELEASE_INTERVAL_NS)
		return;
	shared->released = now - DELAY_NS;
	/* The timeline names its stacks as it goes, so it needs their definitions now. */
	if (timeline_is_on(shared->image))
		g_hash_table_foreach(shared->users, copy_stacks, shared);
	reorder_buffer_release(image_locks(shared->image)->records, shared->released);
	timeline_subject.release(shared->image, shared->released);
}

void shared_locks_add(Image *from, StepKind kind, int32_t tid, const struct record *record,
		      uint64_t now)
{
	SharedLocks *shared = get_shared(from);
	struct record translated = *record;
	struct user *user = get_user(shared, from);

	if (user->gaps != contention_gaps(contention_of(from)))
		contention_add_gap(contention_of(shared->image));
	user->gaps = contention_gaps(contention_of(from));
	activity_add_thread(from, tid, record->time);
	if (kind == STEP_WAIT || kind == STEP_STILL_WAITING)
		g_hash_table_add(user->tids, GINT_TO_POINTER(tid));
	translate_lock(shared, from, &translated.lock);
	translated.stack = translate_stack(shared, from, record->stack);
	translated.site = translate_stack(shared, from, record->site);
	thread_table_set_name(shared->image->threads, tid,
			      thread_table_name(from->threads, tid).name);
	reorder_buffer_add(image_locks(shared->image)->records, kind, tid, &translated);
	if (timeline_is_on(shared->image))
		timeline_share(from, tid, shared->image, advance, shared);
	advance(shared, now);
}

void shared_locks_add_abandoned(Image *from, const ThreadName *thread, const struct record *hold)
{
	SharedLocks *shared = get_shared(from);
	struct record translated = *hold;

	translated.lock.module = MODULE_ID_NONE;
	translated.stack = translate_stack(shared, from, hold->stack);
	translated.site = translate_stack(shared, from, hold->site);
	contention_add_abandoned(contention_of(shared->image), thread, &translated);
}

Image *shared_locks_image(const Image *from)
{
	return get_shared(from)->image;
}

Image *shared_locks_translate(Image *from, struct lock_identity *lock, uint32_t *site)
{
	SharedLocks *shared = get_shared(from);

	translate_lock(shared, from, lock);
	*site = translate_stack(shared, from, *site);
	return shared->image;
}

void shared_locks_end_image(const Image *from, uint64_t time)
{
	SharedLocks *shared =
		g_hash_table_lookup(lock_profile(from->profile)->shared, from->process->host);
	struct user *user = shared ? g_hash_table_lookup(shared->users, from) : NULL;

	if (!user)
		return;
	shared->latest = MAX(shared->latest, time);
	for_each_key(void *, tid, user->tids)
		contention_end_thread(contention_of(shared->image), GPOINTER_TO_INT(tid), time);
	copy_stacks((void *)from, user, shared);
	g_hash_table_remove(shared->users, from);
}

void shared_locks_finish(SharedLocks *shared)
{
	reorder_buffer_release(image_locks(shared->image)->records, UINT64_MAX);
	image_finish(shared->image, shared->latest);
	image_free(shared->image);
	g_hash_table_unref(shared->users);
	g_hash_table_unref(shared->addresses);
	g_free(shared);
}
