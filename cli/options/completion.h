/*
 * The answers to `weft --complete WORD...`, which the scripts in completion/ run. The last word is
 * the one being typed. The first line of the answer says what belongs there, after any "--option=":
 *
 *     words           one of the lines that follow; each has a word, and maybe a tab and its
 * meaning files [A|B]     a folder or a file, with one of these extensions if there are any
 *     folders, pids
 *     program N       a part of the command that begins at the Nth word
 */
#pragma once

#include "cli/options/options.h"

/* Prints the answer for the arguments of one command. It serves as options_completion_hook. */
void completion_print(char **argv, const struct command_help *help, const GOptionEntry *options);
