/* The man pages and the completion are made from --help and the headers. They are held against other witnesses: the
 * output of --usage, and the compiler's list of functions. */
#include "tests/packaging/installed.h"

INSTALLED_SUITE(manual);

#define HELPERS                                                                                                        \
  "export MANPATH=$PREFIX/share/man; page() { MANWIDTH=400 man --nh \"$@\" | tr -s ' '; };"                            \
  "options() { \"$@\" --usage | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u; };"                                         \
  "commands=$(gpuprim --help | sed -n '/^ Commands:/,/^$/p' | grep -oP '^  \\K\\S+'); grep -qx scan <<< $commands;"

/* `offers WORD...` prints what bash would offer for the last word. As in bash, = is a word of its own. */
#define COMPLETION                                                                                                     \
  HELPERS "set +e; source /usr/share/bash-completion/bash_completion; compopt() { :; };"                               \
          "source \"$PREFIX/share/bash-completion/completions/gpuprimd\";"                                             \
          "offers() { COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMPREPLY=();"                           \
          "  COMP_LINE=${COMP_LINE// = /=}; COMP_POINT=${#COMP_LINE}; _gpuprim \"$1\";"                                \
          "  for word in \"${COMPREPLY[@]}\"; do echo \"${word%=}\"; done | sort -u; };"

Test(manual, has_every_command_and_option) {
  expect_output(HELPERS
                "lacks() { for name; do grep -qE -- \"^ (-., )?$name([=[ ]|$)\" text || echo $name; done; };"
                "page 8 gpuprimd > text; lacks $(options gpuprimd);"
                "page 1 gpuprim | tee all > text; lacks $(options gpuprim);"
                "for command in $commands; do"
                "  sed -nE \"/^ gpuprim $command \\[OPTION/ { :a; p; n; /^ gpuprim \\S+ \\[OPTION/q; ba }\" all"
                "    > text; lacks \"gpuprim $command\" $(comm -23 <(options gpuprim $command) <(options gpuprim));"
                "done",
                "");
}

Test(manual, has_every_call_under_its_own_name) {
  expect_output(HELPERS
                "gcc -aux-info list -fsyntax-only -I \"$PREFIX/include\" \"$SOURCE/examples/prefix_sum.c\";"
                "for call in $(grep -oP 'gpuprim_\\w+(?= \\()' list | grep -vE '_(sized|visitor)$' | tee calls); do"
                "  grep -qF \"$call(\" \"$MANPATH/$(cut -c5- \"$MANPATH/man3/$call.3\")\" || echo $call; done;"
                "grep -cx gpuprim_connect calls; page 3 gpuprim_wait | grep -c 'gpuprim_status gpuprim_wait('",
                "1 1");
}

Test(manual, is_well_formed) {
  expect_output(HELPERS "for file in $(grep -rL '^\\.so' \"$MANPATH\"); do"
                        "  MANWIDTH=80 man --warnings -l $file 2>&1 > /dev/null; lexgrog $file > /dev/null; done",
                "");
}

Test(manual, completion_offers_every_command_and_option) {
  expect_output(COMPLETION "diff <(offers gpuprim '') <(sort <<< $commands);"
                           "diff <(offers gpuprimd --) <(options gpuprimd);"
                           "for command in '' $commands; do"
                           "  diff <(offers gpuprim $command --) <(options gpuprim $command); done",
                "");
}

Test(manual, completion_offers_choices_and_files) {
  write_text("data.npy", "");
  expect_output(COMPLETION "offers gpuprimd --backend c; offers gpuprimd --backend = a", "cpu cuda auto");
  expect_output(COMPLETION "offers gpuprim --socket s scan --op m; offers gpuprim reduce --type f",
                "max min f16 f32 f64");
  expect_output(COMPLETION "offers gpuprim scan d; offers gpuprim scan -o d; offers gpuprim run k.c x = d",
                "data.npy data.npy data.npy");
  expect_output(COMPLETION "offers gpuprim scan --axis ''; offers gpuprim info ''; offers gpuprimd ''", "");
}
