#include "analysis/symbols/names/lock-words.h"

#include "analysis/symbols/names/name.h"

#include <string.h>

#define TAKE_OR_WAIT (LOCK_ACTION_TAKE | LOCK_ACTION_WAIT)
#define RELEASE_OR_WAKE (LOCK_ACTION_RELEASE | LOCK_ACTION_WAKE)

static const struct {
	const char *words;
	unsigned actions;
} verbs[] = {
	{ " lock trylock timedlock rdlock wrlock rlock wlock tryrdlock trywrlock readlock writelock "
	  "acquire enter take ",
	  TAKE_OR_WAIT },
	{ " unlock rdunlock wrunlock runlock wunlock release leave ", RELEASE_OR_WAKE },
	{ " wait timedwait await ", LOCK_ACTION_WAIT },
	{ " signal broadcast notify post ", LOCK_ACTION_WAKE },
	{ " init initialize create new ", LOCK_ACTION_CREATE },
};

static const char nouns[] = " mutex mtx lock rwlock spinlock latch critical cond condvar condition "
			    "cv sem semaphore barrier guard locker ";

/* These words only qualify a verb or a noun, so they do not make a name less clear. */
static const char fillers[] = " try timed timeout for until read reader write writer rw shared "
			      "exclusive recursive spin scoped section var variable all one slow "
			      "internal impl do base thread pthread posix t ";

/* Each word in @words has a space on both sides. */
static bool is_among(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; (at = strstr(at + 1, word));) {
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	}
	return false;
}

static unsigned actions_of(const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		if (is_among(verbs[i].words, word))
			return verbs[i].actions;
	}
	return 0;
}

/* Splits "tryRWLock_now" into "try", "rw", "lock" and "now". Template arguments are left out. */
static GPtrArray *split_words(const char *name)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

	for (const char *at = name; *at && *at != '<';) {
		const char *start = at;

		while (g_ascii_isupper(*at) && (at == start || !g_ascii_islower(at[1])))
			at++;
		while (g_ascii_islower(*at))
			at++;
		if (at > start)
			g_ptr_array_add(words, g_ascii_strdown(start, at - start));
		else
			at++;
	}
	return words;
}

bool lock_words_name_a_lock(const char *type)
{
	g_autoptr(GPtrArray) words = split_words(type);
	unsigned count = words->len;

	/* The last word says what a thing is: a LockManager is no lock. */
	while (count > 1 && is_among(fillers, words->pdata[count - 1]))
		count--;
	return count > 0 && is_among(nouns, words->pdata[count - 1]);
}

static LockWords classify_words(const char *name, bool is_method, bool of_lock)
{
	g_autoptr(GPtrArray) words = split_words(name);
	LockWords found = { .of_lock = of_lock };
	unsigned other_weight = 0, noun_count = 0;

	for (unsigned i = 0; i < words->len; i++) {
		const char *word = words->pdata[i];
		unsigned actions = actions_of(word);

		found.actions |= actions;
		noun_count += is_among(nouns, word) || (actions && g_str_has_suffix(word, "lock"));
		/* The first word counts less: it may be a prefix, as in uv_mutex_lock. */
		if (!actions && !is_among(nouns, word) && !is_among(fillers, word))
			other_weight += i == 0 && words->len > 2 ? 1 : 2;
	}
	/* A name like init() or create() counts only if it clearly refers to a lock. */
	if (!of_lock && (!noun_count || other_weight > 1))
		found.actions &= ~LOCK_ACTION_CREATE;
	/* Outside a class a verb alone says too little: post() may be anything. */
	if (!is_method && !noun_count)
		found.actions = 0;
	found.is_clear =
		found.actions && (of_lock || noun_count) && other_weight <= (noun_count > 0);
	return found;
}

LockWords lock_words_of_function(const char *function)
{
	const char *outer;

	name_last_part(function, &outer);

	g_autofree char *scope = outer ? g_strndup(outer, strcspn(outer, "<:")) : NULL;
	g_autofree char *bare = name_bare(function);
	bool of_lock = scope && lock_words_name_a_lock(scope);

	/* A constructor creates a lock or, in a guard, takes it. A destructor releases it. */
	if (of_lock && g_str_equal(bare, scope))
		return (LockWords){ LOCK_ACTION_CREATE | TAKE_OR_WAIT, true, true };
	if (of_lock && bare[0] == '~')
		return (LockWords){ RELEASE_OR_WAKE, true, true };
	return classify_words(bare, scope, of_lock);
}
