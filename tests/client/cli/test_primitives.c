#include "tests/client/cli/shell.h"

SHELL_SUITE(primitives);

Test(primitives, select_keeps_what_is_flagged) {
  write_text("flags", "1 0 0.5 0");
  expect_output("seq 4 | gpuprim select --flags flags", "1 3");
  expect_output("seq 2 | gpuprim select --flags <(echo 0 0) -o none.npy; gpuprim convert none.npy | wc -l", "0");
  expect_error("seq 3 | gpuprim select --flags flags", 1, "flags has the shape (4,), and standard input has (3,)");
  expect_error("seq 3 | gpuprim select", 2, "give --flags");
  expect_error("seq 3 | gpuprim select --flags -", 2, "only one file");
}

Test(primitives, sorts_go_either_way_and_by_rows) {
  write_text("table", "3 1 2\n0 9 9\n");
  expect_output("echo 2 nan -1 | gpuprim sort --descending", "2.0 -1.0 nan");
  expect_output("gpuprim sort table", "0 1 2 3 9 9");
  expect_output("gpuprim sort table --rows | xargs", "1 2 3 0 9 9");
  expect_output("gpuprim argsort table --rows --descending | xargs", "0 2 1 1 2 0");
  expect_output("gpuprim argmax table; gpuprim argmin table --rows", "4 1 0");
  expect_output("gpuprim sort < /dev/null | wc -l", "0");
  expect_error("gpuprim argmin < /dev/null", 1, "standard input is empty");
  expect_error("printf '1 2\\n3\\n' | gpuprim sort --rows", 1, "standard input:2");
  expect_error("gpuprim sort table --values table", 2, "need each other");
  expect_error("gpuprim sort table --right", 2, "--right");
}

Test(primitives, top_k_and_partition_choose_by_rank) {
  write_text("table", "3 1 2\n0 9 9\n");
  expect_output("gpuprim top_k table -k 3 --indices-out places; cat places", "9 9 3 4 5 0");
  expect_output("gpuprim top_k table -k 2 --rows --smallest | xargs", "1 2 0 9");
  expect_output("seq 2 | gpuprim top_k -k 5; gpuprim top_k -k 5 < /dev/null", "2 1");
  expect_error("gpuprim top_k table", 2, "give -k");
  expect_output("echo 5 2 4 1 3 | gpuprim partition --kth 2 --indices-out places; cat places", "2 1 3 5 4 1 3 4 0 2");
  expect_error("gpuprim partition table --rows --kth 3", 1, "a row of table has only 3 elements");
}

Test(primitives, an_order_sorts_by_several_keys) {
  write_text("shop", "2 1 2 1");
  write_text("sale", "5.5 1 7 3");
  expect_output("gpuprim argsort sale --descending | gpuprim argsort shop --order -", "3 1 2 0");
  expect_error("seq 4 | gpuprim argsort shop --order -", 1, "names no element");
}

Test(primitives, a_sort_and_a_reduction_by_key_group) {
  write_text("keys", "7 2 7 5 2");
  write_text("values", "1 2 4 8 16");
  expect_output("gpuprim sort keys --values values -o k.npy --values-out v.npy\n"
                "gpuprim reduce_by_key v.npy --keys k.npy --keys-out groups; cat groups",
                "18 8 5 2 5 7");
  expect_output("echo 200 100 | gpuprim reduce_by_key --type u8 --keys <(echo 1 1)", "300");
  expect_output("gpuprim reduce_by_key v.npy --keys k.npy --op max", "16 8 4");
  expect_output("gpuprim runs k.npy --lengths-out lengths; cat lengths", "2 5 7 2 1 2");
  expect_error("gpuprim runs k.npy --lengths-out -", 2, "only one result");
}

Test(primitives, a_histogram_has_a_range_or_edges_or_counts_integers) {
  write_text("in", "0 1 1 3 4 -1");
  expect_output("gpuprim histogram in --bins 4 --truncate", "1 2 0 1");
  expect_output("echo 0 3 3 | gpuprim histogram --bins 4", "1 0 0 2");
  expect_error("gpuprim histogram in --bins 5", 1, "in holds an integer outside 0 to 4");
  expect_output("gpuprim histogram in --bins 2 --range 0,4", "3 2");
  expect_output("gpuprim histogram in --edges <(echo -inf 0.5 3)", "2 3");
  expect_error("gpuprim histogram in --edges <(echo 1 3 2)", 1, "entry 3 is below");
  expect_error("gpuprim histogram in", 2, "give either --edges or --bins");
  expect_error("gpuprim histogram in --bins 2 --range 4", 2, "comma");
  expect_error("gpuprim histogram in --bins -2", 2, "whole number");
  expect_error("gpuprim histogram in --bins 2 --range 4,0", 1, "must rise");
}

