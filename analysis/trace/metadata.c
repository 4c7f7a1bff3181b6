#include "analysis/trace/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PACKET_MAGIC 0x75d11d57

/* The environment comes early: in LTTng's metadata, within the first packet. */
struct head {
	union {
		char text[16384];
		uint32_t magic;
	};
	ssize_t size;
	off_t file_size;
};

static bool read_head(const char *path, struct head *head)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (file < 0)
		return false;
	head->magic = 0;
	head->size = read(file, head->text, sizeof head->text);
	head->file_size = fstat(file, &status) == 0 ? status.st_size : 0;
	close(file);
	return head->size >= 0;
}

static bool mentions(const struct head *head, const char *text)
{
	return memmem(head->text, head->size, text, strlen(text)) != NULL;
}

bool metadata_check(const char *trace, bool *foreign, GError **error)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct head head;

	if (!read_head(path, &head))
		return fail(error, "cannot read %s: %s", path, g_strerror(errno));
	/* One that declares no stream may have been cut short before it said whose it is. */
	*foreign = mentions(&head, "/* CTF 1.") && mentions(&head, "stream {") &&
		   !mentions(&head, "lttng-ust") && !mentions(&head, "domain = \"ust\"");
	return *foreign || head.file_size <= METADATA_MIB_MAX << 20 ||
	       fail(error, "cannot read %s: it is larger than %d MiB", path, METADATA_MIB_MAX);
}

bool metadata_is_lttngs(const char *trace)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct head head;

	return read_head(path, &head) && head.magic == PACKET_MAGIC;
}
