#include "cli/options/completion.h"

#include <stdio.h>
#include <string.h>

#define ARCHIVE_EXTENSIONS "tar|zst|gz|tgz|xz"

static void offer_options(const GOptionEntry *options)
{
	puts("words");
	for (; options->long_name; options++)
		printf("--%s%s\t%s\n", options->long_name,
		       options->arg_description && !options_value_is_optional(options) ? "=" : "",
		       options->description);
}

static void offer_words(const char *const *words, const char *suffix)
{
	puts("words");
	for (; *words; words++)
		printf("%s%s\n", *words, suffix);
}

static bool offer_choices(const struct command_help *help, const char *name)
{
	for (const struct command_choices *each = help->choices; each && each->name; each++) {
		if (g_str_equal(each->name, name)) {
			offer_words(each->values, "");
			return true;
		}
	}
	return false;
}

/* The placeholder in the help, such as FILE or DIR, says what kind of value an option takes. */
static void offer_values(const struct command_help *help, const GOptionEntry *option)
{
	const char *kind = option->arg_description;

	if (!kind || offer_choices(help, option->long_name))
		return;
	if (g_str_has_prefix(kind, "METRIC"))
		offer_words(help->metrics(), strchr(kind, '=') ? "=" : "");
	else if (option->short_name == 'i' && option->arg == G_OPTION_ARG_FILENAME_ARRAY)
		puts("files " ARCHIVE_EXTENSIONS);
	else if (g_str_equal(kind, "PATH"))
		puts("files " ARCHIVE_EXTENSIONS "|json");
	else if (g_str_equal(kind, "FILE"))
		puts("files");
	else if (g_str_equal(kind, "DIR"))
		puts("folders");
	else if (g_str_equal(kind, "PID,..."))
		puts("pids");
}

static void offer_operand(const struct command_help *help, const GOptionEntry *options,
			  unsigned earlier_operands)
{
	if (help->operands && strstr(help->operands, "BEFORE") && earlier_operands < 2)
		puts("files " ARCHIVE_EXTENSIONS "|json");
	else if (help->operands && strstr(help->operands, "FILE") && !earlier_operands)
		puts("files");
	else if (earlier_operands || !offer_choices(help, ""))
		offer_options(options);
}

void completion_print(char **argv, const struct command_help *help, const GOptionEntry *options)
{
	const GOptionEntry *option = NULL;
	bool wants_value = false;
	bool options_ended = false;
	unsigned operands = 0;
	char **word;

	for (word = argv + 1; word[1]; word++) {
		if (wants_value) {
			wants_value = false;
		} else if (options_ended || **word != '-') {
			if (help->stop_at_operand)
				break;
			operands++;
		} else {
			options_ended = g_str_equal(*word, "--");
			option = options_find(options, *word);
			wants_value = option && option->arg_description && !strchr(*word, '=') &&
				      !options_value_is_optional(option);
		}
	}

	bool is_option = **word == '-' && !options_ended;

	if (!wants_value)
		option = is_option && strchr(*word, '=') ? options_find(options, *word) : NULL;
	if (option)
		offer_values(help, option);
	else if (is_option)
		offer_options(options);
	else if (help->stop_at_operand)
		printf("program %td\n", word - argv + 1);
	else
		offer_operand(help, options, operands);
}
