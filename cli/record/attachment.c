#include "cli/record/attachment.h"

#include "analysis/for-each.h"
#include "analysis/profile/examples.h"
#include "attach/injector.h"
#include "attach/refusals.h"
#include "attach/start-request.h"
#include "cli/options/installation.h"
#include "os/descendants.h"
#include "os/notice.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "weft/clock.h"

/* A child may fork before it is attached to, so the children are listed up to this many times. */
#define LISTINGS_MAX 8

#define SETTLING_NS (300 * NS_PER_MS)
#define SETTLING_POLL_US 10000

struct Attachment {
	Library *library;
	char *helpers; /* The folder of the collector. */
	GArray *named;
	Descendants *descendants;
	GHashTable *family;  /* The pids of all processes that may be recorded from inside. */
	GHashTable *outside; /* The pids of those that are recorded from outside. */
	Examples left_out;

	Collector *collector;
	char *handover;
};

Attachment *attachment_new(const GArray *pids, GError **error)
{
	g_autofree char *folder = installation_libraries(error);
	g_autofree char *collector = folder ? installation_collector(error) : NULL;

	if (!collector)
		return NULL;

	g_autofree char *path = g_build_filename(folder, "libweft-record.so", NULL);
	g_autoptr(Library) library = library_open(path, error);

	if (!library)
		return NULL;
	for_each_element(const pid_t *, pid, pids) {
		if (*pid == getpid())
			return fail_null(error, "process %d is weft itself", *pid);
		if (!refusals_check(*pid, library, error))
			return NULL;
	}

	Attachment *attachment = g_new(Attachment, 1);

	*attachment = (Attachment){
		.library = g_steal_pointer(&library),
		.helpers = g_path_get_dirname(collector),
		.named = g_array_copy((GArray *)pids),
		.descendants = descendants_new(pids),
		.family = g_hash_table_new(NULL, NULL),
		.outside = g_hash_table_new(NULL, NULL),
	};
	return attachment;
}

static bool reports_to_us(const Attachment *attachment, pid_t pid)
{
	g_auto(RemoteProcess) process = { 0 };
	g_autofree char *collector =
		remote_process_init(&process, pid) ? refusals_find_collector(&process) : NULL;

	return collector && strncmp(collector, attachment->handover, HANDOVER_NAME_LENGTH) == 0;
}

static bool record_from_outside(Attachment *attachment, pid_t pid, GError **error)
{
	g_hash_table_add(attachment->outside, GINT_TO_POINTER(pid));
	return collector_ask(attachment->collector, MESSAGE_WATCH, pid, error);
}

static enum injection inject(Attachment *attachment, pid_t pid, GError **error)
{
	g_auto(RemoteProcess) process = { 0 };

	if (!remote_process_init(&process, pid)) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "it cannot be reached: %s",
			    g_strerror(errno));
		return INJECTION_FAILED;
	}
	if (!proc_shares_namespace(process.tid, "net") &&
	    !collector_ask(attachment->collector, MESSAGE_LISTEN, process.tid, error))
		return INJECTION_FAILED;
	/* Otherwise the borrowed thread would have to wait while the plans are made. */
	if (*attachment->collector->plan->planner_options &&
	    !collector_ask(attachment->collector, MESSAGE_PREPARE, process.tid, error))
		return INJECTION_FAILED;

	struct attach_request request =
		start_request_make(&process, attachment->library, attachment->handover);

	return injector_send(pid, attachment->library, attachment->helpers, &request, error);
}

static bool attach_process(Attachment *attachment, pid_t pid, GError **error)
{
	g_autoptr(GError) problem = NULL;

	if (g_hash_table_contains(attachment->outside, GINT_TO_POINTER(pid)) ||
	    reports_to_us(attachment, pid))
		return true;

	enum injection result = inject(attachment, pid, &problem);

	if (result == INJECTION_REFUSED)
		return fail(error, "%s", problem->message);
	if (result == INJECTION_DONE || pidfd_has_ended(-1, pid))
		return true;
	notice_print(
		"process %d is recorded from outside alone, which shows its threads' waits but not its heap or its CPU samples: %s",
		pid, problem->message);
	return record_from_outside(attachment, pid, error);
}

