#include "runtime/core/module-table.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/core/stack-table.h"
#include "unwind/unwind.h"

#define PAGE_SIZE_MIN 4096

struct segments {
	const ElfW(Phdr) * first;
	size_t count;
};

static char executable_path[PATH_MAX];
static uint32_t unloads_running;
uint32_t weft_module_unloads_done;

static struct segments find_segments(const struct dl_find_object *object)
{
	/* If the executable has holes between its segments, @object may be only one segment. */
	if (object->dlfo_link_map == _r_debug.r_map)
		return (struct segments){ (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM) };

	const ElfW(Ehdr) *header = object->dlfo_map_start;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > PAGE_SIZE_MIN ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_SIZE_MIN)
		return (struct segments){ 0 };
	return (struct segments){ (const void *)((const char *)header + header->e_phoff),
				  header->e_phnum };
}

static bool is_loaded(struct segments segments, const ElfW(Phdr) * part)
{
	for (size_t i = 0; i < segments.count; i++) {
		const ElfW(Phdr) *load = &segments.first[i];

		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
			return true;
	}
	return false;
}

static size_t search_notes(const char *notes, const ElfW(Phdr) * segment, uint8_t *id,
			   size_t capacity)
{
	size_t alignment = segment->p_align == 8 ? 8 : 4;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t content = roundup(at + sizeof *note + note->n_namesz, alignment);

		if (content + note->n_descsz > segment->p_filesz)
			break;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= capacity &&
		    note->n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
			memcpy(id, notes + content, note->n_descsz);
			return note->n_descsz;
		}
		at = roundup(content + note->n_descsz, alignment);
	}
	return 0;
}

/* Returns the size of the build id, or 0 if there is none that fits. */
static size_t read_build_id(const struct dl_find_object *object, uint8_t *id, size_t capacity)
{
	struct segments segments = find_segments(object);
	size_t size = 0;

	for (size_t i = 0; i < segments.count && !size; i++) {
		const ElfW(Phdr) *segment = &segments.first[i];
		uintptr_t notes = object->dlfo_link_map->l_addr + segment->p_vaddr;

		if (segment->p_type == PT_NOTE && is_loaded(segments, segment))
			size = search_notes((const char *)notes, segment, id, capacity);
	}
	return size;
}

/* snprintf() is not safe in a signal handler or on a small stack. */
static char *put_hex(char *out, uintptr_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 0xf];
	return out;
}

/* Asks the kernel for the absolute path, without a final NUL. Returns its length, or 0. */
static size_t resolve_path(const struct dl_find_object *object, char *path, size_t capacity)
{
	struct segments segments = find_segments(object);
	size_t page = getauxval(AT_PAGESZ);

	/* A mapping is named by its range, which a split or merge changes, so try each segment. */
	for (size_t i = 0; i < segments.count; i++) {
		const ElfW(Phdr) *load = &segments.first[i];
		uintptr_t start = object->dlfo_link_map->l_addr + load->p_vaddr;
		char link[64] = "/proc/self/map_files/";
		char *end = link + strlen(link);

		if (load->p_type != PT_LOAD)
			continue;
		end = put_hex(end, start / page * page);
		*end++ = '-';
		put_hex(end, roundup(start + load->p_filesz, page));

		ssize_t length = readlink(link, path, capacity);

		if (length > 0)
			return length;
	}
	return 0;
}

void module_table_init(void)
{
	struct dl_find_object object;

	/* The dynamic linker's list starts with the executable, even if ld.so was the command. */
	if (find_object(_r_debug.r_map->l_ld, &object) == 0 &&
	    resolve_path(&object, executable_path, sizeof executable_path - 1))
		return;

	const char *name = (const char *)getauxval(AT_EXECFN);

	if (name)
		memcpy(executable_path, name, strnlen(name, sizeof executable_path - 1));
}

uint32_t module_table_unloads(void)
{
	bool running = CMM_LOAD_SHARED(unloads_running);

	/* Pairs with the barrier in weft_module_unload_end(). */
	cmm_smp_rmb();
	return CMM_LOAD_SHARED(weft_module_unloads_done) * 2 + running;
}

void weft_module_unload_begin(void)
{
	if (weft_runtime.hooks)
		weft_runtime.hooks->before_unload();
	uatomic_add_return(&unloads_running, 1);
	unwind_unload_begin();
}

