#include "collector/patch-service.h"

#include <sys/socket.h>

#include "analysis/for-each.h"
#include "collector/patch-notes.h"
#include "os/descriptor.h"
#include "sampler/mappings.h"
#include "session/protocol.h"

/* A process that is stopped halfway keeps its thread for this long. */
#define SILENCE_LIMIT_S 60

typedef struct {
	pid_t pid;
	int channel;
} Preparation;

static GThreadPool *threads;

/* @file is sent along, unless it is -1. */
static void reply(int channel, enum patch_message_kind kind, int file)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = { 0 };
	struct patch_message content = { .kind = kind };
	struct msghdr message = { .msg_iov = &(struct iovec){ &content, sizeof content },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof control };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	rights->cmsg_len = CMSG_LEN(sizeof file);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &file, sizeof file);
	if (file < 0)
		message.msg_controllen = 0;
	sendmsg(channel, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void ask_for_patience(void *channel)
{
	reply(GPOINTER_TO_INT(channel), PATCH_WAIT, -1);
}

/* Fills @failures, which maps an entry's number to its outcome. */
static bool receive_failures(int channel, GHashTable *failures)
{
	struct patch_message message;

	while (recv(channel, &message, sizeof message, 0) == sizeof message) {
		if (message.kind != PATCH_FAILED || message.outcome >= PATCH_OUTCOME_COUNT)
			return message.kind == PATCH_DONE;
		g_hash_table_insert(failures, GUINT_TO_POINTER(message.entry),
				    GUINT_TO_POINTER(message.outcome));
	}
	return false;
}

static bool serve_query(int channel, const PlanClient *client)
{
	g_autoptr(GHashTable) failures = g_hash_table_new(NULL, NULL);
	struct patch_query query = { 0 };

	if (recv(channel, &query, sizeof query - 1, 0) <= 0 || query.path[0] != '/')
		return false;

	const ModulePlan *plan = patch_plans_get(client, query.path, query.is_executable);

	patch_notes_add_plan(plan);
	if (plan->file >= 0) {
		reply(channel, PATCH_ANSWER, plan->file);
		if (!receive_failures(channel, failures))
			return false;
	}
	/* The process waits for this, so it cannot end before its drain has the notes. */
	patch_notes_add_outcomes(plan, failures);
	reply(channel, PATCH_ANSWER, -1);
	return true;
}

/* Returns false if the process is not known. */
static bool identify(int channel, PlanClient *client)
{
	struct ucred peer;

	if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0)
		return false;
	client->pid = peer.pid;
	client->user = (Credentials){ .uid = geteuid() };
	if (credentials_are_root() && peer.uid != 0 &&
	    (!credentials_of_process(peer.pid, &client->user) || client->user.uid != peer.uid))
		client->user = (Credentials){ .uid = peer.uid, .gid = peer.gid };
	return true;
}

static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	const struct timeval limit = { .tv_sec = SILENCE_LIMIT_S };
	g_auto(Descriptor) channel = GPOINTER_TO_INT(data);
	PlanClient client = { .on_delay = ask_for_patience, .data = data };

	if (!identify(channel, &client))
		return;
	fcntl(channel, F_SETFL, 0);
	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
	patch_notes_begin_connection();
	while (serve_query(channel, &client))
		;
	patch_notes_end_connection();
}

void patch_service_init(const Plan *plan)
{
	patch_plans_init(plan->planner_options);
	patch_notes_init(plan->planner_options);
	threads = g_thread_pool_new(serve, NULL, -1, false, NULL);
}

void patch_service_add(int channel)
{
	g_thread_pool_push(threads, GINT_TO_POINTER(channel), NULL);
}

static void report_delay(void *channel)
{
	protocol_send(GPOINTER_TO_INT(channel), MESSAGE_WAITING, "%s", "");
}

static void *prepare(void *data)
{
	g_autofree Preparation *preparation = data;
	g_auto(Descriptor) proc = open("/proc", O_PATH | O_CLOEXEC);
	g_autoptr(GArray) mappings = mappings_read(proc, preparation->pid);
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", preparation->pid);
	g_autofree char *executable = g_file_read_link(link, NULL);
	PlanClient client = { preparation->pid,
			      { .uid = geteuid() },
			      report_delay,
			      GINT_TO_POINTER(preparation->channel) };
	gint64 next_report_us = 0;
	bool is_known = !credentials_are_root() || credentials_of_process(client.pid, &client.user);

	for_each_element(const struct mapping *, mapping, mappings) {
		if (!is_known || !mapping->is_executable || mapping->path[0] != '/')
			continue;
		patch_plans_get(&client, mapping->path, g_strcmp0(mapping->path, executable) == 0);
		if (g_get_monotonic_time() > next_report_us) {
			report_delay(client.data);
			next_report_us = g_get_monotonic_time() + G_USEC_PER_SEC;
		}
	}
	protocol_send(preparation->channel, MESSAGE_READY, "%s", "");
	return NULL;
}

void patch_service_prepare(pid_t pid, int channel)
{
	Preparation preparation = { pid, channel };

	g_thread_unref(
		g_thread_new("weft-prepare", prepare, g_memdup2(&preparation, sizeof preparation)));
}
