/* Writes the JSON of the resident memory. */
#include "analysis/subjects/memory/memory-profile.h"
#include "analysis/writer/json-writer.h"

#define PAGE_ROWS 10

static const char *const endings[] = {
	[MEMORY_END_EXIT] = "exit",       [MEMORY_END_EXEC] = "exec",
	[MEMORY_END_KILLED] = "killed",   [MEMORY_END_RUNNING] = "running",
	[MEMORY_END_UNKNOWN] = "unknown",
};

static json_object *convert_size(MemorySize size)
{
	json_object *object = json_object_new_object();

	put_number(object, "resident_bytes", size.resident);
	put_number(object, "reserved_bytes", size.reserved);
	return object;
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const MappingRow *row = item;
	json_object *object = convert_size(row->size);

	put_text(object, "kind", row->kind);
	put_stack(out, object, row->stack);
	return object;
}

static json_object *convert_mapped_row(JsonWriter *out, const void *item)
{
	const MappingRow *row = item;
	json_object *object = json_object_new_object();

	put_number(object, "mapped_bytes", row->size.reserved);
	put_text(object, "kind", row->kind);
	put_stack(out, object, row->stack);
	return object;
}

static json_object *convert_parts(const JsonWriter *out, const MemoryMoment *moment)
{
	json_object *object = json_object_new_object();

	for (MemoryPart part = 0; part < MEMORY_PARTS; part++) {
		json_object *size = convert_size(moment->parts[part]);

		if (out->is_page) {
			put_text(size, "name", memory_part_names[part].name);
			put_text(size, "meaning", memory_part_names[part].meaning);
		}
		put(object, memory_part_names[part].key, size);
	}
	return object;
}

static json_object *convert_moment(JsonWriter *out, const MemoryMoment *moment, bool with_rows)
{
	json_object *object = json_object_new_object();
	bool has_parts = moment->has_parts;

	put_number(object, "time_ns", moment->time_ns);
	put_number(object, "kernel_bytes", moment->kernel_size);
	put_number(object, "resident_bytes", moment->size);
	put(object, "read_ns", has_parts ? json_object_new_uint64(moment->read_ns) : NULL);
	put(object, "parts", has_parts ? convert_parts(out, moment) : NULL);
	put(object, "unread_bytes", has_parts ? json_object_new_int64(moment->unread) : NULL);
	put_number(object, "heap_error_bytes",
		   estimate_error((Estimate){ .variance = moment->heap_variance }));
	if (with_rows)
		put_first(out, object, "stacks", moment->rows,
			  out->top ?: json_limit(out, PAGE_ROWS), convert_row);
	return object;
}

static json_object *describe_process(JsonWriter *out, const MemoryProcess *process, bool with_rows)
{
	json_object *object = json_object_new_object();

	put_process(object, process->process);
	put_text(object, "command", process->process->command);
	put_text(object, "ended", endings[process->how_ended]);
	put(object, "peak", convert_moment(out, &process->peak, with_rows));
	put(object, "end", convert_moment(out, &process->end, with_rows));
	put_known(object, "earlier_peak_bytes", (int64_t)process->earlier_peak);
	put_number(object, "swapped_bytes", process->swapped);
	return object;
}

static json_object *convert_process(JsonWriter *out, const void *process)
{
	return describe_process(out, process, false);
}

static json_object *convert_mapped(JsonWriter *out, const MemoryProfile *memory)
{
	json_object *object = json_object_new_object();

	put_process(object, memory->most_mapped->process);
	put_number(object, "peak_bytes", memory->most_mapped->mapped_peak);
	put_number(object, "peak_ns", memory->mapped_peak_ns);
	put_top(out, object, "stacks", memory->mapped_rows, convert_mapped_row);
	return object;
}

static json_object *convert_memory(JsonWriter *out, const MemoryProfile *memory)
{
	json_object *object = describe_process(out, memory_largest_process(memory), true);

	put(object, "over_time",
	    convert_sizes_over_time(memory->curve, memory->curve_from_ns, memory->curve_step_ns));
	/* The page takes the mapped bytes from the metric. */
	if (out->is_page) {
		put_flag(object, "has_others", memory->processes->len > 1);
		return object;
	}
	put(object, "mapped", convert_mapped(out, memory));
	put_top(out, object, "processes", memory->processes, convert_process);
	return object;
}

void memory_write_json(JsonWriter *out, json_object *root)
{
	const MemoryProfile *memory = memory_profile(out->profile);

	put(root, "memory", memory ? convert_memory(out, memory) : NULL);
}
