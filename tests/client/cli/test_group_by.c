#include "tests/client/cli/shell.h"

SHELL_SUITE(group_by);

Test(group_by, each_option_adds_a_column_to_a_line_for_each_group) {
  write_text("shop", "7 2 7 5 2");
  write_text("sales", "1 2 4 8 16");
  expect_output("gpuprim group_by shop --max sales --count --sum sales --mean sales --min sales --var sales",
                "2\t16\t2\t18\t9.0\t2\t49.0 5\t8\t1\t8\t8.0\t8\t0.0 7\t4\t2\t5\t2.5\t1\t2.25");
  expect_output("gpuprim group_by --var sales --ddof 1 < shop", "2\t98.0 5\tnan 7\t4.5");
  expect_output("gpuprim group_by <(echo 1 1 0 0 1) shop --count --where <(echo 1 0.5 1 0 1)",
                "0\t7\t1 1\t2\t2 1\t7\t1");
  expect_output("gpuprim group_by --count < /dev/null | wc -l", "0");
}

Test(group_by, columns_go_to_files_and_to_names) {
  write_text("shop", "7 2 7");
  expect_output("gpuprim group_by shop --sum <(echo 0.5 2 4) -o keys.npy -o @group_by_sums\n"
                "gpuprim convert keys.npy; gpuprim get group_by_sums; gpuprim rm group_by_sums",
                "2 7 2.0 4.5");
}

Test(group_by, a_mistake_names_its_cause) {
  write_text("shop", "7 2 7");
  expect_error("gpuprim group_by shop --sum <(echo 1 2)", 1, "has the shape (2,), and shop has (3,)");
  expect_error("gpuprim group_by <(seq 6 | xargs -n 2) --sum <(seq 6 | xargs -n 3)", 1, "has the shape (2, 3), and");
  expect_error("gpuprim group_by shop --count -o keys", 2, "the result has 2 columns");
  expect_error("gpuprim group_by shop --count -o both -o both", 2, "two columns would go to 'both'");
  expect_error("gpuprim group_by $(yes shop | head -9)", 2, "at most 8 keys");
  expect_error("gpuprim group_by shop $(yes -- --count | head -17)", 2, "at most 16 aggregates");
  expect_error("gpuprim group_by shop --mean absent", 1, "absent");
}
