/* Tests of the installed product. They need the checkout, the build folder and the tools that built it. */
#ifndef GPUPRIM_TESTS_PACKAGING_INSTALLED_H
#define GPUPRIM_TESTS_PACKAGING_INSTALLED_H

#include "tests/client/cli/shell.h"

#define INSTALLED_SUITE(name) TestSuite(name, .init = installed_enter, .fini = shell_leave, .timeout = 240)

/* For a script: a daemon that lasts as long as the script does. */
#define START_DAEMON                                                                                                   \
  "export GPUPRIM_SOCKET=$PWD/socket; gpuprimd --backend cpu --exit-with-parent 2> serving &"                          \
  "await grep -qs serving serving;"

/* As shell_enter, and installs into the empty folder $PREFIX, which becomes $BIN's parent. $SOURCE is the checkout and
 * $BUILD the build folder. */
void installed_enter(void);

#endif
