#include "analysis/trace/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/trace/folder.h"
#include "config.h"

/* Up to 2.13, LTTng wraps the metadata's text in packets that begin with this number. */
#define METADATA_PACKET_MAGIC 0x75d11d57

/* CTF 2's metadata is a sequence of JSON objects, each of which follows this character. */
#define RECORD_SEPARATOR '\x1e'

#ifdef HAVE_BT_CLOCK_CLASS_GET_UID
#define READS_CTF_2 true
#else
#define READS_CTF_2 false
#endif

/*
 * Holds the start of the metadata. The environment and the layout of packets come first, and take
 * some 10 KiB in CTF 2.
 */
struct head {
	union {
		char text[32768];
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

static bool contains(const struct head *head, const char *text)
{
	return memmem(head->text, head->size, text, strlen(text)) != NULL;
}

static bool is_ctf_2(const struct head *head)
{
	return (head->text[0] == RECORD_SEPARATOR || head->magic == METADATA_PACKET_MAGIC) &&
	       contains(head, "\"preamble\"");
}

/* These declarations follow the environment, so they show that it was not cut short. */
static bool has_whole_environment(const struct head *head)
{
	if (is_ctf_2(head))
		return contains(head, "\"clock-class\"") || contains(head, "\"data-stream-class\"");
	return contains(head, "/* CTF 1.") && contains(head, "stream {");
}

bool metadata_check(const char *trace, bool *foreign, GError **error)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct head head;

	if (!read_head(path, &head))
		return fail(error, "cannot read %s: %s", path, g_strerror(errno));
	*foreign = has_whole_environment(&head) && !contains(&head, "lttng-ust") &&
		   !contains(&head, "\"ust\"");
	if (*foreign)
		return true;
	if (is_ctf_2(&head) && !READS_CTF_2)
		return fail(
			error,
			"cannot read %s: it is in CTF 2, and this weft was built with babeltrace 2.0, which reads only CTF 1.8; build weft with babeltrace 2.1 or later, or record again in a session made by 'lttng create --trace-format=ctf-1.8'",
			trace);
	return head.file_size <= METADATA_MIB_MAX << 20 ||
	       fail(error, "cannot read %s: it is larger than %d MiB", path, METADATA_MIB_MAX);
}

/* CTF 1 has `key = "value";` and CTF 2 has `"key": "value"`. Both lie in the first packet. */
char *metadata_environment(const char *trace, const char *key)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	g_autofree char *pattern = g_strconcat(
		"[\\s\"]", key, "(?: =|\":)\\s*\"((?:[^\"\\\\]|\\\\.){0,1024})\"", NULL);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	struct head head;

	if (!read_head(path, &head) ||
	    !g_regex_match_full(regex, head.text, head.size, 0, 0, &match, NULL))
		return NULL;

	g_autofree char *escaped = g_match_info_fetch(match, 1);

	return g_strcompress(escaped);
}

bool metadata_is_empty(const char *trace)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct stat status;

	return stat(path, &status) == 0 && status.st_size == 0;
}

bool metadata_mentions(const char *const *folders, const char *text)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	for (; *folders; folders++)
		folder_find_traces(*folders, traces);
	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *path = g_build_filename(traces->pdata[i], "metadata", NULL);
		g_autofree char *contents = NULL;
		struct stat status;
		size_t size;

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_size <= METADATA_MIB_MAX << 20 &&
		    g_file_get_contents(path, &contents, &size, NULL) &&
		    memmem(contents, size, text, strlen(text)))
			return true;
	}
	return false;
}

/* Looks for the members of struct packet, in order, by the names that LTTng gives them. */
static bool declares_lttng_packet(const struct head *head)
{
	static const char *const names[] = {
		"magic",         "stream_id",    "stream_instance_id", "timestamp_begin",
		"timestamp_end", "content_size", "packet_size",        "packet_seq_num"
	};
	const char *end = head->text + head->size;
	const char *at = head->text;

	for (size_t i = 0; at && i < G_N_ELEMENTS(names); i++)
		at = memmem(at, end - at, names[i], strlen(names[i]));
	return at != NULL;
}

bool metadata_is_from_lttng(const char *trace)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct head head;

	return read_head(path, &head) &&
	       (head.magic == METADATA_PACKET_MAGIC || declares_lttng_packet(&head));
}
