/* The Linux Standard Base describes these layouts, under "Exception Frames". */
#include "unwind/fde.h"

enum {
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_uleb128 = 0x01,
	DW_EH_PE_udata2 = 0x02,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_udata8 = 0x04,
	DW_EH_PE_sleb128 = 0x09,
	DW_EH_PE_sdata2 = 0x0a,
	DW_EH_PE_sdata4 = 0x0b,
	DW_EH_PE_sdata8 = 0x0c,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_datarel = 0x30,
	DW_EH_PE_omit = 0xff,

	FORMAT_MASK = 0x0f,
	LONGEST_NUMBER = 10,
};

/* An entry of the search table. Both offsets count from the start of .eh_frame_hdr. */
struct table_entry {
	int32_t code;
	int32_t fde;
};

static uint64_t read_number(struct bytes *bytes, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return bytes_unsigned(bytes, MACHINE_WORD);
	case DW_EH_PE_uleb128:
		return bytes_uleb128(bytes);
	case DW_EH_PE_udata2:
		return bytes_unsigned(bytes, 2);
	case DW_EH_PE_udata4:
		return bytes_unsigned(bytes, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return bytes_unsigned(bytes, 8);
	case DW_EH_PE_sleb128:
		return bytes_sleb128(bytes);
	case DW_EH_PE_sdata2:
		return bytes_signed(bytes, 2);
	case DW_EH_PE_sdata4:
		return bytes_signed(bytes, 4);
	default:
		bytes_fail(bytes);
		return 0;
	}
}

uintptr_t fde_read_address(struct bytes *bytes, uint8_t encoding, uintptr_t to_target)
{
	uintptr_t position = (uintptr_t)bytes->next + to_target;
	uintptr_t number = read_number(bytes, encoding);

	switch (encoding & ~FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return number;
	case DW_EH_PE_pcrel:
		return position + number;
	default:
		bytes_fail(bytes);
		return 0;
	}
}

/* Returns the last FDE that starts at or before @address. That FDE may also end before it. */
static const uint8_t *search_table(const uint8_t *header, const struct table_entry *first,
				   size_t count, uintptr_t address)
{
	intptr_t wanted = (intptr_t)(address - (uintptr_t)header);

	if (!count || first->code > wanted)
		return NULL;
	while (count > 1) {
		size_t half = count / 2;

		first += first[half].code <= wanted ? half : 0;
		count -= half;
	}
	return header + first->fde;
}

/* Opens a CIE or an FDE. One with a 64-bit length counts as empty, since no linker lists those. */
static struct bytes open_entry(const uint8_t *entry)
{
	struct bytes bytes = bytes_at(entry, 4);
	uint32_t length = bytes_unsigned(&bytes, 4);

	return bytes_at(bytes.next, length == UINT32_MAX ? 0 : length);
}

static bool parse_augmentation(const char *letters, struct bytes *cie, struct fde *fde)
{
	fde->address_encoding = DW_EH_PE_absptr;
	fde->is_signal_frame = false;
	fde->has_augmentation_data = *letters == 'z';
	if (!fde->has_augmentation_data)
		return !*letters;

	uint64_t size = bytes_uleb128(cie);

	if (!bytes_skip(cie, size))
		return false;

	struct bytes data = bytes_at(cie->next - size, size);

	while (*++letters) {
		switch (*letters) {
		case 'R':
			fde->address_encoding = bytes_unsigned(&data, 1);
			break;
		case 'S':
			fde->is_signal_frame = true;
			break;
		case 'P': /* The personality routine and its data only matter to exceptions. */
			read_number(&data, bytes_unsigned(&data, 1));
			break;
		case 'L':
			bytes_skip(&data, 1);
			break;
		/* The data has a size so that a reader can skip letters that it does not know. */
		default:
			return !data.failed;
		}
	}
	return !data.failed;
}

static bool parse_cie(const uint8_t *entry, struct fde *fde)
{
	struct bytes *cie = &fde->initial_instructions;

	*cie = open_entry(entry);
	if (bytes_unsigned(cie, 4) != 0)
		return false;

	uint8_t version = bytes_unsigned(cie, 1);
	const char *augmentation = (const char *)cie->next;

	while (bytes_unsigned(cie, 1))
		;
	if (version == 4)
		bytes_skip(cie, 2); /* The sizes of an address and of a segment selector. */
	else if (version != 1 && version != 3)
		return false;
	fde->code_factor = bytes_uleb128(cie);
	fde->data_factor = bytes_sleb128(cie);

	uint64_t return_column = version == 1 ? bytes_unsigned(cie, 1) : bytes_uleb128(cie);

	/* Assembly may keep its return address in any register. */
	bool is_usable = MACHINE_HAS_LINK_REGISTER ? return_column <= MACHINE_RETURN
						   : return_column == MACHINE_RETURN;

	fde->return_column = return_column;
	return !cie->failed && is_usable && parse_augmentation(augmentation, cie, fde);
}

static bool parse_fde(const uint8_t *entry, uintptr_t address, struct fde *fde)
{
	struct bytes *bytes = &fde->instructions;

	*bytes = open_entry(entry);

	const uint8_t *position = bytes->next;
	uint32_t back_to_cie = bytes_unsigned(bytes, 4);

	if (!back_to_cie || !parse_cie(position - back_to_cie, fde))
		return false;
	fde->start = fde_read_address(bytes, fde->address_encoding, fde->to_target);
	if (address - fde->start >= read_number(bytes, fde->address_encoding))
		return false;
	if (fde->has_augmentation_data)
		bytes_skip(bytes, bytes_uleb128(bytes));
	return !bytes->failed;
}

static bool scan_section(const uint8_t *entry, uintptr_t address, struct fde *fde)
{
	for (;;) {
		struct bytes contents = open_entry(entry);

		if (!bytes_left(&contents))
			return false;
		if (parse_fde(entry, address, fde))
			return true;
		entry = contents.end;
	}
}

static bool search_module(const uint8_t *header, uintptr_t address, struct fde *fde)
{
	uint8_t version = header[0], section_encoding = header[1];
	uint8_t count_encoding = header[2], table_encoding = header[3];
	struct bytes bytes = bytes_at(header + 4, 2 * LONGEST_NUMBER);

	if (version != 1)
		return false;

	uintptr_t section = fde_read_address(&bytes, section_encoding, fde->to_target);

	if (!section || bytes.failed)
		return false;
	/* GNU ld leaves the table out if a single input has unwind data that it cannot parse. */
	if (count_encoding == DW_EH_PE_omit ||
	    table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return scan_section((const uint8_t *)(section - fde->to_target), address, fde);

	size_t count = read_number(&bytes, count_encoding);
	const uint8_t *entry =
		search_table(header, (const void *)bytes.next, count, address - fde->to_target);

	return entry && parse_fde(entry, address, fde);
}

bool fde_find(const struct unwind_target *target, uintptr_t address, struct fde *fde,
	      bool *cacheable)
{
	struct unwind_module module;

	*cacheable = false;
	if (!target->find_module(target, address, &module))
		return false;
	*cacheable = module.is_cacheable;
	fde->to_target = module.to_target;
	return module.eh_frame_hdr && search_module(module.eh_frame_hdr, address, fde);
}
