/*
 * Fuzzes everything between a trace's events and a command's output. An input is a line whose
 * number picks the command, and then a script of events.
 */
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tests/fuzz/script.h"

#define CHANGES_MAX 4

static const char *const commands[] = {
	"report",
	"report --json",
	"report --html=/dev/null",
	"report deadlocks",
	"report heap",
	"report calls",
	"report cpu",
	"report path",
	"report --json --from=1ms --to=50ms",
	"report --thread=worker --top=2 --all-frames",
	"export --format=folded --metric=lock-blame",
	"export --format=pprof",
	"export --format=perfetto",
	"export --format=perfetto --from=1ms --to=50ms --min-duration=1us",
	"replay",
	"replay --no-calls",
	"diff",
	"diff --json",
	"check --no-alloc --no-lock-wait --no-deadlock",
	"report spans --span=job=shop:begin,shop:end,id",
	"report --json --span=job=shop:begin,shop:end --under=job",
};

int weft_main(int argc, char **argv);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static GStrv split_lines(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);

	return g_strsplit(text ? text : "", "\n", -1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(GStrv) lines = split_lines(data, size);

	if (!lines[0])
		return 0;

	uint64_t choice = g_ascii_strtoull(lines[0], NULL, 0);
	g_autofree char *command =
		g_strconcat("weft ", commands[choice % G_N_ELEMENTS(commands)], NULL);
	g_auto(GStrv) argv = g_strsplit(command, " ", -1);

	script_set(lines + 1);
	weft_main(g_strv_length(argv), argv);
	return 0;
}

static size_t below(GRand *random, size_t limit)
{
	return limit ? g_rand_int(random) % limit : 0;
}

static size_t start_of_line(const GString *text, size_t at)
{
	while (at > 0 && text->str[at - 1] != '\n')
		at--;
	return at;
}

/* Deletes an event, repeats it somewhere, or does both. */
static void change_line(GString *text, GRand *random)
{
	size_t start = start_of_line(text, below(random, text->len));
	size_t length = MIN(strcspn(text->str + start, "\n") + 1, text->len - start);
	g_autofree char *line = g_strndup(text->str + start, length);
	size_t how = below(random, 3);

	if (start > 0 && how != 0)
		g_string_erase(text, start, length);
	if (start > 0 && how != 1)
		g_string_insert(text, start_of_line(text, below(random, text->len)), line);
}

/* Returns this field's value in another event, so that events share threads, locks and blocks. */
static uint64_t borrow_number(const GString *text, size_t at, GRand *random)
{
	size_t start = at;

	while (start > 0 && !g_ascii_isspace(text->str[start]))
		start--;

	g_autofree char *key = g_strndup(text->str + start, at - start);
	const char *other = strstr(text->str + below(random, text->len), key);

	return other ? g_ascii_strtoull(other + strlen(key), NULL, 0) : 0;
}

static void change_number(GString *text, GRand *random)
{
	size_t at = below(random, text->len);

	at += strcspn(text->str + at, "=, ");
	if (at == text->len || !g_ascii_isdigit(text->str[++at]))
		return;

	char *end;
	uint64_t old = g_ascii_strtoull(text->str + at, &end, 0);
	uint64_t bit = 1ULL << below(random, 64);
	uint64_t byte = below(random, 256);
	uint64_t shift = 8 * below(random, 8);
	uint64_t nudge = below(random, 5) - 2;
	uint64_t small = below(random, 16);
	const uint64_t choices[] = {
		small,
		bit + nudge,
		-small,
		old + nudge,
		old ^ bit,
		old ^ byte << shift,
		old | 0x8080808080808080,
		borrow_number(text, at, random),
	};
	g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT,
						  choices[below(random, G_N_ELEMENTS(choices))]);

	g_string_erase(text, at, end - (text->str + at));
	g_string_insert(text, at, number);
}

static void change_command(GString *text, GRand *random)
{
	g_autofree char *number = g_strdup_printf("%zu", below(random, G_N_ELEMENTS(commands)));

	g_string_erase(text, 0, strspn(text->str, G_CSET_DIGITS));
	g_string_prepend(text, number);
}

/* libFuzzer's own changes mostly break a field's name, and get no further. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GString) text = g_string_new_len((char *)data, strnlen((char *)data, size));

	if (below(random, 8) == 0)
		return LLVMFuzzerMutate(data, size, capacity);
	if (below(random, 2) == 0)
		change_command(text, random);
	for (size_t left = 1 + below(random, CHANGES_MAX); left > 0; left--)
		(below(random, 4) == 0 ? change_line : change_number)(text, random);
	size = MIN(text->len, capacity);
	memcpy(data, text->str, size);
	return size;
}
