#include "tests/client/cli/shell.h"

#include "client/cli/common/number.h"

#include <stdio.h>

SHELL_SUITE(text);

Test(text, any_white_space_line_ends_and_byte_order_marks_give_one_result) {
  static const char *const files[] = {"1\n2\n3\n",         "1\r\n2\r\n3\r\n", "1\r2\r3",
                                      "\n\n 1\t2  \n\n3 ", "+1 02 3",         "\357\273\2771\r\n\357\273\2772\r\n3"};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    write_text("in.txt", files[i]);
    expect_output("gpuprim scan in.txt", "1 3 6");
  }
}

Test(text, one_float_makes_all_floats) {
  expect_output("echo 1 2 .5 1e1 | gpuprim scan", "1.0 3.0 3.5 13.5");
  expect_output("echo 0.1 0.2 | gpuprim scan", "0.1 0.30000000000000004");
  expect_output("echo 0.1 0.2 | gpuprim scan --type f32", "0.1 0.3");
  expect_output("echo -0 -0.0 0 -0 | gpuprim scan --op max", "-0.0 -0.0 0.0 0.0");
  expect_output("echo -Infinity -2 INF NaN 9 | gpuprim scan --op max", "-inf -2.0 inf nan nan");
  expect_output("echo 100000000000000000000 0.5 | gpuprim scan", "1e+20 1e+20");
}

Test(text, integers_are_exact_or_refused) {
  expect_output("echo -9223372036854775808 9223372036854775807 | gpuprim scan", "-9223372036854775808 -1");
  expect_output("echo 18446744073709551615 | gpuprim scan --type u64", "18446744073709551615");
  expect_output("echo 3.000000000000000000e+00 1e3 | gpuprim scan --type i16", "3 1003");
  expect_error("printf '1\\n9223372036854775808' | gpuprim scan", 1,
               "standard input:2: 9223372036854775808 does not fit in i64: use --type u64");
  expect_error("echo -9223372036854775809 | gpuprim scan", 1, "use --type f64");
  expect_error("echo 18446744073709551616 | gpuprim scan --type u64", 1, "use --type f64");
  expect_error("echo -1 | gpuprim scan --type u32", 1, "-1 does not fit in u32");
  expect_error("echo 128 | gpuprim scan --type i8", 1, "128 does not fit in i8");
  expect_error("echo 2 | gpuprim scan --type bool", 1, "2 does not fit in bool");
  expect_error("echo 1.5 | gpuprim scan --type i32", 1, "1.5 does not fit in i32");
  expect_error("echo nan | gpuprim scan --type i32", 1, "nan does not fit in i32");
}

Test(text, a_number_near_an_integer_is_not_one) {
  expect_error("echo 1.00000000000000000001 | gpuprim scan --type i32", 1, "does not fit in i32");
  expect_error("echo 18446744073709551615.4 | gpuprim scan --type u64", 1, "does not fit in u64");
  expect_error("echo 1e-5000 | gpuprim scan --type i32", 1, "does not fit in i32");
}

Test(text, a_float_beside_it_rounds_no_integer) {
  write_text("mixed", "nan\n9007199254740993\n");
  static const char *const commands[] = {"sort mixed",
                                         "convert mixed --out-type i64",
                                         "scan <(seq 2) --keys mixed",
                                         "scan <(seq 2) --decay mixed",
                                         "reduce_by_key <(seq 2) --keys mixed",
                                         "sort <(seq 2) --values mixed --values-out v",
                                         "histogram <(seq 2) --edges mixed",
                                         "search <(seq 2) --sorted mixed",
                                         "put mixed mixed"};
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    char script[80];
    snprintf(script, sizeof script, "gpuprim %s", commands[i]);
    expect_error(script, 1, "mixed:2: 9007199254740993 would be rounded");
  }
  expect_error("echo -9007199254740993 | gpuprim scan --init 0.5", 1, "-9007199254740993 would be rounded");
  expect_error("echo 9007199254740993 | gpuprim scan --decay 0.5", 1, "use --type f64 to round it");
  expect_error("echo 0.5 | gpuprim scan --init 9007199254740993", 1, "--init is 9007199254740993, which f64 would");
  expect_error("echo 0.5 | gpuprim scan --decay 9007199254740993", 1, "--decay is 9007199254740993");
  expect_output("gpuprim sort mixed --type f64", "9007199254740992.0 nan");
  expect_output("echo 0 | gpuprim scan --type f64 --init 9007199254740993", "9007199254740992.0");
  expect_output("echo 9007199254740994 9007199254740993.0 | gpuprim sort", "9007199254740992.0 9007199254740994.0");
}