static bool check_child(const Attachment *attachment, pid_t pid, GError **error)
{
	return proc_preload(pid) == PRELOAD_DROPIN
		       ? fail(error, "process %d has the drop-in; record it by itself", pid)
		       : refusals_check(pid, attachment->library, error);
}

static bool needs_nothing(const Attachment *attachment, pid_t pid)
{
	return pidfd_has_ended(-1, pid) || reports_to_us(attachment, pid);
}

/* Returns whether the child has been attached to just now. */
static bool attach_child(Attachment *attachment, pid_t pid, uint64_t found_at)
{
	g_autoptr(GError) error = NULL;

	g_hash_table_add(attachment->family, GINT_TO_POINTER(pid));
	/* In the middle of an exec or an exit, a child looks as if it could not be attached to. */
	for (; !needs_nothing(attachment, pid); g_usleep(SETTLING_POLL_US)) {
		if (error && clock_monotonic_ns() >= found_at + SETTLING_NS) {
			examples_add(&attachment->left_out, g_strdup(error->message));
			break;
		}
		g_clear_error(&error);
		if (check_child(attachment, pid, &error) && attach_process(attachment, pid, &error))
			return true;
	}
	return false;
}

static bool is_interrupted(void)
{
	sigset_t interrupts = child_interrupt_signals(), pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &interrupts);
	return !sigisemptyset(&pending);
}

bool attachment_start(Attachment *attachment, Collector *collector, const char *handover,
		      GError **error)
{
	bool may_have_more = true;

	attachment->collector = collector;
	attachment->handover = g_strdup(handover);
	for_each_element(const pid_t *, pid, attachment->named) {
		g_hash_table_add(attachment->family, GINT_TO_POINTER(*pid));
		if (!attach_process(attachment, *pid, error))
			return false;
	}
	for (unsigned i = 0; i < LISTINGS_MAX && may_have_more; i++) {
		g_autoptr(GArray) children = descendants_find_new(attachment->descendants);
		uint64_t now = clock_monotonic_ns();

		may_have_more = false;
		for_each_element(const pid_t *, child, children)
			may_have_more |= !is_interrupted() && attach_child(attachment, *child, now);
	}
	return true;
}

bool attachment_check_left_out(Attachment *attachment, GError **error)
{
	g_autofree char *list = examples_take(&attachment->left_out);

	return !list || fail(error, "some children cannot be recorded: %s", list);
}

void attachment_follow(Attachment *attachment)
{
	if (!g_hash_table_size(attachment->outside))
		return;

	g_autoptr(GArray) children = descendants_find_new(attachment->descendants);

	for_each_element(const pid_t *, child, children) {
		if (g_hash_table_contains(attachment->outside,
					  GINT_TO_POINTER(proc_parent(*child))))
			record_from_outside(attachment, *child, NULL);
		else
			g_hash_table_add(attachment->family, GINT_TO_POINTER(*child));
	}
}

void attachment_stop(Attachment *attachment)
{
	const struct attach_request request = { .magic = ARENA_MAGIC, .action = ATTACH_STOP };

	if (!attachment->handover)
		return;

	g_autoptr(GArray) children = descendants_find_new(attachment->descendants);

	for_each_element(const pid_t *, child, children)
		g_hash_table_add(attachment->family, GINT_TO_POINTER(*child));
	for_each_key(void *, pid, attachment->family) {
		if (reports_to_us(attachment, GPOINTER_TO_INT(pid)))
			injector_send(GPOINTER_TO_INT(pid), attachment->library,
				      attachment->helpers, &request, NULL);
	}
}

void attachment_free(Attachment *attachment)
{
	g_free(examples_take(&attachment->left_out));
	g_hash_table_unref(attachment->outside);
	g_hash_table_unref(attachment->family);
	descendants_free(attachment->descendants);
	g_array_unref(attachment->named);
	library_free(attachment->library);
	g_free(attachment->helpers);
	g_free(attachment->handover);
	g_free(attachment);
}
