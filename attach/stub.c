#include "attach/stub.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define STACK_SIZE (256 << 10)

/* XSAVE needs 11 KiB with AMX. The area lies above the stack. */
#define EXTENDED_STATE_SIZE (64 << 10)

#define MXCSR_DEFAULT 0x1f80

#define LABEL(name) \
	".globl weft_stub_" #name "; .hidden weft_stub_" #name "; weft_stub_" #name ":\n"
#define SYSCALL(name) "mov $" G_STRINGIFY(SYS_##name) ", %%eax; syscall\n"
#define POP(name) "pop %%" #name "\n"
#define FIELD(name, member) [name] "i"(offsetof(struct stub_frame, member))

extern const char weft_stub_call[], weft_stub_created[], weft_stub_signalled[], weft_stub_done[],
	weft_stub_finish_transfer[], weft_stub_end[];

/*
 * This function is never called. It only lets the assembler know the offsets, and the code goes to
 * weft's own data. In that code rbx points at the frame, r12 at the new stack, r13 at errno and r15
 * at dlerror()'s pointer. r14 has the value of errno.
 */
/* clang-format off */
__attribute__((used, noinline)) static void assemble(void)
{
	__asm__(".pushsection .rodata\n"
		LABEL(call)
		"mov %%rsp, %%rbx\n"
		"lea %c[borrowed_mask](%%rbx), %%rsi; call 8f\n"

		/* The thread's own stack may be small, so it moves to a new one. */
		"xor %%edi, %%edi; mov %[mapping_size], %%esi; mov %[protection], %%edx\n"
		"mov %[mapping_flags], %%r10d; or $-1, %%r8; xor %%r9d, %%r9d\n"
		SYSCALL(mmap)
		"mov %%rax, %%r12; neg %%rax; jle 1f\n"
		"mov %%rax, %c[result](%%rbx); jmp 4f\n"
		"1: lea %c[stack_size](%%r12), %%rsp\n"

		/* Save the extended registers, and give C code the state that it expects. */
		"or $-1, %%eax; or $-1, %%edx; xsave64 (%%rsp)\n"
		"fninit; push %[mxcsr]; ldmxcsr (%%rsp); pop %%rax; cld; xor %%ebp, %%ebp\n"
		"call *%c[errno_location](%%rbx); mov %%rax, %%r13; mov (%%rax), %%r14d\n"

		/* Whoever holds the loader's lock might be waiting for a lock of this thread's. */
		"mov %c[load_lock](%%rbx), %%rdi; call *%c[trylock](%%rbx)\n"
		"test %%eax, %%eax; jnz 3f\n"
		"mov %c[dlerror_offset](%%rbx), %%r15; add %%r13, %%r15\n"
		"push (%%r15); movq $0, (%%r15)\n"

		"lea %c[memfd_name](%%rbx), %%rdi; mov %[memfd_flags], %%esi\n"
		SYSCALL(memfd_create)
		LABEL(created)
		"push %%rax\n"
		"lea %c[path](%%rbx), %%rdi; mov %[dlopen_flags], %%esi; call *%c[dlopen](%%rbx)\n"
		"mov %%rax, %%rbp; call *%c[dlerror](%%rbx)\n"
		"mov %%rax, %c[message](%%rbx); mov (%%rsp), %%rdi\n"
		SYSCALL(close)
		"movq %[not_loaded], %c[result](%%rbx)\n"
		"mov %%rbp, %%rdi; xor %%ebp, %%ebp; test %%rdi, %%rdi; jz 2f\n"
		"lea %c[function](%%rbx), %%rsi; call *%c[dlsym](%%rbx)\n"
		"test %%rax, %%rax; jz 2f\n"
		"lea %c[request](%%rbx), %%rdi; call *%%rax\n"
		"cltq; mov %%rax, %c[result](%%rbx)\n"

		"2: mov %c[load_lock](%%rbx), %%rdi; call *%c[unlock](%%rbx)\n"
		"pop %%rax; pop (%%r15)\n"
		"3: mov %%r14d, (%%r13)\n"
		"or $-1, %%eax; or $-1, %%edx; xrstor64 (%%rsp)\n"
		"mov %%rbx, %%rsp; mov %%r12, %%rdi; mov %[mapping_size], %%esi\n"
		SYSCALL(munmap)
		"4:" SYSCALL(gettid)
		"mov %%eax, %%esi\n"
		SYSCALL(getpid)
		"mov %%eax, %%edi; mov %c[end_signal](%%rbx), %%edx\n"
		SYSCALL(tgkill)
		LABEL(signalled)
		SYSCALL(gettid)
		LABEL(done)

		/* There is no tracer. This ppoll() runs the handlers of the signals that have come. */
		"xor %%edi, %%edi; xor %%esi, %%esi; lea %c[no_time](%%rbx), %%rdx\n"
		"lea %c[own_mask](%%rbx), %%r10; mov $8, %%r8d\n"
		SYSCALL(ppoll)
		"test %%rax, %c[fails_on_signal](%%rbx); jz 5f\n"
		"mov %%rax, (%%rbx); addq $" G_STRINGIFY(SYSCALL_SIZE) ", %c[pc](%%rbx)\n"
		"5: lea %c[own_mask](%%rbx), %%rsi; call 8f\n"
		STUB_REGISTERS(POP)
		"popf; ret %[rest_of_frame]\n"

		/* Sets the signal mask that rsi points at. */
		"8: mov $" G_STRINGIFY(SIG_SETMASK) ", %%edi; xor %%edx, %%edx; mov $8, %%r10d\n"
		SYSCALL(rt_sigprocmask)
		"ret\n"

		/* An error in the second part leaves the count of the first, as in one call. */
		LABEL(finish_transfer)
		"syscall; pop %%rdi; test %%rax, %%rax; jns 9f; xor %%eax, %%eax\n"
		"9: add %%rdi, %%rax; pop %%rdi; pop %%rsi; pop %%rdx; ret %[rest_of_transfer]\n"
		LABEL(end)
		".popsection"
		:
		: FIELD(pc, resume.pc), FIELD(fails_on_signal, fails_on_signal),
		  FIELD(own_mask, own_mask), FIELD(borrowed_mask, borrowed_mask),
		  FIELD(no_time, no_time), FIELD(errno_location, libc.__errno_location),
		  FIELD(trylock, libc.pthread_mutex_trylock),
		  FIELD(unlock, libc.pthread_mutex_unlock), FIELD(dlopen, libc.dlopen),
		  FIELD(dlsym, libc.dlsym), FIELD(dlerror, libc.dlerror), FIELD(load_lock, load_lock),
		  FIELD(dlerror_offset, dlerror_offset), FIELD(memfd_name, memfd_name),
		  FIELD(path, path), FIELD(function, function), FIELD(request, request),
		  FIELD(result, result), FIELD(message, message), FIELD(end_signal, end_signal),
		  [stack_size] "i"(STACK_SIZE),
		  [mapping_size] "i"(STACK_SIZE + EXTENDED_STATE_SIZE),
		  [protection] "i"(PROT_READ | PROT_WRITE),
		  [mapping_flags] "i"(MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK),
		  [mxcsr] "i"(MXCSR_DEFAULT),
		  [memfd_flags] "i"(MFD_CLOEXEC),
		  [dlopen_flags] "i"(RTLD_NOW | RTLD_GLOBAL),
		  [not_loaded] "i"(STUB_NOT_LOADED),
		  [rest_of_frame] "i"(RED_ZONE + sizeof(struct stub_frame) -
				      offsetof(struct stub_frame, fails_on_signal)),
		  [rest_of_transfer] "i"(RED_ZONE + sizeof(struct stub_transfer) -
					 offsetof(struct stub_transfer, message)));
}
/* clang-format on */

static size_t offset_of(const char *label)
{
	return (uintptr_t)label - (uintptr_t)weft_stub_call;
}

bool stub_install(const RemoteProcess *process, const struct glibc *glibc, struct stub *stub)
{
	/* These three are never unloaded. */
	const int modules[] = { glibc->linker, glibc->libc, glibc->executable };
	size_t size = offset_of(weft_stub_end);

	for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
		uint64_t code_end = remote_process_module(process, modules[i])->code_end;
		uint64_t start = roundup(code_end, getpagesize()) - size;

		if (start < code_end)
			continue;
		*stub = (struct stub){
			.call = start,
			.finish_transfer = start + offset_of(weft_stub_finish_transfer),
			.created = start + offset_of(weft_stub_created),
			.signalled = start + offset_of(weft_stub_signalled),
			.done = start + offset_of(weft_stub_done),
		};
		return pwrite(process->memory, weft_stub_call, size, (off_t)start) == (ssize_t)size;
	}
	return false;
}
