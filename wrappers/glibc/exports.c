/* Withdraws exports at run time by making them local symbols, which the dynamic linker skips. */
#include <sys/mman.h>
#include <unistd.h>

#include "wrappers/glibc/library.h"

/*
 * Returns NULL unless the table lies in this library. glibc adds the load address to the entries,
 * but not where the dynamic section is read-only.
 */
static void *find_table(ElfW(Sxword) tag)
{
	uintptr_t start = (uintptr_t)&__ehdr_start;
	uintptr_t size = (uintptr_t)_DYNAMIC - start;

	for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
		uintptr_t address = entry->d_un.d_ptr;
		uintptr_t offset = address < start ? address : address - start;

		if (entry->d_tag == tag && offset < size)
			return (void *)(start + offset);
	}
	return NULL;
}

/* The symbols lie in the first segment, which some linkers also put the code in. */
static int first_segment_protection(void)
{
	const ElfW(Phdr) *segment =
		(const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);

	while (segment->p_type != PT_LOAD)
		segment++;
	return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* In a GNU hash table, the last symbol of each chain has the low bit of its word set. */
static size_t count_symbols(const uint32_t *hash)
{
	uint32_t bucket_count = hash[0];
	uint32_t first_hashed = hash[1];
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&hash[4] + hash[2]);
	uint32_t last = first_hashed;

	for (uint32_t i = 0; i < bucket_count; i++)
		last = buckets[i] > last ? buckets[i] : last;
	while (!(buckets[bucket_count + last - first_hashed] & 1))
		last++;
	return last + 1;
}

void exports_withdraw(bool (*is_unwanted)(const char *name))
{
	ElfW(Sym) *symbols = find_table(DT_SYMTAB);
	const char *names = find_table(DT_STRTAB);
	const uint32_t *hash = find_table(DT_GNU_HASH);

	if (!symbols || !names || !hash)
		return;

	size_t count = count_symbols(hash);
	char *page = (char *)((uintptr_t)symbols & -(uintptr_t)getpagesize());
	size_t size = (char *)&symbols[count] - page;
	int protection = first_segment_protection();

	if (mprotect(page, size, protection | PROT_WRITE) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		if (is_unwanted(names + symbols[i].st_name))
			symbols[i].st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
	}
	mprotect(page, size, protection);
}
