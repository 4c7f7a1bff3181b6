/* Writes the memory report: the resident size, its parts, its curve, and who mapped it. */
#include "analysis/subjects/memory/memory-profile.h"
#include "analysis/writer/text-writer.h"

#define ROWS_SHOWN 5
#define AMOUNT_COLUMN 8

/* A part that needs explaining is explained if it has one part in this many of the size. */
#define EXPLAINED_RATIO 10

static const char *const endings[] = {
	[MEMORY_END_EXIT] = "at exit",          [MEMORY_END_EXEC] = "at exec",
	[MEMORY_END_KILLED] = "when last seen", [MEMORY_END_RUNNING] = "at the end",
	[MEMORY_END_UNKNOWN] = "at the end",
};

#define format_size(bytes) format_amount(bytes, UNIT_BYTES)

static G_GNUC_PRINTF(2, 3) void print_hint(const TextWriter *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *hint = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	text_hint(out, hint);
}

static char *format_time(const TextWriter *out, const Profile *profile, uint64_t ns)
{
	return out->options->wall_clock ? text_format_time(out, profile, ns) : format_duration(ns);
}

static void print_totals(const TextWriter *out, const Profile *profile)
{
	const MemoryProfile *memory = memory_profile(profile);
	const MemoryProcess *process = memory_largest_process(memory);
	g_autofree char *peak = format_size(process->peak.size);
	g_autofree char *when = format_time(out, profile, process->peak.time_ns);
	g_autofree char *end = format_size(process->end.size);
	g_autofree char *earlier = format_size(process->earlier_peak);
	g_autofree char *swapped = format_size(process->swapped);
	g_autofree char *whose = process_describe(process->process, profile);
	bool has_others = memory->processes->len > 1;

	text_heading(out, STYLE_BOLD, "MEMORY   resident peak %s at %s%s%s   %s %s", peak, when,
		     has_others ? " in " : "", has_others ? whose : "", endings[process->how_ended],
		     end);
	if (process->earlier_peak)
		print_hint(out, "before this time it had reached %s", earlier);
	if (process->swapped)
		print_hint(out, "up to %s more were swapped out", swapped);
	if (!process->peak.has_parts)
		print_hint(out, "its pages were not read, so these figures include weft's share; "
				"it ended too soon, or /proc does not show them to this user");
}

static char *format_part(const MemoryMoment *moment, MemoryPart part)
{
	uint64_t bytes = moment->parts[part].resident;
	bool depends_on_heap = part == PART_HEAP || part == PART_ALLOCATOR;

	return format_figure(bytes, UNIT_BYTES, depends_on_heap && moment->heap_variance > 0);
}