void weft_module_unload_end(void)
{
	unwind_unload_end();
	uatomic_add_return(&weft_module_unloads_done, 1);
	/* The count is already 0 in a child that was forked inside dlclose(). */
	if (uatomic_read(&unloads_running))
		uatomic_dec(&unloads_running);
}

void module_table_after_fork(void)
{
	if (unloads_running) {
		unloads_running = 0;
		weft_module_unloads_done++;
	}
	unwind_after_fork();
}

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = (hash + (uint8_t)*name) * HASH_MULTIPLIER + (hash >> 32);
	return hash;
}

static void describe(struct arena_module *module, const struct dl_find_object *object)
{
	*module = (struct arena_module){
		.start = (uintptr_t)object->dlfo_map_start,
		.bias = object->dlfo_link_map->l_addr,
		.name_hash = hash_name(object->dlfo_link_map->l_name),
	};
	module->build_id_size = read_build_id(object, module->build_id, BUILD_ID_SIZE_MAX);
}

uint64_t module_table_hash_file(const struct dl_find_object *object)
{
	struct arena_module module;
	uint64_t build_id;

	describe(&module, object);
	memcpy(&build_id, module.build_id, sizeof build_id);
	return module.name_hash ^ build_id;
}

static bool is_still_loaded(const struct arena_module *module, const struct dl_find_object *object)
{
	struct arena_module loaded;

	describe(&loaded, object);
	return loaded.name_hash == module->name_hash &&
	       memcmp(loaded.build_id, module->build_id, BUILD_ID_SIZE_MAX) == 0;
}

static bool store_path(struct arena_module *module, const struct dl_find_object *object)
{
	const char *name = object->dlfo_link_map->l_name;

	if (object->dlfo_link_map == _r_debug.r_map)
		name = executable_path;

	/*
	 * A relative name means nothing once the program has changed its directory. Nor does that
	 * of a descriptor in /proc, through which an attach loads this library.
	 */
	bool resolve = (name[0] != '/' || strncmp(name, "/proc/", strlen("/proc/")) == 0) &&
		       !weft_runtime.sandboxed;
	size_t size = strnlen(name, PATH_MAX - 1);
	size_t words = (resolve ? PATH_MAX : size) / 8 + 1;
	uint32_t first = stack_table_claim_words(words);
	char *path = (char *)stack_table_words(first, words);

	if (!first || !path)
		return false;
	module->path = first;
	module->path_size = resolve ? resolve_path(object, path, PATH_MAX - 1) : 0;
	if (!module->path_size) {
		memcpy(path, name, size);
		module->path_size = size;
	}
	return true;
}

static uint32_t add(const struct dl_find_object *object, uint32_t unloads)
{
	struct arena *arena = weft_runtime.arena;
	uint32_t id = ARENA_MODULES + 1;

	if (uatomic_read(&arena->modules_used) < ARENA_MODULES)
		id = uatomic_add_return(&arena->modules_used, 1);
	if (id - 1 >= ARENA_MODULES)
		return MODULE_ID_NONE;

	struct arena_module *module = &arena->modules[id - 1];

	describe(module, object);
	module->verified = unloads;
	if (!store_path(module, object))
		return MODULE_ID_NONE;
	/* Pairs with the barriers in module_table_find() and in the drain's read_module(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(module->end, (uintptr_t)object->dlfo_map_end);
	return id;
}

uint32_t module_table_find(uintptr_t address)
{
	struct arena *arena = weft_runtime.arena;
	uint32_t unloads = module_table_unloads();
	struct dl_find_object object;

	if (find_object((void *)address, &object) != 0)
		return MODULE_ID_NONE;

	uint32_t used = uatomic_read(&arena->modules_used);

	for (uint32_t i = 0; i < used && i < ARENA_MODULES; i++) {
		struct arena_module *module = &arena->modules[i];

		if (CMM_LOAD_SHARED(module->end) != (uintptr_t)object.dlfo_map_end)
			continue;
		cmm_smp_rmb();
		if (module->start != (uintptr_t)object.dlfo_map_start)
			continue;
		if (unloads % 2 == 0 && CMM_LOAD_SHARED(module->verified) == unloads)
			return i + 1;
		if (is_still_loaded(module, &object)) {
			CMM_STORE_SHARED(module->verified, unloads);
			return i + 1;
		}
	}

	uint32_t id = add(&object, unloads);

	if (id == MODULE_ID_NONE)
		process_count_loss(LOSS_MODULE_TABLE);
	return id;
}
