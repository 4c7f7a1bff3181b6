#include "collector/untraced.h"

#include <errno.h>

#include "analysis/for-each.h"
#include "os/notice.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "weft/attach.h"

#define CHECK_INTERVAL_NS (100 * NS_PER_MS)

/* After this time, the drain has read every note that a process left before it ended. */
#define ENDED_TIMEOUT_NS (2 * NS_PER_S)

/* A large program on a slow disk can take this long to be loaded. */
#define LOADING_TIMEOUT_NS (10 * NS_PER_S)

/* A build may start thousands of untraced programs, so only the first few are printed. */
#define NOTICES_MAX 3

#define ADVICE_ENVIRONMENT                                                    \
	"it was started without LD_PRELOAD or " HANDOVER_VARIABLE             \
	", so have its parent pass them on (in nginx.conf: 'env LD_PRELOAD; " \
	"env " HANDOVER_VARIABLE ";')"
#define ADVICE_UNKNOWN                                                                         \
	"a program needs LD_PRELOAD and " HANDOVER_VARIABLE " in its environment, and cannot " \
	"be static, setuid, sandboxed, or in a new root or network namespace"

#define ADVICE_ATTACHED                                                                               \
	"after an attach, weft follows only exec and posix_spawn, into a dynamically linked program " \
	"that can read weft's library, is not setuid or sandboxed, and has loaded before the "        \
	"recording ends; try -p with its pid"

/* The latest launch under one pid, and the latest confirmation. */
struct launch {
	pid_t pid; /* 0 if the pid is unknown, or is in another namespace. */
	uint64_t launched_ticks;
	uint64_t confirmed_ticks;
	uint64_t noted_ns;
	char *name;
	char *advice;
	bool is_fork; /* The child has reported its own failure, so there is nothing to examine. */
	bool suspected;
	bool found;
};

static struct {
	/* The key is the pid. A shell command's is not known, so it has its parent's, negated. */
	GHashTable *launches;
	GHashTable *printed; /* The advice and the program's name of each notice so far. */
	uint64_t next_check;
	bool is_attached; /* The recording began in a running process. */

	/* The untraced programs that have been removed from the launches. */
	unsigned ended;
	struct launch first_ended;
} untraced;

static void launch_free(void *data)
{
	struct launch *launch = data;

	g_free(launch->name);
	g_free(launch->advice);
	g_free(launch);
}

