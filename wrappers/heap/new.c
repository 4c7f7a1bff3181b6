/*
 * Wraps C++'s operators new and delete. The C++ library's operators call malloc() and free(), whose
 * wrappers record them. But jemalloc and tcmalloc define the operators themselves, and only the
 * wrappers here see those calls.
 *
 * A program that starts with no operators may later load a plugin, which brings the C++ library or
 * has operators of its own. The plugin must get those, so in such a program ours are withdrawn.
 */
#include <stdalign.h>
#include <string.h>

#include "runtime/core/guard.h"
#include "wrappers/glibc/library.h"
#include "wrappers/heap/allocation.h"

/* The mangled names, for objects and for arrays. No operator takes more than three words. */
/* clang-format off */
#define NEW_FORMS(X, name) \
	X(name) X(name##RKSt9nothrow_t) X(name##St11align_val_t) X(name##St11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(X, name) NEW_FORMS(X, name) X(name##m) X(name##mSt11align_val_t)
#define NEW_OPERATORS(X) NEW_FORMS(X, _Znwm) NEW_FORMS(X, _Znam)
#define DELETE_OPERATORS(X) DELETE_FORMS(X, _ZdlPv) DELETE_FORMS(X, _ZdaPv)
/* clang-format on */

typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

struct cxx_operator {
	const char *name;
	operator_function *next;
	bool in_allocator; /* It is in the same library as malloc(), and need not call it. */
};

#define OPERATOR_INDEX(name) INDEX##name,
enum {
	NEW_OPERATORS(OPERATOR_INDEX) DELETE_OPERATORS(OPERATOR_INDEX) OPERATORS
};

#define OPERATOR_ENTRY(symbol) { .name = #symbol },
static struct cxx_operator operators[OPERATORS] = { NEW_OPERATORS(OPERATOR_ENTRY)
							    DELETE_OPERATORS(OPERATOR_ENTRY) };

static bool is_missing(const char *name)
{
	for (size_t i = 0; name[0] == '_' && name[1] == 'Z' && i < OPERATORS; i++) {
		if (strcmp(name, operators[i].name) == 0)
			return !operators[i].next;
	}
	return false;
}

void operators_resolve(void)
{
	static bool begun;

	if (begun)
		return;
	begun = true;

	int saved_errno = errno;
	uintptr_t guard = guard_mute();
	const struct link_map *allocator = library_of(REAL(malloc));
	bool all_found = true;

	/* A failed look-up is slow, and if there is no plain new, there are no other forms. */
	for (size_t i = 0; i < OPERATORS && (i == 0 || operators[0].next); i++) {
		operators[i].next = real_find(operators[i].name);
		operators[i].in_allocator = library_of(operators[i].next) == allocator;
		all_found = all_found && operators[i].next;
	}
	if (!all_found)
		exports_withdraw(is_missing);
	guard_unmute(guard);
	errno = saved_errno;
}

/* Serves a caller bound before the withdrawal. With no C++ library to throw, a failure aborts. */
static void *new_fallback(const char *name, size_t size, size_t alignment)
{
	void *block = memalign(strstr(name, "align") ? alignment : alignof(max_align_t), size);

	if (!block && !strstr(name, "nothrow"))
		abort();
	return block;
}

static void *new_slow(const struct cxx_operator *form, size_t size, uintptr_t second,
		      uintptr_t third, uintptr_t caller)
{
	operators_resolve();
	if (!form->next)
		return new_fallback(form->name, size, second);
	if (!form->in_allocator || backend_heap_mode() == HEAP_OFF)
		return form->next(size, second, third);

	struct allocation allocation = allocation_begin(size);
	void *block = form->next(size, second, third);

	allocation_end(&allocation, block, caller);
	return block;
}

static void delete_slow(const struct cxx_operator *form, void *block, uintptr_t second,
			uintptr_t third, uintptr_t caller)
{
	operators_resolve();
	if (!form->next) {
		free(block);
	} else if (!form->in_allocator || !deallocation_is_wanted(block)) {
		form->next((uintptr_t)block, second, third);
	} else {
		deallocation_begin(block, caller);
		form->next((uintptr_t)block, second, third);
		deallocation_end();
	}
}

static inline bool calls_malloc(const struct cxx_operator *form)
{
	return caa_likely(form->next && !form->in_allocator);
}

#define DEFINE_NEW(name)                                                                   \
	WEFT_EXPORT void *name(size_t size, uintptr_t second, uintptr_t third)             \
	{                                                                                  \
		const struct cxx_operator *form = &operators[INDEX##name];                 \
                                                                                           \
		return calls_malloc(form) ? form->next(size, second, third)                \
					  : new_slow(form, size, second, third, CALLER()); \
	}
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name)                                                   \
	WEFT_EXPORT void name(void *block, uintptr_t second, uintptr_t third) \
	{                                                                     \
		const struct cxx_operator *form = &operators[INDEX##name];    \
                                                                              \
		if (calls_malloc(form))                                       \
			form->next((uintptr_t)block, second, third);          \
		else                                                          \
			delete_slow(form, block, second, third, CALLER());    \
	}
DELETE_OPERATORS(DEFINE_DELETE)
