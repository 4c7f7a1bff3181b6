/* Writes the heap report: the totals, the size over time, and the largest stacks. */
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/writer/text-writer.h"

#define ROWS_SHOWN 5
#define STACKS_SHOWN 3
#define BAR_WIDTH 30
#define SIZES_WIDTH 70 /* The most that the table of sizes needs without its bars. */
#define AMOUNT_COLUMN 8

/* In a sampled heap even a figure with no margin, such as a zero, is marked as an estimate. */
static char *format_heap_amount(Estimate estimate, Unit unit, bool sampled)
{
	if (!estimate.value || !estimate_error(estimate))
		return format_figure(estimate.value, unit, sampled);
	return format_estimate(estimate.value, estimate_error(estimate), unit);
}

/* Returns a text such as "200 blocks, 800 KiB". */
static char *format_blocks(Estimate count, Estimate bytes, bool sampled)
{
	g_autofree char *blocks = format_heap_amount(count, UNIT_COUNT, sampled);
	g_autofree char *size = format_heap_amount(bytes, UNIT_BYTES, sampled);

	return g_strdup_printf("%s block%s, %s", blocks, format_plural(count.value), size);
}

static char *format_live(Estimate live, bool sampled, bool has_gap)
{
	return has_gap ? g_strdup("unknown") : format_heap_amount(live, UNIT_BYTES, sampled);
}

static char *format_peak(const HeapProfile *heap)
{
	Estimate peak = heap->totals[HEAP_PEAK_BYTES];

	if (!heap_peak_is_asymmetric(heap))
		return format_heap_amount(peak, UNIT_BYTES, estimate_error(peak));

	g_autofree char *value = format_figure(peak.value, UNIT_BYTES, true);
	g_autofree char *low = format_amount(heap->peak_low, UNIT_BYTES);
	g_autofree char *high = format_amount(heap->peak_high, UNIT_BYTES);

	return g_strdup_printf("%s (%s to %s)", value, low, high);
}

char *heap_format_rate(uint64_t bytes_per_hour, bool is_estimate)
{
	uint64_t parts = bytes_per_hour >= 3600 << 10 ? 3600 : bytes_per_hour >= 60 << 10 ? 60 : 1;
	g_autofree char *bytes = format_figure(bytes_per_hour / parts, UNIT_BYTES, is_estimate);

	return g_strconcat(bytes,
			   parts == 3600 ? " a second"
			   : parts == 60 ? " a minute"
					 : " an hour",
			   NULL);
}

static unsigned rows_shown(const TextWriter *out)
{
	return text_row_limit(out, ROWS_SHOWN);
}

static void print_rest(const TextWriter *out, unsigned total)
{
	text_more_rows(out, AMOUNT_COLUMN, total, rows_shown(out));
}

static void print_not_live(const TextWriter *out, const HeapProfile *heap, HeapFigure count,
			   const char *what)
{
	g_autofree char *blocks =
		format_blocks(heap->totals[count], heap->totals[count + 1], heap->interval);
	g_autofree char *text = g_strdup_printf("not counted as live: %s, %s", blocks, what);

	if (heap->totals[count].value)
		text_hint(out, text);
}

static void print_earlier(const TextWriter *out, const HeapProfile *heap)
{
	g_autofree char *bytes = format_heap_amount(heap->earlier_bytes, UNIT_BYTES, false);
	g_autofree char *text = g_strdup_printf(
		"of the live bytes, %s were allocated at a time that this trace lacks", bytes);

	if (heap->earlier_bytes.value && !heap->has_gap)
		text_hint(out, text);
}

static void print_totals(const TextWriter *out, const HeapProfile *heap)
{
	const HeapProcess *highest = heap->processes->pdata[0];
	g_autofree char *count =
		format_heap_amount(heap->totals[HEAP_COUNT], UNIT_COUNT, heap->interval);
	g_autofree char *bytes =
		format_heap_amount(heap->totals[HEAP_BYTES], UNIT_BYTES, heap->interval);
	g_autofree char *peak = format_peak(heap);
	g_autofree char *when = format_duration(heap->peak_ns);
	g_autofree char *live =
		format_live(heap->totals[HEAP_LIVE_BYTES], heap->interval, heap->has_gap);
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "HEAP   %s allocation%s of %s   peak %s at %s", count,
			format_plural(heap->totals[HEAP_COUNT].value), bytes, peak, when);
	if (heap->processes->len > 1)
		g_string_append_printf(line, " in process %s", highest->process->label);
	g_string_append_printf(line, "   live at %s %s", heap->exited ? "exit" : "the end", live);
	text_end_line(out);
	text_fields(out, STYLE_BOLD, STYLE_PLAIN, line->str);
	print_earlier(out, heap);
	print_not_live(out, heap, HEAP_RUNTIME_COUNT, "which the C and C++ runtimes keep");
	print_not_live(out, heap, HEAP_UNCERTAIN_COUNT, "whose frees may have been lost");
}