Test(text, a_table_is_written_in_rows) {
  write_text("in", "0 1 2\n3 4 5\n");
  expect_output("gpuprim convert in -o out; cmp in out; gpuprim reduce out --axis 0", "3 5 7");
  expect_output("gpuprim convert in -o out.csv; cat out.csv", "0,1,2 3,4,5");
  expect_output("gpuprim convert in -o out.tsv; cat out.tsv", "0\t1\t2 3\t4\t5");
}

Test(text, every_shape_reads_back) {
  expect_output("for shape in 6 '6 x 1' '1 x 6' '3 x 2' '2 x 3' '1 x 1' '2 x 1 x 3' '1 x 3 x 2 x 1' '0 x 3' '3 x 0'; do"
                "  { echo \"# shape: $shape\"; seq $((${shape//x/*})); } | gpuprim convert -o first.npy;"
                "  grep -aqF \"(${shape// x/,}\" first.npy;"
                "  for file in a.txt a.csv a.tsv; do"
                "    gpuprim convert first.npy -o $file; gpuprim convert $file | gpuprim convert -o again.npy;"
                "    cmp first.npy again.npy; echo same;"
                "done; done | wc -l",
                "30");
  expect_output("printf '# shape: 2 x 1\\r\\n7\\r\\n8' | gpuprim convert", "# shape: 2 x 1 7 8");
  expect_error("printf '# shape: 2 x 2\\n1 2 3' | gpuprim scan", 1, "has 3 numbers, but states the shape (2, 2)");
  expect_error("printf '# shape: 2 x\\n1 2' | gpuprim scan", 1, "input:1: a shape is written as");
  expect_error("printf '# shape: 99999999999999999999\\n' | gpuprim scan", 1, "a shape is written as");
  expect_error("printf '1\\n# shape: 1\\n1' | gpuprim scan", 1, "only the first line");
}

Test(text, cells_lie_between_commas_or_tabs) {
  write_text("in.csv", "\357\273\2771, 2.5 ,-3\r\n,,\r\n4,5,6\r\n");
  expect_output("gpuprim reduce in.csv --axis 0", "5.0 7.5 3.0");
  expect_output("printf '1,5\\n2,5' > a.csv; gpuprim reduce a.csv --axis 0 --type i8", "3 10");
  expect_error("gpuprim scan a.csv", 1, "two columns, or one with decimal commas");
  expect_error("printf '1,2,3\\n4,,6' > a.csv; gpuprim scan a.csv", 1, "a.csv:2: a cell is empty");
  expect_error("printf '1,2,\\n4,5,\\n' > a.csv; gpuprim scan a.csv", 1, "a.csv:1: a cell is empty");
  expect_error("printf '1\\t2\\n\\t5' > a.tsv; gpuprim scan a.tsv", 1, "a.tsv:2: a cell is empty");
  expect_error("printf '1\\n2,5' > a.csv; gpuprim scan a.csv", 1, "a.csv:2: this line has another count");
  expect_error("printf '1,5;2,5' > a.csv; gpuprim scan a.csv", 1, "'5;2' is not a number: put commas");
  expect_error("printf '1 234' > a.tsv; gpuprim scan a.tsv", 1, "'1 234' is not a number: put tabs");
  expect_error("printf '1\\t2\\t3\\n4\\t\\t6\\n' | gpuprim scan", 1, "standard input:2: a cell is empty");
  expect_output("printf '1\\t2\\t\\n3\\t\\n' | gpuprim scan; printf '1\\t\\t2\\n30\\t4' | gpuprim reduce", "1 3 6 37");
  expect_error("echo 1 '#N/A' | gpuprim scan", 1, "write nan or a number for a missing value");
  expect_error("printf 'a,b\\n1,2' > a.csv; gpuprim scan a.csv", 1, "header");
}

Test(text, a_finite_number_never_becomes_infinite) {
  expect_error("echo 1e999 | gpuprim scan", 1, "1e999 does not fit in f64");
  expect_error("echo 1e39 | gpuprim scan --type f32", 1, "1e39 does not fit in f32");
  expect_error("echo 65520 | gpuprim scan --type f16", 1, "65520 does not fit in f16");
}

