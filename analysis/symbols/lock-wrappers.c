#include "analysis/symbols/lock-wrappers.h"

#include "analysis/symbols/binary.h"
#include "analysis/symbols/names/lock-words.h"

#include <string.h>

/* Without optimization, a call and the report of its failure take this much code. */
#define THIN_BYTES_MAX 256

/* A function of this size that calls nothing is an accessor, and does no work of its own. */
#define ACCESSOR_BYTES_MAX 48

/* This limits the scan of one function together with all that it calls. */
#define SCANNED_BYTES_MAX 4096

/* Unoptimized calls nest deeply: a guard, a lock class, std::mutex::lock, __gthread_mutex_lock. */
#define CALL_DEPTH_MAX 6

#define TYPE_DEPTH_MAX 8

/* Sums up what some code does, including the functions that it calls. */
typedef struct {
	unsigned actions;
	bool does_more; /* It calls something that is about neither locks nor errors. */
	bool may_fail;  /* It can end the program, or throw. */
	bool calls;
	uint64_t bytes; /* The size of the code, without its callees. */
} Effects;

typedef struct {
	Binary *binary;
	uint64_t bytes_left;
	unsigned depth;
} Scan;

static bool matches_any(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++) {
		if (g_pattern_match_simple(*patterns, name))
			return true;
	}
	return false;
}

static unsigned action_of_import(Binary *binary, const char *symbol)
{
	static const struct {
		const char *patterns[6];
		unsigned action;
	} known[] = {
		{ { "pthread_*_unlock", "mtx_unlock" }, LOCK_ACTION_RELEASE },
		{ { "pthread_*_*lock", "mtx_*lock" }, LOCK_ACTION_TAKE },
		{ { "pthread_*_*wait", "cnd_*wait", "sem_*wait" }, LOCK_ACTION_WAIT },
		{ { "pthread_cond_signal", "pthread_cond_broadcast", "cnd_signal", "cnd_broadcast",
		    "sem_post" },
		  LOCK_ACTION_WAKE },
		{ { "pthread_*_init", "mtx_init", "cnd_init", "sem_init" }, LOCK_ACTION_CREATE },
	};

	if (g_pattern_match_simple("pthread_*attr_*", symbol))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		if (matches_any(symbol, known[i].patterns))
			return known[i].action;
	}

	/*
	 * A wrapper in another library has only its name to go by. Take the first action that fits.
	 */
	LockWords words = lock_words_of_function(name_from_symbol(binary->strings, symbol).plain);

	if (!words.is_clear || !(words.of_lock || strchr(symbol, '_')))
		return 0;
	return words.actions & -words.actions;
}

static void add_import(Effects *effects, Binary *binary, const char *symbol)
{
	static const char *const failures[] = {
		"abort", "exit",  "_exit",       "_Exit",          "__assert*",       "err",
		"errx",  "error", "__cxa_throw", "_ZSt*__throw_*", "_ZSt9terminatev", NULL,
	};
	static const char *const harmless[] = {
		"*printf*",         "perror",
		"*strerror*",       "*puts",
		"fwrite",           "fflush",
		"__errno_location", "pthread_self",
		"pthread_*attr_*",  "__stack_chk_fail",
		"__cyg_profile_*",  "_Unwind_Resume",
		"__cxa_*",          NULL,
	};
	unsigned action = action_of_import(binary, symbol);
	bool is_failure = matches_any(symbol, failures);

	effects->actions |= action;
	effects->may_fail |= is_failure;
	effects->does_more |= !action && !is_failure && !matches_any(symbol, harmless);
}

static void scan_range(Scan *scan, uint64_t start, uint64_t end, Effects *effects);

static void add_callee(Effects *effects, Scan *scan, const ElfSymbol *function)
{
	Effects callee = { .does_more = scan->depth == CALL_DEPTH_MAX };

	if (!callee.does_more) {
		scan->depth++;
		scan_range(scan, function->start, function->end, &callee);
		scan->depth--;
	}
	effects->actions |= callee.actions;
	effects->may_fail |= callee.may_fail;
	/* A callee that only reports a fatal error may do anything before it fails. */
	if (callee.actions || !callee.may_fail)
		effects->does_more |=
			callee.does_more ||
			callee.bytes > (callee.calls ? THIN_BYTES_MAX : ACCESSOR_BYTES_MAX);
}

