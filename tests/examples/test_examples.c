#include "tests/client/cli/shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

SHELL_SUITE(examples);

/* A plain serial reader: returns where the record that starts at `at` ends. */
static size_t end_of_record(const char *text, size_t size, size_t at) {
  while (at < size) {
    const char byte = text[at++];
    if (byte == '"')
      at = (size_t)((const char *)rawmemchr(text + at, '"') - text) + 1;
    else if (byte == '\r' || byte == '\n')
      return at + (byte == '\r' && text[at] == '\n');
  }
  return size;
}

/* Compares the offsets that csv_index finds in in.csv with the serial reader's, and returns the number of records. */
static size_t check_offsets(void) {
  size_t size, records = 0;
  char *text = read_file("in.csv", &size);
  const struct outcome got = shell("csv_index --offsets in.csv");
  cr_assert(got.status == 0, "%s", got.err);
  const char *line = got.out;
  for (size_t offset = 0;; offset = end_of_record(text, size, offset), records++) {
    char *end;
    if (strtoull(line, &end, 10) != offset || *end != '\n')
      cr_assert_fail("record %zu starts at %zu, not at %.12s", records, offset, line);
    line = end + 1;
    if (offset == size)
      break;
  }
  cr_assert(!*line, "there are offsets after the last: %.40s", line);
  free(text);
  return records;
}

Test(examples, prefix_sum_prints_the_running_sums) { expect_output("prefix_sum", "3 4 8 9 14"); }

/* Black and Scholes's formula gives 10.4506, and the estimate's standard error is 0.007. */
Test(examples, option_price_agrees_with_the_closed_form) {
  const struct outcome got = shell("option_price");
  cr_assert(got.status == 0, "%s", got.err);
  const double price = strtod(got.out, NULL);
  cr_expect(price > 10.42 && price < 10.48, "%s", got.out);
}

Test(examples, csv_index_agrees_with_a_serial_reader_on_a_real_file) {
  const char *packed = program_path("../share/oui.csv");
  cr_assert(!symlink(access(packed, R_OK) ? "/usr/share/ieee-data/oui.csv" : packed, "in.csv"));
  const size_t records = check_offsets();
  const size_t line_feeds = strtoull(shell("wc -l < in.csv").out, NULL, 10);
  cr_expect(records > 10000 && records <= line_feeds);
  if (line_feeds == 32543) /* Debian 12's edition */
    cr_expect_eq(records, 32531);

  char summary[32];
  snprintf(summary, sizeof summary, "%zu records", records);
  expect_output("csv_index in.csv | cut -d ' ' -f 1,2", summary);
}

Test(examples, csv_index_agrees_with_a_serial_reader_on_awkward_files) {
  static const struct {
    const char *text;
    size_t records;
  } cases[] = {{"", 0},       {"a", 1},
               {"\n\n", 2},   {"a,b\r\nc,\"d\r\ne\"\r\n", 2},
               {"a\rb\r", 2}, {"\357\273\277\"a\"\"\n\",b\n\"no last line end\"", 2}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_text("in.csv", cases[i].text);
    cr_expect_eq(check_offsets(), cases[i].records, "case %zu", i);
  }
}

Test(examples, csv_index_names_what_is_wrong_with_a_file) {
  write_text("in.csv", "a,b\nc,\"d\ne,f\n");
  expect_error("csv_index in.csv", 1, "in.csv: a quote is never closed, in record 2 (from byte 4)");
  write_file("in.csv", "\xff\xfe,\0\r\0\n\0", 8);
  expect_error("csv_index in.csv", 1, "in.csv is UTF-16");
  expect_error("csv_index missing.csv", 1, "missing.csv: No such file");
  expect_error("csv_index .", 1, "not a regular file");
  expect_error("csv_index", 2, "usage");
}
