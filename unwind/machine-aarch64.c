/* The functions of machine-aarch64.h that are too large to be inline. */
#include "unwind/machine.h"

#ifdef __aarch64__

#include <errno.h>
#include <sys/auxv.h>

#include "unwind/fde.h"
#include "unwind/find-object.h"
#include "unwind/self.h"

#define MOV_X8_RT_SIGRETURN 0xd2801168
#define SVC_0 0xd4000001

/* This register has the length of an SVE vector in words, which sizes frames that hold vectors. */
#define DWARF_VG 46

static bool is_vdso(const struct dl_find_object *object)
{
	int saved_errno = errno;
	uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);

	errno = saved_errno;
	return (uintptr_t)object->dlfo_map_start == vdso;
}

/* No other code is read, because there can be holes between an object's segments. */
static bool may_be_trampoline(uintptr_t address, const struct dl_find_object *object)
{
	struct fde fde;
	bool cacheable;

	return is_vdso(object) ||
	       (fde_find(&self_target, address, &fde, &cacheable) && fde.is_signal_frame);
}

/*
 * Since Linux 5.8 the kernel's trampoline has no unwind data, and its earlier data skipped the
 * interrupted function. So the trampoline is recognized by its two instructions.
 */
bool machine_is_trampoline(uintptr_t address)
{
	const uint32_t *code = (const uint32_t *)((address + 1) & -sizeof *code);
	struct dl_find_object object;

	if (find_object((void *)address, &object) != 0 || (void *)code == object.dlfo_map_start ||
	    (void *)(code + 1) > object.dlfo_map_end || !may_be_trampoline(address, &object))
		return false;
	if (code[0] == SVC_0)
		return code[-1] == MOV_X8_RT_SIGRETURN;
	return code[0] == MOV_X8_RT_SIGRETURN && code[1] == SVC_0;
}

bool machine_other_register(uint64_t number, uintptr_t *value)
{
	if (number != DWARF_VG || !(getauxval(AT_HWCAP) & HWCAP_SVE))
		return false;

	register uintptr_t x0 __asm__("x0");

	__asm__ volatile(".inst 0x04e0e3e0" /* cntd x0 */ : "=r"(x0));
	*value = x0;
	return true;
}

#endif
