#include "tests/client/cli/shell.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char prelude[] = "set -e -o pipefail; PATH=$BIN:$PATH; await() { for _ in {1..3000}; do \"$@\" && return; "
                              "sleep 0.02; done; echo \"never: $*\" >&2; return 99; }; eval \"$1\"";

static char folder[] = "/tmp/gpuprim-shell-XXXXXX";
static char *out, *err;

void shell_enter(void) {
  char program[PATH_MAX];
  cr_assert(realpath(program_path("."), program));
  cr_assert(mkdtemp(folder) && !chdir(folder) && !mkdir("work", 0700) && !chdir("work"));
  setenv("BIN", program, 1);
  setenv("LC_ALL", "C.UTF-8", 1);
  umask(022);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

void shell_leave(void) {
  free(out);
  free(err);
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct outcome shell(const char *script) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "../out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "../err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  const char *arguments[] = {"bash", "-c", prelude, "bash", script, NULL};
  pid_t child;
  int status = 0;
  cr_assert(!posix_spawnp(&child, "bash", &actions, NULL, (char *const *)arguments, environ));
  posix_spawn_file_actions_destroy(&actions);
  cr_assert(waitpid(child, &status, 0) == child);

  free(out);
  free(err);
  out = read_file("../out", NULL);
  err = read_file("../err", NULL);
  cr_expect(!strstr(err, "Sanitizer") && !strstr(err, "runtime error:"), "%s\n%s", script, err);
  return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out, err};
}

static bool same_lines(const char *got, const char *expected) {
  if (!*expected)
    return !*got;
  for (; *expected && (*got == *expected || (*got == '\n' && *expected == ' ')); expected++)
    got++;
  return !*expected && !strcmp(got, "\n");
}

void expect_output(const char *script, const char *expected) {
  const struct outcome got = shell(script);
  cr_expect(got.status == 0 && same_lines(got.out, expected), "%s\nexpected: %s\nstatus %d: %.300s%.900s", script,
            expected, got.status, got.out, got.err);
}

void expect_error(const char *script, int status, const char *words) {
  const struct outcome got = shell(script);
  cr_expect(got.status == status && !*got.out && strstr(got.err, words), "%s\nexpected %d: %s\nstatus %d: %.300s%.900s",
            script, status, words, got.status, got.out, got.err);
}

void write_file(const char *path, const void *bytes, size_t size_bytes) {
  FILE *file = fopen(path, "wb");
  cr_assert(file && fwrite(bytes, 1, size_bytes, file) == size_bytes && !fclose(file), "cannot write %s", path);
}

void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

char *read_file(const char *path, size_t *size_bytes) {
  struct stat status = {0};
  FILE *file = fopen(path, "rb");
  cr_assert(file && !fstat(fileno(file), &status), "cannot read %s", path);
  const size_t size = (size_t)status.st_size;
  char *bytes = calloc(size + 1, 1);
  cr_assert(bytes && fread(bytes, 1, size, file) == size && !fclose(file));
  if (size_bytes)
    *size_bytes = size;
  return bytes;
}
