#include "attach/remote-process.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "analysis/for-each.h"
#include "os/proc.h"
#include "sampler/proc-files.h"

/* The process's memory may hold anything, so every walk through it has a limit. */
#define CHAIN_LENGTH_MAX 4096
#define DYNAMIC_ENTRIES_MAX 512
#define NAMES_SIZE_MAX (1 << 20)
#define SYMBOL_NAME_SIZE 64

/* What a module's dynamic section points at. */
struct symbol_tables {
	uint64_t symbols;
	uint64_t names;
	uint64_t names_size;
	uint64_t gnu_hash;
	uint64_t hash;
};

GArray *remote_process_threads(const RemoteProcess *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", process->pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GArray *threads = g_array_new(false, false, sizeof(pid_t));

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		g_array_append_val(threads, tid);
	}
	return threads;
}

static pid_t find_living_thread(const RemoteProcess *process)
{
	g_autoptr(GArray) threads = remote_process_threads(process);
	struct task_status status;

	for_each_element(const pid_t *, tid, threads) {
		if (proc_files_read_status(process->tasks, *tid, &status) && status.state != 'Z' &&
		    status.state != 'X')
			return *tid;
	}
	return 0;
}

bool remote_process_init(RemoteProcess *process, pid_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);

	*process = (RemoteProcess){ .pid = pid, .memory = -1 };
	process->tasks = open(tasks, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	process->tid = find_living_thread(process);
	if (!process->tid) {
		errno = ESRCH;
		return false;
	}

	g_autofree char *memory = g_strdup_printf("%d/mem", process->tid);

	process->memory = openat(process->tasks, memory, O_RDWR | O_CLOEXEC);
	if (process->memory < 0)
		return false;

	g_autoptr(GArray) mappings = mappings_read(process->tasks, process->tid);

	module_list_init(&process->modules, process->memory, mappings);
	return true;
}

void remote_process_deinit(RemoteProcess *process)
{
	if (!process->pid)
		return;
	module_list_deinit(&process->modules);
	descriptor_close(&process->memory);
	descriptor_close(&process->tasks);
}

char *remote_process_file(const RemoteProcess *process, pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("task/%d/%s", tid, name);

	return proc_read(process->pid, path) ?: g_strdup("");
}

uint64_t remote_process_status(const RemoteProcess *process, pid_t tid, const char *key)
{
	g_autofree char *status = remote_process_file(process, tid, "status");
	g_autofree char *start = g_strconcat("\n", key, ":", NULL);
	const char *line = strstr(status, start);

	return line ? g_ascii_strtoull(line + strlen(start), NULL, 10) : 0;
}

bool remote_process_read(const RemoteProcess *process, uint64_t address, void *buffer, size_t size)
{
	return pread(process->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool remote_process_write(const RemoteProcess *process, uint64_t address, const void *data,
			  size_t size)
{
	struct iovec ours = { (void *)data, size }, theirs = { (void *)address, size };

	return process_vm_writev(process->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static uint64_t find_dynamic_section(const RemoteProcess *process, int module)
{
	uint64_t start = remote_process_module(process, module)->start;
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment;

	remote_process_read(process, start, &header, sizeof header);
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!remote_process_read(process, start + header.e_phoff + i * sizeof segment,
					 &segment, sizeof segment))
			break;
		if (segment.p_type == PT_DYNAMIC)
			return remote_process_details(process, module)->bias + segment.p_vaddr;
	}
	return 0;
}

static struct symbol_tables find_tables(const RemoteProcess *process, int module)
{
	uint64_t bias = remote_process_details(process, module)->bias;
	Elf64_Dyn entries[DYNAMIC_ENTRIES_MAX] = { 0 };
	struct symbol_tables tables = { 0 };

	/* The read is short if the section is near the end of the module. */
	(void)!pread(process->memory, entries, sizeof entries - sizeof *entries,
		     (off_t)find_dynamic_section(process, module));
	for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++) {
		/* glibc adds the bias in place, unless the section is read-only. */
		uint64_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0);

		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			tables.names = address;
		else if (entry->d_tag == DT_STRSZ)
			tables.names_size = entry->d_un.d_val;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			tables.hash = address;
	}
	return tables;
}

