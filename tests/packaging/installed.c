#include "tests/packaging/installed.h"

#include <limits.h>
#include <stdlib.h>

static void name_folder(const char *variable, const char *path) {
  char absolute[PATH_MAX];
  cr_assert(realpath(path, absolute), "there is no %s", path);
  setenv(variable, absolute, 1);
}

void installed_enter(void) {
  name_folder("BUILD", program_path(".."));
  name_folder("SOURCE", SOURCE_FOLDER);
  shell_enter();
  expect_output("cmake --install \"$BUILD\" --prefix ../prefix > ../log", "");
  name_folder("PREFIX", "../prefix");
  name_folder("BIN", "../prefix/bin");
}