static void print_curve(const TextWriter *out, const HeapProfile *heap)
{
	text_chart(out, "OVER TIME",
		   &(TextChart){ heap->curve, heap->curve_from_ns, heap->curve_step_ns,
				 estimate_error(heap->totals[HEAP_PEAK_BYTES]) });
}

/* Returns the text after a stack: its blocks and bytes, and perhaps the figure's margin. */
static char *describe_row(const HeapProfile *heap, const HeapRow *row, HeapFigure figure, Unit unit)
{
	HeapFigure count = figure == HEAP_LIVE_BYTES ? HEAP_LIVE_COUNT : HEAP_COUNT;
	g_autofree char *blocks =
		format_blocks(row->figures[count], row->figures[count + 1], heap->interval);
	uint64_t error = estimate_error(row->figures[figure]);
	g_autofree char *margin = format_margin(row->figures[figure].value, error, unit);

	if (figure != HEAP_PEAK_BYTES && figure != HEAP_TEMPORARY_COUNT)
		return g_strdup_printf("(%s)", blocks);
	if (!error || (figure == HEAP_PEAK_BYTES && heap_peak_is_asymmetric(heap)))
		return g_strdup_printf("(of %s in all)", blocks);
	return g_strdup_printf("(%s, of %s in all)", margin, blocks);
}

static void print_ranking(const TextWriter *out, const HeapProfile *heap, HeapFigure figure,
			  const char *title)
{
	g_autoptr(GPtrArray) rows = heap_rank(heap, figure);
	Unit unit =
		figure == HEAP_COUNT || figure == HEAP_TEMPORARY_COUNT ? UNIT_COUNT : UNIT_BYTES;

	if (rows->len)
		text_heading(out, STYLE_BOLD, "%s", title);
	for (unsigned i = 0; i < MIN(rows->len, rows_shown(out)); i++) {
		const HeapRow *row = rows->pdata[i];
		g_autofree char *percent =
			format_percent(row->figures[figure].value, heap->totals[figure].value);
		g_autofree char *value = format_figure_within(
			row->figures[figure].value, unit,
			figure == HEAP_PEAK_BYTES ? estimate_error(heap->totals[figure])
						  : heap->interval,
			TEXT_ROLE_WIDTH);
		g_autofree char *details = describe_row(heap, row, figure, unit);

		text_stack(out, percent, value, row->stack, details);
	}
	print_rest(out, rows->len);
}

static void print_growth(const TextWriter *out, const HeapProfile *heap, const GPtrArray *rows,
			 const char *title)
{
	if (rows->len)
		text_heading(out, STYLE_BOLD, "%s", title);
	for (unsigned i = 0; i < MIN(rows->len, rows_shown(out)); i++) {
		const HeapGrowth *row = rows->pdata[i];
		bool is_estimate = estimate_error(row->live);
		g_autofree char *live = format_figure_within(row->live.value, UNIT_BYTES,
							     is_estimate, TEXT_ROLE_WIDTH);
		g_autofree char *rate = heap_format_rate(row->bytes_per_hour, is_estimate);
		g_autofree char *lasted = format_duration(row->lasted_ns);
		g_autoptr(GString) details = g_string_new("(");

		if (row->bytes_per_hour)
			g_string_append_printf(details, "%s, ", rate);
		g_string_append_printf(details, "for the last %s", lasted);
		if (heap->processes->len > 1)
			g_string_append_printf(details, ", in process %s",
					       row->process->process->label);
		text_stack(out, "", live, row->stack, g_string_append_c(details, ')')->str);
	}
	print_rest(out, rows->len);
}

static void print_growing(const TextWriter *out, const HeapProfile *heap)
{
	bool lacks_start = false;

	print_growth(out, heap, heap->growing, "STILL GROWING");
	for_each_item(const HeapGrowth *, row, heap->growing)
		lacks_start |= row->process->lacks_start;
	if (lacks_start)
		text_hint(
			out,
			"older blocks are not seen, so a cache that only replaces its entries also seems to grow; record for longer than they live");
}

static void print_stacks(const TextWriter *out, const HeapUnderLock *under, const char *role,
			 bool with_percent)
{
	for (unsigned i = 0; i < MIN(under->stacks->len, STACKS_SHOWN); i++) {
		const HeapStackAmount *amount = under->stacks->pdata[i];
		g_autofree char *percent = format_percent(amount->count.value, under->count.value);
		g_autofree char *blocks = format_blocks(amount->count, amount->bytes, false);
		g_autofree char *details = g_strdup_printf("(%s)", blocks);

		text_stack(out, with_percent ? percent : "", role, amount->stack, details);
	}
}

