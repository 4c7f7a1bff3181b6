#include "analysis/html/html.h"

#include <string.h>

#include "analysis/export/json.h"
#include "analysis/findings/findings.h"
#include "analysis/html/assets.h"
#include "analysis/html/page.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/memory/memory-profile.h"
#include "analysis/writer/text-command.h"

/* Together with the page's own files, this much data stays under 10 MB. */
#define DATA_BYTES_MAX 9500000
#define LIMIT_SHIFT_MAX 16
#define SHA256_BYTES 32

static json_object *convert_quoted_words(const char *const *words)
{
	json_object *list = json_object_new_array();

	for (; words && *words; words++) {
		g_autofree char *quoted =
			command_format((const char *[]){ *words, NULL }, G_MAXINT, 0);

		json_object_array_add(list, json_object_new_string(quoted));
	}
	return list;
}

static json_object *convert_selection(const HtmlOptions *options)
{
	const Selection *selection = &options->profile->selection;
	json_object *object = json_object_new_object();

	put_text(object, "host", selection->host);
	put_number(object, "pid", selection->pid);
	put_text(object, "thread", selection->thread);
	put_text(object, "under", selection->under);
	put_flag(object, "under_function", selection->under && !options->profile->under_is_span);
	put_number(object, "from_ns", selection->from_ns);
	put_number(object, "to_ns", selection->to_ns);
	put(object, "words", convert_quoted_words(options->input_words));
	return object;
}

/* Adds to each finding's JSON where the page shows more of it. */
static void put_finding_views(json_object *root, const Findings *findings)
{
	json_object *list = json_object_object_get(root, "findings");

	for (size_t i = 0; findings && i < json_object_array_length(list); i++) {
		const Finding *finding = findings->list->pdata[i];
		json_object *object = json_object_array_get_idx(list, i);

		put_text(object, "view", finding->report->page_view);
		put_text(object, "metric", finding->metric ? finding->metric->name : NULL);
	}
}

/* Escapes every "<", so that no name can end the data's script element or open a comment in it. */
static GString *to_script_text(json_object *root)
{
	const char *json = json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE);
	GString *text = g_string_sized_new(strlen(json));

	for (; *json; json++) {
		if (*json == '<')
			g_string_append(text, "\\u003c");
		else
			g_string_append_c(text, *json);
	}
	return text;
}

static void put_report(Page *page, json_object *root, const Findings *findings)
{
	const HtmlOptions *options = page->options;
	const Profile *profile = options->profile;

	page->lanes = lanes_read(profile, page->writer.limit_shift);
	put_text(root, "first_view", options->report ? options->report->page_view : "findings");
	put_flag(root, "all_frames", options->all_frames);
	put(root, "selection", convert_selection(options));
	put_number(root, "host_count", profile->hosts->len);
	put_number(root, "process_count", profile_processes(profile));
	export_json_summary(&page->writer, root);
	findings_write_json(&page->writer, root, findings, NULL);
	put_finding_views(root, findings);
	/* These have views of their own. The page shows the other subjects by their metrics. */
	page_put_locks(page, root);
	page_put_threads(page, root);
	memory_subject.write_json(&page->writer, root);
	heap_subject.write_json(&page->writer, root);
	page_sanitize(page, root);

	put(root, "lock_grid", page_convert_lock_grid(page));
	put(root, "pool_grid", page_convert_pool_grid(page));
	page_put_metrics(page, root);
	page_put_sources(page, root);
	/* This comes last, because the others may add lanes. */
	page_put_timeline(page, root);
}

static GString *build_data(const HtmlOptions *options, const Findings *findings,
			   unsigned limit_shift)
{
	json_object *root = json_object_new_object();
	Page page;

	page_init(&page, options, limit_shift);
	if (options->difference)
		page_put_difference(&page, root);
	else
		put_report(&page, root, findings);
	page_finish(&page, root);

	GString *text = to_script_text(root);

	json_object_put(root);
	return text;
}

/* The page's Content-Security-Policy lets only the script with this hash run. */
static char *hash_script(void)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[SHA256_BYTES];
	size_t length = sizeof digest;

	g_checksum_update(checksum, asset_js, -1);
	g_checksum_get_digest(checksum, digest, &length);
	return g_base64_encode(digest, length);
}

/* Writes the template up to @mark, and @text in place of the mark. Returns the rest of it. */
static const char *write_through_mark(const char *template, const char *mark, const void *text,
				      FILE *stream)
{
	const char *at = strstr(template, mark);

	fwrite(template, 1, at - template, stream);
	fputs(text, stream);
	return at + strlen(mark);
}

void export_html(const HtmlOptions *options, FILE *stream)
{
	g_autoptr(Findings) findings = options->difference ? NULL : findings_new(options->profile);
	g_autoptr(GString) data = build_data(options, findings, 0);
	g_autofree char *hash = hash_script();
	const char *rest = (const char *)asset_html;

	for (unsigned i = 1; data->len > DATA_BYTES_MAX && i <= LIMIT_SHIFT_MAX; i++) {
		g_string_free(data, true);
		data = build_data(options, findings, i);
	}
	rest = write_through_mark(rest, "@HASH@", hash, stream);
	rest = write_through_mark(rest, "@STYLE@", asset_css, stream);
	rest = write_through_mark(rest, "@DATA@", data->str, stream);
	rest = write_through_mark(rest, "@SCRIPT@", asset_js, stream);
	fputs(rest, stream);
}