Test(text, what_is_not_a_number_gets_its_file_line_value_and_fix) {
  expect_error("printf '1\\r\\n\\r\\n2,5\\r\\n' > in; gpuprim scan in", 1,
               "in:3: '2,5' is not a number: put white space");
  expect_error("printf '1\\r2\\r3;4' > in; gpuprim scan in", 1, "in:3: '3;4' is not a number: put white space");
  expect_error("printf 'price\\n1' > in; gpuprim scan in", 1,
               "in:1: 'price' is not a number: if this line is a header");
  expect_error("printf '\\xff\\xfe1\\0\\n\\0' | gpuprim scan", 1, "UTF-16");
  expect_error("printf '1\\0\\n\\0' | gpuprim scan", 1, "UTF-16");
  expect_error("echo '[1 2]' | gpuprim scan", 1, "remove the quotes or brackets");
  expect_error("printf '\\x93NUMPY' | gpuprim scan", 1, "is not a NumPy array file");
  expect_error("echo 1 0x10 | gpuprim scan", 1, "'0x10' is not a number");
  expect_error("echo 1 - | gpuprim scan", 1, "'-' is not a number");
  expect_error("printf '0.%05000d' 1 | gpuprim scan", 1, "000...' is not a number");
}

Test(text, archives_and_words_for_truth_are_named) {
  expect_error("printf 'PK\\3\\4\\24\\0' > a.npz; gpuprim scan a.npz", 1, "zip or .npz archive");
  expect_error("printf '\\37\\213\\10\\0' | gpuprim scan", 1, "gunzip");
  expect_error("echo True False | gpuprim scan", 1, "write 1 for true");
  expect_error("seq 3 | gpuprim scan -o out.npz", 1, "name it .npy");
}

Test(text, what_comes_from_a_file_stays_text) {
  expect_error("printf '1 \\e[2J\\xc2\\x9b\\xffé' | gpuprim scan", 1, "'\\x1b[2J\\xc2\\x9b\\xffé'");
  expect_error("gpuprim scan $'\\e[2J'", 1, "cannot read \\x1b[2J: No such file");
}

static void expect_round_trip(gpuprim_type type, uint64_t bits) {
  char text[NUMBER_TEXT_BYTES];
  uint64_t again = 0;
  number_format(&bits, type, text);
  if (strcmp(text, "nan") != 0 && (number_parse(text, type, &again) != NUMBER_OK || again != bits))
    cr_assert_fail("%s %#lx came back from %s as %#lx", gpuprim_type_name(type), bits, text, again);
}

Test(text, floats_read_back_with_the_same_bits) {
  uint64_t random = 1;
  for (uint64_t bits = 0; bits < 1 << 16; bits++) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    expect_round_trip(GPUPRIM_F16, bits);
    expect_round_trip(GPUPRIM_BF16, bits);
    expect_round_trip(GPUPRIM_F32, random >> 32);
    expect_round_trip(GPUPRIM_F64, random);
  }
}

Test(text, short_floats_round_to_the_nearest_and_ties_to_even) {
  static const struct {
    const char *text;
    gpuprim_type type;
    uint16_t bits;
  } cases[] = {{"1", GPUPRIM_F16, 0x3c00},
               {"-0", GPUPRIM_F16, 0x8000},
               {"65519", GPUPRIM_F16, 0x7bff},
               {"2049", GPUPRIM_F16, 0x6800},
               {"2051", GPUPRIM_F16, 0x6802},
               {"6e-8", GPUPRIM_F16, 0x0001},
               {"2e-8", GPUPRIM_F16, 0},
               {"-inf", GPUPRIM_F16, 0xfc00},
               {"nan", GPUPRIM_F16, 0x7e00},
               {"3.14159", GPUPRIM_BF16, 0x4049},
               {"255.9", GPUPRIM_BF16, 0x4380},
               {"inf", GPUPRIM_BF16, 0x7f80},
               /* As doubles these would be ties. */
               {"2049.00000000000000000001", GPUPRIM_F16, 0x6801},
               {"-2050.99999999999999999999", GPUPRIM_F16, 0xe801},
               {"65519.99999999999999999999", GPUPRIM_F16, 0x7bff},
               {"257.00000000000000000001", GPUPRIM_BF16, 0x4381},
               {"-1e-400", GPUPRIM_F16, 0x8000}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    uint16_t bits = 0;
    cr_expect(number_parse(cases[i].text, cases[i].type, &bits) == NUMBER_OK && bits == cases[i].bits, "%s gave %#x",
              cases[i].text, bits);
  }
}