void heap_write_allocated(const TextWriter *out, const void *under_lock)
{
	const HeapUnderLock *under = under_lock;
	g_autofree char *blocks = format_blocks(under->count, under->bytes, false);
	g_autofree char *text = g_strconcat("while held: ", blocks, NULL);

	text_stack(out, "", "allocated", NULL, text);
	print_stacks(out, under, "  in", false);
}

static void print_locks(const TextWriter *out, const HeapProfile *heap)
{
	for (unsigned i = 0; i < MIN(heap->locks->len, rows_shown(out)); i++) {
		const HeapUnderLock *under = heap->locks->pdata[i];
		g_autofree char *blocks = format_blocks(under->count, under->bytes, false);

		text_heading(out, STYLE_BOLD, "ALLOCATED WHILE HOLDING %s   %s", under->lock,
			     blocks);
		print_stacks(out, under, "in", true);
	}
	print_rest(out, heap->locks->len);
}

static void print_sizes(const TextWriter *out, const HeapProfile *heap)
{
	int bar_width = (int)MIN(BAR_WIDTH, out->options->width - SIZES_WIDTH);
	const char *headings[] = { "SIZES", "blocks", "bytes", bar_width > 0 ? "" : NULL };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	uint64_t most = 1;

	for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++)
		most = MAX(most, heap->sizes[i].count.value);
	for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) {
		if (!heap->sizes[i].count.value)
			continue;

		g_autofree char *size = format_amount(UINT64_C(1) << i, UNIT_BYTES);
		g_autofree char *bar = g_strnfill((size_t)ceil((double)heap->sizes[i].count.value /
							       (double)most * MAX(bar_width, 0)),
						  '#');
		char *cells[] = {
			g_strconcat("up to ", size, NULL),
			format_heap_amount(heap->sizes[i].count, UNIT_COUNT, heap->interval),
			format_heap_amount(heap->sizes[i].bytes, UNIT_BYTES, heap->interval),
			g_strdup_printf("%-*s", bar_width, bar)
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
}

static void print_processes(const TextWriter *out, const HeapProfile *heap)
{
	static const char *const headings[] = { "PROCESSES", "pid", "allocations", "peak", "live" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(heap->processes->len, rows_shown(out)); i++) {
		const HeapProcess *process = heap->processes->pdata[i];
		char *cells[] = {
			process_program(process->process), g_strdup(process->process->label),
			format_heap_amount(process->figures[HEAP_COUNT], UNIT_COUNT,
					   process->sampled),
			format_heap_amount(process->figures[HEAP_PEAK_BYTES], UNIT_BYTES, false),
			format_live(process->figures[HEAP_LIVE_BYTES], process->sampled,
				    process->has_gap)
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	print_rest(out, heap->processes->len);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const HeapProfile *heap = heap_profile(profile);

	if (!heap || !heap->rows->len) {
		text_heading(out, STYLE_PLAIN, "HEAP   %s",
			     !heap            ? "not recorded"
			     : heap->interval ? "no allocation was sampled"
					      : "no allocation");
		return;
	}
	print_totals(out, heap);
	if (heap->processes->len > 1)
		print_processes(out, heap);
	if (heap->totals[HEAP_PEAK_BYTES].value)
		print_curve(out, heap);
	print_growing(out, heap);
	print_growth(out, heap, heap->settled, "ROSE ONCE AND STAYED");
	print_ranking(out, heap, HEAP_COUNT, "MOST ALLOCATIONS");
	print_ranking(out, heap, HEAP_BYTES, "MOST BYTES");
	print_ranking(out, heap, HEAP_PEAK_BYTES, "LIVE AT THE PEAK");
	print_ranking(out, heap, HEAP_LIVE_BYTES,
		      heap->has_gap  ? "LIVE AT THE END, OF THE BLOCKS FROM AFTER THE LOSS"
		      : heap->exited ? "LIVE AT EXIT"
				     : "LIVE AT THE END OF THE TRACE");
	print_ranking(out, heap, HEAP_TEMPORARY_COUNT,
		      "SHORT-LIVED   freed before their thread allocated again");
	print_locks(out, heap);
	print_sizes(out, heap);
}

const Report heap_report = {
	.name = "heap",
	.help = "Show who allocated, what made the peak, and what was never freed.",
	.page_view = "heap",
	.subject = &heap_subject,
	.write_text = write_text,
};