Test(primitives, a_histogram_of_large_integers_is_exact) {
  write_text("in", "1699999999999999999 1700000000000000005 1700000000999999999 1700000001000000000");
  expect_output("gpuprim histogram in --edges <(echo 170000000{0,1,2}000000000)", "2 1");
  expect_output("gpuprim histogram in --bins 2 --range 1700000000000000000,1700000002000000000", "2 1");
  expect_output("gpuprim histogram in --bins 2 --range 1.7e18,1.700000002e18", "2 1");
  expect_output("gpuprim histogram in --bins 3 --range 1699999999999999999,1700000000000000008", "1 0 1");
  expect_error("gpuprim histogram in --bins 2 --range 0,100000000000000000001", 2, "100000000000000000001, which f64");
}

Test(primitives, a_scatter_changes_no_number) {
  write_text("first", "0");
  expect_output("echo 18446744073709551615 | gpuprim scatter --type u64 --indices first --into <(echo 1 2)",
                "18446744073709551615 2");
  expect_output("echo 9007199254740993 | gpuprim scatter --type u64 --indices first --into <(echo 1 -2)",
                "9007199254740993 -2");
  expect_error("echo 18446744073709551615 | gpuprim scatter --type u64 --indices first --into <(echo 1 -2)", 1,
               "entry 2 is -2, but standard input needs u64");
  expect_error("echo 9007199254740993 | gpuprim scatter --indices first --into <(echo 0.5)", 1,
               "standard input: entry 1 is 9007199254740993");
  expect_error("echo 1 9007199254740993 | gpuprim put ids; echo 0.5 | gpuprim scatter --indices first --into @ids", 1,
               "@ids: entry 2 is 9007199254740993");
  expect_output("gpuprim rm ids", "");
}

Test(primitives, a_search_needs_a_sorted_file) {
  expect_error("echo 2 | gpuprim search --sorted <(echo 1 3 2)", 1, "entry 3 belongs before");
  expect_error("echo 2 | gpuprim search --sorted <(echo nan 3)", 1, "entry 2 belongs before");
  expect_output("echo 2 | gpuprim search --sorted <(echo 1 nan nan)", "1");
  expect_output("printf '1 2\\n1 2' | gpuprim search --rows --sorted <(printf '5 6\\n0 1') | xargs", "0 0 1 2");
}

Test(primitives, a_search_compares_any_two_types_exactly) {
  expect_output("echo 9007199254740993 | gpuprim search --sorted <(echo 9007199254740992.0)", "1");
  expect_output("echo 9007199254740993 | gpuprim search --type u64 --sorted <(echo -1 900719925474099{2,3})", "2");
  write_text("sorted", "1 2 2 5");
  expect_output("echo 2 2.5 -7 | gpuprim search --sorted sorted | xargs", "1 3 0");
  expect_output("echo 2 | gpuprim search --sorted sorted --right --type u8", "3");
  expect_error("printf '1 2\\n3 4\\n' | gpuprim search --sorted sorted --rows", 1, "one row for each row");
}

Test(primitives, indices_gather_and_scatter) {
  write_text("indices", "2 -3 2");
  expect_output("echo 10 20 30 | gpuprim gather --indices indices | xargs", "30 10 30");
  expect_output("echo 10 20 30 | gpuprim scatter --indices indices --size 4", "0 20 30 0");
  expect_output("echo 1 2 3 | gpuprim scatter --indices indices --into <(echo 0.5 0.5 0.5) | xargs", "2.0 0.5 3.0");
  expect_output("printf '1 2\\n3 4\\n' | gpuprim gather --rows --indices <(printf '1 1\\n0 1\\n') | xargs", "2 2 3 4");
  expect_error("echo old > out; echo 10 20 | gpuprim gather --indices indices -o out", 1, "out of range for the 2");
  expect_output("cat out", "old");
}

Test(primitives, convert_changes_the_type_and_the_format) {
  expect_output("echo 1.75 -300 nan | gpuprim convert --out-type i8 -o out.npy; gpuprim convert out.npy | xargs",
                "1 -128 0");
}

Test(primitives, reverse_turns_an_array_or_its_rows_round) {
  write_text("table", "1 2 3\n4 5 6\n");
  expect_output("gpuprim reverse table | xargs", "6 5 4 3 2 1");
  expect_output("gpuprim reverse table --rows | xargs", "3 2 1 6 5 4");
  expect_output("gpuprim reverse < /dev/null | wc -l", "0");
}

Test(primitives, published_arrays_stand_for_files) {
  expect_output("echo 3 1 3 | gpuprim sort -o @ordered; gpuprim runs @ordered -o @distinct\n"
                "gpuprim get distinct; gpuprim rm ordered distinct",
                "1 3");
}
