#include "sampler/unwinder/remote-target.h"

#include <string.h>
#include <unistd.h>

/* The largest entries in Debian's largest libraries have some tens of kilobytes. */
#define ENTRY_SIZE_MAX (256 << 10)
#define CACHE_ENTRIES_MAX 4096

/* This is how every linker encodes an .eh_frame_hdr that has a search table. */
static const uint8_t table_encodings[4] = { 1, 0x1b, 0x03, 0x3b };

/* These say that an absolute address of .eh_frame follows, and that there is no table. */
static const uint8_t copy_encodings[4] = { 1, 0x00, 0xff, 0xff };

/* An .eh_frame_hdr and an .eh_frame with one CIE and one FDE. */
struct copied_entry {
	uintptr_t to_target;
	struct __attribute__((packed)) {
		uint8_t encodings[4];
		uint64_t section;
	} header;
	uint8_t section[];
};

GHashTable *remote_target_new_cache(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static const struct remote_page *find_page(struct remote_target *remote, uint64_t address)
{
	struct remote_page *page = &remote->pages[address / REMOTE_PAGE_SIZE % REMOTE_PAGES];

	if (!address || address >> MACHINE_ADDRESS_BITS)
		return NULL;
	if (page->address == address)
		return page;

	bool is_whole = pread(remote->memory, page->bytes, REMOTE_PAGE_SIZE, (off_t)address) ==
			REMOTE_PAGE_SIZE;

	page->address = is_whole ? address : 0;
	return is_whole ? page : NULL;
}

bool remote_target_read(struct remote_target *remote, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % REMOTE_PAGE_SIZE;
		size_t part = MIN(size - done, REMOTE_PAGE_SIZE - offset);
		const struct remote_page *page = find_page(remote, address + done - offset);

		if (!page)
			return false;
		memcpy((char *)buffer + done, page->bytes + offset, part);
		done += part;
	}
	return true;
}

static bool read_in_module(struct remote_target *remote, const struct code_module *module,
			   uint64_t address, void *buffer, size_t size)
{
	return address >= module->start && address < module->end && module->end - address >= size &&
	       remote_target_read(remote, address, buffer, size);
}

