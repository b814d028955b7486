/* The command line and the mistakes. tests/client/python/test_eval.py compares the values with NumPy's. */
#include "tests/client/cli/shell.h"

static void start(void) {
  shell_enter();
  write_text("q.txt", "10 30 20\n");
  write_text("p.txt", "1.5 2.5 4\n");
  write_text("m.csv", "1,2,3\n4,5,6\n");
}

TestSuite(eval, .init = start, .fini = shell_leave, .timeout = 120);

Test(eval, inputs_are_files_names_numbers_and_standard_input) {
  expect_output("gpuprim put prices p.txt; gpuprim convert q.txt -o q.npy;"
                "gpuprim eval 'sum(where(q < 24, p * d, 0))' q=q.npy p=@prices d=0.5",
                "2.75");
  expect_output("seq 3 | gpuprim eval 'where(b, x * n, 0)' x=- n=-2 b=True", "-2 -4 -6");
  expect_output("echo 7 > 5; gpuprim eval 'x + y' x=./5 y=5", "12");
  expect_output("gpuprim eval 'größe + e' größe=q.txt e=1", "11 31 21");
  expect_output("gpuprim eval 'n + 0' n=18446744073709551615", "18446744073709551615");
}

Test(eval, results_go_to_files_and_names_and_may_replace_an_input) {
  expect_output("gpuprim eval 'q * 2' q=q.txt -o q.txt; cat q.txt", "20 60 40");
  expect_output("gpuprim put m m.csv; gpuprim eval 'm.T' m=@m -o @m; gpuprim get m -o t.csv; cat t.csv",
                "1, 4 2, 5 3, 6");
  expect_output("gpuprim eval 'min(p), max(p)' p=p.txt", "1.5 4.0");
  expect_output("gpuprim eval 'histogram(p, 2, (0, 4))' p=p.txt -o n.txt -o @edges; cat n.txt; gpuprim get edges",
                "1 2 0.0 2.0 4.0");
  expect_output("gpuprim eval 'p[p > 2]' p=p.txt -o @some; gpuprim get some", "2.5 4.0");
  expect_output("gpuprim eval 'p[p > 9]' p=p.txt -o none.npy; gpuprim eval 'x.size' x=none.npy", "0");
  expect_error("gpuprim eval 'p, p' p=p.txt -o one.txt", 1, "gives 2 results, but -o names 1");
}

Test(eval, a_failure_leaves_the_output_as_it_was) {
  expect_error("gpuprim eval 'bincount(q - 20)' q=q.txt -o p.txt", 1, "bincount(q - 20)\n  ^~~~~~~~\n");
  expect_error("gpuprim eval 'p[q]' q=q.txt p=p.txt -o p.txt", 1, "p[q]\n    ^");
  expect_output("cat p.txt; ls -A | grep -c gpuprim- || true", "1.5 2.5 4 0");
}

Test(eval, a_type_is_for_all_text_and_raw_files_or_for_one_input) {
  expect_output("gpuprim convert q.txt -o q.npy; gpuprim eval 'a * a, b * b' a=q.txt b=q.npy --type u8",
                "100 132 144 100 900 400");
  expect_output("gpuprim eval 'f32(p)' p=p.txt -o p.bin; gpuprim eval 'p + q' p=p.bin q=q.txt --type p=f32",
                "11.5 32.5 24.0");
  expect_output("gpuprim eval 's / 3' s=1 --type s=f32", "0.33333334");
  expect_error("gpuprim eval q q=q.npy --type q=f32", 1, "write q.astype(f32)");
  expect_error("gpuprim eval q q=q.txt --type x=f32", 2, "'x', which is no input");
}

Test(eval, a_product_of_halves_is_rounded_once) {
  expect_output("gpuprim eval 'f16([300, 300, 1]) @ f16([300, -300, 2])'", "2.0");
}

Test(eval, an_expression_may_start_with_a_minus_sign) {
  expect_output("gpuprim eval -q q=q.txt", "-10 -30 -20");
  expect_output("gpuprim eval -o out.txt --type i8 '-o * 2' o=1; cat out.txt", "-2");
  expect_output("gpuprim eval -oout.txt '1 + q' q=2; cat out.txt", "3");
}

