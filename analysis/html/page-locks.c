/* Writes the locks as the public JSON has them, and adds each lock's blame by function. */
#include "analysis/html/page.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/locks/lock-profile.h"

#define CAUSES_NAMED 6

/* All the holders of a lock that are in one function, or one cause that is not a thread. */
typedef struct {
	CauseKind kind;
	const Frame *frame;
	uint64_t blame_ns;
} CauseRow;

static json_object *convert_cause(JsonWriter *out, const void *item)
{
	const CauseRow *cause = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", cause_kind_name(cause->kind));
	put_number(object, "frame", page_intern_frame((Page *)out, cause->frame));
	put_number(object, "blame_ns", cause->blame_ns);
	return object;
}

/* The page has only a lock's largest holders, so it could not add these up itself. */
static void put_causes(Page *page, json_object *object, const LockRow *lock)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);

	for_each_item(const HolderRow *, holder, lock->holders) {
		const Frame *frame = holder->stack->frames[stack_first_own(holder->stack)];
		g_autoptr(GString) name = g_string_new(NULL);

		frame_append_name(frame, name);

		CauseRow *cause = g_hash_table_lookup(by_name, name->str);

		if (!cause) {
			cause = g_new(CauseRow, 1);
			*cause = (CauseRow){ .kind = holder->kind, .frame = frame };
			g_hash_table_insert(by_name, g_strdup(name->str), cause);
			g_ptr_array_add(causes, cause);
		}
		cause->blame_ns += holder->blame_ns;
	}
	sort_by_size(causes, CauseRow, blame_ns);
	put_first(&page->writer, object, "causes", causes, CAUSES_NAMED, convert_cause);
}

static void extend_rows(Page *page, json_object *list, const GPtrArray *rows)
{
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		unsigned position = g_hash_table_size(page->lock_positions);

		g_hash_table_insert(page->lock_positions, rows->pdata[i],
				    GUINT_TO_POINTER(position + 1));
		put_causes(page, json_object_array_get_idx(list, i), rows->pdata[i]);
	}
}

void page_put_locks(Page *page, json_object *root)
{
	const LockProfile *locks = lock_profile(page->writer.profile);

	lock_subject.write_json(&page->writer, root);
	extend_rows(page, json_object_object_get(root, "locks"), locks->locks);
	extend_rows(page, json_object_object_get(root, "waits"), locks->waits);
}

int page_lock_position(const Page *page, const WaitObject *object)
{
	return object ? GPOINTER_TO_INT(g_hash_table_lookup(page->lock_positions, object->row)) - 1
		      : -1;
}
