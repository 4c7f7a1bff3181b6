#include "privileges/users.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/for-each.h"
#include "analysis/trace/folder.h"
#include "os/descriptor.h"

#define RESERVED_SIZE 4096
#define PART_DEPTH_MAX 7

Users *users_new(void)
{
	return g_array_new(false, false, sizeof(Credentials));
}

static bool has_user(const Users *users, uid_t uid)
{
	for_each_element(const Credentials *, user, users) {
		if (user->uid == uid)
			return true;
	}
	return false;
}

bool users_add(Users *users, const Credentials *credentials)
{
	if (credentials->uid == 0 || has_user(users, credentials->uid))
		return false;
	g_array_append_vals(users, credentials, 1);
	return true;
}

static void add_account(Users *users, uid_t uid)
{
	if (uid == 0 || has_user(users, uid))
		return;

	Credentials credentials = credentials_of_user(uid);

	users_add(users, &credentials);
}

static int open_list(const char *folder, int flags)
{
	g_autofree char *path = g_build_filename(folder, USERS_NAME, NULL);

	return open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

bool users_reserve(const char *folder)
{
	g_auto(Descriptor) list = open_list(folder, O_WRONLY | O_CREAT);

	/* If the file system cannot do this, the list just grows as any file does. */
	if (list >= 0)
		fallocate(list, FALLOC_FL_KEEP_SIZE, 0, RESERVED_SIZE);
	return list >= 0;
}

/* Each line has the user's id, the group's id, and the ids of the supplementary groups. */
bool users_write(const char *folder, const Credentials *credentials)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_auto(Descriptor) list = open_list(folder, O_WRONLY | O_CREAT | O_APPEND);

	if (list < 0)
		return false;
	g_string_printf(line, "%u %u", credentials->uid, credentials->gid);
	for (int i = 0; i < credentials->group_count; i++)
		g_string_append_printf(line, " %u", credentials->groups[i]);
	g_string_append_c(line, '\n');
	return write(list, line->str, line->len) == (ssize_t)line->len;
}

static bool parse_id(const char *text, id_t *id)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, 0, (id_t)-2, &number, NULL))
		return false;
	*id = number;
	return true;
}

static void add_line(Users *users, const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	Credentials user = { 0 };

	if (g_strv_length(words) < 2 || !parse_id(words[0], &user.uid) ||
	    !parse_id(words[1], &user.gid))
		return;
	for (char **word = words + 2; *word && user.group_count < CREDENTIALS_GROUPS_MAX; word++)
		user.group_count += parse_id(*word, &user.groups[user.group_count]);
	users_add(users, &user);
}

void users_read(Users *users, const char *folder)
{
	g_auto(Descriptor) list = open_list(folder, O_RDONLY);
	struct stat status;
	bool is_roots = list >= 0 && fstat(list, &status) == 0 && S_ISREG(status.st_mode) &&
			status.st_uid == 0;
	g_autoptr(GMappedFile) file =
		is_roots ? g_mapped_file_new_from_fd(list, false, NULL) : NULL;

	if (!file || !g_mapped_file_get_length(file))
		return;

	g_autofree char *text =
		g_strndup(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++)
		add_line(users, *line);
}

/* LTTng puts the events of each user's processes in ust/uid/N. */
static void add_from_folder_names(Users *users, const char *path)
{
	g_autofree char *real_path = realpath(path, NULL);
	g_auto(GStrv) steps = g_strsplit(real_path ? real_path : "", "/", -1);
	uid_t uid;

	for (char **step = steps; *step && step[1]; step++) {
		if (g_str_equal(*step, "uid") && parse_id(step[1], &uid))
			add_account(users, uid);
	}
}

/* @path may name a part of a recording, down to snapshots/NAME/NAME/ust/uid/N/64-bit. */
static void read_lists_above(Users *users, const char *path)
{
	g_autoptr(GString) above = g_string_new(path);

	for (unsigned level = 0; level < PART_DEPTH_MAX; level++)
		users_read(users, g_string_append(above, "/..")->str);
}

void users_find(Users *users, const char *path)
{
	g_autoptr(FolderWalk) tree = folder_walk(path);

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR)
			continue;
		/* A user's own files cannot be trusted to name other users. */
		if (entry->fts_statp->st_uid != 0) {
			add_account(users, entry->fts_statp->st_uid);
			fts_set(tree, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_D) {
			users_read(users, entry->fts_path);
			if (entry->fts_level == FTS_ROOTLEVEL)
				read_lists_above(users, path);
			add_from_folder_names(users, entry->fts_path);
		}
	}
}

bool users_choose_reader(const Users *users, Credentials *reader, GError **error)
{
	const char *chosen = g_getenv("WEFT_USER");

	if (chosen && *chosen) {
		const struct passwd *account = getpwnam(chosen);
		uid_t uid = account ? account->pw_uid : 0;

		if (!account && !parse_id(chosen, &uid))
			return fail(error, "WEFT_USER is '%s', but there is no such user", chosen);
		*reader = credentials_of_user(uid);
	} else if (users->len > 1) {
		*reader =
			(Credentials){ .uid = CREDENTIALS_UNUSED_ID, .gid = CREDENTIALS_UNUSED_ID };
	} else {
		*reader = users->len ? g_array_index(users, Credentials, 0) : (Credentials){ 0 };
	}
	return true;
}
