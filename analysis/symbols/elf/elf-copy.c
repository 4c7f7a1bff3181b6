#include "analysis/symbols/elf/elf-copy.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* A corrupt header may claim any size. This ratio is about the best that zlib achieves. */
#define COMPRESSION_RATIO_MAX 1024
#define ALWAYS_PLAUSIBLE_BYTES (64 << 20)

#define ALIGNMENT 8
#define BUFFER_SIZE (128 << 10)

struct ElfCopy {
	Elf *source;
	int fd; /* -1 once anything has failed. */
	uint64_t size;
	GArray *headers;
	GString *names;
};

ElfCopy *elf_copy_new(Elf *source)
{
	ElfCopy *copy = g_new(ElfCopy, 1);

	*copy = (ElfCopy){ .source = source,
			   .fd = memfd_create("weft-debug-info", MFD_CLOEXEC),
			   .size = sizeof(Elf64_Ehdr),
			   .headers = g_array_new(false, true, sizeof(Elf64_Shdr)),
			   .names = g_string_new_len("", 1) };
	g_array_set_size(copy->headers, 1);
	return copy;
}

static void mark_failed(ElfCopy *copy)
{
	if (copy->fd >= 0)
		close(copy->fd);
	copy->fd = -1;
}

static void write_at(ElfCopy *copy, uint64_t offset, const char *bytes, size_t size)
{
	struct rlimit limit;

	/* The limit applies to a memfd too, and the kernel enforces it with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
		mark_failed(copy);
	for (size_t done = 0; bytes && done < size && copy->fd >= 0;) {
		ssize_t written =
			pwrite(copy->fd, bytes + done, size - done, (off_t)(offset + done));

		if (written <= 0)
			mark_failed(copy);
		else
			done += written;
	}
}

static uint64_t append(ElfCopy *copy, const void *bytes, size_t size)
{
	uint64_t offset = copy->size;

	write_at(copy, offset, bytes, size);
	copy->size += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	return offset;
}

static Elf64_Shdr *add_header(ElfCopy *copy, const char *name, unsigned type)
{
	Elf64_Shdr header = { .sh_name = copy->names->len, .sh_type = type, .sh_addralign = 1 };

	g_string_append_len(copy->names, name, (gssize)strlen(name) + 1);
	g_array_append_val(copy->headers, header);
	return &g_array_index(copy->headers, Elf64_Shdr, copy->headers->len - 1);
}

void elf_copy_add(ElfCopy *copy, const char *name, const void *bytes, size_t size)
{
	Elf64_Shdr *header = add_header(copy, name, SHT_PROGBITS);

	header->sh_offset = append(copy, bytes, size);
	header->sh_size = size;
}

/*
 * Returns the compressed bytes, or NULL unless @section is compressed with zlib or zstd. The header
 * is read by hand, because an older libelf refuses a kind of compression that it does not know.
 */
static Elf_Data *compressed_data(Elf_Scn *section, Elf64_Chdr *compression)
{
	const Elf64_Shdr *header = elf64_getshdr(section);

	if (!header || !(header->sh_flags & SHF_COMPRESSED))
		return NULL;

	Elf_Data *data = elf_rawdata(section, NULL);

	if (!data || !data->d_buf || data->d_size < sizeof *compression)
		return NULL;
	memcpy(compression, data->d_buf, sizeof *compression);
	return compression->ch_type == ELFCOMPRESS_ZLIB || compression->ch_type == ELFCOMPRESS_ZSTD
		       ? data
		       : NULL;
}

/* These two write a section's @size bytes at @offset. They return false if it is damaged. */
static bool write_from_zlib(ElfCopy *copy, uint64_t offset, uint64_t size, const char *in,
			    size_t in_size)
{
	char *buffer = g_malloc(BUFFER_SIZE);
	z_stream stream = { .next_in = (Bytef *)in };
	int status = inflateInit(&stream);

	while (status == Z_OK && stream.total_out <= size && copy->fd >= 0) {
		uint64_t done = stream.total_out;

		stream.avail_in = MIN(in_size - stream.total_in, UINT_MAX);
		stream.next_out = (Bytef *)buffer;
		stream.avail_out = BUFFER_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		write_at(copy, offset + done, buffer, stream.total_out - done);
	}
	inflateEnd(&stream);
	g_free(buffer);
	return status == Z_STREAM_END && stream.total_out == size;
}

static bool write_from_zstd(ElfCopy *copy, uint64_t offset, uint64_t size, const char *in,
			    size_t in_size)
{
	g_autofree char *bytes = g_try_malloc(size + 1);

	if (!bytes || ZSTD_decompress(bytes, size, in, in_size) != size)
		return false;
	write_at(copy, offset, bytes, size);
	return true;
}

static void add_compressed(ElfCopy *copy, const char *name, const Elf_Data *data,
			   const Elf64_Chdr *compression)
{
	const char *in = (const char *)data->d_buf + sizeof *compression;
	size_t in_size = data->d_size - sizeof *compression;
	uint64_t size = compression->ch_size;
	uint64_t offset = copy->size;

	if (size > MAX(in_size * COMPRESSION_RATIO_MAX, ALWAYS_PLAUSIBLE_BYTES) ||
	    !(compression->ch_type == ELFCOMPRESS_ZLIB
		      ? write_from_zlib(copy, offset, size, in, in_size)
		      : write_from_zstd(copy, offset, size, in, in_size)))
		mark_failed(copy);
	else
		elf_copy_add(copy, name, NULL, size);
}

void elf_copy_add_sections(ElfCopy *copy, bool (*is_wanted)(const char *name))
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(copy->source, section));) {
		const char *name = elf_file_section_name(copy->source, section);
		Elf64_Chdr compression;
		GElf_Shdr header;

		/* Skip the type units of an object file, which each have a section in a group. */
		if (!is_wanted(name) || !gelf_getshdr(section, &header) ||
		    (header.sh_flags & SHF_GROUP))
			continue;

		Elf_Data *data = compressed_data(section, &compression);

		if (data)
			add_compressed(copy, name, data, &compression);
		else if ((data = elf_file_section_data(section)))
			elf_copy_add(copy, name, data->d_buf, data->d_size);
	}
}

int elf_copy_finish(ElfCopy *copy)
{
	const Elf64_Ehdr *source = elf64_getehdr(copy->source);
	Elf64_Ehdr header = source ? *source : (Elf64_Ehdr){ 0 };
	Elf64_Shdr *names = add_header(copy, ".shstrtab", SHT_STRTAB);

	if (!source || copy->headers->len >= SHN_LORESERVE)
		mark_failed(copy);
	names->sh_offset = append(copy, copy->names->str, copy->names->len);
	names->sh_size = copy->names->len;
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = append(copy, copy->headers->data, copy->headers->len * sizeof(Elf64_Shdr));
	header.e_shnum = copy->headers->len;
	header.e_shstrndx = copy->headers->len - 1;
	write_at(copy, 0, (const char *)&header, sizeof header);

	int fd = copy->fd;

	g_array_unref(copy->headers);
	g_string_free(copy->names, true);
	g_free(copy);
	return fd;
}

static bool has_compression(Elf *elf, unsigned type)
{
	Elf64_Chdr compression;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (compressed_data(section, &compression) && compression.ch_type == type)
			return true;
	}
	return false;
}

bool elf_copy_has_zstd(Elf *elf)
{
	return has_compression(elf, ELFCOMPRESS_ZSTD);
}

bool elf_copy_is_compressed(Elf *elf)
{
	return has_compression(elf, ELFCOMPRESS_ZLIB) || elf_copy_has_zstd(elf);
}
