#include "analysis/trace/salvage.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/trace/metadata.h"
#include "analysis/trace/packet.h"

/* Describes where the valid part of a stream ends. */
struct cut {
	off_t offset;         /* The end of the last whole packet. */
	off_t rest;           /* The bytes that exist of the next packet, or 0 if it is unusable. */
	struct packet packet; /* The header of that packet. */
};

/* Returns false if the file is whole. A file that is not a stream is cut at its start. */
static bool find_cut(int file, struct cut *cut)
{
	struct packet *packet = &cut->packet;
	struct stat status;

	*cut = (struct cut){ 0 };
	if (fstat(file, &status) != 0)
		return false;
	while (pread(file, packet, sizeof *packet, cut->offset) == sizeof *packet &&
	       packet->magic == PACKET_MAGIC && packet->packet_bits / 8 >= sizeof *packet &&
	       packet->content_bits <= packet->packet_bits) {
		if (packet->packet_bits / 8 > (uint64_t)(status.st_size - cut->offset)) {
			cut->rest = status.st_size - cut->offset;
			break;
		}
		cut->offset += packet->packet_bits / 8;
	}
	return cut->offset < status.st_size;
}

/* A packet can hold megabytes, so the last one is declared shorter instead of being dropped. */
static bool copy_repaired(int file, struct cut *cut, const char *path)
{
	int output = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	off_t size = cut->offset + cut->rest;
	off_t copied = 0;

	if (output < 0)
		return false;
	while (copied < size && sendfile(output, file, &copied, size - copied) > 0)
		continue;
	cut->packet.packet_bits = (uint64_t)cut->rest * 8;
	cut->packet.content_bits = MIN(cut->packet.content_bits, cut->packet.packet_bits);

	bool done = copied == size && (!cut->rest || pwrite(output, &cut->packet,
							    sizeof cut->packet, cut->offset) > 0);

	close(output);
	return done;
}

/* Returns the number of cut streams, or -1 if copying failed. If @copy is NULL, it only counts. */
static int repair_streams(const char *trace, const char *copy)
{
	g_autoptr(GDir) folder = g_dir_open(trace, 0, NULL);
	bool done = true;
	int count = 0;

	for (const char *name; done && folder && (name = g_dir_read_name(folder));) {
		g_autofree char *from = g_build_filename(trace, name, NULL);
		g_autofree char *to = copy ? g_build_filename(copy, name, NULL) : NULL;
		struct cut cut;

		/* This skips the index folder, which describes the streams before their repair. */
		if (!g_file_test(from, G_FILE_TEST_IS_REGULAR))
			continue;

		int file = open(from, O_RDONLY | O_CLOEXEC);
		bool is_stream = name[0] != '.' && !g_str_equal(name, "metadata");
		bool is_cut = file >= 0 && is_stream && find_cut(file, &cut);

		count += is_cut;
		if (to)
			done = is_cut ? copy_repaired(file, &cut, to) : symlink(from, to) == 0;
		if (file >= 0)
			close(file);
	}
	return done ? count : -1;
}

char *salvage_create(const char *trace)
{
	/* The temporary folder may well be on the disk that filled up. */
	const char *places[] = { g_get_tmp_dir(), "/dev/shm" };

	if (!metadata_is_from_lttng(trace) || repair_streams(trace, NULL) == 0)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *copy = g_build_filename(places[i], "weft-XXXXXX", NULL);

		if (!g_mkdtemp(copy))
			continue;
		if (repair_streams(trace, copy) > 0)
			return g_steal_pointer(&copy);
		salvage_destroy(g_steal_pointer(&copy));
	}
	return NULL;
}

void salvage_destroy(char *copy)
{
	g_autoptr(GDir) folder = g_dir_open(copy, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(copy, name, NULL);

		unlink(path);
	}
	rmdir(copy);
	g_free(copy);
}
