/*
 * Writes a profile for `go tool pprof`. Protocol buffers that follow each other are read as one,
 * with their lists joined. So each text, function, location and sample is written as a message of
 * its own when it first occurs, and the whole is never held in memory.
 */
#include <zlib.h>

#include "analysis/export/export.h"
#include "analysis/writer/plain-text.h"
#include "generated/pprof.pb-c.h"

#define BUFFER_SIZE (64 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

/* Addresses are relative to their file, so every mapping starts at 0 and ends here. */
#define MAPPING_END (UINT64_C(1) << 47)

struct writer {
	FILE *stream;
	z_stream gzip;
	GByteArray *packed;
	/* These four tables have the id of everything that has been written. */
	GHashTable *texts;
	GHashTable *mappings;  /* By path. */
	GHashTable *functions; /* By their three texts. */
	GHashTable *locations; /* By the pointers to their frames. */
	const Frame *truncated;
	GPtrArray *labels; /* Of Pprof__Label, for the samples of the current host. */
	unsigned location_count;
	size_t column;
	size_t columns;
	bool all_frames;
};

static void compress_packed(struct writer *writer, int flush)
{
	uint8_t buffer[BUFFER_SIZE];

	writer->gzip.next_in = writer->packed->data;
	writer->gzip.avail_in = writer->packed->len;
	do {
		writer->gzip.next_out = buffer;
		writer->gzip.avail_out = sizeof buffer;
		deflate(&writer->gzip, flush);
		fwrite(buffer, 1, sizeof buffer - writer->gzip.avail_out, writer->stream);
	} while (writer->gzip.avail_out == 0);
	g_byte_array_set_size(writer->packed, 0);
}

static void put(struct writer *writer, const Pprof__Profile *part)
{
	size_t used = writer->packed->len;

	g_byte_array_set_size(writer->packed, used + pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, writer->packed->data + used);
	if (writer->packed->len >= BUFFER_SIZE)
		compress_packed(writer, Z_NO_FLUSH);
}

/* Writes a message that has nothing but one @item in the field @list. */
#define put_one(writer, list, item)                         \
	do {                                                \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		typeof(*part.list) only = item;             \
                                                            \
		part.list = &only;                          \
		part.n_##list = 1;                          \
		put(writer, &part);                         \
	} while (0)

static uint64_t find_id(GHashTable *table, const void *key)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static uint64_t add_id(GHashTable *table, void *key)
{
	unsigned id = g_hash_table_size(table) + 1;

	g_hash_table_insert(table, key, GUINT_TO_POINTER(id));
	return id;
}

/* Texts are made safe, because pprof prints them on a terminal as they are. */
static int64_t put_text(struct writer *writer, const char *text)
{
	uint64_t index = text && *text ? find_id(writer->texts, text) : 0;

	if (index || !text || !*text)
		return (int64_t)index;

	g_autofree char *plain = plain_text(text);

	put_one(writer, texts, plain);
	return (int64_t)add_id(writer->texts, g_strdup(text));
}

/* A mapping claims to have all names. Otherwise pprof would read a file that may have changed. */
static uint64_t put_mapping(struct writer *writer, const char *path)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id = path ? find_id(writer->mappings, path) : 0;
	if (mapping.id || !path)
		return mapping.id;
	mapping.id = add_id(writer->mappings, g_strdup(path));
	mapping.end = MAPPING_END;
	mapping.path = put_text(writer, path);
	mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined = true;
	put_one(writer, mappings, &mapping);
	return mapping.id;
}

static uint64_t put_function(struct writer *writer, const Frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(frame, name);
	function.name = put_text(writer, name->str);
	function.signature = put_text(writer, frame->place.signature);
	function.file = put_text(writer, frame->place.file);

	int64_t texts[] = { function.name, function.signature, function.file };
	g_autoptr(GBytes) key = g_bytes_new(texts, sizeof texts);

	function.id = find_id(writer->functions, key);
	if (!function.id) {
		function.id = add_id(writer->functions, g_bytes_ref(key));
		put_one(writer, functions, &function);
	}
	return function.id;
}

/* All @frames but the last were inlined. */
static uint64_t put_location(struct writer *writer, const Frame *const *frames, size_t count)
{
	g_autoptr(GBytes) key = g_bytes_new_static(frames, count * sizeof *frames);
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = find_id(writer->locations, key);
	if (location.id)
		return location.id;

	g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);

	for (size_t i = 0; i < count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function = put_function(writer, frames[i]);
		lines[i].line = frames[i]->place.line;
		pointers[i] = &lines[i];
	}
	location.id = ++writer->location_count;
	g_hash_table_insert(writer->locations, g_bytes_new(frames, count * sizeof *frames),
			    GUINT_TO_POINTER(writer->location_count));
	location.mapping = put_mapping(writer, frames[0]->module);
	location.address = frames[0]->address;
	location.lines = pointers;
	location.n_lines = count;
	put_one(writer, locations, &location);
	return location.id;
}

