#include "collector/image-set.h"
#include "collector/patch-notes.h"
#include "collector/relay.h"
#include "collector/stalls.h"
#include "collector/triggers.h"
#include "collector/untraced.h"
#include "collector/waker-table.h"
#include "probes/drain/blocking-drain.h"
#include "probes/drain/memory-drain.h"

#include <sys/mman.h>

/* How long an image that has ended waits for a forked child. It is limited, as a fork can fail. */
#define FORK_TIMEOUT_US G_USEC_PER_SEC

/* With smaller chunks than this, --max-size may leave less than one epoch on the disk. */
#define SMALL_CHUNK_SIZE (1 << 20)

/* What --max-size keeps can be read only from its first epoch on, so it has to hold several. */
#define EPOCHS_PER_DISK 8

/* The summaries of all images' heaps get one in this many parts of a snapshot or a chunk. */
#define HEAP_SUMMARY_PARTS 16
#define HEAP_SUMMARY_SIZE_MIN (2 << 10)
#define HEAP_SUMMARY_SIZE_MAX (1 << 20)

struct image_set image_set;

void image_set_init(enum clock_source clock, const Plan *plan)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "/");

	image_set.plan = plan;
	sampler_start(folder);
	process_monitor_start(plan->folder);
	image_set.ended = g_ptr_array_new();
	image_set.announced = g_array_new(false, false, sizeof(pid_t));
	tick_converter_init(&image_set.tick_converter, clock);
}

static void note_long_wait(const struct long_wait *wait, void *data)
{
	const struct image *image = data;

	stalls_note_wait(image->number, wait);
}

static void note_launch(const struct arena_launch *launch, void *data)
{
	struct image *image = data;
	bool is_child = image->pid && launch->parent == image->pid;

	untraced_note_launch(launch, is_child || (image->pid && launch->pid == image->pid));
	/* A child of vfork or posix_spawn connects only once its program has been loaded. */
	if (is_child && (launch->kind == LAUNCH_EXEC || launch->kind == LAUNCH_SPAWN))
		g_array_append_val(image_set.announced, launch->pid);
}

static bool may_lose_start(const Plan *plan)
{
	return plan->flight_bytes || plan_rotates(plan) || plan->url || plan->is_user_session;
}

struct image *image_set_add(const struct new_image *new_image)
{
	if (!new_image->arena)
		return NULL;

	struct drain *drain = drain_create(new_image->arena, &new_image->identity, BACKEND_RECORD,
					   &image_set.tick_converter);

	if (!drain) {
		CMM_STORE_SHARED(new_image->arena->detached, 1);
		munmap(new_image->arena, sizeof(struct arena));
		return NULL;
	}

	struct image *image = g_new(struct image, 1);

	*image = (struct image){
		.arena = new_image->arena,
		.drain = drain,
		.monitored = process_monitor_add(&new_image->peer),
		.sampled = sampler_add(new_image->pid, new_image->arena),
		.pid = new_image->identity.pid == new_image->pid ? new_image->pid : 0,
		.parent = new_image->identity.parent,
		.number = ++image_set.count,
	};
	image_set.unfinished++;
	drain_allow_extents(drain, new_image->extents);
	if (image->sampled)
		image->memory = memory_monitor_new(new_image->pid, image->arena, drain,
						   may_lose_start(image_set.plan));
	drain_read_modules_from(drain, (struct module_source){ process_monitor_open_module,
							       .data = image->monitored });
	image->jit_names =
		jit_names_new(drain, image->monitored, new_image->pid, new_image->identity.pid);
	blocking_drain_use_wakers(drain, waker_table_get());
	drain_emit_patches(drain, patch_notes_take);
	drain_emit_call_patterns(drain, patch_notes_call_patterns());
	if (patch_notes_has_call_limits())
		drain_watch_long_calls(drain, (struct call_watcher){ patch_notes_call_limit,
								     triggers_note_long_call });
	if (image_set.plan->min_wait_ns)
		image->summarizer = min_wait_apply(drain, image_set.plan->min_wait_ns);
	drain_watch_launches(drain, note_launch, image);
	drain_watch_long_waits(drain, image_set.plan->wait_limit_ns, note_long_wait, image);
	return image;
}

