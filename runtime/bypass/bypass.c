#include "runtime/bypass/bypass.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/single_threaded.h>

#include "runtime/bypass/bypass-table.h"
#include "runtime/bypass/linkage.h"

/* Static data of this size could be an allocator's pool. */
#define POOL_SIZE_MIN (16 << 10)

#define GROUP_BIT(group) (1U << (group))

/* Facts about the objects that the process started with, gathered in search order. */
static struct {
	size_t count;
	unsigned wrapped; /* The groups whose wrappers come before the object being examined. */
	unsigned defined; /* The groups that are defined between their wrappers and that object. */
	unsigned defined_earlier; /* The groups that are defined before their wrappers. */
	bool has_libc_first;      /* libc is searched before weft. */
	bool has_namespaces; /* LD_AUDIT has made some, so the program's own cannot be detected. */
	/* An attach has loaded weft last, but it acts as if it came just after the executable. */
	bool is_redirected;
} initial;

/* A hash table of the later objects that have been examined. An evicted one is examined again. */
static const struct link_map *examined[8192];

/*
 * The program may have loaded a library before an attach, or before the drop-in starts. Once that
 * library is unloaded, a new one can take its place among the first @initial.count objects.
 */
static bool may_have_lost_initial;

static bool is_started;
static bool malloc_is_reached;

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_named(const struct link_map *map, const char *prefix)
{
	return starts_with(basename(map->l_name), prefix);
}

/* The operator new of these libraries calls malloc(), so it hides nothing. */
static bool is_cxx_library(const struct link_map *map)
{
	return is_named(map, "libstdc++.so") || is_named(map, "libc++.so") ||
	       is_named(map, "libc++abi.so");
}

/* These libraries call their own functions only on behalf of a call that weft has already seen. */
static bool is_known_provider(const struct link_map *map)
{
	return is_named(map, "libc.so") || is_named(map, "ld-") || is_named(map, "libjemalloc") ||
	       is_named(map, "libtcmalloc") || is_named(map, "libmimalloc") ||
	       is_named(map, "libtbbmalloc") || is_named(map, "libc_malloc_debug");
}

static bool defines_any(const struct linkage *linkage, enum linkage_role role,
			enum bypass_group group)
{
	return linkage->defines & linkage_symbols(role, group);
}

static symbol_set imports_of(const struct linkage *linkage, enum linkage_role role,
			     enum bypass_group group)
{
	return linkage->imports & linkage_symbols(role, group);
}

/* Only weft's libraries define both; see wrappers/loading.c. */
static bool is_weft(const struct linkage *linkage)
{
	return linkage->map->l_ld == _DYNAMIC ||
	       (defines_any(linkage, ROLE_FINALIZE, BYPASS_GROUPS) &&
		defines_any(linkage, ROLE_GMON_START, BYPASS_GROUPS));
}

static bool is_recorded(enum bypass_group group)
{
	const struct settings *settings = &weft_runtime.settings;

	if (group == BYPASS_LOCKS)
		return settings->locks != LOCKS_OFF;
	return group == BYPASS_HOOKS ? settings->calls != CALLS_OFF : settings->heap != HEAP_OFF;
}

static void report(const struct linkage *linkage, enum bypass_cause cause, enum bypass_group group,
		   symbol_set functions)
{
	if (functions)
		bypass_table_add(linkage->map, cause, group, linkage_name(functions), false);
}

static symbol_set wrapped_imports(const struct linkage *linkage, enum bypass_group group)
{
	return imports_of(linkage, ROLE_REPLACEABLE, group) |
	       imports_of(linkage, ROLE_WRAPPED, group);
}

/*
 * Returns whether the object finds libc before weft, as it does after RTLD_DEEPBIND. A function may
 * not be bound until its first call. But nearly every library has __cxa_finalize bound at load
 * time, and weft defines that too.
 */
static bool has_own_scope(const struct linkage *linkage)
{
	const uintptr_t *slot =
		linkage_slot(linkage, imports_of(linkage, ROLE_FINALIZE, BYPASS_GROUPS));
	struct dl_find_object object;

	for (enum bypass_group group = 0; !slot && group < BYPASS_GROUPS; group++) {
		if (is_recorded(group))
			slot = linkage_slot(linkage, wrapped_imports(linkage, group));
	}
	return slot && !initial.has_libc_first && find_object((void *)*slot, &object) == 0 &&
	       is_named(object.dlfo_link_map, "libc.so");
}

