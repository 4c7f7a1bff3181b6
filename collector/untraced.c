#include "collector/untraced.h"

#include "collector/problems.h"
#include "os/pidfd.h"
#include "os/proc.h"

#define CHECK_INTERVAL_NS (100 * NS_PER_MS)

/* By then every note that a process left before it ended has been read. */
#define ENDED_LIMIT_NS (2 * NS_PER_S)

/* A large program on a slow disk can take this long to be loaded. */
#define LOADING_LIMIT_NS (10 * NS_PER_S)

/* A build may start thousands, and the first few say it all. */
#define NOTICES_MAX 3

#define CURE_ENVIRONMENT                                                      \
	"it was started without LD_PRELOAD or " HANDOVER_VARIABLE             \
	", so have its parent pass them on (in nginx.conf: 'env LD_PRELOAD; " \
	"env " HANDOVER_VARIABLE ";')"
#define CURE_UNKNOWN                                                                           \
	"a program needs LD_PRELOAD and " HANDOVER_VARIABLE " in its environment, and cannot " \
	"be static, setuid, sandboxed, or in a new root or network namespace"

/* The latest launch under one pid, and the latest answer. */
struct launch {
	pid_t pid; /* 0 if we cannot look at the process. */
	uint64_t launched_ticks;
	uint64_t answered_ticks;
	uint64_t noted_ns;
	char *name;
	char *cure;
	bool is_fork; /* Its note has said all that there is to know. */
	bool suspected;
	bool found;
};

struct Untraced {
	GHashTable *
		launches; /* By pid. That of a shell command is not known: by minus its parent's. */
	GHashTable *told; /* Cures and names, without pids. */
	uint64_t next_check;

	/* Of those that were found and are no longer among the launches. */
	unsigned ended;
	struct launch first_ended;
};

static void launch_free(void *data)
{
	struct launch *launch = data;

	g_free(launch->name);
	g_free(launch->cure);
	g_free(launch);
}

Untraced *untraced_new(void)
{
	Untraced *untraced = g_new0(Untraced, 1);

	untraced->launches = g_hash_table_new_full(NULL, NULL, NULL, launch_free);
	untraced->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return untraced;
}

void untraced_free(Untraced *untraced)
{
	g_hash_table_unref(untraced->launches);
	g_hash_table_unref(untraced->told);
	g_free(untraced->first_ended.name);
	g_free(untraced->first_ended.cure);
	g_free(untraced);
}

static struct launch *get_launch(Untraced *untraced, uint32_t key)
{
	struct launch *launch = g_hash_table_lookup(untraced->launches, GUINT_TO_POINTER(key));

	if (!launch) {
		launch = g_new0(struct launch, 1);
		g_hash_table_insert(untraced->launches, GUINT_TO_POINTER(key), launch);
	}
	launch->noted_ns = clock_monotonic_ns();
	return launch;
}

static bool is_answered(const struct launch *launch)
{
	return launch->answered_ticks >= launch->launched_ticks;
}

static void answer(Untraced *untraced, uint32_t key, uint64_t ticks)
{
	struct launch *launch = get_launch(untraced, key);

	launch->answered_ticks = MAX(launch->answered_ticks, ticks);
	launch->found &= !is_answered(launch);
}

/* The path is the program's own text, and is on its way to a terminal. */
static char *name_program(const struct arena_launch *note)
{
	g_autofree char *path = g_utf8_make_valid(note->path, -1);
	g_autoptr(GString) name = g_string_new(NULL);

	for (const char *at = path; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		g_string_append_unichar(name, g_unichar_isprint(character) ? character : '?');
	}
	if (note->kind == LAUNCH_SHELL)
		return g_strdup_printf("the shell command '%s'", name->str);
	if (note->kind == LAUNCH_UNTRACED_FORK)
		return g_strdup("a forked child");
	return g_strdup(name->len ? name->str : "a program");
}

void untraced_note_launch(Untraced *untraced, const struct arena_launch *note, bool same_pids)
{
	bool is_shell = note->kind == LAUNCH_SHELL;

	if (note->kind == LAUNCH_EXEC_FAILED) {
		answer(untraced, note->pid, note->time);
		return;
	}

	struct launch *launch =
		get_launch(untraced, is_shell ? -(uint32_t)note->parent : (uint32_t)note->pid);

	if (note->time <= launch->launched_ticks || launch->found)
		return;
	launch->pid = same_pids && !is_shell ? MAX(note->pid, 0) : 0;
	launch->launched_ticks = note->time;
	launch->suspected = false;
	g_free(launch->name);
	launch->name = name_program(note);
	g_clear_pointer(&launch->cure, g_free);
	launch->is_fork = note->kind == LAUNCH_UNTRACED_FORK;
	if (launch->is_fork)
		launch->cure = g_strdup_printf(
			"it could not hand weft's tables to the collector (%s), so check its limits and its sandbox",
			g_strerror(note->error));
}

