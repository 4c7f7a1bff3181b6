#include "unwind/self.h"

#include "unwind/find-object.h"
#include "unwind/stack-bounds.h"

/* This avoids strstr(), because some of glibc's versions of it keep large tables on the stack. */
static bool path_has(const struct link_map *object, const char *part)
{
	for (const char *path = object ? object->l_name : NULL; path && *path; path++) {
		size_t same = 0;

		while (part[same] && path[same] == part[same])
			same++;
		if (!part[same])
			return true;
	}
	return false;
}

bool self_is_in_glibc(uintptr_t address)
{
	struct dl_find_object object;

	return find_object((void *)address, &object) == 0 &&
	       (path_has(object.dlfo_link_map, "/libc.so") ||
		path_has(object.dlfo_link_map, "/ld-linux"));
}

static bool find_module(const struct unwind_target *target, uintptr_t address,
			struct unwind_module *module)
{
	struct dl_find_object object;

	(void)target;
	if (find_object((void *)address, &object) != 0)
		return false;
	*module = (struct unwind_module){
		.eh_frame_hdr = object.dlfo_eh_frame,
		/* glibc unloads iconv's modules by itself, without a call of dlclose(). */
		.is_cacheable = object.dlfo_link_map && !path_has(object.dlfo_link_map, "/gconv/"),
	};
	return true;
}

static struct address_range find_stack(const struct unwind_target *target, uintptr_t sp)
{
	(void)target;
	return stack_bounds_range(sp, stack_bounds_ceiling(sp));
}

static bool read_word(const struct unwind_target *target, const struct address_range *range,
		      uintptr_t address, uintptr_t *word)
{
	(void)target;
	return stack_bounds_load(range, address, word);
}

#ifdef __aarch64__
static bool is_trampoline(const struct unwind_target *target, uintptr_t address)
{
	(void)target;
	return machine_is_trampoline(address);
}
#endif

const struct unwind_target self_target = {
	.find_module = find_module,
	.find_stack = find_stack,
	.read_word = read_word,
#ifdef __aarch64__
	.is_trampoline = is_trampoline,
#endif
};