static void examine_definitions(const struct linkage *linkage, enum bypass_group group,
				bool is_initial, bool own_scope)
{
	const struct link_map *map = linkage->map;
	symbol_set defined = linkage->defines & linkage_symbols(ROLE_REPLACEABLE, group);
	bool is_first = !(initial.defined & GROUP_BIT(group));
	bool is_next = is_first && is_initial;

	if (!defined || (group == BYPASS_NEW && is_cxx_library(map)))
		return;
	if (!(initial.wrapped & GROUP_BIT(group))) {
		report(linkage, BYPASS_EARLIER, group, defined);
		return;
	}
	/* new.c records operator new only if the object with the next malloc() defines it. */
	if (group == BYPASS_NEW)
		is_next = is_next && defines_any(linkage, ROLE_REPLACEABLE, BYPASS_MALLOC) &&
			  !(initial.defined & GROUP_BIT(BYPASS_MALLOC));

	bool is_bound = group == BYPASS_NEW && is_first && !is_next &&
			!(initial.defined_earlier & GROUP_BIT(group));

	if (own_scope || is_bound)
		report(linkage, BYPASS_OWN, group, defined);
	/* If it calls its own functions through the dynamic linker, it reaches the wrappers. */
	else if (!is_known_provider(map) && !linkage_slot(linkage, defined))
		report(linkage, is_next ? BYPASS_NEXT : BYPASS_OWN, group, defined);
}

static void examine_imports(const struct linkage *linkage, enum bypass_group group, bool own_scope)
{
	symbol_set unwrapped = imports_of(linkage, ROLE_UNWRAPPED, group);

	/* The operator new that it finds is examined in the object that defines it. */
	if (own_scope && group != BYPASS_NEW)
		report(linkage, BYPASS_SCOPE, group, wrapped_imports(linkage, group));

	/* An interposer imports these to forward calls, so only its definitions are examined. */
	if (defines_any(linkage, ROLE_REPLACEABLE, group))
		return;
	for (symbol_set weak = unwrapped & linkage->weak; weak; weak &= weak - 1) {
		const uintptr_t *slot = linkage_slot(linkage, weak & -weak);

		if (!slot || !*slot)
			unwrapped &= ~(weak & -weak);
	}
	report(linkage, BYPASS_DIRECT, group, unwrapped);
}

/*
 * Returns whether the analysis should search the library's file for an allocator that it does not
 * export. Each such library is described in every epoch, so two kinds are left out: the
 * distribution's libraries, which have no symbol table, and those that have no source of memory.
 */
static bool may_hide_allocator(const struct linkage *linkage)
{
	const struct link_map *map = linkage->map;
	struct dl_find_object object;

	if (starts_with(map->l_name, "/lib") || starts_with(map->l_name, "/usr/lib") ||
	    is_known_provider(map) || is_cxx_library(map) || is_named(map, "liblttng-ust"))
		return false;
	if (imports_of(linkage, ROLE_MEMORY, BYPASS_GROUPS))
		return true;
	if (imports_of(linkage, ROLE_REPLACEABLE, BYPASS_MALLOC) &&
	    !imports_of(linkage, ROLE_REPLACEABLE, BYPASS_NEW))
		return true;
	return find_object(map->l_ld, &object) == 0 &&
	       (uintptr_t)object.dlfo_map_end - (uintptr_t)map->l_ld >= POOL_SIZE_MIN;
}

static void examine_object(const struct linkage *linkage, bool is_initial)
{
	bool is_executable = linkage->map == _r_debug.r_map;
	bool own_scope = !is_executable && has_own_scope(linkage);

	for (enum bypass_group group = 0; group < BYPASS_GROUPS; group++) {
		if (!is_recorded(group))
			continue;
		examine_definitions(linkage, group, is_initial, own_scope);
		examine_imports(linkage, group, own_scope);
	}
#ifdef WEFT_DROPIN
	if (!is_recorded(BYPASS_HOOKS))
		report(linkage, BYPASS_UNWRAPPED, BYPASS_HOOKS,
		       wrapped_imports(linkage, BYPASS_HOOKS));
#endif
	report(linkage, BYPASS_NAMESPACE, BYPASS_GROUPS,
	       imports_of(linkage, ROLE_DLMOPEN, BYPASS_GROUPS));
	if (!is_executable && is_recorded(BYPASS_MALLOC) && may_hide_allocator(linkage))
		bypass_table_add(linkage->map, BYPASS_UNEXPORTED, BYPASS_GROUPS, "", false);
}

static void note_search_order(const struct linkage *linkage)
{
	unsigned groups = 0;

	for (enum bypass_group group = 0; group < BYPASS_GROUPS; group++)
		groups |= defines_any(linkage, ROLE_REPLACEABLE, group) ? GROUP_BIT(group) : 0;
	if (is_weft(linkage)) {
		/* weft may have removed its C++ operators from its symbol table. */
		initial.wrapped |=
			groups & GROUP_BIT(BYPASS_MALLOC) ? groups | GROUP_BIT(BYPASS_NEW) : groups;
		return;
	}
	initial.defined |= groups & initial.wrapped;
	initial.defined_earlier |= groups & ~initial.wrapped;
	initial.has_libc_first |= !initial.wrapped && is_named(linkage->map, "libc.so");
	if (initial.is_redirected)
		initial.wrapped = GROUP_BIT(BYPASS_GROUPS) - 1;
}

