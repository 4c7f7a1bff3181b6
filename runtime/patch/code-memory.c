#include "runtime/patch/code-memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "unwind/stack-bounds.h"
#include "weft/arena.h"

#define MIB ((uintptr_t)1 << 20)
#define REACH ((uintptr_t)INT32_MAX - MIB)

/* A null pointer with an offset must still fault, and the break and the stack must have room. */
#define LOWEST_ADDRESS MIB
#define BREAK_ROOM (256 * MIB)
#define STACK_ROOM_MIN (128 * MIB)
#define STACK_ROOM_MAX (4096 * MIB)

/* These are raw system calls, because weft wraps some of libc's functions for them. */
static void *map(uintptr_t address, size_t size, int flags)
{
	register long r10 __asm__("r10") = MAP_PRIVATE | MAP_ANONYMOUS | flags;
	register long r8 __asm__("r8") = -1;
	register long r9 __asm__("r9") = 0;
	long result = SYS_mmap;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(address), "S"(size), "d"(PROT_READ | PROT_WRITE), "r"(r10), "r"(r8),
			   "r"(r9)
			 : "rcx", "r11", "memory");
	return result < 0 ? NULL : (void *)result;
}

static bool protect(uintptr_t start, uintptr_t end, int protection)
{
	return machine_system_call(SYS_mprotect, start, end - start, protection, 0) == 0;
}

static bool overlaps(uintptr_t address, size_t size, uintptr_t start, uintptr_t end)
{
	return address < end && address + size > start;
}

static bool is_in_the_way(uintptr_t address, size_t size)
{
	uintptr_t heap = machine_system_call(SYS_brk, 0, 0, 0, 0);
	uintptr_t stack = (uintptr_t)__libc_stack_end;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_STACK, &limit);

	uintptr_t stack_room = MAX(STACK_ROOM_MIN, MIN(limit.rlim_cur, STACK_ROOM_MAX) + 2 * MIB);

	return address < LOWEST_ADDRESS || address >> MACHINE_ADDRESS_BITS ||
	       overlaps(address, size, heap, heap + BREAK_ROOM) ||
	       overlaps(address, size, stack - stack_room, stack);
}

void *code_memory_map_at(uintptr_t address, size_t size)
{
	return is_in_the_way(address, size) ? NULL : map(address, size, MAP_FIXED_NOREPLACE);
}

void code_memory_unmap(void *memory, size_t size)
{
	machine_system_call(SYS_munmap, (uintptr_t)memory, size, 0, 0);
}

void *code_memory_map_near(uintptr_t start, uintptr_t end, size_t size)
{
	uintptr_t lowest = end > REACH ? end - REACH : 0;
	uintptr_t highest = page_of(start + REACH - size);
	void *memory = map(0, size, 0);

	/* The kernel's own choice is usually near the libraries. */
	if ((uintptr_t)memory >= lowest && (uintptr_t)memory <= highest)
		return memory;
	if (memory)
		code_memory_unmap(memory, size);
	memory = NULL;
	for (uintptr_t at = page_of(start - size); !memory && at >= lowest && at < start; at -= MIB)
		memory = code_memory_map_at(at, size);
	/* Above an executable is its heap, so begin as far away as possible. */
	for (uintptr_t at = highest; !memory && at >= end; at -= MIN(at, MIB))
		memory = code_memory_map_at(at, size);
	return memory;
}

bool code_memory_seal(void *memory, size_t size)
{
	return protect((uintptr_t)memory, (uintptr_t)memory + size, PROT_READ | PROT_EXEC);
}

bool code_window_open(struct code_window *window, uintptr_t address, size_t size)
{
	uintptr_t start = page_of(address);
	uintptr_t end = roundup(address + size, CODE_PAGE_SIZE);

	if (start >= window->start && end <= window->end)
		return true;
	code_window_close(window);
	if (!protect(start, end, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	*window = (struct code_window){ start, end };
	return true;
}

void code_window_close(struct code_window *window)
{
	if (window->end)
		code_memory_seal((void *)window->start, window->end - window->start);
	*window = (struct code_window){ 0 };
}

bool code_memory_is_atomic(uintptr_t address, size_t size)
{
	return address % CACHE_LINE + size <= CACHE_LINE;
}

void code_memory_store(uintptr_t address, const uint8_t *bytes, size_t size)
{
	typedef uint64_t any_word __attribute__((may_alias, aligned(1)));
	uintptr_t at = address;

	/* A store is atomic, aligned or not, as long as it stays in one cache line. */
	if (code_memory_is_atomic(address, size))
		at = MIN(address, roundup(address + 1, CACHE_LINE) - sizeof(any_word));

	uint64_t word = *(const any_word *)at;

	memcpy((char *)&word + (address - at), bytes, size);
	*(volatile any_word *)at = word;
}