/* Returns where the last FDE is that starts at or before @address, or 0. */
static uint64_t search_table(struct remote_target *remote, const struct code_module *module,
			     uint64_t address)
{
	struct {
		uint8_t encodings[4];
		int32_t section;
		uint32_t count;
	} header;
	struct {
		int32_t code;
		int32_t fde;
	} entry;
	uint64_t base = module->eh_frame_hdr, found = 0;

	if (!read_in_module(remote, module, base, &header, sizeof header) ||
	    memcmp(header.encodings, table_encodings, sizeof table_encodings) != 0)
		return 0;
	for (uint64_t low = 0, high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (!read_in_module(remote, module, base + sizeof header + middle * sizeof entry,
				    &entry, sizeof entry))
			return 0;
		if (base + entry.code <= address) {
			found = base + entry.fde;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

/* Returns the size of a CIE or FDE with its length, or 0. *@link is the word after the length. */
static size_t measure_entry(struct remote_target *remote, const struct code_module *module,
			    uint64_t address, uint32_t *link)
{
	uint32_t words[2];

	if (!read_in_module(remote, module, address, words, sizeof words) ||
	    words[0] < sizeof *link || words[0] > ENTRY_SIZE_MAX)
		return 0;
	*link = words[1];
	return sizeof words[0] + words[0];
}

static struct copied_entry *copy_entry(struct remote_target *remote,
				       const struct code_module *module, uint64_t address)
{
	const uint32_t length_size = sizeof(uint32_t);
	uint32_t back_to_cie = 0, cie_id = 0;
	uint64_t fde = search_table(remote, module, address);
	size_t fde_size = measure_entry(remote, module, fde, &back_to_cie);
	uint64_t cie = fde + length_size - back_to_cie;
	size_t cie_size = fde_size ? measure_entry(remote, module, cie, &cie_id) : 0;

	if (!cie_size)
		return NULL;

	/* The zeroes after the FDE end the section. */
	struct copied_entry *copy = g_malloc0(sizeof *copy + cie_size + fde_size + length_size);
	uint8_t *copied_fde = copy->section + cie_size;

	if (!read_in_module(remote, module, cie, copy->section, cie_size) ||
	    !read_in_module(remote, module, fde, copied_fde, fde_size)) {
		g_free(copy);
		return NULL;
	}

	/* These are written afresh, because the process may have changed them since the check. */
	const uint32_t cie_start[] = { cie_size - length_size, 0 };
	const uint32_t fde_start[] = { fde_size - length_size, cie_size + length_size };

	memcpy(copy->section, cie_start, sizeof cie_start);
	memcpy(copied_fde, fde_start, sizeof fde_start);
	memcpy(copy->header.encodings, copy_encodings, sizeof copy_encodings);
	copy->to_target = fde - (uintptr_t)copied_fde;
	copy->header.section = fde - cie_size;
	return copy;
}

static bool find_module(const struct unwind_target *target, uintptr_t address,
			struct unwind_module *found)
{
	struct remote_target *remote = (struct remote_target *)target;
	const struct code_module *module = remote_target_module(remote, address);
	struct copied_entry *entry = g_hash_table_lookup(remote->entries, (void *)address);

	if (!module)
		return false;
	if (!entry && (entry = copy_entry(remote, module, address)))
		g_hash_table_insert(remote->entries, (void *)address, entry);
	*found = (struct unwind_module){
		.eh_frame_hdr = entry ? entry->header.encodings : NULL,
		.to_target = entry ? entry->to_target : 0,
	};
	return true;
}

/* A read that goes astray simply fails, so the top of the stack need not be known. */
static struct address_range find_stack(const struct unwind_target *target G_GNUC_UNUSED,
				       uintptr_t sp)
{
	return (struct address_range){ MAX(sp, (uintptr_t)MACHINE_RED_ZONE) - MACHINE_RED_ZONE,
				       1ULL << MACHINE_ADDRESS_BITS, .is_foreign = true };
}

static bool read_word(const struct unwind_target *target,
		      const struct address_range *range G_GNUC_UNUSED, uintptr_t address,
		      uintptr_t *word)
{
	uintptr_t value;

	if (!remote_target_read((struct remote_target *)target, address, &value, sizeof value))
		return false;
	*word = value;
	return true;
}

static bool is_module_code(const struct unwind_target *target, uintptr_t address)
{
	return remote_target_module((const struct remote_target *)target, address);
}

static bool read_code(const struct unwind_target *target, uintptr_t address, void *code,
		      size_t size)
{
	return remote_target_read((struct remote_target *)target, address, code, size);
}

#ifdef __aarch64__
static bool is_trampoline(const struct unwind_target *target, uintptr_t address)
{
	/* These are "mov x8, #139" and "svc #0", which call rt_sigreturn. */
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	uint32_t code[2];

	return remote_target_read((struct remote_target *)target, (address + 1) & -sizeof *code,
				  code, sizeof code) &&
	       memcmp(code, trampoline, sizeof code) == 0;
}
#endif

void remote_target_init(struct remote_target *remote, int memory, const struct code_module *modules,
			size_t module_count, GHashTable *cache)
{
	remote->target = (struct unwind_target){
		.find_module = find_module,
		.find_stack = find_stack,
		.read_word = read_word,
		.is_module_code = is_module_code,
		.read_code = read_code,
#ifdef __aarch64__
		.is_trampoline = is_trampoline,
#endif
	};
	remote->memory = memory;
	remote->modules = modules;
	remote->module_count = module_count;
	remote->entries = cache;
	for (size_t i = 0; i < REMOTE_PAGES; i++)
		remote->pages[i].address = 0;
	if (g_hash_table_size(cache) > CACHE_ENTRIES_MAX)
		g_hash_table_remove_all(cache);
}