static void examine(const struct link_map *map, bool is_initial)
{
	struct linkage linkage;

	linkage_init(&linkage, map);
	/* A sanitizer passes on the calls that it intercepts, and weft leaves the heap to it. */
	if (defines_any(&linkage, ROLE_SANITIZER, BYPASS_GROUPS)) {
		if (map == _r_debug.r_map)
			bypass_table_add(map, BYPASS_EARLIER, BYPASS_GROUPS, "", true);
	} else if (!is_weft(&linkage)) {
		examine_object(&linkage, is_initial);
	}
	if (is_initial)
		note_search_order(&linkage);
}

/* Since glibc 2.35, the dynamic linker lists one of these for every namespace that has existed. */
struct link_namespace {
	struct r_debug debug;
	const struct link_namespace *next; /* It exists only if r_version is at least 2. */
};

/* This avoids the symbol _r_debug: an executable that uses it has a copy that is never updated. */
static const struct link_namespace *first_namespace(void)
{
	const ElfW(Dyn) *entry = _r_debug.r_map ? _r_debug.r_map->l_ld : NULL;

	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const void *)entry->d_un.d_ptr;
	}
	return (const void *)&_r_debug;
}

static bool has_had_namespaces(void)
{
	return CMM_LOAD_SHARED(first_namespace()->debug.r_version) >= 2;
}

/* @is_list_stable means that no other thread can load or unload anything meanwhile. */
static void examine_namespaces(bool is_list_stable)
{
	if (initial.has_namespaces || !has_had_namespaces())
		return;
	bypass_table_add(NULL, BYPASS_NAMESPACE, BYPASS_GROUPS, "", false);
	for (const struct link_namespace *other = first_namespace()->next; is_list_stable && other;
	     other = other->next) {
		if (other->debug.r_map)
			bypass_table_add(other->debug.r_map, BYPASS_NAMESPACE, BYPASS_GROUPS, "",
					 false);
	}
}

/*
 * No other thread may load or unload anything meanwhile. @starting, unless it is NULL, is examined
 * even if its link map has the address of an object that was unloaded.
 */
static void examine_new_objects(const struct link_map *starting)
{
	size_t index = 0;

	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next, index++) {
		size_t hash = ((uintptr_t)map ^ map->l_addr) * HASH_MULTIPLIER >> 32;
		const struct link_map **entry = &examined[hash % CAA_ARRAY_SIZE(examined)];

		if (map != starting && (index < initial.count || *entry == map))
			continue;
		examine(map, false);
		*entry = map;
	}
	examine_namespaces(true);
}

void weft_bypass_start(void)
{
	int saved_errno = errno;

	if (is_started || !CMM_LOAD_SHARED(weft_process.image))
		return;
	linkage_prepare();
	initial.has_namespaces = !initial.is_redirected && has_had_namespaces();
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		examine(map, true);
		initial.count++;
	}
	if (initial.is_redirected)
		examine_namespaces(true);
	CMM_STORE_SHARED(is_started, true);
	if (CMM_LOAD_SHARED(malloc_is_reached))
		weft_bypass_malloc_reached();
	errno = saved_errno;
}

void bypass_restart(bool is_redirected)
{
	CMM_STORE_SHARED(is_started, false);
	memset(&initial, 0, sizeof initial);
	process_clear(examined, sizeof examined);
	initial.is_redirected = is_redirected;
	may_have_lost_initial = true;
	weft_bypass_start();
}

static bool is_initial(const struct link_map *wanted)
{
	const struct link_map *map = _r_debug.r_map;

	for (size_t i = 1; !may_have_lost_initial && map && map != wanted && i < initial.count; i++)
		map = map->l_next;
	return map == wanted;
}

/*
 * dlopen() holds the dynamic linker's lock while constructors run, so the list of objects is
 * stable. That is not so for the initial objects, which are therefore skipped.
 */
void weft_bypass_library_starts(uintptr_t address)
{
	int saved_errno = errno;
	struct dl_find_object object;

	if (CMM_LOAD_SHARED(is_started) && find_object((void *)address, &object) == 0 &&
	    !is_initial(object.dlfo_link_map))
		examine_new_objects(object.dlfo_link_map);
	errno = saved_errno;
}

void weft_bypass_malloc_reached(void)
{
	CMM_STORE_SHARED(malloc_is_reached, true);
	bypass_table_clear(BYPASS_EARLIER, BYPASS_MALLOC);
}

/* This finds libraries that never called __gmon_start__(), such as those in another namespace. */
void bypass_before_unload(void)
{
	int saved_errno = errno;

	if (!CMM_LOAD_SHARED(is_started))
		return;
#ifdef WEFT_DROPIN
	may_have_lost_initial = true;
#endif
	if (__libc_single_threaded)
		examine_new_objects(NULL);
	else
		examine_namespaces(false);
	errno = saved_errno;
}

void weft_bypass_finish(void)
{
	bypass_before_unload();
	if (is_started && !has_had_namespaces() && strverscmp(gnu_get_libc_version(), "2.35") >= 0)
		bypass_table_clear(BYPASS_NAMESPACE, BYPASS_GROUPS);
}