Test(eval, values_get_names_on_lines_with_comments) {
  expect_output("gpuprim eval 'mean = mean(q); q - mean' q=q.txt", "-10.0 10.0 0.0");
  expect_output("gpuprim eval $'a, b = q[0], (q[1] +\\r\\n 1) # two\\r\\n\\r\\na * \\\\\\n b;' q=q.txt", "310");
}

Test(eval, random_numbers_repeat_only_with_a_seed) {
  expect_output("gpuprim eval 'r = np.random.default_rng(7); r.random(2), r.random(2)' > a;"
                "gpuprim eval 'random.seed(7); random.rand(4)' | cmp - a; sort -u a | wc -l",
                "4");
  expect_output("for i in 1 2; do gpuprim eval 'random.integers(2**62)'; done | uniq | wc -l", "2");
}

Test(eval, explain_shows_one_pass_for_a_filtered_sum) {
  expect_output("gpuprim eval --explain 'sum(where(q < 24, p * p, 0))' q=q.txt p=p.txt | cut -d : -f 1,2",
                "pass 1: reduce of 3 elements, reads 48 bytes, writes 8");
  expect_output("gpuprim eval --explain 'sort(-q) * 2' q=q.txt -o r.txt | cut -d ' ' -f 3; cat r.txt",
                "map sort map -60 -40 -20");
}

Test(eval, a_named_value_is_not_stored_for_its_name) {
  expect_output("gpuprim eval --explain 'y = exp(p); sum(y) + max(y)' p=p.txt | cut -d : -f 1,2",
                "pass 1: reduce of 3 elements, reads 24 bytes, writes 8");
  expect_output("gpuprim eval --explain m.T m=m.csv", "no pass: there is nothing to compute");
}

Test(eval, a_mistake_gets_a_caret_under_its_place) {
  cr_expect_str_eq(shell("gpuprim eval 'sum(where(q < 24, pric * 2, 0))' q=q.txt price=p.txt || true").err,
                   "gpuprim: 'pric' has no value: give it after the expression, as pric=FILE; did you mean 'price'?\n"
                   "  sum(where(q < 24, pric * 2, 0))\n"
                   "                    ^~~~\n");
  expect_error("gpuprim eval $'a = m.T\\n\\tq + a\\n' q=q.txt m=m.csv", 1, "\n   q + a\n     ^\n");
  expect_error("LC_ALL=C.UTF-8 gpuprim eval '重さ − 1' 重さ=1", 2, "\n  重さ − 1\n       ^\n");
  expect_error("LC_ALL=C gpuprim eval 'é ?' é=1", 2, "\n  \\xc3\\xa9 ?\n           ^\n");
  expect_error("gpuprim eval 'nanmean(q, axis=3)' q=q.txt", 1, "\n  nanmean(q, axis=3)\n                  ^\n");
}

struct mistake {
  const char *formula, *cause;
};

/* The inputs are used in a first line, so that each formula may leave any out. */
static void expect_mistakes(const struct mistake *mistake, int status) {
  for (; mistake->formula; mistake++) {
    write_text("formula", mistake->formula);
    expect_error("gpuprim eval \"all = q, p, m; $(<formula)\" q=q.txt p=p.txt m=m.csv", status, mistake->cause);
  }
}

Test(eval, wrong_syntax_and_names_are_wrong_usage) {
  expect_mistakes((const struct mistake[]){{"q < 24 & p > 0", "'&' binds tighter"},
                                           {"1 < q < 24", "cannot be chained"},
                                           {"q < 1 and p > 0", "write &"},
                                           {"(q < 1) or (p > 0)", "write |"},
                                           {"(q < 1) && (p > 0)", "write &"},
                                           {"not q", "write ~"},
                                           {"p if q else 0", "where(condition"},
                                           {"‘q + 1’", "typographic quote"},
                                           {"q – 1", "typographic dash"},
                                           {"q\u00a0+ 1", "special kind of space"},
                                           {"q × 2", "write *"},
                                           {"sum(q", "never closed"},
                                           {"sum(q))", "closes nothing"},
                                           {"q +", "a value is missing"},
                                           {"q p", "an operator is missing"},
                                           {"2q", "2 * x"},
                                           {"1j", "no complex numbers"},
                                           {"1e999", "does not fit"},
                                           {"where(q[0] = 1, 2, 3)", "write =="},
                                           {"q = 1", "there is no result"},
                                           {"q; p", "only the last value"},
                                           {"q += 1; q", "not changed in place"},
                                           {"q[0] = 1; q", "not changed in place"},
                                           {"@prices * 2", "x=@NAME"},
                                           {"sqr(q)", "did you mean 'sqrt'"},
                                           {"NaN", "did you mean 'nan'"},
                                           {"y = y + 1; y", "'y' has no value"},
                                           {0}},
                  2);
  expect_error("gpuprim eval q q=q.txt p=missing.txt", 2, "does not use the input 'p'");
  expect_error("gpuprim eval q q=q.txt q=p.txt", 2, "given twice");
  expect_error("gpuprim eval 'a + b' a=- b=-", 2, "only one input can be standard input");
  expect_error("gpuprim eval q + 1 q=q.txt", 2, "in 'plain quotes'");
  expect_error("gpuprim eval q 2q=q.txt", 2, "cannot be the name");
  expect_error("gpuprim eval ' '", 2, "empty");
  expect_error("gpuprim eval", 2, "needs an expression");
}

