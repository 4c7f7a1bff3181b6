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

/* There can be holes between a module's segments, and code need not be readable. */
static bool has_code(uintptr_t address, size_t size)
{
	struct link_map_layout layout = link_map_layout();
	struct dl_find_object object;

	if (!layout.range || find_object((void *)address, &object) != 0 || !object.dlfo_link_map)
		return false;

	size_t count;
	const ElfW(Phdr) *segment = link_map_segments(object.dlfo_link_map, layout, &count);

	for (; count > 0; count--, segment++) {
		uintptr_t offset = address - object.dlfo_link_map->l_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
			return segment->p_flags & PF_X && segment->p_flags & PF_R &&
			       segment->p_memsz - offset >= size;
	}
	return false;
}

static bool is_module_code(const struct unwind_target *target, uintptr_t address)
{
	(void)target;
	return has_code(address, 1);
}

static bool read_code(const struct unwind_target *target, uintptr_t address, void *code,
		      size_t size)
{
	(void)target;
	if (!has_code(address, size) && !stack_bounds_is_readable(address, size))
		return false;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)code)[i] = ((const volatile uint8_t *)address)[i];
	return true;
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
	.is_module_code = is_module_code,
	.read_code = read_code,
#ifdef __aarch64__
	.is_trampoline = is_trampoline,
#endif
};
