#include "collector/image-set.h"

#include <sys/mman.h>

/* How long an image that has ended waits for a forked child. It is limited, as a fork can fail. */
#define FORK_TIMEOUT_US G_USEC_PER_SEC

/* With smaller chunks than this, --max-size may leave less than one epoch on the disk. */
#define SMALL_CHUNK_SIZE (1 << 20)

/* What --max-size keeps can be read only from its first epoch on, so it has to hold several. */
#define EPOCHS_PER_DISK 8

void image_set_init(ImageSet *set, enum clock_source clock, const Plan *plan, Stalls *stalls)
{
	*set = (ImageSet){
		.plan = plan,
		.stalls = stalls,
		.untraced = untraced_new(),
		.monitor = process_monitor_new(plan->folder),
		.ended = g_ptr_array_new(),
		.announced = g_array_new(false, false, sizeof(pid_t)),
	};
	tick_converter_init(&set->tick_converter, clock);
}

void image_set_deinit(ImageSet *set)
{
	untraced_free(set->untraced);
	process_monitor_free(set->monitor);
	g_ptr_array_unref(set->ended);
	g_array_unref(set->announced);
}

static void note_long_wait(const struct long_wait *wait, void *data)
{
	const struct image *image = data;

	stalls_note_wait(image->set->stalls, image->number, wait);
}

static void note_launch(const struct arena_launch *launch, void *data)
{
	struct image *image = data;
	bool is_child = image->pid && launch->parent == image->pid;

	untraced_note_launch(image->set->untraced, launch,
			     is_child || (image->pid && launch->pid == image->pid));
	/* A child of vfork or posix_spawn connects only once its program has been loaded. */
	if (is_child && (launch->kind == LAUNCH_EXEC || launch->kind == LAUNCH_SPAWN))
		g_array_append_val(image->set->announced, launch->pid);
}

struct image *image_set_add(ImageSet *set, const struct new_image *new_image)
{
	if (!new_image->arena)
		return NULL;

	struct drain *drain = drain_create(new_image->arena, &new_image->identity, BACKEND_RECORD,
					   &set->tick_converter);

	if (!drain) {
		CMM_STORE_SHARED(new_image->arena->detached, 1);
		munmap(new_image->arena, sizeof(struct arena));
		return NULL;
	}

	struct image *image = g_new(struct image, 1);

	*image = (struct image){
		.set = set,
		.arena = new_image->arena,
		.drain = drain,
		.monitored = process_monitor_add(set->monitor, &new_image->peer),
		.pid = new_image->identity.pid == new_image->pid ? new_image->pid : 0,
		.parent = new_image->identity.parent,
		.number = ++set->count,
	};
	drain_watch_launches(drain, note_launch, image);
	drain_watch_long_waits(drain, set->plan->wait_limit_ns, note_long_wait, image);
	if (set->plan->disk_bytes)
		drain_limit_epochs(drain, set->plan->disk_bytes / EPOCHS_PER_DISK);
	return image;
}

static void before_pass(struct image *image, bool last)
{
	ImageSet *set = image->set;
	uint32_t modules = CMM_LOAD_SHARED(image->arena->modules_used);

	/* A missed image cannot emit its own loss event, so this image's drain emits it. */
	if (set->missed_in_trace < set->missed &&
	    CMM_LOAD_SHARED(image->arena->magic) == ARENA_MAGIC) {
		uatomic_add(&image->arena->lost[LOSS_PROCESS_MISSED],
			    set->missed - set->missed_in_trace);
		set->missed_in_trace = set->missed;
	}
	process_monitor_check(image->monitored);
	if (last || modules != image->modules_noted)
		drain_visit_modules(image->drain, process_monitor_note_module, image->monitored);
	image->modules_noted = modules;
}

static void after_pass(struct image *image)
{
	uint64_t emitted = drain_bytes_emitted(image->drain);

	image->set->bytes_emitted += emitted - image->bytes_emitted;
	image->bytes_emitted = emitted;
}

uint64_t image_drain(struct image *image)
{
	before_pass(image, false);

	uint64_t interval_ns = drain_pass(image->drain);

	after_pass(image);
	return interval_ns;
}

void image_end(struct image *image, enum end_reason reason)
{
	if (!image)
		return;
	image->end_reason = reason;
	image->ended_ticks = clock_ticks(image->set->tick_converter.source);
	image->fork_deadline_us = g_get_monotonic_time() + FORK_TIMEOUT_US;
	g_ptr_array_add(image->set->ended, image);
}

static void finish_image(struct image *image)
{
	const Plan *plan = image->set->plan;

	/* A piece shows an image only from an epoch on, and the image's latest may be gone. */
	if (plan->flight_bytes || (plan->disk_bytes && plan->rotate_bytes < SMALL_CHUNK_SIZE))
		drain_request_epoch(image->drain);
	before_pass(image, true);
	drain_finish(image->drain, image->end_reason, image->ended_ticks);
	CMM_STORE_SHARED(image->arena->detached, 1);
	after_pass(image);
	image->set->has_losses |= drain_has_losses(image->drain);
	process_monitor_remove(image->monitored);
	drain_destroy(image->drain);
	munmap(image->arena, sizeof(struct arena));
	g_free(image);
}

void image_set_finish_ended(ImageSet *set, bool await_forks)
{
	for (unsigned i = 0; i < set->ended->len;) {
		const struct image *image = set->ended->pdata[i];

		if (await_forks && CMM_LOAD_SHARED(image->arena->forks_pending) &&
		    g_get_monotonic_time() < image->fork_deadline_us)
			i++;
		else
			finish_image(g_ptr_array_steal_index(set->ended, i));
	}
}
