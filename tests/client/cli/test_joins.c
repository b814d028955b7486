#include "tests/client/cli/shell.h"

SHELL_SUITE(joins);

Test(joins, every_kind_gives_its_indices) {
  write_text("left", "7 2 9");
  write_text("right", "2 7 7.0 0.5");
  expect_output("gpuprim join left --right right | xargs", "0 1 0 2 1 0");
  expect_output("gpuprim join left --right right --how left --right-out rights; cat rights", "0 0 1 2 1 2 0 -1");
  expect_output("gpuprim join left --right right --how semi; gpuprim join left --right right --how anti", "0 1 2");
  expect_output("gpuprim join left --right /dev/null --how anti --out-type u8", "0 1 2");
  expect_output("gpuprim join left --right <(echo 1) --right-out rights | wc -l", "0");
  expect_output("gpuprim join left --right <(echo 1) -o none.npy; grep -ac '(0, 2)' none.npy", "1");
  expect_output("gpuprim isin left --values right", "1 1 0");
  expect_error("gpuprim join left --right right --how outer", 2, "inner left semi anti");
  expect_error("gpuprim join left --right right --how semi --right-out rights", 1, "no right indices");
  expect_error("echo 9007199254740993 | gpuprim join --right right", 1, "entry 1 is 9007199254740993");
}

Test(joins, each_row_of_a_table_is_one_key) {
  write_text("left", "1 5\n1 6\n2 5\n");
  write_text("right", "2 5\n1 6\n");
  expect_output("gpuprim join left --right right | xargs", "1 1 2 0");
  expect_error("seq 3 | gpuprim join --right right", 1, "each row is one key");
  expect_error("printf '1 2\\n3\\n' | gpuprim join --right right", 1, "standard input:2");
}

Test(joins, one_that_cannot_fit_says_its_size_and_keeps_the_old_output) {
  write_text("pairs", "old");
  expect_error("awk 'BEGIN { while (n++ < 1000000) print 1 }' > ones; gpuprim join ones --right ones -o pairs", 1,
               "the join has 1000000000000 results");
  expect_output("cat pairs; echo", "old");
}
