#include "analysis/waits/lock-naming.h"

#include <inttypes.h>

#include "analysis/waits/lock-groups.h"
#include "analysis/waits/sweep.h"

static bool is_release(const char *function)
{
	static const char *const releases[] = {
		"pthread_mutex_unlock",
		"pthread_rwlock_unlock",
		"pthread_spin_unlock",
		"mtx_unlock",
		"pthread_cond_wait",
		"pthread_cond_timedwait",
		"pthread_cond_clockwait",
		"cnd_wait",
		"cnd_timedwait",
		"funlockfile",
		"flock",
		"fcntl",
		"fcntl64",
		"lockf",
		"lockf64",
		"close",
		"__cxa_guard_release",
		NULL,
	};

	return g_strv_contains(releases, function);
}

/* Whether the function that took the lock made the unlock itself, as a tail call with no frame. */
static bool left_by_tail_call(Location taken, Location innermost)
{
	const char *callee = binary_imported_callee(innermost.binary, innermost.address + 1);
	uint64_t target = binary_call_target(innermost.binary, innermost.address + 1);

	if (callee && is_release(callee))
		return false;
	if (target && innermost.binary == taken.binary &&
	    binary_same_function(taken.binary, target, taken.address))
		return true;
	return binary_tail_calls(taken.binary, taken.address, is_release);
}

/*
 * Only the unlock is unwound, but the place to show is where the lock was taken. Returns the first
 * frame of @unlock that is a caller of that place, or -1 if that cannot be determined.
 */
static ssize_t find_callers(const Image *image, Location taken, const RawStack *unlock)
{
	Location innermost = image_locate(image, unlock->frames[0]);

	if (!taken.binary)
		return -1;
	for (size_t i = 0; i < unlock->depth; i++) {
		Location frame = image_locate(image, unlock->frames[i]);

		if (frame.binary == taken.binary &&
		    binary_same_function(frame.binary, frame.address, taken.address))
			return i + 1;
	}
	return innermost.binary && left_by_tail_call(taken, innermost) ? 0 : -1;
}

const Stack *lock_naming_cause(Image *image, Cause cause)
{
	static const char *const labels[] = {
		[CAUSE_THREAD] = "[thread exit]", [CAUSE_WAKE_UP] = LABEL_WAKE_UP,
		[CAUSE_WEFT] = LABEL_WEFT,        [CAUSE_UNKNOWN] = LABEL_UNKNOWN,
		[CAUSE_TIME_OUT] = "[time-out]",
	};
	const RawStack *site = image_stack(image, cause.site);
	const RawStack *unlock = image_stack(image, cause.stack);

	if (cause.kind != CAUSE_THREAD || (!cause.site && !cause.stack))
		return stacks_label(image->profile->stacks, labels[cause.kind]);
	if (cause.release == RELEASE_BY_OTHER_THREAD)
		return site ? symbolize_stack(image, cause.site)
			    : stacks_label(image->profile->stacks, LABEL_UNKNOWN);
	if (!site || !unlock || site == unlock)
		return symbolize_stack(image, site ? cause.site : cause.stack);

	ssize_t callers = find_callers(image, image_locate(image, site->frames[0]), unlock);

	if (callers < 0)
		return symbolize_stack(image, cause.stack);

	g_autoptr(GPtrArray) frames = g_ptr_array_new();

	symbolize_frames(image, site, 0, frames);

	bool is_whole = symbolize_frames(image, unlock, callers, frames);

	stacks_hide_runtime(image->profile->stacks, frames);
	return stacks_intern(image->profile->stacks, frames, !is_whole);
}

static char *add_offset(const char *name, uint64_t offset)
{
	return offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_strdup(name);
}

/* Returns the name that a programmer would use for a variable. */
static const char *source_name(const char *name)
{
	static const char *const streams[][2] = {
		{ "_IO_2_1_stdin_", "stdin" },
		{ "_IO_2_1_stdout_", "stdout" },
		{ "_IO_2_1_stderr_", "stderr" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
		if (g_str_has_prefix(name, streams[i][0]))
			return streams[i][1];
	}
	return name;
}

static LockName name_variable(Image *image, Location location)
{
	LockName name = { .binary = location.binary, .is_lttng = location_is_tracer(location) };
	DataPlace place;

	if (!binary_data_at(location.binary, location.address, &place)) {
		g_autofree char *file = g_path_get_basename(binary_path(location.binary));

		name.name = name.group = name.base_name =
			profile_intern(image->profile, add_offset(file, location.address));
		return name;
	}
	name.name =
		profile_intern(image->profile, add_offset(source_name(place.name), place.offset));
	name.group = name.base_name = profile_intern(
		image->profile, add_offset(source_name(place.pattern), place.offset));
	name.file = place.file;
	name.line = place.line;
	return name;
}

const Stack *lock_naming_site(Image *image, uint32_t id)
{
	const Stack *stack = symbolize_stack(image, id);
	size_t last = stack_first_own(stack);

	while (last + 1 < stack->depth && stack->frames[last]->place.inlined)
		last++;
	return stacks_intern(image->profile->stacks,
			     &(GPtrArray){ (void **)stack->frames, last + 1 }, false);
}

void lock_naming_add_file(Image *image, uint32_t generation, const char *path, uint64_t first_byte)
{
	g_hash_table_insert(contention_of(image)->file_names, GUINT_TO_POINTER(generation),
			    first_byte ? g_strdup_printf("%s at byte %" PRIu64, path, first_byte)
				       : g_strdup(path));
}

/* Returns NULL if the origin is not that of a single file lock whose file is known. */
static const char *find_file(Image *image, const LockOrigin *origin)
{
	if (origin->lock.kind != LOCK_FILE || origin->number == SEPARATE_LOCKS_MAX)
		return NULL;
	return g_hash_table_lookup(contention_of(image)->file_names,
				   GUINT_TO_POINTER(origin->lock.generation));
}

LockName lock_naming_name(Image *image, const LockOrigin *origin)
{
	Location location =
		image_locate(image, (RawFrame){ origin->lock.address, origin->lock.module });
	LockName name = location.binary ? name_variable(image, location) : (LockName){ 0 };

	/* libstdc++ waits for a barrier, or an atomic that is no int, on a word in a table of its
	 * own. */
	if (name.name && !g_str_has_prefix(name.name, "std::__detail::__waiter_pool"))
		return name;
	name = (LockName){ 0 };
	if (lock_groups_find(image, origin, &name))
		name.origin_stack = symbolize_stack(image, origin->site);
	else
		name.name = name.base_name = profile_intern(
			image->profile,
			g_strdup_printf("%s at 0x%" PRIx64, wait_kind_of(origin->lock.kind)->name,
					origin->lock.address & ADDRESS_MASK));
	if (find_file(image, origin))
		name.name = profile_intern(image->profile, g_strdup(find_file(image, origin)));
	name.group = name.name;
	return name;
}

LockUse lock_naming_use(Image *image, const struct lock_identity *lock, OriginKind seen,
			uint32_t stack)
{
	LockOrigin origin =
		lock_index_origin(contention_lock_index(contention_of(image)), lock, seen, stack);
	LockName name = lock_naming_name(image, &origin);

	return (LockUse){
		.lock = name.name,
		.base_name = name.base_name,
		.address = lock->address & ADDRESS_MASK,
		.in_variable = !name.origin_site,
		.kind = lock->kind,
		.reader = lock->flags & LOCK_READER,
		.stack = stack ? symbolize_stack(image, stack)
			       : stacks_label(image->profile->stacks, LABEL_UNKNOWN),
	};
}
