#include "runtime/start/ptracer.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "unwind/machine.h"
#include "weft/handover.h"

#define DIGITS (sizeof HANDOVER_NO_CHOICE - 2)

static char *entry;
static size_t entry_length;

void ptracer_init(char *variable)
{
	entry = variable;
	entry_length = strlen(variable);
}

/* Returns NULL if the program has put its title where the environment was. */
static char *find_digits(void)
{
	static const char prefix[] = HANDOVER_VARIABLE "=";
	char *digits = entry && entry_length > sizeof prefix + DIGITS
			       ? entry + entry_length - DIGITS
			       : NULL;

	return digits && strncmp(entry, prefix, sizeof prefix - 1) == 0 &&
			       strnlen(entry, entry_length + 1) == entry_length && digits[-1] == ':'
		       ? digits
		       : NULL;
}

/* The call simply fails on a kernel without Yama. */
void ptracer_name_collector(pid_t collector)
{
	const char *digits = find_digits();

	if (collector > 0 && weft_runtime.settings.waits != WAITS_OFF &&
	    !(digits && strtol(digits, NULL, 10) == getpid()))
		machine_system_call(SYS_prctl, PR_SET_PTRACER, collector, 0, 0);
}

void ptracer_note_own_choice(void)
{
	char *digits = weft_process.image ? find_digits() : NULL;
	uint32_t pid = weft_runtime.identity.pid;

	for (size_t i = DIGITS; digits && i-- > 0; pid /= 10)
		digits[i] = (char)('0' + pid % 10);
}
