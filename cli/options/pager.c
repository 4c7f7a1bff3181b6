#include "cli/options/pager.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/fork.h"

/* The shell's statuses for a command that it cannot run or find. */
#define CANNOT_EXECUTE 126
#define NOT_FOUND 127

/* Returns a command for the shell, or NULL. */
static const char *choose_pager(void)
{
	const char *command = g_getenv("WEFT_PAGER") ?: g_getenv("PAGER");

	if (!isatty(STDOUT_FILENO) || g_strcmp0(g_getenv("TERM") ?: "dumb", "dumb") == 0)
		return NULL;
	if (command)
		return *command && !g_str_equal(command, "cat") ? command : NULL;

	g_autofree char *less = g_find_program_in_path("less");

	return less ? "less" : NULL;
}

/* A byte on @channel says that the text is ready. */
G_GNUC_NORETURN static void run_pager(const char *command, int channel, int text)
{
	char ready;

	if (TEMP_FAILURE_RETRY(read(channel, &ready, 1)) != 1 || dup2(text, STDIN_FILENO) < 0)
		_exit(CANNOT_EXECUTE);
	/* These make less pass colours on, quit if the text fits, and leave it on the screen. */
	g_setenv("LESS", "FRX", false);
	g_setenv("LV", "-c", false);
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(NOT_FOUND);
}

void pager_prepare(Pager *pager)
{
	const char *command = choose_pager();
	int text = command ? memfd_create("weft-report", MFD_CLOEXEC) : -1;

	if (text < 0)
		return;
	pager->text = fdopen(text, "w+");
	if (!pager->text) {
		close(text);
		return;
	}
	pager->child = fork_with_socket(&pager->channel, NULL);
	if (pager->child == 0)
		run_pager(command, pager->channel, text);
	if (pager->child < 0)
		g_clear_pointer(&pager->text, fclose);
}

FILE *pager_stream(const Pager *pager)
{
	return pager->text ?: stdout;
}

static void print_without_pager(FILE *text)
{
	char block[BUFSIZ];
	ssize_t size;

	for (off_t at = 0; (size = pread(fileno(text), block, sizeof block, at)) > 0; at += size)
		fwrite(block, 1, size, stdout);
}

void pager_show(Pager *pager)
{
	fflush(stdout);
	if (!pager->text || pager->is_shown)
		return;
	pager->is_shown = true;
	/* The pager handles these keys, and the shell must not get the terminal back meanwhile. */
	pager->on_interrupt = signal(SIGINT, SIG_IGN);
	pager->on_quit = signal(SIGQUIT, SIG_IGN);

	bool has_text = ftell(pager->text) > 0;

	fseek(pager->text, 0, SEEK_SET);
	if (has_text)
		send(pager->channel, "", 1, MSG_NOSIGNAL);
	shutdown(pager->channel, SHUT_WR);
}

void pager_finish(Pager *pager)
{
	int status = 0;

	if (!pager->text)
		return;
	pager_show(pager);
	TEMP_FAILURE_RETRY(waitpid(pager->child, &status, 0));
	signal(SIGINT, pager->on_interrupt);
	signal(SIGQUIT, pager->on_quit);
	if (WIFEXITED(status) &&
	    (WEXITSTATUS(status) == CANNOT_EXECUTE || WEXITSTATUS(status) == NOT_FOUND))
		print_without_pager(pager->text);
	close(pager->channel);
	g_clear_pointer(&pager->text, fclose);
}
