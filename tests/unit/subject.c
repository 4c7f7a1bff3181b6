/*
 * A subject that only this file defines appears in the general outputs, once it is in a profile's
 * list. So a new subject needs no line in the exports, annotate or check.
 */
#include "analysis/profile/subject.h"

#include <string.h>

#include "analysis/compare/check.h"
#include "analysis/export/export.h"
#include "analysis/source/line-costs.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/json-writer.h"

/* The subject's result: all retries happened at one stack. */
struct retries {
	const Stack *stack;
	uint64_t count;
};

static const Subject retry_subject;

static const struct retries *retries_of(const Profile *profile)
{
	return profile_result(profile, &retry_subject);
}

static Accuracy accuracy(G_GNUC_UNUSED const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	return (Accuracy){ .coverage = COVERAGE_EXACT };
}

static void visit_stacks(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			 CostVisitor *visit, void *data)
{
	visit(retries_of(profile)->stack, (Estimate){ .value = retries_of(profile)->count }, data);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	text_heading(out, STYLE_BOLD, "RETRIES   %" G_GUINT64_FORMAT, retries_of(profile)->count);
}

static void write_json(JsonWriter *out, json_object *root)
{
	put_number(root, "retries", retries_of(out->profile)->count);
}

static const Metric retry_metric = {
	.name = "retry-count",
	.unit = UNIT_COUNT,
	.subject = &retry_subject,
	.accuracy = accuracy,
	.visit = visit_stacks,
};

static const Report retry_report = { "retries", .subject = &retry_subject,
				     .write_text = write_text };

static const Subject retry_subject = {
	.name = "retries",
	.metrics = (const Metric *const[]){ &retry_metric, NULL },
	.reports = (const Report *const[]){ &retry_report, NULL },
	.write_json = write_json,
	.free_result = g_free,
};

/* Returns a profile of weft's own subjects and this one, with @count retries in one function. */
static Profile *new_profile(uint64_t count)
{
	static const Frame frame = {
		.place = { .function = "connect", .file = "/net.c", .line = 7 }, .module = "/client"
	};
	static const Subject *subjects[SUBJECTS_MAX + 1];
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	struct retries *retries = g_new(struct retries, 1);
	size_t length = 0;

	for_each_subject(subject, all_subjects)
		subjects[length++] = subject;
	subjects[length] = &retry_subject;

	Profile *profile = profile_new(subjects);
	Process *process = g_new(Process, 1);

	*process = (Process){ .host = "", .label = "1", .pid = 1, .command = g_strdup("client") };
	g_ptr_array_add(profile->processes, process);
	g_ptr_array_add(frames, (void *)&frame);
	*retries = (struct retries){ stacks_intern(profile->stacks, frames, false), count };
	profile_set_result(profile, &retry_subject, retries);
	return profile;
}

static void test_exports(void)
{
	g_autoptr(Profile) profile = new_profile(42);
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	export_text(profile, NULL, &(TextOptions){ .width = 100 }, stream);
	export_json(profile, 0, NULL, stream);
	export_folded(profile, &retry_metric, false, stream);
	fclose(stream);

	g_assert_nonnull(strstr(text, "\nRETRIES   42\n"));
	g_assert_true(g_regex_match_simple("\"retries\": *42\\b", text, 0, 0));
	g_assert_true(g_str_has_suffix(text, "\nconnect 42\n"));
}

static void test_line_costs(void)
{
	g_autoptr(Profile) profile = new_profile(42);
	g_autoptr(LineCosts) costs = line_costs_new(profile, &retry_metric);
	const FileCosts *file = line_costs_of(costs, "/net.c");

	g_assert_nonnull(file);
	g_assert_cmpuint(file->lines->len, ==, 1);
	g_assert_cmpuint(((const LineCost *)file->lines->pdata[0])->line, ==, 7);
	g_assert_cmpuint(((const LineCost *)file->lines->pdata[0])->self, ==, 42);
}

static void test_check(void)
{
	g_autoptr(Profile) profile = new_profile(42);

	for (uint64_t most = 41; most <= 42; most++) {
		CheckResult *result =
			check_limit(&(CheckInput){ profile, profile, .baseline = NULL },
				    &(Limit){ LIMIT_MAX, &retry_metric, most, 0 });

		g_assert_cmpint(result->outcome, ==, most == 42 ? OUTCOME_PASS : OUTCOME_BREACH);
		check_result_free(result);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/subject/is-in-text-json-and-folded-stacks", test_exports);
	g_test_add_func("/subject/has-costs-by-line", test_line_costs);
	g_test_add_func("/subject/can-be-checked", test_check);
	return g_test_run();
}
