/* The daemon's cache of programs on disk, as its user meets it. */
#include "tests/client/cli/shell.h"

#include <stdio.h>
#include <stdlib.h>

static void enter(void) {
  shell_enter();
  /* `compiles NAME [OPTION...]` starts a daemon, checks a scan with an operator of that name, and prints how many
   * programs the daemon compiled for it. The files are alike on every back end, and the CPU's starts soonest. */
  write_text("functions.sh",
             "compiles() (\n"
             "  name=$1; shift; export GPUPRIM_SOCKET=$BASHPID.sock\n"
             "  echo \"long $name(long a, long b) { return a + b + $((16#$name)); }\" >$GPUPRIM_SOCKET.c\n"
             "  gpuprimd --quiet --exit-with-parent --backend ${BACKEND-cpu} \"$@\" & daemon=$!\n"
             "  await gpuprim info &>/dev/null\n"
             "  [[ $(seq 2 | gpuprim scan --op $GPUPRIM_SOCKET.c | tail -1) == $((16#$name + 3)) ]] || echo wrong\n"
             "  gpuprim info --json | grep -Po '\"compiles\": \\K\\d+'\n"
             "  kill $daemon; wait $daemon\n"
             ")\n");
  setenv("BASH_ENV", "functions.sh", true);
  setenv("CACHE_DIRECTORY", "cache", true);
}

TestSuite(cache, .init = enter, .fini = shell_leave, .timeout = 120);

Test(cache, a_program_outlasts_its_daemon) {
  setenv("BACKEND", testing_on_gpu() ? "cuda" : "cpu", true);
  expect_output("compiles a; compiles a; compiles b; stat -c %a cache/programs cache/programs/*", "1 0 1 700 600 600");
}

Test(cache, the_folder_is_the_options_or_the_services_or_the_users) {
  expect_output(
      "export HOME=$PWD/home XDG_CACHE_HOME=$PWD/xdg; compiles a --cache-dir=; compiles a --cache-dir one/two;"
      "CACHE_DIRECTORY= compiles a; CACHE_DIRECTORY=first:second compiles a; unset CACHE_DIRECTORY;"
      "compiles a; XDG_CACHE_HOME= compiles a; find . -path '*/programs/*' -printf '%h\\n' | sort",
      "1 1 1 1 1 1 ./first/programs ./home/.cache/gpuprim/programs ./one/two/programs ./xdg/gpuprim/programs");
}

Test(cache, a_file_that_is_torn_changed_or_another_is_compiled_again_and_replaced) {
  expect_output("compiles b; mv cache/programs/* other; compiles a; file=$(echo cache/programs/*);"
                "truncate -s 5000 $file; compiles a; : >$file; compiles a;"
                "printf changed | dd of=$file bs=1 seek=4200 conv=notrunc status=none; compiles a;"
                "cp other $file; compiles a; compiles a",
                "1 1 1 1 1 1 0");
}

Test(cache, only_plain_files_are_read) {
  expect_output("compiles a; file=$(echo cache/programs/*); mv $file kept; cp kept copy; ln -s $PWD/kept $file;"
                "compiles a; cmp kept copy; rm $file; mkfifo $file; compiles a; compiles a;"
                "rm $file; mkdir $file; compiles a 2>log; grep -c 'not kept' log; ls cache/programs | wc -l",
                "1 1 1 0 1 1 1");
}

Test(cache, a_folder_that_others_can_reach_is_not_used) {
  expect_output("compiles a; chmod 770 cache/programs; compiles a 2>log; grep -c 'mode 700' log", "1 1 1");
  expect_error("gpuprimd --backend cpu --socket own.sock --cache-dir cache", 1, "mode 700");
  expect_error(": >file; gpuprimd --backend cpu --socket own.sock --cache-dir file", 1, "file/programs");
}

Test(cache, another_version_of_the_compiler_compiles_again) {
  expect_output("mkdir bin; printf '#!/bin/sh\\n[ $1 = --version ] && exec echo $VERSION\\nexec %s \"$@\"\\n' "
                "$(command -v cc) >bin/cc; chmod +x bin/cc; PATH=$PWD/bin:$PATH;"
                "VERSION=1 compiles a; VERSION=2 compiles a; VERSION=1 compiles a",
                "1 1 0");
}

Test(cache, the_longest_unused_programs_go_first_and_other_files_stay) {
  expect_output("compiles a; blocks=$((($(stat -c %s cache/programs/*) + 4095) / 4096)); : >cache/programs/notes;"
                "for name in b a c a b; do compiles $name --cache-limit $((2 * blocks * 4096)); done;"
                "compiles d --cache-limit 1K; ls cache/programs | wc -l; ls cache/programs/notes",
                "1 1 0 1 0 1 1 3 cache/programs/notes");
}

Test(cache, daemons_share_it_at_one_time) {
  expect_output("for i in 1 2 3 4; do compiles a >>counts & done; wait; grep -c '^[01]$' counts; wc -l <counts;"
                "ls cache/programs | wc -l; compiles a",
                "4 4 1 0");
}

/* The compiler goes on only when the plain scans are done. */
Test(cache, other_scans_need_no_compiler_and_go_on_during_a_compile) {
  expect_output(
      "mkdir bin; mkfifo started go; printf '#!/bin/sh\\necho >%s/started; cat %s/go; exit 127\\n' $PWD $PWD >bin/cc;"
      "chmod +x bin/cc; export GPUPRIM_SOCKET=own.sock; echo 'long f(long a) { return a; }' >f.c;"
      "PATH=$PWD/bin:$PATH gpuprimd --quiet --exit-with-parent --backend cpu --cache-dir= & daemon=$!;"
      "await gpuprim info &>/dev/null; seq 2 | gpuprim scan --transform f.c 2>log & scan=$!; read <started;"
      "seq 3 | gpuprim scan --reverse --transform square --decay 2; : >go; wait $scan || true;"
      "grep -c 'cannot run the compiler cc' log; kill $daemon; wait $daemon",
      "45 22 9 1");
}
