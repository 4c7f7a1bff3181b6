#include "analysis/html/html.h"

#include <string.h>

#include "analysis/html/assets.h"
#include "analysis/html/page.h"

/* With the page's own files, this stays under 10 MB. */
#define DATA_BYTES_MAX 9500000
#define HALVINGS_MAX 16
#define NOTES_LISTED 200
#define SHA256_BYTES 32

static json_object *convert_note(Page *page, const void *item)
{
	const Note *note = item;
	json_object *object = json_object_new_object();

	put_flag(object, "loss", note->is_loss);
	put_flag(object, "blindSpot", note->hidden_subjects);
	page_put_text(page, object, "message", note->message);
	return object;
}

static void put_summary(Page *page, json_object *root)
{
	const Profile *profile = page->profile;
	const Process *first = profile->processes->pdata[0];
	json_object *selection = json_object_new_object();

	page_put_text(page, root, "command", first->command);
	put_number(root, "durationNs", profile_duration_ns(profile));
	put_number(root, "hosts", profile->hosts->len);
	put_number(root, "processes", profile_processes(profile));
	put_number(root, "threads", profile_threads(profile));
	put_number(root, "traceBytes", profile->trace_bytes);
	put_flag(root, "complete", profile_is_complete(profile));
	page_put_rows(page, root, "notes", profile->notes, NOTES_LISTED, convert_note);
	page_put_text(page, selection, "host", profile->selection.host);
	put_number(selection, "pid", profile->selection.pid);
	page_put_text(page, selection, "thread", profile->selection.thread);
	put_number(selection, "fromNs", profile->selection.from_ns);
	put_number(selection, "toNs", profile->selection.to_ns);
	put(root, "selection", selection);
}

/* Without a "<", no name can end the element that the data is in, or open a comment there. */
static GString *to_inert_text(json_object *root)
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

static GString *make_data(const HtmlOptions *order, unsigned halvings)
{
	json_object *root = json_object_new_object();
	Page page;

	page_init(&page, order, halvings);
	put_text(root, "firstView", order->report ? order->report->page_view : "findings");
	put_flag(root, "allFrames", order->all_frames);
	put_summary(&page, root);
	page_put_locks(&page, root);
	page_put_timeline(&page, root);
	page_put_metrics(&page, root);
	page_put_heap(&page, root);
	page_put_sources(&page, root);
	page_finish(&page, root);

	GString *text = to_inert_text(root);

	json_object_put(root);
	return text;
}

/* The page's policy lets this script run, and no other. */
static char *hash_script(void)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[SHA256_BYTES];
	size_t length = sizeof digest;

	g_checksum_update(checksum, asset_js, -1);
	g_checksum_get_digest(checksum, digest, &length);
	return g_base64_encode(digest, length);
}

/* Writes the template up to @mark, and @text in its place. Returns the rest. */
static const char *fill(const char *template, const char *mark, const void *text, FILE *stream)
{
	const char *at = strstr(template, mark);

	fwrite(template, 1, at - template, stream);
	fputs(text, stream);
	return at + strlen(mark);
}

void export_html(const HtmlOptions *order, FILE *stream)
{
	g_autoptr(GString) data = make_data(order, 0);
	g_autofree char *hash = hash_script();
	const char *rest = (const char *)asset_html;

	for (unsigned i = 1; data->len > DATA_BYTES_MAX && i <= HALVINGS_MAX; i++) {
		g_string_free(data, true);
		data = make_data(order, i);
	}
	rest = fill(rest, "@HASH@", hash, stream);
	rest = fill(rest, "@STYLE@", asset_css, stream);
	rest = fill(rest, "@DATA@", data->str, stream);
	rest = fill(rest, "@SCRIPT@", asset_js, stream);
	fputs(rest, stream);
}
