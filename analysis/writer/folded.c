#include "analysis/writer/folded.h"

#include "analysis/writer/plain-text.h"

char *folded_line(const Stack *stack)
{
	g_autoptr(GString) line = g_string_new(stack->truncated ? LABEL_TRUNCATED ";" : NULL);

	for (size_t i = stack->depth; i-- > 0;) {
		size_t start = line->len;

		frame_append_name(stack->frames[i], line);
		/* The format has no escapes, and Rust's array types have semicolons. */
		g_strdelimit(line->str + start, ";", ',');
		if (i > 0)
			g_string_append_c(line, ';');
	}
	return plain_text(line->str);
}
