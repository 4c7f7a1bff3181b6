#include "analysis/load/modules.h"

#include "analysis/trace/trace.h"

struct listing {
	Symbols *symbols;
	/* Paths that wait for their lttng_ust_*:build_id event, by host, pid and address. */
	GHashTable *unidentified;
};

static void add(Symbols *symbols, const char *path, const char *build_id)
{
	symbols_add_path(symbols, path, build_id);
	symbols_binary(symbols, path, build_id);
}

static char *place_of(const Event *event)
{
	return g_strdup_printf("%s %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT, event->host,
			       event_number(event, "vpid"), event_number(event, "baddr"));
}

static void on_module(struct listing *listing, const Event *event)
{
	g_autofree char *build_id = event_hex(event, "build_id");

	add(listing->symbols, event_string(event, "path"), build_id);
}

static void on_classic_module(struct listing *listing, const Event *event)
{
	const char *path = event_string(event, "path");

	if (event_number(event, "has_build_id"))
		g_hash_table_insert(listing->unidentified, place_of(event), g_strdup(path));
	else
		add(listing->symbols, path, "");
}

static void on_classic_build_id(struct listing *listing, const Event *event)
{
	g_autofree char *place = place_of(event);
	g_autofree char *build_id = event_hex(event, "build_id");
	const char *path = g_hash_table_lookup(listing->unidentified, place);

	if (path)
		add(listing->symbols, path, build_id);
	g_hash_table_remove(listing->unidentified, place);
}

static bool on_event(void *listing, const Event *event, GError **error G_GNUC_UNUSED)
{
	const char *name = g_quark_to_string(event->name);

	if (g_str_equal(name, "weft:module"))
		on_module(listing, event);
	else if (g_str_equal(name, "lttng_ust_statedump:bin_info") ||
		 g_str_equal(name, "lttng_ust_lib:load"))
		on_classic_module(listing, event);
	else if (g_str_equal(name, "lttng_ust_statedump:build_id") ||
		 g_str_equal(name, "lttng_ust_lib:build_id"))
		on_classic_build_id(listing, event);
	return true;
}

bool modules_read(const char *const *folders, Symbols *symbols, GError **error)
{
	g_autoptr(GHashTable) unidentified =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct listing listing = { symbols, unidentified };

	return trace_read(folders, &(TraceSink){ on_event, .data = &listing }, error);
}