void untraced_init(void)
{
	untraced.launches = g_hash_table_new_full(NULL, NULL, NULL, launch_free);
	untraced.printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static struct launch *get_launch(uint32_t key)
{
	struct launch *launch = g_hash_table_lookup(untraced.launches, GUINT_TO_POINTER(key));

	if (!launch) {
		launch = g_new0(struct launch, 1);
		g_hash_table_insert(untraced.launches, GUINT_TO_POINTER(key), launch);
	}
	launch->noted_ns = clock_monotonic_ns();
	return launch;
}

static bool is_confirmed(const struct launch *launch)
{
	return launch->confirmed_ticks >= launch->launched_ticks;
}

static void confirm(uint32_t key, uint64_t ticks)
{
	struct launch *launch = get_launch(key);

	launch->confirmed_ticks = MAX(launch->confirmed_ticks, ticks);
	launch->found &= !is_confirmed(launch);
}

/* The path comes from the program and goes to a terminal, so control characters are replaced. */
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

void untraced_note_launch(const struct arena_launch *note, bool same_pids)
{
	bool is_shell = note->kind == LAUNCH_SHELL;

	if (note->kind == LAUNCH_EXEC_FAILED) {
		confirm(note->pid, note->time);
		return;
	}

	struct launch *launch =
		get_launch(is_shell ? -(uint32_t)note->parent : (uint32_t)note->pid);

	if (note->time <= launch->launched_ticks || launch->found)
		return;
	launch->pid = same_pids && !is_shell ? MAX(note->pid, 0) : 0;
	launch->launched_ticks = note->time;
	launch->suspected = false;
	g_free(launch->name);
	launch->name = name_program(note);
	g_clear_pointer(&launch->advice, g_free);
	launch->is_fork = note->kind == LAUNCH_UNTRACED_FORK;
	if (launch->is_fork && note->error == ECONNREFUSED)
		launch->advice = g_strdup(
			"it started just as the recording ended, or in a new network namespace");
	else if (launch->is_fork)
		launch->advice = g_strdup_printf(
			"it could not hand weft's tables to the collector (%s), so check its limits and its sandbox",
			g_strerror(note->error));
}

void untraced_note_new_image(const struct new_image *new_image)
{
	const struct image_identity *identity = &new_image->identity;

	untraced.is_attached |= new_image->arena && new_image->arena->is_attached;
	confirm(new_image->pid, identity->started);
	confirm(identity->pid, identity->started);
	confirm(-(uint32_t)identity->parent, identity->started);
}

static bool has_lost_variables(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
	g_autofree char *environment = NULL;
	size_t size;
	bool has_preload = false;
	bool has_handover = false;

	if (!g_file_get_contents(path, &environment, &size, NULL))
		return false;
	for (size_t at = 0; at < size; at += strlen(environment + at) + 1) {
		const char *variable = environment + at;

		has_preload |= g_str_has_prefix(variable, "LD_PRELOAD=") &&
			       strstr(variable, "libweft-record");
		has_handover |= g_str_has_prefix(variable, HANDOVER_VARIABLE "=") ||
				g_str_has_prefix(variable, ATTACH_VARIABLE "=");
	}
	return !has_preload || !has_handover;
}

/*
 * Sets the launch's advice once it is likely that no confirmation will come. Returns whether the
 * process is seen to have no arena.
 */
static bool examine(struct launch *launch, uint64_t age_ns, bool last)
{
	bool ended = launch->pid && pidfd_has_ended(-1, launch->pid);
	g_autofree char *maps = launch->pid && !ended ? proc_read(launch->pid, "maps") : NULL;
	bool visible = maps && *maps;

	/* The previous check may have seen the middle of the exec. */
	g_clear_pointer(&launch->advice, g_free);
	/* With an arena, it has not left the old image yet, or it is about to connect. */
	if (visible && strstr(maps, "memfd:weft-arena") && !last)
		return false;
	if (visible && has_lost_variables(launch->pid))
		launch->advice =
			g_strdup(untraced.is_attached ? ADVICE_ATTACHED : ADVICE_ENVIRONMENT);
	else if (last || age_ns > (ended ? ENDED_TIMEOUT_NS : LOADING_TIMEOUT_NS))
		launch->advice = g_strdup(untraced.is_attached ? ADVICE_ATTACHED : ADVICE_UNKNOWN);
	return visible;
}

static char *describe(const struct launch *launch, unsigned others)
{
	g_autofree char *pid =
		launch->pid ? g_strdup_printf(" (pid %d)", launch->pid) : g_strdup("");
	g_autofree char *more =
		others ? g_strdup_printf(", nor %s %u more", others > 1 ? "are" : "is", others)
		       : g_strdup("");

	return g_strdup_printf("%s%s is not recorded%s: %s", launch->name, pid, more,
			       launch->advice);
}

static void print_notice(const struct launch *launch)
{
	if (g_hash_table_size(untraced.printed) == NOTICES_MAX ||
	    !g_hash_table_add(untraced.printed, g_strconcat(launch->advice, launch->name, NULL)))
		return;

	g_autofree char *text = describe(launch, 0);

	notice_print("%s", text);
}

/* Returns whether the launch can be forgotten. */
static bool retire(struct launch *launch, uint64_t age_ns)
{
	if (is_confirmed(launch))
		return age_ns > LOADING_TIMEOUT_NS;
	if (launch->pid ? !pidfd_has_ended(-1, launch->pid) : age_ns < 2 * LOADING_TIMEOUT_NS)
		return false;
	if (untraced.ended++ == 0) {
		untraced.first_ended = *launch;
		launch->name = launch->advice = NULL;
	}
	return true;
}

void untraced_check(bool last, UntracedFound *found)
{
	uint64_t now = clock_monotonic_ns();
	GHashTableIter iterator;
	struct launch *launch;

	if (!last && now < untraced.next_check)
		return;
	untraced.next_check = now + CHECK_INTERVAL_NS;
	g_hash_table_iter_init(&iterator, untraced.launches);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&launch)) {
		uint64_t age_ns = now - launch->noted_ns;

		if (is_confirmed(launch) || launch->found) {
			if (retire(launch, age_ns))
				g_hash_table_iter_remove(&iterator);
			continue;
		}
		if (!last && age_ns < CHECK_INTERVAL_NS)
			continue;

		bool certain = !launch->is_fork && examine(launch, age_ns, last);

		/* A confirmation may be queued already, so it takes two checks to be sure. */
		launch->found = last || (launch->suspected && launch->advice);
		launch->suspected = launch->advice != NULL;
		if (!launch->found || last)
			continue;
		print_notice(launch);
		if (launch->pid)
			found(launch->pid, certain);
	}
}

char *untraced_describe(bool only_running)
{
	unsigned count = only_running ? 0 : untraced.ended;
	const struct launch *first = count ? &untraced.first_ended : NULL;

	for_each_value(struct launch *, launch, untraced.launches) {
		if (!launch->found)
			continue;
		count++;
		if (!first || launch->launched_ticks < first->launched_ticks)
			first = launch;
	}
	return first ? describe(first, count - 1) : NULL;
}