/* Tries every byte as an instruction. A false match is very unlikely to hit a function's start. */
static void scan_range(Scan *scan, uint64_t start, uint64_t end, Effects *effects)
{
	Binary *binary = scan->binary;

	effects->bytes += end - start;
	if (end - start > scan->bytes_left) {
		effects->does_more = true;
		return;
	}
	scan->bytes_left -= end - start;
	for (uint64_t at = start; at < end; at++) {
		uint64_t target;
		const char *import = imports_branch_at(binary->imports, at, &target);
		const ElfSymbol *callee =
			import || !target ? NULL : binary_symbol_at(binary, target);
		/* A jump to a cold part is not followed, because such a part reports errors. */
		bool is_call = callee && callee->start == target && callee->owner == target &&
			       (target < start || target >= end);

		effects->calls |= import || is_call;
		if (import)
			add_import(effects, binary, import);
		else if (is_call)
			add_callee(effects, scan, callee);
	}
}

static Effects effects_of(Binary *binary, Dwarf_Die *die, const ElfSymbol *symbol)
{
	Scan scan = { binary, SCANNED_BYTES_MAX, 0 };
	Effects effects = { 0 };
	Dwarf_Addr base, start, end;

	if (!die)
		scan_range(&scan, symbol->start, symbol->end, &effects);
	for (ptrdiff_t next = 0; die && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		scan_range(&scan, start, end, &effects);
	return effects;
}

/* Returns whether the type of @die is a lock, a pointer to one, or a struct of only a lock. */
static bool has_lock_type(Dwarf_Die *die)
{
	Dwarf_Die type = *die;

	for (int i = 0; i < TYPE_DEPTH_MAX && die_reference(&type, DW_AT_type, &type); i++) {
		const char *name = dwarf_diename(&type);
		Dwarf_Die child, last_member;
		unsigned members = 0;

		if (name && lock_words_name_a_lock(name))
			return true;
		for_each_child(child, &type) {
			int tag = dwarf_tag(&child);

			if ((tag == DW_TAG_member && !die_flag(&child, DW_AT_declaration)) ||
			    tag == DW_TAG_inheritance) {
				members++;
				last_member = child;
			}
		}
		if (members == 1)
			type = last_member;
	}
	return false;
}

static bool may_be_given_a_lock(Dwarf_Die *die)
{
	Dwarf_Die origin, child;

	if (!die)
		return true;
	/* An inlined or cloned copy may have lost its parameters. */
	if (!die_reference(die, DW_AT_abstract_origin, &origin))
		origin = *die;
	for_each_child(child, &origin) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && has_lock_type(&child))
			return true;
	}
	origin = die_declaration(die);
	return !die_unit_has_types(&origin);
}

/* @die is NULL if there is only a symbol. */
static bool is_wrapper(Binary *binary, const char *name, Dwarf_Die *die, const ElfSymbol *symbol)
{
	LockWords words = lock_words_of_function(name);

	if (!words.actions && !may_be_given_a_lock(die))
		return false;
	if (!words.actions && !die && symbol->end - symbol->start > THIN_BYTES_MAX)
		return false;

	Effects effects = effects_of(binary, die, symbol);
	bool does_one_thing = effects.actions && (effects.actions & (effects.actions - 1)) == 0;
	bool is_thin = does_one_thing && !effects.does_more && effects.bytes <= THIN_BYTES_MAX;

	if (words.is_clear && words.of_lock)
		return effects.actions;
	if (words.actions & effects.actions)
		return words.is_clear ? does_one_thing : is_thin;
	/*
	 * Any object with a lock creates it in its constructor. That is no wrapper: it is the frame
	 * that names the lock.
	 */
	return is_thin && effects.actions != LOCK_ACTION_CREATE && may_be_given_a_lock(die);
}

bool lock_wrappers_has(Binary *binary, uint64_t address, size_t level)
{
	size_t count;
	const CodePlace *places = binary_code_at(binary, address, &count);
	const CodePlace *place = level < count ? &places[count - 1 - level] : NULL;

	if (!place || !place->function || place->is_rust || g_str_equal(place->function, "main") ||
	    !binary_imports(binary))
		return false;

	Dwarf_Die *die = debug_info_die_at(binary->debug_info, address, level);
	const ElfSymbol *symbol = binary_symbol_at(binary, address);
	void *key = die ? die->addr : (void *)symbol;
	void *answer;

	if (!key)
		return false;
	if (!g_hash_table_lookup_extended(binary->is_wrapper, key, NULL, &answer)) {
		answer = GINT_TO_POINTER(is_wrapper(binary, place->function, die, symbol));
		g_hash_table_insert(binary->is_wrapper, key, answer);
	}
	return answer;
}