/* Returns 0 if it cannot be read. */
static uint32_t read_word(const RemoteProcess *process, uint64_t table, uint64_t index)
{
	uint32_t word = 0;

	remote_process_read(process, table + index * sizeof word, &word, sizeof word);
	return word;
}

static bool defines(const RemoteProcess *process, const struct symbol_tables *tables,
		    uint32_t index, const char *name, Elf64_Sym *symbol)
{
	char found[SYMBOL_NAME_SIZE];
	size_t size = MIN(strlen(name) + 1, sizeof found);

	return remote_process_read(process, tables->symbols + index * sizeof *symbol, symbol,
				   sizeof *symbol) &&
	       symbol->st_shndx != SHN_UNDEF &&
	       remote_process_read(process, tables->names + symbol->st_name, found, size) &&
	       memcmp(found, name, size) == 0;
}

/* The table has four words, a Bloom filter of 64-bit words, the buckets, and then the chains. */
static bool search_gnu_hash(const RemoteProcess *process, const struct symbol_tables *tables,
			    const char *name, Elf64_Sym *symbol)
{
	uint64_t table = tables->gnu_hash;
	uint32_t bucket_count = read_word(process, table, 0);
	uint32_t first_symbol = read_word(process, table, 1);
	uint64_t buckets = 4 + 2 * (uint64_t)read_word(process, table, 2);
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;

	uint32_t index =
		bucket_count ? read_word(process, table, buckets + hash % bucket_count) : 0;

	for (unsigned i = 0; index && i < CHAIN_LENGTH_MAX; i++, index++) {
		uint32_t link =
			read_word(process, table, buckets + bucket_count + index - first_symbol);

		if ((link | 1) == (hash | 1) && defines(process, tables, index, name, symbol))
			return true;
		if (link & 1)
			break;
	}
	return false;
}

/* This older table has two words, the buckets, and then the chains. */
static bool search_hash(const RemoteProcess *process, const struct symbol_tables *tables,
			const char *name, Elf64_Sym *symbol)
{
	uint32_t bucket_count = read_word(process, tables->hash, 0);
	uint32_t hash = 0;

	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (uint8_t)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}

	uint32_t index =
		bucket_count ? read_word(process, tables->hash, 2 + hash % bucket_count) : 0;

	for (unsigned i = 0; index && i < CHAIN_LENGTH_MAX; i++) {
		if (defines(process, tables, index, name, symbol))
			return true;
		index = read_word(process, tables->hash, 2 + (uint64_t)bucket_count + index);
	}
	return false;
}

struct remote_symbol remote_process_symbol(const RemoteProcess *process, int module,
					   const char *name)
{
	struct symbol_tables tables = find_tables(process, module);
	uint64_t bias = remote_process_details(process, module)->bias;
	Elf64_Sym symbol;
	bool found = tables.gnu_hash ? search_gnu_hash(process, &tables, name, &symbol)
				     : search_hash(process, &tables, name, &symbol);

	return found ? (struct remote_symbol){ bias + symbol.st_value, symbol.st_size }
		     : (struct remote_symbol){ 0 };
}

int remote_process_find_exporter(const RemoteProcess *process, const char *name)
{
	for (int i = 0; i < (int)process->modules.code->len; i++) {
		if (remote_process_symbol(process, i, name).address)
			return i;
	}
	return -1;
}

GBytes *remote_process_names(const RemoteProcess *process, int module)
{
	struct symbol_tables tables = find_tables(process, module);
	size_t size = MIN(tables.names_size, NAMES_SIZE_MAX);
	char *names = g_malloc0(size + 1);

	remote_process_read(process, tables.names, names, size);
	return g_bytes_new_take(names, size + 1);
}
