#include "analysis/trace/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "weft/clock.h"

/*
 * The ring is passed back and forth in blocks. The child sends a byte over the socket for each
 * block that it has filled, and the parent sends one back for each that it has read.
 */
#define BLOCK_SIZE ((size_t)128 << 10)
#define RING_SIZE (4 * BLOCK_SIZE)

#define CHECK_INTERVAL_MS 20
#define CACHE_LINE 64

/* Only the child writes to this. */
struct shared {
	_Atomic uint64_t written;
	_Atomic uint64_t steps;
	atomic_uint step_size;
	atomic_bool finished;
	alignas(CACHE_LINE) char ring[RING_SIZE];
};

struct usage {
	uint64_t steps;
	uint64_t cpu_ns;
	int64_t heap_bytes;
};

/* Each of the two processes has a copy of its own. */
struct Decoder {
	struct shared *shared;
	int channel;
	uint64_t position; /* The number of bytes written or read so far. */
	uint64_t limit;    /* The position at which this side has to wait for the other. */

	pid_t child;
	bool has_ended;
	const char *exceeded; /* The resource for which the child was killed. */
};

static void wake_other_side(const Decoder *decoder)
{
	TEMP_FAILURE_RETRY(send(decoder->channel, "", 1, MSG_NOSIGNAL));
}

/* Returns false once the other side has gone. */
static bool take_block(Decoder *decoder)
{
	char token;

	if (TEMP_FAILURE_RETRY(recv(decoder->channel, &token, 1, 0)) != 1)
		return false;
	decoder->limit += BLOCK_SIZE;
	return true;
}

static size_t rest_of_block(const Decoder *decoder)
{
	return MIN(BLOCK_SIZE - decoder->position % BLOCK_SIZE, decoder->limit - decoder->position);
}

void decoder_write(Decoder *decoder, const void *bytes, size_t size)
{
	struct shared *shared = decoder->shared;

	for (size_t part; size; bytes = (const char *)bytes + part, size -= part) {
		if (decoder->position == decoder->limit && !take_block(decoder))
			_exit(1);
		part = MIN(size, rest_of_block(decoder));
		memcpy(shared->ring + decoder->position % RING_SIZE, bytes, part);
		decoder->position += part;
		atomic_store_explicit(&shared->written, decoder->position, memory_order_release);
		if (decoder->position % BLOCK_SIZE == 0)
			wake_other_side(decoder);
	}
}

void decoder_begin_step(Decoder *decoder, unsigned size)
{
	struct shared *shared = decoder->shared;

	atomic_store_explicit(&shared->step_size, size, memory_order_relaxed);
	atomic_store_explicit(&shared->steps, shared->steps + 1, memory_order_release);
}

static void prepare_child(Decoder *decoder)
{
	int null_device = open("/dev/null", O_WRONLY);
	struct rlimit files;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "weft-decoder");
	/* A crash on a damaged trace is expected, so it must leave no output and no core file. */
	if (decoder->channel != STDERR_FILENO)
		dup2(null_device, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	/* libbabeltrace2 keeps a descriptor for each stream. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	decoder->limit = RING_SIZE;
	decoder_begin_step(decoder, 1);
}

Decoder *decoder_start(void (*decode)(Decoder *decoder, void *data), void *data, GError **error)
{
	struct shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2] = { -1, -1 };
	bool ready = shared != MAP_FAILED &&
		     socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
	pid_t child = ready ? fork() : -1;

	if (child < 0) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot start a process to decode the trace: %s", g_strerror(errno));
		close(ends[0]);
		close(ends[1]);
		if (shared != MAP_FAILED)
			munmap(shared, sizeof *shared);
		return NULL;
	}

	Decoder *decoder = g_new(Decoder, 1);

	*decoder = (Decoder){ .shared = shared, .channel = ends[child == 0], .child = child };
	close(ends[child != 0]);
	if (child > 0)
		return decoder;
	prepare_child(decoder);
	decode(decoder, data);
	shared->finished = true;
	_exit(0);
}

/* Returns the child's resident bytes without those of files, because the trace itself is mapped. */
static int64_t measure_heap(pid_t child)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/statm", child);
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !(rest = strchr(text, ' ')))
		return 0;

	int64_t resident = g_ascii_strtoll(rest, &rest, 10);

	return (resident - g_ascii_strtoll(rest, NULL, 10)) * getpagesize();
}

static uint64_t measure_time(pid_t child)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (clock_getcpuclockid(child, &clock) == 0)
		clock_gettime(clock, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

/* Kills the child if its step uses too much. @before is its usage when that step was first seen. */
static void enforce_limits(Decoder *decoder, struct usage *before)
{
	struct usage now = { .cpu_ns = measure_time(decoder->child),
			     .heap_bytes = measure_heap(decoder->child) };
	int64_t size = decoder->shared->step_size;

	now.steps = decoder->shared->steps;
	if (!now.steps || now.steps != before->steps)
		*before = now;
	if (now.heap_bytes > before->heap_bytes + (size * DECODER_STEP_MIB_MAX << 20))
		decoder->exceeded = "memory";
	else if (now.cpu_ns > before->cpu_ns + size * DECODER_STEP_SECONDS_MAX * NS_PER_S)
		decoder->exceeded = "time";
	if (decoder->exceeded)
		kill(decoder->child, SIGKILL);
}

/* Returns false at the end of the stream. */
static bool await_bytes(Decoder *decoder)
{
	struct pollfd channel = { decoder->channel, POLLIN, 0 };
	struct usage before = { 0 };

	if (decoder->has_ended)
		return false;
	while (poll(&channel, 1, CHECK_INTERVAL_MS) <= 0)
		enforce_limits(decoder, &before);
	if (take_block(decoder))
		return true;

	/* The child has gone, and may have left a block that is only partly filled. */
	uint64_t written = decoder->shared->written;

	decoder->has_ended = true;
	decoder->limit = CLAMP(written, decoder->position, decoder->position + RING_SIZE);
	return decoder->limit > decoder->position;
}

bool decoder_read(Decoder *decoder, void *bytes, size_t size)
{
	for (size_t part; size; bytes = (char *)bytes + part, size -= part) {
		if (decoder->position == decoder->limit && !await_bytes(decoder))
			return false;
		part = MIN(size, rest_of_block(decoder));
		memcpy(bytes, decoder->shared->ring + decoder->position % RING_SIZE, part);
		decoder->position += part;
		if (decoder->position % BLOCK_SIZE == 0)
			wake_other_side(decoder);
	}
	return true;
}

static char *describe_failure(const Decoder *decoder, int status)
{
	const char *signal_name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;

	if (!decoder->has_ended || decoder->shared->finished)
		return NULL;
	if (decoder->exceeded)
		return g_strdup_printf("libbabeltrace2 took more %s than any sound trace needs",
				       decoder->exceeded);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return g_strdup("the process that ran libbabeltrace2 was killed, perhaps for lack "
				"of memory");
	return signal_name ? g_strdup_printf("libbabeltrace2 crashed on it (SIG%s)", signal_name)
			   : g_strdup("libbabeltrace2 crashed on it");
}

char *decoder_finish(Decoder *decoder)
{
	int status = 0;

	if (!decoder->has_ended)
		kill(decoder->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(decoder->child, &status, 0));

	char *failure = describe_failure(decoder, status);

	close(decoder->channel);
	munmap(decoder->shared, sizeof *decoder->shared);
	g_free(decoder);
	return failure;
}
