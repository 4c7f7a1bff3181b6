/* However many findings and notes there are, and however long their names, the screen fits. */
#include "analysis/export/screen.h"

#include <string.h>

#include "analysis/subjects/locks/lock-output.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-command.h"
#include "tests/unit/seeded.h"

#define WORDS_MAX 4

static GRand *generator;

static uint32_t below(uint32_t limit)
{
	return seeded_below(generator, limit);
}

/* Returns text of up to 2^@bits pieces, which lasts as long as @texts. */
static const char *random_text(GStringChunk *texts, unsigned bits)
{
	static const char *const pieces[] = { "a", "::", "é",  "漢",   "e\u0301", "\t", " ",
					      "'", "$",  "\\", "\xff", "\033[2J", "\n", "   " };
	g_autoptr(GString) text = g_string_new("n");

	for (uint32_t left = below(1U << below(bits + 1)); left; left--)
		g_string_append(text, pieces[below(G_N_ELEMENTS(pieces))]);
	return g_string_chunk_insert(texts, text->str);
}

static const char *maybe_text(GStringChunk *texts)
{
	return below(3) ? random_text(texts, 9) : NULL;
}

static const Stack *random_stack(const Profile *profile)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new();

	for (uint32_t left = 1 + below(6); left; left--) {
		const Stack *label = stacks_label(profile->stacks, random_text(profile->texts, 8));

		g_ptr_array_add(frames, (void *)label->frames[0]);
	}
	return stacks_intern(profile->stacks, frames, false);
}

static Profile *random_profile(void)
{
	Profile *profile = profile_new(all_subjects);

	for (uint32_t left = 1 + below(3); left; left--) {
		Process process = { .host = "",
				    .label = "1",
				    .pid = (int32_t)left,
				    .command = g_strdup(random_text(profile->texts, 9)),
				    .ended_ns = (int64_t)(seeded_number(generator) / 2),
				    .threads = seeded_number(generator) / 4 };

		g_ptr_array_add(profile->processes, g_memdup2(&process, sizeof process));
	}
	for (uint32_t left = below(1U << below(6)); left; left--) {
		if (below(3))
			profile_note(profile, "snapshot", below(2), "%s",
				     random_text(profile->texts, 10));
		else
			profile_note_blind_spot(profile, "blind", 1, "%s",
						random_text(profile->texts, 10));
	}
	for (uint32_t left = below(1U << below(8)); left; left--)
		g_ptr_array_add(profile->hosts, g_memdup2(&(Host){ .name = "" }, sizeof(Host)));
	profile->trace_bytes = seeded_number(generator);
	return profile;
}

static void add_account(Findings *findings)
{
	TimeAccount account = { random_text(findings->texts, 9), 0,
				g_array_new(false, false, sizeof(TimePart)) };
	uint64_t ns = seeded_number(generator) / 16 + 1;

	for (uint32_t left = 1 + below(9); left; left--) {
		g_array_append_vals(account.parts, &(TimePart){ "unexplained", ns }, 1);
		account.total_ns += ns;
	}
	g_array_append_val(findings->accounts, account);
}

static void add_finding(const Profile *profile, Findings *findings)
{
	Finding finding = { .effect = below(EFFECT_POTENTIAL + 1),
			    .amount = seeded_number(generator),
			    .is_estimate = below(2),
			    .title = random_text(findings->texts, 9),
			    .evidence = g_array_new(false, false, sizeof(Evidence)),
			    .cure = maybe_text(findings->texts),
			    .gain = maybe_text(findings->texts),
			    .report = &lock_report,
			    .option = "--lock=1" };

	for (uint32_t left = below(7); left; left--) {
		Evidence evidence = { "blocked in", below(4) ? random_stack(profile) : NULL,
				      maybe_text(findings->texts) };

		g_array_append_val(finding.evidence, evidence);
	}
	g_ptr_array_add(findings->list, g_memdup2(&finding, sizeof finding));
}

static Findings *random_findings(const Profile *profile)
{
	Findings *findings = findings_new(profile);

	for (uint32_t left = below(3); left; left--)
		add_account(findings);
	for (uint32_t left = below(1U << below(6)); left; left--)
		add_finding(profile, findings);
	findings->ranking = maybe_text(findings->texts);
	findings->unexplained_percent = below(101);
	if (below(2))
		findings->memory = (Evidence){ "heap peak", random_stack(profile),
					       maybe_text(findings->texts) };
	return findings;
}

/* Returns the number of findings that the screen has, or counts as left out. */
static unsigned check_screen(const char *text, long width)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	unsigned findings = 0;

	if (g_strv_length(lines) - 1 > 45)
		g_error("too many lines:\n%s", text);
	for (size_t i = 0; lines[i]; i++) {
		g_autofree char *plain = plain_text(lines[i]);

		g_assert_cmpstr(plain, ==, lines[i]);
		if (plain_width(plain) > MIN(width, 100))
			g_error("too wide for %ld columns: %s", width, plain);
		if (g_regex_match_simple("^[0-9]+ more finding", plain, 0, 0))
			findings += g_ascii_strtoull(plain, NULL, 10);
		else
			findings += g_regex_match_simple("^[0-9]+ (?!more)", plain, 0, 0) &&
				    !*lines[i - 1];
	}
	return findings;
}

static void test_screen(void)
{
	for (int round = 0; round < 400; round++) {
		g_autoptr(Profile) profile = random_profile();
		g_autoptr(Findings) findings = random_findings(profile);
		const char *words[] = { "-i", random_text(profile->texts, 8), NULL };
		TextOptions style = { .width = round % 2 ? 100 : 60 + below(100),
				      .is_terminal = below(2),
				      .all_frames = below(2),
				      .input_words = below(2) ? words : NULL };
		g_autofree char *text = NULL;
		size_t size;
		TextWriter out = { open_memstream(&text, &size), &style };

		screen_print(&out, profile, findings);
		fclose(out.stream);
		g_assert_cmpuint(check_screen(text, style.width), ==, findings->list->len);
	}
}

/* One shell runs all the commands, each of which prints its words. */
static void test_commands(void)
{
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
	g_autoptr(GString) script = g_string_new(NULL);
	g_autoptr(GString) expected = g_string_new(NULL);
	g_autofree char *printed = NULL;

	for (int round = 0; round < 100; round++) {
		const char *words[2 + WORDS_MAX + 1] = { "printf", "<%s>" };
		long width = 20 + below(80);

		for (uint32_t i = 2, count = 3 + below(WORDS_MAX); i < count; i++) {
			words[i] = random_text(texts, 7);
			g_string_append_printf(expected, "<%s>", words[i]);
		}

		g_autofree char *command = command_format(words, width, 3);
		g_auto(GStrv) lines = g_strsplit(command, "\n", -1);

		for (size_t i = 0; lines[i]; i++)
			g_assert_cmpint(plain_width(lines[i]), <=, width + 3);
		g_string_append_printf(script, "%s\n", command);
	}
	g_assert_true(g_spawn_sync(NULL, (char *[]){ "bash", "-c", script->str, NULL }, NULL,
				   G_SPAWN_SEARCH_PATH, NULL, NULL, &printed, NULL, NULL, NULL));
	g_assert_cmpstr(printed, ==, expected->str);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	generator = seeded_new();
	g_test_add_func("/screen/fits-and-counts-what-it-leaves-out", test_screen);
	g_test_add_func("/screen/commands-run-as-printed", test_commands);
	return g_test_run();
}