void untraced_note_new_image(Untraced *untraced, const struct new_image *new_image)
{
	const struct image_identity *identity = &new_image->identity;

	answer(untraced, new_image->pid, identity->started);
	answer(untraced, identity->pid, identity->started);
	answer(untraced, -(uint32_t)identity->parent, identity->started);
}

static bool has_lost_variables(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
	g_autofree char *environment = NULL;
	size_t size;
	bool preloads = false;
	bool hands_over = false;

	if (!g_file_get_contents(path, &environment, &size, NULL))
		return false;
	for (size_t at = 0; at < size; at += strlen(environment + at) + 1) {
		const char *variable = environment + at;

		preloads |= g_str_has_prefix(variable, "LD_PRELOAD=") &&
			    strstr(variable, "libweft-record");
		hands_over |= g_str_has_prefix(variable, HANDOVER_VARIABLE "=");
	}
	return !preloads || !hands_over;
}

/*
 * Sets the cure once there is reason to think that no answer will come. Returns whether the process
 * is seen to have no arena.
 */
static bool examine(struct launch *launch, uint64_t age_ns, bool last)
{
	bool ended = launch->pid && pidfd_has_ended(-1, launch->pid);
	g_autofree char *maps = launch->pid && !ended ? proc_read(launch->pid, "maps") : NULL;
	bool visible = maps && *maps;

	/* What was seen last time may have been the middle of the exec. */
	g_clear_pointer(&launch->cure, g_free);
	/* It has not left the old image yet, or its greeting is on the way. */
	if (visible && strstr(maps, "memfd:weft-arena") && !last)
		return false;
	if (visible && has_lost_variables(launch->pid))
		launch->cure = g_strdup(CURE_ENVIRONMENT);
	else if (last || age_ns > (ended ? ENDED_LIMIT_NS : LOADING_LIMIT_NS))
		launch->cure = g_strdup(CURE_UNKNOWN);
	return visible;
}

static char *describe(const struct launch *launch, unsigned others)
{
	g_autofree char *pid =
		launch->pid ? g_strdup_printf(" (pid %d)", launch->pid) : g_strdup("");
	g_autofree char *more =
		others ? g_strdup_printf(", nor %s %u more", others > 1 ? "are" : "is", others)
		       : g_strdup("");

	return g_strdup_printf("%s%s is not recorded%s: %s", launch->name, pid, more, launch->cure);
}

static void tell(Untraced *untraced, const struct launch *launch)
{
	if (g_hash_table_size(untraced->told) == NOTICES_MAX ||
	    !g_hash_table_add(untraced->told, g_strconcat(launch->cure, launch->name, NULL)))
		return;

	g_autofree char *text = describe(launch, 0);

	notice_print("%s", text);
}

/* Returns whether the launch can be forgotten. */
static bool retire(Untraced *untraced, struct launch *launch, uint64_t age_ns)
{
	if (is_answered(launch))
		return age_ns > LOADING_LIMIT_NS;
	if (launch->pid ? !pidfd_has_ended(-1, launch->pid) : age_ns < 2 * LOADING_LIMIT_NS)
		return false;
	if (untraced->ended++ == 0) {
		untraced->first_ended = *launch;
		launch->name = launch->cure = NULL;
	}
	return true;
}

void untraced_check(Untraced *untraced, bool last, UntracedFound *found, void *data)
{
	uint64_t now = clock_monotonic_ns();
	GHashTableIter iterator;
	struct launch *launch;

	if (!last && now < untraced->next_check)
		return;
	untraced->next_check = now + CHECK_INTERVAL_NS;
	g_hash_table_iter_init(&iterator, untraced->launches);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&launch)) {
		uint64_t age_ns = now - launch->noted_ns;

		if (is_answered(launch) || launch->found) {
			if (retire(untraced, launch, age_ns))
				g_hash_table_iter_remove(&iterator);
			continue;
		}
		if (!last && age_ns < CHECK_INTERVAL_NS)
			continue;

		bool certain = !launch->is_fork && examine(launch, age_ns, last);

		/* An answer may have been waiting while we looked, so it gets one more interval. */
		launch->found = last || (launch->suspected && launch->cure);
		launch->suspected = launch->cure != NULL;
		if (!launch->found || last)
			continue;
		tell(untraced, launch);
		if (launch->pid)
			found(launch->pid, certain, data);
	}
}

char *untraced_describe(const Untraced *untraced, bool running)
{
	unsigned count = running ? 0 : untraced->ended;
	const struct launch *first = count ? &untraced->first_ended : NULL;
	GHashTableIter iterator;
	struct launch *launch;

	g_hash_table_iter_init(&iterator, untraced->launches);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&launch)) {
		if (!launch->found)
			continue;
		count++;
		if (!first || launch->launched_ticks < first->launched_ticks)
			first = launch;
	}
	return first ? describe(first, count - 1) : NULL;
}
