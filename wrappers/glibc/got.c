#include "wrappers/glibc/got.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <urcu/uatomic.h>

#include "unwind/machine.h"
#include "wrappers/glibc/binding.h"
#include "wrappers/glibc/library.h"

#ifdef __x86_64__
#define RELOCATION_PLT R_X86_64_JUMP_SLOT
#define RELOCATION_GOT R_X86_64_GLOB_DAT
#define RELOCATION_POINTER R_X86_64_64
#else
#define RELOCATION_PLT R_AARCH64_JUMP_SLOT
#define RELOCATION_GOT R_AARCH64_GLOB_DAT
#define RELOCATION_POINTER R_AARCH64_ABS64
#endif

#define OWN_SYMBOLS_MAX 1024
#define OBJECTS_MAX 4096

enum direction {
	TO_WRAPPERS,
	TO_REAL
};

struct redirection {
	uintptr_t real; /* It is 0 if the entries with this name are left alone. */
	bool is_known;
	bool is_permanent;
};

struct redirected_object {
	const struct link_map *map;
	const void *dynamic_section;
	bool tells_of_unload;
};

/* The state of changing one object. */
struct edit {
	const struct link_map *map;
	struct dynamic_symbols table;
	uintptr_t relro_start;
	uintptr_t relro_end;
	uintptr_t writable_page;
	bool has_unprotected;
	bool tells_of_unload;
	int error;
};

static struct dynamic_symbols own;
static struct redirection redirections[OWN_SYMBOLS_MAX]; /* By the index of the wrapper's symbol. */

static struct redirected_object objects[OBJECTS_MAX];
static size_t object_count;
static bool is_redirected;

/*
 * These rare calls keep their wrappers after a detach. The first tells of an unload, even during
 * got_restore(). The second hides the signal stacks that threads keep until they exit, and the last
 * two tell of a sandbox, in which those stacks must not be freed.
 */
static bool is_permanent(const char *name)
{
	return strcmp(name, "__cxa_finalize") == 0 || strcmp(name, "sigaltstack") == 0 ||
	       strcmp(name, "prctl") == 0 || strcmp(name, "syscall") == 0;
}

/* Returns the index of the wrapper with this name, or 0. It may have been withdrawn. */
static uint32_t find_wrapper(const char *name)
{
	uint32_t index = dynamic_symbols_find(&own, name, dynamic_symbols_hash(name));
	const ElfW(Sym) *symbol = &own.symbols[index];

	return index < OWN_SYMBOLS_MAX && symbol->st_shndx != SHN_UNDEF ? index : 0;
}

/* The answer is kept, because the wrapper too goes on using the function that it found first. */
static const struct redirection *learn_redirection(uint32_t wrapper)
{
	struct redirection *redirection = &redirections[wrapper];
	const char *name = own.names + own.symbols[wrapper].st_name;

	if (!redirection->is_known) {
		void *real = binding_find(name);

		*redirection = (struct redirection){
			.real = library_of(real) == _r_debug.r_map ? 0 : (uintptr_t)real,
			.is_known = true,
			.is_permanent = is_permanent(name),
		};
	}
	return redirection;
}

/* The dynamic linker rounds both ends down to a page. */
static void find_relro(struct edit *edit)
{
	const uintptr_t *words = (const uintptr_t *)edit->map + link_map_layout().headers;
	const ElfW(Phdr) *segments = (const void *)words[0];
	uintptr_t page_mask = -getauxval(AT_PAGESZ);

	for (ElfW(Half) i = 0; i < (ElfW(Half))words[2]; i++) {
		uintptr_t start = edit->map->l_addr + segments[i].p_vaddr;

		if (segments[i].p_type != PT_GNU_RELRO)
			continue;
		edit->relro_start = start & page_mask;
		edit->relro_end = (start + segments[i].p_memsz) & page_mask;
	}
}

