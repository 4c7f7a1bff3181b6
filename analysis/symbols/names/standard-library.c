#include "analysis/symbols/names/standard-library.h"

#include <glib.h>
#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++) {
		if (g_str_has_prefix(text, *prefixes))
			return true;
	}
	return false;
}

static bool contains_any(const char *text, const char *const *parts)
{
	for (; text && *parts; parts++) {
		if (strstr(text, *parts))
			return true;
	}
	return false;
}

static bool is_in_cxx_library(const CodePlace *place)
{
	static const char *const names[] = {
		"std::",      "__gnu_cxx::", "__gnu_debug::", "__cxxabiv1::", "__pstl::",
		"__gthread_", "__glibcxx_",  "__cxa_",        "operator new", "operator delete",
		NULL,
	};
	static const char *const headers[] = {
		"/include/c++/", "/lib/gcc/",          "/lib/clang/",
		"-gnu/bits/",    "/usr/include/bits/", NULL,
	};

	if (starts_with_any(place->function, names) ||
	    g_strcmp0(place->function, "execute_native_thread_routine") == 0)
		return true;
	/*
	 * With line tables only, an inlined function has just its bare name, so its file must
	 * decide. The file of any other function proves nothing, because the line may belong to an
	 * inlined call that the debug information does not list.
	 */
	return place->inlined && contains_any(place->file, headers);
}

/* @path starts with a type or a trait. One without a crate is built in, or is a type parameter. */
static bool is_rust_library_path(const char *path)
{
	static const char *const crates[] = {
		"std::",       "core::",         "alloc::",          "hashbrown::",
		"__rustc::",   "panic_unwind::", "panic_abort::",    "std_detect::",
		"addr2line::", "gimli::",        "rustc_demangle::", NULL,
	};
	static const char *const qualifiers[] = { "mut ", "const ", "dyn ", NULL };

	path += strspn(path, "<&*[(");
	if (starts_with_any(path, qualifiers))
		return is_rust_library_path(strchr(path, ' ') + 1);
	return starts_with_any(path, crates) || path[strcspn(path, ":<>,; ")] != ':';
}

/* Returns the trait in "<Type as Trait>::function", or NULL. */
static const char *trait_of(const char *name)
{
	unsigned depth = 0;

	for (const char *at = name; *at && (depth > 0 || at == name); at++) {
		depth += (*at == '<') - (*at == '>' && at > name && at[-1] != '-');
		if (depth == 1 && g_str_has_prefix(at, " as "))
			return at + strlen(" as ");
	}
	return NULL;
}

static bool is_in_rust_library(const CodePlace *place)
{
	/* rustup and the distributions build the library and its dependencies in these folders. */
	static const char *const roots[] = { "/rustc/", "/rust/deps/", "/usr/src/rustc-", NULL };
	static const char *const shims[] = { "__rust_", "__rdl_", "__rg_", NULL };
	const char *name = place->function;

	if (starts_with_any(name, shims))
		return true;
	if ((place->inlined || !place->is_rust) && starts_with_any(place->file, roots))
		return true;
	if (!place->is_rust || (name[0] != '<' && !strstr(name, "::")))
		return false;

	const char *trait = trait_of(name);

	/* A program may implement its own trait for the library's type, and the other way round. */
	return is_rust_library_path(name) && (!trait || is_rust_library_path(trait));
}

/* abseil puts its names in a namespace for the version, such as absl::lts_20230125. */
static bool is_in_lock_library(const CodePlace *place)
{
	static const char *const abseil_classes[] = {
		"::Mutex::",   "MutexLock::",         "::CondVar::", "::Notification::",
		"::Barrier::", "::BlockingCounter::", "::SpinLock",  "::synchronization_internal::",
		NULL,
	};
	static const char *const tbb_classes[] = {
		"mutex::", "scoped_lock", "::waitable_atomic<", "_address", NULL,
	};
	const char *name = place->function;

	if (!name)
		return false;
	if (g_str_has_prefix(name, "absl::"))
		return contains_any(name, abseil_classes);
	if (g_str_has_prefix(name, "tbb::detail::"))
		return contains_any(name, tbb_classes);
	return g_str_has_prefix(name, "AbslInternal");
}

bool standard_library_has(const CodePlace *place)
{
	if (place->origin != CODE_NATIVE)
		return place->origin == CODE_RUNTIME;
	return is_in_rust_library(place) || is_in_cxx_library(place) || is_in_lock_library(place);
}