static void put_sample(const Stack *stack, Estimate cost, void *data)
{
	struct writer *writer = data;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t *locations = g_new(uint64_t, stack->depth + 1);
	int64_t values[METRICS_MAX] = { 0 };

	for (size_t first = 0, last = 0; last < stack->depth; last++) {
		if (stack->frames[last]->place.inlined && last + 1 < stack->depth)
			continue;
		locations[sample.n_locations++] =
			put_location(writer, stack->frames + first, last + 1 - first);
		first = last + 1;
	}
	if (stack->truncated)
		locations[sample.n_locations++] = put_location(writer, &writer->truncated, 1);
	values[writer->column] = (int64_t)MIN(cost.value, INT64_MAX);
	sample.locations = locations;
	sample.values = values;
	sample.n_values = writer->columns;
	sample.labels = (Pprof__Label **)writer->labels->pdata;
	sample.n_labels = writer->labels->len;
	put_one(writer, samples, &sample);
	g_free(locations);
}

static void put_column(struct writer *writer, const Profile *profile, const Metric *metric)
{
	static const char *const units[] = {
		[UNIT_NS] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	Pprof__Column column = PPROF__COLUMN__INIT;

	column.name = put_text(writer, metric->name);
	column.unit = put_text(writer, units[metric->unit]);
	put_one(writer, columns, &column);
	if (metric_coverage(profile, metric) == COVERAGE_SAMPLED) {
		g_autofree char *remark =
			g_strdup_printf("%s is estimated from samples", metric->name);

		put_one(writer, comments, put_text(writer, remark));
	}
}

static void add_label(struct writer *writer, const char *key, const char *text)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = put_text(writer, key);
	label.text = put_text(writer, text);
	g_ptr_array_add(writer->labels, g_memdup2(&label, sizeof label));
}

/* @profile has only this host, or none at all. */
static void put_samples(struct writer *writer, const Profile *profile, const Host *host,
			const Metric *const *metrics)
{
	g_auto(GStrv) labels =
		recordings_common_labels(profile->recordings, host ? host->hostname : NULL);
	bool has_host = false;

	g_ptr_array_set_size(writer->labels, 0);
	for (char **label = labels; *label; label++) {
		g_auto(GStrv) sides = g_strsplit(*label, "=", 2);

		add_label(writer, sides[0], sides[1]);
		has_host |= g_str_equal(sides[0], "host");
	}
	if (host && *host->name && !has_host)
		add_label(writer, "host", host->name);
	/* The keys of this table point to the frames of one profile. */
	g_hash_table_remove_all(writer->locations);
	writer->truncated = stacks_label(profile->stacks, LABEL_TRUNCATED)->frames[0];
	for (writer->column = 0; writer->column < writer->columns; writer->column++)
		metric_visit_own(profile, metrics[writer->column], writer->all_frames, put_sample,
				 writer);
}

static void put_hosts(struct writer *writer, const Profile *profile, const PprofOptions *options)
{
	const GPtrArray *hosts = profile->hosts;

	if (hosts->len < 2) {
		put_samples(writer, profile, hosts->len ? hosts->pdata[0] : NULL, options->metrics);
		return;
	}
	for_each_item(const Host *, host, hosts) {
		g_autoptr(Profile) part = options->load_host(profile, host, options->data);

		if (!part)
			return;
		put_samples(writer, part, host, options->metrics);
	}
}

static void put_summary(struct writer *writer, const Profile *profile, const Metric *preferred)
{
	Pprof__Profile summary = PPROF__PROFILE__INIT;

	for_each_item(const Note *, note, profile->notes)
		put_one(writer, comments, put_text(writer, note->message));
	summary.began_ns = profile->began_ns;
	summary.duration_ns = (int64_t)profile_duration_ns(profile);
	summary.default_column = put_text(writer, preferred->name);
	put(writer, &summary);
}

static GHashTable *new_table_by_bytes(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

void export_pprof(const Profile *profile, const PprofOptions *options, FILE *stream)
{
	const Metric *const *metrics = options->metrics;
	size_t count = options->count;
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) mappings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) functions = new_table_by_bytes();
	g_autoptr(GHashTable) locations = new_table_by_bytes();
	struct writer writer = {
		.stream = stream,
		.packed = packed,
		.texts = texts,
		.mappings = mappings,
		.functions = functions,
		.locations = locations,
		.labels = labels,
		.columns = count,
		.all_frames = options->all_frames,
	};
	size_t preferred = 0;

	if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("zlib is out of memory");
	put_one(&writer, texts, "");
	for (size_t i = 0; i < count; i++)
		put_column(&writer, profile, metrics[i]);
	put_hosts(&writer, profile, options);
	while (preferred < count && !metric_total(profile, metrics[preferred]))
		preferred++;
	put_summary(&writer, profile, metrics[preferred < count ? preferred : 0]);
	compress_packed(&writer, Z_FINISH);
	deflateEnd(&writer.gzip);
}
