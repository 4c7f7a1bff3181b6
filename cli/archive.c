#include "cli/command.h"

int command_archive(char **argv, GError **error)
{
	return fail(error, "%s is not written yet", argv[0]);
}