/* Suits the drain to a trace that may lose its start. The sizes change while it runs. */
static void fit_to_pieces(struct drain *drain, const Plan *plan)
{
	uint64_t kept =
		plan->disk_bytes && plan_streams(plan) ? relay_bytes_kept() : plan->disk_bytes;
	uint64_t piece = plan->flight_bytes ?: plan->rotate_bytes ?: kept ?: UINT64_MAX;
	uint64_t summary = piece / HEAP_SUMMARY_PARTS / image_set.unfinished;

	if (kept)
		drain_limit_epochs(drain, kept / EPOCHS_PER_DISK);
	if (may_lose_start(plan))
		drain_summarize_heap(drain,
				     CLAMP(summary, HEAP_SUMMARY_SIZE_MIN, HEAP_SUMMARY_SIZE_MAX));
}

static void before_pass(struct image *image, bool last)
{
	uint32_t modules = CMM_LOAD_SHARED(image->arena->modules_used);

	/* A missed image cannot emit its own loss event, so this image's drain emits it. */
	if (image_set.missed_in_trace < image_set.missed &&
	    CMM_LOAD_SHARED(image->arena->magic) == ARENA_MAGIC) {
		uatomic_add(&image->arena->lost[LOSS_PROCESS_MISSED],
			    image_set.missed - image_set.missed_in_trace);
		image_set.missed_in_trace = image_set.missed;
	}
	fit_to_pieces(image->drain, image_set.plan);
	process_monitor_check(image->monitored);
	jit_names_update(image->jit_names, last);
	if (last || modules != image->modules_noted)
		drain_visit_modules(image->drain, process_monitor_note_module, image->monitored);
	image->modules_noted = modules;
}

static void after_pass(struct image *image)
{
	uint64_t emitted = drain_bytes_emitted(image->drain);

	image_set.bytes_emitted += emitted - image->bytes_emitted;
	image->bytes_emitted = emitted;
	drain_take_growth(image->drain, image_set.growth);
}

uint64_t image_drain(struct image *image)
{
	uint64_t still_since = sampler_still_since(image->sampled);

	/* A pass takes time for each thread, even if none has anything new. */
	if (still_since && still_since == image->still_since && drain_may_rest(image->drain))
		return sampler_rest_ns(image->sampled);
	image->still_since = still_since;
	before_pass(image, false);

	bool is_cut = memory_drain_is_before_cut(image->drain);
	uint64_t interval_ns = drain_pass(image->drain);

	memory_monitor_check(image->memory, is_cut);
	after_pass(image);
	return interval_ns;
}

void image_end(struct image *image, enum end_reason reason)
{
	if (!image)
		return;
	memory_monitor_free(g_steal_pointer(&image->memory), reason == END_DETACHED);
	sampler_remove(g_steal_pointer(&image->sampled));
	image->end_reason = reason;
	image->ended_ticks = clock_ticks(image_set.tick_converter.source);
	image->fork_deadline_us = g_get_monotonic_time() + FORK_TIMEOUT_US;
	g_ptr_array_add(image_set.ended, image);
}

static void finish_image(struct image *image)
{
	static gint64 next_repeat_us;
	const Plan *plan = image_set.plan;

	/* A piece shows an image only from an epoch on, and the image's latest may be gone. */
	if (plan->flight_bytes || (plan->disk_bytes && plan->rotate_bytes < SMALL_CHUNK_SIZE))
		drain_request_epoch(image->drain);
	/* The snapshot of a crash comes too late for any drain to repeat what was patched. */
	if (plan->flight_bytes && g_get_monotonic_time() >= next_repeat_us) {
		next_repeat_us = g_get_monotonic_time() + G_USEC_PER_SEC;
		patch_notes_repeat();
	}
	before_pass(image, true);
	drain_finish(image->drain, image->end_reason, image->ended_ticks);
	CMM_STORE_SHARED(image->arena->detached, 1);
	after_pass(image);
	image_set.has_losses |= drain_has_losses(image->drain);
	image_set.unfinished--;
	g_clear_pointer(&image->summarizer, summarizer_free);
	jit_names_free(image->jit_names);
	g_free(image->monitored);
	drain_destroy(image->drain);
	munmap(image->arena, sizeof(struct arena));
	g_free(image);
}

void image_set_finish_ended(bool await_forks)
{
	for (unsigned i = 0; i < image_set.ended->len;) {
		const struct image *image = image_set.ended->pdata[i];

		if (await_forks && CMM_LOAD_SHARED(image->arena->forks_pending) &&
		    g_get_monotonic_time() < image->fork_deadline_us)
			i++;
		else
			finish_image(g_ptr_array_steal_index(image_set.ended, i));
	}
}
