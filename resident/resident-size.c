#include "resident/resident-size.h"

bool resident_size_read(struct line_reader *reader, const char *folder, struct resident_size *size)
{
	bool is_complete = false;

	*size = (struct resident_size){ 0 };
	if (!line_reader_open(reader, folder, "status"))
		return false;
	for (const char *line; !is_complete && (line = line_reader_next(reader));) {
		line_read_size(line, "VmHWM:", &size->peak);
		line_read_size(line, "VmRSS:", &size->total);
		line_read_size(line, "RssAnon:", &size->anonymous);
		line_read_size(line, "RssFile:", &size->files);
		line_read_size(line, "RssShmem:", &size->shared);
		is_complete = line_read_size(line, "VmSwap:", &size->swapped);
	}
	line_reader_close(reader);
	return is_complete;
}
