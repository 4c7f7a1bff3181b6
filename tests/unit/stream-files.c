/* A snapshot's stream begins after the packets that were overwritten while LTTng copied it. */
#include "collector/stream-files.h"

#include "analysis/trace/packet.h"
#include "os/file-tree.h"

/* Each digit stands for a packet, and is both its number and the time at which it begins. */
static void write_stream(const char *path, const char *digits)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	for (; *digits; digits++) {
		struct packet packet = {
			.magic = PACKET_MAGIC,
			.number = *digits - '0',
			.began = *digits - '0',
			.packet_bits = 8 * sizeof packet,
		};

		g_byte_array_append(bytes, (const guint8 *)&packet, sizeof packet);
	}
	g_assert_true(g_file_set_contents(path, (const char *)bytes->data, bytes->len, NULL));
}

static void assert_stream(const char *path, const char *digits)
{
	g_autofree struct packet *packets = NULL;
	gsize size = 0;

	g_assert_true(g_file_get_contents(path, (char **)&packets, &size, NULL));
	g_assert_cmpuint(size, ==, strlen(digits) * sizeof *packets);
	for (size_t i = 0; digits[i]; i++)
		g_assert_cmpuint(packets[i].number, ==, digits[i] - '0');
}

static void assert_trims(const char *before, uint64_t moment, const char *after)
{
	g_autofree char *folder = g_dir_make_tmp("weft-stream-files-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "weft_0", NULL);

	write_stream(path, before);
	stream_files_trim_to_last_gap(folder, moment);
	assert_stream(path, after);
	g_assert_true(file_tree_remove(folder));
}

static void test_no_gap(void)
{
	assert_trims("0123", 9, "0123");
	assert_trims("4567", 9, "4567");
}

static void test_gaps(void)
{
	assert_trims("1345", 9, "345");
	assert_trims("01346789", 9, "6789");
}

static void test_moment(void)
{
	assert_trims("01346789", 6, "6789");
	assert_trims("01346789", 5, "346789");
	assert_trims("01346789", 1, "01346789");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/stream-files/a-stream-without-a-gap-stays-whole", test_no_gap);
	g_test_add_func("/stream-files/a-stream-begins-after-its-last-gap", test_gaps);
	g_test_add_func("/stream-files/the-moment-of-the-snapshot-is-kept", test_moment);
	return g_test_run();
}