Test(eval, wrong_shapes_types_and_arguments_name_their_cause) {
  expect_mistakes((const struct mistake[]){{"q + m.T", "(3, 2)"},
                                           {"p & 1", "f64"},
                                           {"p ^ 2", "write ** for a power"},
                                           {"u8(q) + 300", "300"},
                                           {"array([1, 300], u8)", "300"},
                                           {"(p > 0) & q < 24", "'&' binds tighter"},
                                           {"max(q, 0)", "write maximum(a, b)"},
                                           {"q ** -1", "no negative powers"},
                                           {"1 / 0", "divides by zero"},
                                           {"q * 10**20", "does not fit in 64 bits"},
                                           {"[1, 2] * 2", "write array([...])"},
                                           {"array([[1], [2, 3]])", "differ in length"},
                                           {"sum(m, axis=2)", "no axis 2"},
                                           {"sum(m, axis=(0, -2))", "given twice"},
                                           {"sum(m, axes=0)", "did you mean 'axis'"},
                                           {"sum(m, axis=0.5)", "a whole number is needed"},
                                           {"sum(axis=0, m)", "cannot follow"},
                                           {"exp(p, p)", "an argument too many"},
                                           {"where(q > 0, 1)", "needs its argument 'y'"},
                                           {"m.mena()", "did you mean 'mean'"},
                                           {"np.sqr(q)", "did you mean 'sqrt'"},
                                           {"m.sum", "call it"},
                                           {"q.astype('flaot32')", "did you mean 'float32'"},
                                           {"q.astype('i8')", "write int64 or int8"},
                                           {"q[0, 0]", "an index too many"},
                                           {"q[p]", "an array of integers"},
                                           {"m @ m", "rows of 3"},
                                           {"min(q[:0])", "min"},
                                           {"arange(inf)", "no end"},
                                           {"histogram(p / 0)", "give a finite range"},
                                           {0}},
                  1);
  expect_error("printf '1 2\\n3\\n' | gpuprim eval 'x.sum(0)' x=-", 1, "input:2: this line holds another count");
}

Test(eval, limits_are_refused_and_long_chains_are_not) {
  expect_error("gpuprim eval \"$(printf '(%.0s' {1..60000})\"", 2, "nested more than 200 deep");
  expect_error("gpuprim eval \"1$(printf '**-1%.0s' {1..10000})\"", 2, "nested more than 200 deep");
  expect_error("gpuprim eval \"1$(printf '+1%.0s' {1..40000})\"", 2, "longer than 65536 bytes");
  expect_error("gpuprim eval '9**9**9'", 1, "too large");
  expect_error("gpuprim eval \"a = 1; $(printf 'a = [a,a,a,a,a,a,a,a,a,a];%.0s' {1..8}) a\"", 1, "a list has at most");
  expect_error("gpuprim eval \"a = [$(printf '1,%.0s' {1..9000})]; $(printf 'a = a[:];%.0s' {1..3000}) 1\"", 1,
               "over 256 MiB");
  expect_error("gpuprim eval 'ones(10**15)'", 1, "limit");
  expect_output("gpuprim eval \"q$(printf '+q%.0s' {1..29999})\" q=q.txt", "300000 900000 600000");
  expect_output("gpuprim eval \"$(printf 'q = (q + q) // 2;%.0s' {1..500}) q\" q=q.txt", "10 30 20");
}