static void add_part(TextTable *table, const MemoryProcess *process, MemoryPart part)
{
	MemorySize size = process->peak.parts[part];
	bool is_reserved = part < PART_UNEXPLAINED;

	if (is_reserved && !size.reserved && !process->end.parts[part].resident)
		return;

	char *cells[] = {
		g_strdup(memory_part_names[part].name),
		format_part(&process->peak, part),
		part == PART_WEFT ? g_strdup("")
				  : format_percent(size.resident, process->peak.size),
		is_reserved ? format_size(size.reserved) : g_strdup(""),
		format_part(&process->end, part),
	};

	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

static char *format_signed(int64_t bytes)
{
	g_autofree char *size = format_size(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes);

	return g_strconcat(bytes < 0 ? "-" : "", size, NULL);
}

static void add_sum(TextTable *table, const char *name, int64_t peak, char *share, int64_t end)
{
	char *cells[] = { g_strdup(name), format_signed(peak), share ?: g_strdup(""), g_strdup(""),
			  format_signed(end) };

	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

static void print_parts(const TextWriter *out, const MemoryProcess *process)
{
	const MemoryMoment *peak = &process->peak;
	const MemoryMoment *end = &process->end;
	const char *headings[] = { "RESIDENT", "at the peak", "share", "reserved",
				   endings[process->how_ended] };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	MemoryPart order[PART_UNEXPLAINED];

	memory_rank_parts(peak, order);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		add_part(table, process, order[i]);
	add_part(table, process, PART_UNEXPLAINED);
	if (peak->unread || end->unread)
		add_sum(table, "not read", peak->unread, format_percent(peak->unread, peak->size),
			end->unread);
	add_sum(table, "total", (int64_t)peak->size, NULL, (int64_t)end->size);
	add_part(table, process, PART_WEFT);
	add_sum(table, "the kernel's figure", (int64_t)peak->kernel_size, NULL,
		(int64_t)end->kernel_size);
	text_table_print(table);
}

static void explain_parts(const TextWriter *out, const MemoryProcess *process)
{
	static const MemoryPart unclear[] = { PART_ALLOCATOR, PART_OTHER_HEAP, PART_OLDER_MAPPINGS,
					      PART_UNEXPLAINED };
	const MemoryMoment *peak = &process->peak;
	g_autofree char *first = format_duration(peak->read_ns);
	g_autofree char *last = format_duration(process->end.read_ns);
	g_autofree char *margin =
		format_size(estimate_error((Estimate){ .variance = peak->heap_variance }));

	print_hint(out, "the pages were read at %s%s%s%s", first,
		   peak->read_ns == process->end.read_ns ? "" : " and at ",
		   peak->read_ns == process->end.read_ns ? "" : last,
		   peak->unread || process->end.unread
			   ? "; 'not read' is how much the size differed from then"
			   : "");
	if (peak->heap_variance > 0)
		print_hint(out, "the heap was sampled, so its size at the peak has a margin of %s",
			   margin);
	for (size_t i = 0; i < G_N_ELEMENTS(unclear); i++) {
		const MemoryPartName *names = &memory_part_names[unclear[i]];

		if (peak->parts[unclear[i]].resident > peak->size / EXPLAINED_RATIO)
			print_hint(out, "%s: %s", names->name, names->meaning);
	}
}

static void print_resident_rows(const TextWriter *out, const MemoryMoment *moment, const char *when)
{
	g_autofree char *title = g_ascii_strup(when, -1);
	unsigned shown = text_row_limit(out, ROWS_SHOWN);

	if (moment->rows->len)
		text_heading(out, STYLE_BOLD, "RESIDENT %s   by the call that mapped it", title);
	for (unsigned i = 0; i < MIN(moment->rows->len, shown); i++) {
		const MappingRow *row = moment->rows->pdata[i];
		g_autofree char *percent = format_percent(row->size.resident, moment->size);
		g_autofree char *resident = format_size(row->size.resident);
		g_autofree char *reserved = format_size(row->size.reserved);
		g_autofree char *details =
			g_strdup_printf("(%s, %s reserved)", row->kind, reserved);

		text_stack(out, percent, resident, row->stack, details);
	}
	text_more_rows(out, AMOUNT_COLUMN, moment->rows->len, shown);
}

static void print_mapped_rows(const TextWriter *out, const MemoryProfile *memory)
{
	const MemoryProcess *process = memory->most_mapped;
	bool has_others = memory->processes->len > 1;
	g_autofree char *total = format_size(process->mapped_peak);
	g_autofree char *when = format_duration(memory->mapped_peak_ns);
	unsigned shown = text_row_limit(out, ROWS_SHOWN);

	if (memory->mapped_rows->len)
		text_heading(out, STYLE_BOLD, "MAPPED, TOUCHED OR NOT   peak %s at %s%s%s", total,
			     when, has_others ? " in process " : "",
			     has_others ? process->process->label : "");
	for (unsigned i = 0; i < MIN(memory->mapped_rows->len, shown); i++) {
		const MappingRow *row = memory->mapped_rows->pdata[i];
		g_autofree char *percent = format_percent(row->size.reserved, process->mapped_peak);
		g_autofree char *size = format_size(row->size.reserved);
		g_autofree char *details = g_strdup_printf("(%s)", row->kind);

		text_stack(out, percent, size, row->stack, details);
	}
	text_more_rows(out, AMOUNT_COLUMN, memory->mapped_rows->len, shown);
}

static void print_processes(const TextWriter *out, const MemoryProfile *memory)
{
	static const char *const headings[] = { "PROCESSES", "pid", "resident peak", "at its end",
						"largest part" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	unsigned shown = text_row_limit(out, ROWS_SHOWN);

	for (unsigned i = 0; i < MIN(memory->processes->len, shown); i++) {
		const MemoryProcess *process = memory->processes->pdata[i];
		MemoryPart order[PART_UNEXPLAINED];

		memory_rank_parts(&process->peak, order);

		const MemorySize *parts = process->peak.parts;
		MemoryPart largest = parts[PART_UNEXPLAINED].resident > parts[order[0]].resident
					     ? PART_UNEXPLAINED
					     : order[0];
		char *cells[] = {
			process_program(process->process),
			g_strdup(process->process->label),
			format_size(process->peak.size),
			format_size(process->end.size),
			g_strdup(process->peak.has_parts ? memory_part_names[largest].name
							 : "not read"),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, AMOUNT_COLUMN, memory->processes->len, shown);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const MemoryProfile *memory = memory_profile(profile);

	if (!memory) {
		text_heading(out, STYLE_PLAIN, "MEMORY   not recorded");
		return;
	}

	const MemoryProcess *process = memory_largest_process(memory);

	print_totals(out, profile);
	if (process->peak.has_parts) {
		print_parts(out, process);
		explain_parts(out, process);
	}
	if (process->peak.size)
		text_chart(out, "RESIDENT OVER TIME",
			   &(TextChart){ memory->curve, memory->curve_from_ns,
					 .step_ns = memory->curve_step_ns });
	print_resident_rows(out, &process->peak, "at the peak");
	if (process->end.read_ns != process->peak.read_ns)
		print_resident_rows(out, &process->end, endings[process->how_ended]);
	print_mapped_rows(out, memory);
	if (memory->processes->len > 1)
		print_processes(out, memory);
}

const Report memory_report = {
	.name = "memory",
	.help = "Explain the resident size: heap, mappings, stacks, files and more.",
	.page_view = "memory",
	.subject = &memory_subject,
	.write_text = write_text,
};