/* This has the kernel add 0 to the word, which fails if it is read-only. It wakes no thread. */
static bool is_writable(uintptr_t *entry)
{
	uint32_t unused = 0;

	return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, entry,
		       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static long protect_relro(const struct edit *edit, int protection)
{
	return machine_system_call(SYS_mprotect, edit->relro_start,
				   edit->relro_end - edit->relro_start, protection, 0);
}

/* The program may have changed any page's protection, and has to find it as it left it. */
static bool make_writable(struct edit *edit, uintptr_t *entry)
{
	uintptr_t address = (uintptr_t)entry;
	uintptr_t page = address & -getauxval(AT_PAGESZ);

	if (page != edit->writable_page && !is_writable(entry)) {
		if (address < edit->relro_start || address >= edit->relro_end || edit->error)
			return false;
		edit->error = (int)-protect_relro(edit, PROT_READ | PROT_WRITE);
		if (edit->error)
			return false;
		edit->has_unprotected = true;
	}
	edit->writable_page = page;
	return true;
}

/* The exchange leaves alone a pointer that the program has just changed. */
static void replace(struct edit *edit, uintptr_t *entry, uintptr_t from, uintptr_t to)
{
	if (make_writable(edit, entry))
		(void)uatomic_cmpxchg(entry, from, to);
}

/* With lazy binding, an entry points into the object's own PLT until the first call. */
static bool will_be_bound_to(const struct edit *edit, const ElfW(Rela) * relocation,
			     uintptr_t value, uintptr_t real)
{
	return ELF64_R_TYPE(relocation->r_info) == RELOCATION_PLT &&
	       library_of((void *)value) == edit->map &&
	       (uintptr_t)binding_resolve(&edit->table, ELF64_R_SYM(relocation->r_info)) == real;
}

static void edit_entry(struct edit *edit, const ElfW(Rela) * relocation, enum direction direction)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	uintptr_t *entry = (uintptr_t *)(edit->table.bias + relocation->r_offset);

	if ((type != RELOCATION_PLT && type != RELOCATION_GOT && type != RELOCATION_POINTER) ||
	    (uintptr_t)entry % sizeof *entry)
		return;

	const char *name =
		edit->table.names + edit->table.symbols[ELF64_R_SYM(relocation->r_info)].st_name;
	uint32_t index = find_wrapper(name);

	if (!index)
		return;

	const struct redirection *redirection =
		direction == TO_WRAPPERS ? learn_redirection(index) : &redirections[index];
	uintptr_t wrapper = own.bias + own.symbols[index].st_value;
	uintptr_t real = redirection->real;

	if (!real)
		return;
	if (direction == TO_REAL) {
		if (CMM_LOAD_SHARED(*entry) == wrapper && !redirection->is_permanent)
			replace(edit, entry, wrapper, real);
		return;
	}

	uintptr_t value = CMM_LOAD_SHARED(*entry);

	if (value != real && will_be_bound_to(edit, relocation, value, real))
		replace(edit, entry, value, wrapper);
	/* Another thread may have had it bound meanwhile. */
	if (CMM_LOAD_SHARED(*entry) == real)
		replace(edit, entry, real, wrapper);
	edit->tells_of_unload |= *entry == wrapper && strcmp(name, "__cxa_finalize") == 0;
}

static struct edit edit_object(const struct link_map *map, enum direction direction)
{
	struct edit edit = { .map = map };

	if (!dynamic_symbols_init(&edit.table, map))
		return edit;
	find_relro(&edit);
	for (const struct relocations *list = edit.table.relocations;
	     list < edit.table.relocations + 2; list++) {
		for (size_t i = 0; list->first && i < list->count; i++)
			edit_entry(&edit, &list->first[i], direction);
	}
	if (edit.has_unprotected)
		protect_relro(&edit, PROT_READ);
	return edit;
}

static struct redirected_object *find_redirected(const struct link_map *map)
{
	for (size_t i = object_count; i-- > 0;) {
		if (objects[i].map == map)
			return &objects[i];
	}
	return NULL;
}

/* An object that is left alone keeps libc's __cxa_finalize, and so is reported as a blind spot. */
static int redirect_object(const struct link_map *map)
{
	struct edit edit = { 0 };

	if (binding_has_global_scope(map))
		edit = edit_object(map, TO_WRAPPERS);
	got_forget(map);
	if (object_count < OBJECTS_MAX)
		objects[object_count++] =
			(struct redirected_object){ map, map->l_ld, edit.tells_of_unload };
	return edit.error;
}

int got_redirect_all(void)
{
	if (!link_map_layout().range || !dynamic_symbols_init(&own, library_of(_DYNAMIC)))
		return ENOTSUP;
	CMM_STORE_SHARED(is_redirected, true);

	int error = redirect_object(_r_debug.r_map);

	for (const struct link_map *map = _r_debug.r_map->l_next; map && !error; map = map->l_next)
		redirect_object(map);
	return error;
}

static bool is_listed(const struct link_map *map)
{
	const struct redirected_object *object = find_redirected(map);

	return object && object->dynamic_section == map->l_ld;
}

/* The new objects are the last in the dynamic linker's list. */
void got_redirect_new(const struct link_map *starting)
{
	const struct link_map *map = starting;

	if (!is_redirected)
		return;
	while (map->l_next)
		map = map->l_next;
	for (; map && !is_listed(map); map = map->l_prev) {
		if (map != starting)
			redirect_object(map);
	}
	redirect_object(starting);
}

void got_forget(const struct link_map *map)
{
	struct redirected_object *object = find_redirected(map);

	if (object)
		*object = objects[--object_count];
}

bool got_is_redirected(void)
{
	return CMM_LOAD_SHARED(is_redirected);
}

/* This library's own entries stay, because one wrapper may call another. */
void got_restore(bool has_loader_lock)
{
	for (size_t i = 0; i < object_count; i++) {
		const struct redirected_object *object = &objects[i];
		bool is_safe =
			has_loader_lock || object->tells_of_unload || object->map == _r_debug.r_map;

		if (is_safe && object->dynamic_section != _DYNAMIC &&
		    library_of(object->dynamic_section) == object->map)
			edit_object(object->map, TO_REAL);
	}
	object_count = 0;
	CMM_STORE_SHARED(is_redirected, false);
}
