/* Takes the place of injector.c and the files below it, which only know x86-64. */
#include "attach/injector.h"

bool injector_check_machine(GError **error)
{
	return fail(
		error,
		"weft can attach to a process only on x86-64; start the program with 'weft record', or with the drop-in");
}

bool injector_check_filters(G_GNUC_UNUSED const RemoteProcess *process, GError **error)
{
	return injector_check_machine(error);
}

enum injection injector_send(G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED const Library *library,
			     G_GNUC_UNUSED const char *helpers,
			     G_GNUC_UNUSED const struct attach_request *request, GError **error)
{
	injector_check_machine(error);
	return INJECTION_REFUSED;
}
