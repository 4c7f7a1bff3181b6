#include "analysis/symbols/dwarf/line-table.h"

#include "analysis/for-each.h"
#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/dwarf/line-header.h"
#include "analysis/symbols/elf/elf-file.h"
#include "analysis/symbols/elf/range-map.h"

#include <string.h>

typedef struct Sequence {
	uint64_t start;
	uint64_t end;
	unsigned first_row;
	unsigned rows;
	struct Sequence *next_folded; /* The next sequence with the same start and end. */
} Sequence;

struct LineTable {
	GArray *rows;
	GArray *sequences;
	RangeMap *by_address;
};

/* This is DWARF's line number state machine, without the registers that weft does not need. */
typedef struct {
	LineTable *table;
	uint64_t code_start;
	LineHeader header;
	LineRow row;
	unsigned first_row;
} Decoder;

static const LineRow initial_row = { .file = 1, .line = 1 };

static void end_sequence(Decoder *decoder)
{
	GArray *rows = decoder->table->rows;
	Sequence sequence = { .end = decoder->row.address,
			      .first_row = decoder->first_row,
			      .rows = rows->len - decoder->first_row };

	if (sequence.rows > 0)
		sequence.start = g_array_index(rows, LineRow, sequence.first_row).address;
	if (sequence.rows > 0 && sequence.start >= decoder->code_start)
		g_array_append_val(decoder->table->sequences, sequence);
	else
		g_array_set_size(rows, sequence.first_row);
	decoder->first_row = rows->len;
	decoder->row = initial_row;
}

/*
 * Optimized code has several rows at one address, of which only the last is ever found, and many
 * that differ only in their columns. A sequence's first row stays, for distance_from().
 */
static void add_row(Decoder *decoder)
{
	GArray *rows = decoder->table->rows;
	const LineRow *row = &decoder->row;
	unsigned count = rows->len - decoder->first_row;
	LineRow *last = count ? &g_array_index(rows, LineRow, rows->len - 1) : NULL;

	if (last && last->file == row->file && last->line == row->line)
		return;
	if (last && count > 1 && last->address == row->address)
		*last = *row;
	else
		g_array_append_val(rows, *row);
}

static void run_extended(Decoder *decoder)
{
	uint64_t length = cursor_number(&decoder->header.code);
	struct cursor operands = decoder->header.code;
	uint8_t opcode =
		cursor_take(&decoder->header.code, length) && length ? cursor_byte(&operands) : 0;

	if (opcode == DW_LNE_end_sequence)
		end_sequence(decoder);
	else if (opcode == DW_LNE_set_address)
		decoder->row.address = cursor_fixed(&operands, length - 1);
}

static uint64_t advance_of(const Decoder *decoder, uint8_t opcode)
{
	return (uint64_t)((opcode - decoder->header.opcode_base) / decoder->header.line_range) *
	       decoder->header.instruction_size;
}

static void run(Decoder *decoder, uint8_t opcode)
{
	struct cursor *code = &decoder->header.code;
	LineRow *row = &decoder->row;

	if (opcode >= decoder->header.opcode_base) {
		row->address += advance_of(decoder, opcode);
		row->line += decoder->header.line_base +
			     (opcode - decoder->header.opcode_base) % decoder->header.line_range;
		opcode = DW_LNS_copy;
	}
	switch (opcode) {
	case 0:
		run_extended(decoder);
		break;
	case DW_LNS_copy:
		add_row(decoder);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_number(code) * decoder->header.instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += cursor_signed_number(code);
		break;
	case DW_LNS_set_file:
		row->file = cursor_number(code);
		break;
	case DW_LNS_const_add_pc:
		row->address += advance_of(decoder, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_fixed(code, 2);
		break;
	default:
		for (unsigned i = 0; i < decoder->header.operand_counts[opcode - 1]; i++)
			cursor_number(code);
	}
}

static void index_sequences(LineTable *table)
{
	g_autoptr(GHashTable) by_start = g_hash_table_new(g_int64_hash, g_int64_equal);

	for_each_element(Sequence *, sequence, table->sequences) {
		Sequence *previous = g_hash_table_lookup(by_start, &sequence->start);

		if (previous && previous->end == sequence->end)
			previous->next_folded = sequence;
		else
			range_map_add(table->by_address, sequence->start, sequence->end, sequence);
		g_hash_table_insert(by_start, &sequence->start, sequence);
	}
}

LineTable *line_table_new(Dwarf_Die *unit, uint64_t code_start)
{
	LineTable *table = g_new(LineTable, 1);
	Decoder decoder = { .table = table, .code_start = code_start, .row = initial_row };

	table->rows = g_array_new(false, false, sizeof(LineRow));
	table->sequences = g_array_new(false, false, sizeof(Sequence));
	table->by_address = range_map_new();
	if (!line_header_read(&decoder.header, unit))
		return table;
	while (decoder.header.code.at && decoder.header.code.at < decoder.header.code.end)
		run(&decoder, cursor_byte(&decoder.header.code));
	index_sequences(table);
	return table;
}

void line_table_free(LineTable *table)
{
	range_map_free(table->by_address);
	g_array_unref(table->sequences);
	g_array_unref(table->rows);
	g_free(table);
}

static const LineRow *rows_of(const LineTable *table, const Sequence *sequence)
{
	return &g_array_index(table->rows, LineRow, sequence->first_row);
}

/*
 * A function's code starts on the line of its name or a little after it. For a sequence that starts
 * before @line, the difference wraps round and is huge.
 */
static unsigned distance_from(const LineTable *table, const Sequence *sequence, unsigned line)
{
	return rows_of(table, sequence)->line - line;
}

const LineRow *line_table_find(LineTable *table, uint64_t address, unsigned function_line)
{
	const Sequence *best = range_map_find(table->by_address, address);

	if (!best)
		return NULL;
	for (const Sequence *next_folded = best->next_folded; next_folded && function_line;
	     next_folded = next_folded->next_folded) {
		if (distance_from(table, next_folded, function_line) <
		    distance_from(table, best, function_line))
			best = next_folded;
	}

	const LineRow *rows = rows_of(table, best);
	unsigned low = 0, high = best->rows;

	/* Find the last row whose address is not greater than @address. */
	while (high - low > 1) {
		unsigned middle = low + (high - low) / 2;

		if (rows[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &rows[low];
}

bool line_table_is_shared_at(LineTable *table, uint64_t address)
{
	const Sequence *sequence = range_map_find(table->by_address, address);

	return sequence && sequence->next_folded;
}

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL);) {
		if (die->addr && dwarf_haspc(die, address) > 0)
			return true;
	}
	return false;
}

GPtrArray *line_table_checksums(Dwarf *dwarf, uint64_t address, const char *path)
{
	static const uint8_t no_sum[MD5_SIZE];
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *wanted = g_path_get_basename(path);
	Dwarf_Die unit;

	if (!dwarf || !find_unit(dwarf, address, &unit))
		return found;

	g_autoptr(GArray) files = line_header_files(&unit);

	for_each_element(const LineFile *, file, files) {
		g_autofree char *base = file->name ? g_path_get_basename(file->name) : NULL;

		if (file->md5 && memcmp(file->md5, no_sum, MD5_SIZE) != 0 &&
		    g_strcmp0(base, wanted) == 0)
			g_ptr_array_add(found, elf_file_format_id(file->md5, MD5_SIZE));
	}
	return found;
}
