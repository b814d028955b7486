#include "kernels/lang/lang.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(lang_compile, .timeout = 60);

#define TEAMS "teams (int i = 0; i < n; i++) "
#define THREADS "threads (int j = 0; j < n; j++) "
#define START "kernel void f(int n, float s, const int in[n], int a[n], int m[n][n]) {\n"

static struct error refusal(const char *source, size_t source_bytes, const char *name) {
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_assert_neq(lang_compile(source, source_bytes, name, "k.c", &kernel, &error), GPUPRIM_OK, "%.200s", source);
  cr_assert_null(kernel);
  return error;
}

static void assert_refused(const char *source, gpuprim_status status, const char *words) {
  const struct error error = refusal(source, strlen(source), NULL);
  cr_expect(error.status == status && strstr(error.message, words), "%.200s\n%s", source, error.message);
}

static struct lang_kernel *compile(const char *source, const char *name) {
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_assert_eq(lang_compile(source, strlen(source), name, "k.c", &kernel, &error), GPUPRIM_OK, "%s", error.message);
  return kernel;
}

static char *program_of(const char *source, enum lang_target target) {
  struct lang_kernel *kernel = compile(source, NULL);
  struct error error;
  char *text = NULL;
  size_t size_bytes = 0;
  FILE *out = open_memstream(&text, &size_bytes);
  cr_assert_eq(lang_emit(kernel, 0, target, out, &error), GPUPRIM_OK);
  fclose(out);
  lang_free(kernel);
  return text;
}

Test(lang_compile, an_error_gives_line_and_column_and_shows_the_line_however_the_file_was_saved) {
  static const char *const sources[] = {
      "kernel void f(void) {\n int x = /* é */ y;\n}\n",
      "\xef\xbb\xbfkernel void f(void) {\r\n\tint x = /* é */ y;\r\n}",
      "kernel void f(void) { // old\r int x = /* é */ y;\r}",
  };
  for (size_t i = 0; i < COUNT(sources); i++)
    cr_expect_str_eq(refusal(sources[i], strlen(sources[i]), NULL).message,
                     "k.c:2:18: 'y' is not declared\n int x = /* é */ y;\n                 ^");
}

Test(lang_compile, a_statement_outside_the_language_is_refused_with_what_to_write) {
  static const char *const cases[][2] = {
      {"int *p;", "no pointers"},
      {"a[0] = *in;", "no pointers"},
      {"a[0] = n.x;", "no structures"},
      {"int t[n];", "must be a positive integer constant"},
      {"int t[0];", "must be a positive integer constant"},
      {"int t[];", "needs its extent"},
      {"int t[2] = {1, 2, 3};", "no room for this value"},
      {"int t[2] = {t[1]};", "its own initial value"},
      {"static int t;", "add const"},
      {"static const int t[] = {n};", "made of constants"},
      {"const int t[] = {1}; t[0] = 2;", "declared const"},
      {"int g(int x) { return x; }", "move it above"},
      {"switch (s) {}", "needs an integer"},
      {"switch (n) { case n:; }", "made of integer constants"},
      {"switch (n) { case 1: case 4294967297:; }", "already has a case of this value"},
      {"switch (n) { default:; case 1: default:; }", "already has a default"},
      {"switch (n) { a[0] = 1; }", "expected 'case' or 'default'"},
      {"switch (n) { case 0: if (s) { case 1:; } }", "directly in the braces of its switch"},
      {"int x; switch (n) { case 0:; int x; case 1: x = 1; }", "'x' is declared under an earlier case"},
      {"switch (n) { case 0: continue; }", "continue must be in a loop"},
      {"switch (n) { case 0: forall (int i = 0; i < n; i++) break; }", "write continue"},
      {"typedef int row[3];", "names a scalar type"},
      {"typedef const int fixed; fixed x = 1; x++;", "declared const"},
      {"typedef int whole; a[0] = whole;", "expected an expression"},
      {"for (int t = 0; t < n; t++) forall (int i = 0; i < n; i++) t++;", "cannot assign its index or a local"},
      {"scan_sum(n, a);", "put it in a teams loop"},
      {TEAMS "scan_sum(n, a);", "needs a shared array"},
      {TEAMS "{ shared int t[2][2]; scan_sum(n, t); }", "an array of 1 dimension"},
      {TEAMS "{ shared float t; atomic_or(t, 1); }", "needs an integer"},
      {"forall (int i = 0; i < atomic_add(a[0], 1); i++) {}", "can neither assign"},
      {"goto end;", "write if, break or continue"},
      {"threads (int i = 0; i < n; i++) {}", "must stand in a teams loop"},
      {"shared int t;", "declare it in a teams loop"},
      {"barrier();", "put it in a teams loop"},
      {TEAMS "{ shared int t = 1; }", "starts at zero"},
      {TEAMS THREADS "barrier();", "between two threads loops"},
      {TEAMS THREADS "{ shared int t; }", "outside its threads loops"},
      {TEAMS THREADS TEAMS ";", "cannot stand in a threads loop"},
      {TEAMS THREADS THREADS THREADS THREADS ";", "at most 3 threads loops"},
      {TEAMS "forall (int j = 0; j < n; j++) {}", "write threads"},
      {TEAMS "{ int t[2]; " THREADS "t[0] = 1; }", "make it shared"},
      {TEAMS THREADS "break;", "write continue"},
      {TEAMS THREADS "reduce_sum(a[j], 1);", "write atomic_add"},
      {TEAMS THREADS "reduce_sum(a[in[0]], 1);", "write atomic_add"},
      {TEAMS "{ shared int t; " THREADS "reduce_sum(t, t); }", "ready only when the nest has ended"},
      {"forall (int i = 0; i < n; i++) reduce_sum(a[i], 1);", "write atomic_add"},
      {"forall (int i = 0; i < n; i++) { reduce_sum(a[0], 1); reduce_max(a[0], i); }", "ready only when"},
      {"int sum = 0; reduce_sum(sum, 1);", "as in reduce_sum(a[0], v)"},
      {"atomic_add(&a[0], 1);", "leave the & out"},
      {"atomic_add(in[0], 1);", "declared const"},
      {"a[0] = reduce_sum(a[1], 1);", "returns nothing"},
      {TEAMS "{ shared short t; atomic_max(t, 1); }", "32 or 64 bits"},
      {"a[0] = min(n, 1);", "write fmin"},
      {"a[0] = helper(n);", "'helper' is not a function that kernels have"},
      {"f();", "cannot call a kernel"},
      {"printf(\"x\");", "build the file as serial C"},
      {"a[0] = \"x\"[0];", "no strings"},
      {"long double x;", "write double"},
      {"short long x;", "do not make a type"},
      {"unsigned float x;", "do not make a type"},
      {"int for;", "'for' is reserved"},
      {"int n;", "'n' is already declared"},
      {"int x = x + 1;", "its own initial value"},
      {"{ int x; } a[0] = x;", "'x' is not declared"},
      {"in[0] = 1;", "declared const"},
      {"n++;", "copy it to a local"},
      {"n + 1 = 2;", "can be assigned"},
      {"a[s] = 1;", "must be an integer"},
      {"m[0] = 1;", "'m' has 2 dimensions"},
      {"a[0][0] = 1;", "'a' has 1 dimension,"},
      {"a[0] = s % 2;", "write fmod"},
      {"a[0] = ~s;", "needs an integer"},
      {"a[0] = pow(s);", "pow takes 2 arguments"},
      {"a[0] = sqrt(s, s);", "sqrt takes 1 argument"},
      {"a[0] = 09;", "is not a number"},
      {"a[0] = 1f;", "is not a number"},
      {"a[0] = 18446744073709551616;", "too large"},
      {"a[0] = 9223372036854775808;", "add the suffix u"},
      {"a[0] = 1e39f;", "too large"},
      {"a[0] = 'ab';", "holds one byte"},
      {"a[0] = 'a;", "never ends"},
      {"a[0] = \xe2\x88\x92 1;", "stray byte 0xe2"},
      {"a[0] = 1", "expected ';' before '}'"},
      {"a[0] = 1 /* one */\n\na[1] = 2;", "k.c:2:9: expected ';' before 'a'"},
      {"uint x = 1;", "'uint' is not a type that kernels have"},
      {"a[0] = n[0];", "'n' is a scalar"},
      {"a[0] = n ** 2;", "pow(x, y)"},
      {"(void)in;", "no cast to void"},
      {"assert(n);", "write an if"},
      {"memset(a, 0, n);", "write a loop"},
      {"if (n) {", "expected '}', but the file ends"},
      {"/* ", "comment never ends"},
      {"break;", "must be in a loop"},
      {"return 1;", "returns no value"},
      {"enum { K = n };", "integer constants"},
      {"int sum = 0; forall (int i = 0; i < n; i++) sum += i;", "a local from outside it"},
      {"forall (int i = 0; i < n; i++) i++;", "cannot assign its index"},
      {"forall (int i = 0; i < n; i++) break;", "write continue"},
      {"forall (int i = 0; i < n; i++) while (n) return;", "write continue"},
      {"forall (int i = n; i > 0; i--) {}", "counts up"},
      {"forall (int i = 0; i < s; i++) {}", "counts up to an integer"},
      {"forall (int i = 1; i < n; i *= 2) {}", "counts up"},
      {"forall (int i = 0; i < n; i += 0) {}", "must be positive"},
      {"forall (int i = 0; i < n - i; i++) {}", "computed once"},
      {"forall (int i = 0; i < a[0]++; i++) {}", "computed once"},
      {"forall (int i = 0; i < n; i++) forall (int j = 0; j < n; j++) forall (int k = 0; k < n; k++)"
       "forall (int l = 0; l < n; l++) {}",
       "make this one a plain for"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    char source[512];
    snprintf(source, sizeof source, START "%s\n}", cases[i][0]);
    assert_refused(source, GPUPRIM_COMPILE_ERROR, cases[i][1]);
  }
}

Test(lang_compile, a_file_outside_the_language_is_refused_with_what_to_write) {
  static const char *const cases[][2] = {
      {"", "holds no kernel"},
      {"\xff\xfek", "save it as UTF-8"},
      {"#include <stdio.h>\n", "<gpuprim/kernel.h>"},
      {"#include \"mine.h\"\n", "may include only"},
      {"#ifdef X\n", "only #include and #define"},
      {"#define F(x, x) x\n", "expected a new name"},
      {"#define F(...) 1\n", "a fixed list of parameters"},
      {"#define F(x y) 1\n", "expected ',' or ')'"},
      {"#define F(x) x ## 1\n", "neither quote nor paste"},
      {"#define F(x) x\nenum { A = F(1, 2) };", "F takes 1 argument"},
      {"#define F(x, y) x\nenum { A = F((1, 2)) };", "F takes 2 arguments"},
      {"#define F() 1\nenum { A = F(1) };", "F takes 0 arguments"},
      {"#define F(x) x\nenum { A = F(1 };", "never end"},
      {"#define F(x) F(x)\nenum { A = F(1) };", "'F' is not a function"},
      {"#define F(x) x\n#define OPEN F(\nenum { A = F(OPEN) 1) };", "never end"},
      {"#define N 1\n#define N 2\n", "already defined"},
      {"#define N N\nkernel void f(int a[N]) {}", "k.c:2:21: 'N' is not declared"},
      {"float twice(float x) { return 2 * x; }", "start one with 'kernel void'"},
      {"int n = 4;", "declare this 'static const'"},
      {"int g(int x) { return g(x); }", "cannot call itself"},
      {"int g(int x);", "leave prototypes out"},
      {"int g(int x) { x++; }", "must return a value"},
      {"void g(int x) { return x; }", "returns no value"},
      {"int g(void) { return n; } kernel void f(int n) { g(); }", "'n' is not declared"},
      {"void g(int x) {} kernel void f(int n) { g(n, n); }", "g takes 1 argument"},
      {"void g(int x) {} kernel void f(int n) { int x = g(n); }", "returns nothing"},
      {"void g(int a[]) {} kernel void f(int n) { g(n + 1); }", "must be an array of 1 dimension"},
      {"void g(int a[]) {} kernel void f(long a[1]) { g(a); }", "takes one of i32"},
      {"void g(int a[]) {} kernel void f(const int a[1]) { g(a); }", "parameter const too"},
      {"void g(const int a[]) { a[0] = 1; }", "declared const"},
      {"void g(int a[][3]) {} kernel void f(int a[1][4]) { g(a); }", "another length"},
      {"int g(int n) { return n; } kernel void f(int n, int a[g(n)]) {}", "cannot call a function"},
      {"void g(void) { barrier(); } kernel void f(void) { g(); }", "put it in a teams loop"},
      {"void g(void) { forall (int i = 0; i < 1; i++) {} } int h(void) { g(); return 1; }", "that returns a value"},
      {"kernel int f(void) {}", "returns void"},
      {"kernel void f(float *a) {}", "'float a[n]'"},
      {"kernel void f(float a[]) {}", "needs its extent"},
      {"kernel void f(float a[n], int n) {}", "'n' is not declared; put a scalar before"},
      {"kernel void f(half a[1]) {}", "'half' is not a type that kernels have"},
      {"kernel void f(void);", "leave prototypes out"},
      {"kernel void f(void) {} int main() {}", "keep main in another file"},
      {"#define N 1 \\ \n + 2\n", "not even a space"},
      {"kernel void f(float s, float a[s]) {}", "an extent must be"},
      {"kernel void f(int n[1], float a[n[0]]) {}", "an extent must be"},
      {"kernel void f(int a[a]) {}", "its own"},
      {"kernel void f(int a[1][1][1][1][1][1][1]) {}", "at most 6 dimensions"},
      {"kernel void f(void) {} kernel void f(void) {}", "already declared"},
      {"kernel void f(void) {} kernel void g(void) {}", "name one of them: f, g"},
  };
  for (size_t i = 0; i < COUNT(cases); i++)
    assert_refused(cases[i][0], GPUPRIM_COMPILE_ERROR, cases[i][1]);
  cr_expect(strstr(refusal("kernel\0void", 11, NULL).message, "k.c:1:7: the file holds a zero byte"));
  cr_expect(strstr(refusal(START "}", sizeof START, "g").message, "no kernel is called 'g'; the file holds f"));
}

Test(lang_compile, past_a_limit_the_refusal_names_it) {
  /* Each piece may print its number, and the one before. */
  static const struct {
    const char *start, *piece;
    int count;
    const char *end, *words;
  } cases[] = {
      {"", " ", LIMIT_SOURCE_BYTES + 1, "", "the limit is 65536"},
      {START, "(", 60000, "", "in one another"},
      {START, "{", 60000, "", "in one another"},
      {START, "!", 60000, "", "in one another"},
      {START, "a[", 30000, "", "in one another"},
      {START, "n?n:", 15000, "", "in one another"},
      {START "int x;", "x=", 30000, "", "in one another"},
      {START, "if(n);else ", 5000, "", "in one another"},
      {START, "n+", 30000, "", "in a chain"},
      {START, "n&&", 20000, "", "in a chain"},
      {START, "n,", 30000, "", "in a chain"},
      {START, "n;", 30000, "", "operations in a kernel"},
      {START, "int x%d;", 2000, "", "variables in a kernel"},
      {START, "forall (int i = 0; i < n; i++) {}", 17, "}", "more than 16 nests"},
      {START TEAMS "{", "shared double t%d[100];", 61, "", "bytes of shared memory"},
      {START, "double t%d[100];", 6, "", "bytes of local arrays"},
      {START, "const double t%d[1000] = {1};", 9, "", "bytes of constant arrays"},
      {START "char t", "[65536]", 6, ";", "elements in an array"},
      {START TEAMS "{", "reduce_sum(a[%d], 1);", 9, "}}", "more than 8 reductions"},
      {START TEAMS "{", THREADS "reduce_sum(a[i + %d], 1);", 65, "}}", "more than 64 reductions"},
      {"int g0(void) { return 1; }", "int g%1$d(void) { return g%2$d() + g%2$d(); }", 60, "", "macros and calls"},
      {"int g0(void) { return 1; }", "int g%d(void) { return g%d(); }", 200, "", "in one another"},
      {START, "x", 256, "", "bytes in a name"},
      {"kernel void f(", "int x%d,", 33, "", "more than 32 parameters"},
      {"#define M0\n", "#define M%1$d M%2$d M%2$d\n", 60, "M60", "once macros and calls are expanded"},
      {"#define M0\n", "#define M%d M%d\n", 200, "M200", "macros in one another"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    char *source = NULL;
    size_t size_bytes = 0;
    FILE *out = open_memstream(&source, &size_bytes);
    fputs(cases[i].start, out);
    for (int piece = 1; piece <= cases[i].count; piece++)
      fprintf(out, cases[i].piece, piece, piece - 1);
    fputs(cases[i].end, out);
    fclose(out);
    assert_refused(source, GPUPRIM_LIMIT, cases[i].words);
    free(source);
  }
}

Test(lang_compile, names_that_differ_only_in_length_or_in_one_byte_are_told_apart) {
  lang_free(
      compile(";;kernel void f(int x, int xx, int xy, int yx, int fo, int fork, int a[x][xx][xy + yx]) {};", NULL));
  assert_refused("kernel void f(int xx, int a[x]) {}", GPUPRIM_COMPILE_ERROR, "'x' is not declared");
}

Test(lang_compile, the_signature_describes_types_and_extents) {
  struct lang_kernel *kernel = compile("enum { K = 4 };\nkernel void other(void) {}\n"
                                       "kernel void f(unsigned short h, size_t w, const char a[ 2 * (w +\n 3) ][K],"
                                       "              bool b[h * w][10 - h], int c[1]) { b[0][0] = c[0]; }",
                                       "f");
  const struct lang_signature *signature = lang_signature(kernel);
  const struct lang_parameter *h = signature->parameters, *w = h + 1, *a = h + 2, *b = h + 3;
  cr_expect_str_eq(signature->name, "f");
  cr_assert_eq(signature->parameter_count, 5);
  cr_expect(!signature->parameters[4].writable, "c is only read, though it is not const");
  cr_expect(!strcmp(h->name, "h") && h->type == GPUPRIM_U16 && !h->rank && !h->writable && w->type == GPUPRIM_U64);
  cr_expect(a->type == GPUPRIM_I8 && a->rank == 2 && !a->writable && b->type == GPUPRIM_BOOL && b->writable);
  cr_expect_str_eq(a->extents[0].text, "2 * (w + 3)");
  cr_expect(a->extents[0].parameter == 1 && a->extents[0].scale == 2 && a->extents[0].offset == 6);
  cr_expect(a->extents[1].parameter == -1 && b->extents[0].parameter == -1);
  cr_expect(b->extents[1].parameter == 0 && b->extents[1].scale == -1 && b->extents[1].offset == 10);
  lang_free(kernel);
}

Test(lang_compile, no_text_of_the_source_reaches_a_program) {
  for (enum lang_target target = LANG_C; target <= LANG_CUDA; target++) {
    char *program = program_of("#include <math.h>\n#define zebra1 \\\r\n 0x00FEED // zebra\nenum zebra2 { zebra3 };\n"
                               "kernel void zebra4(int zebra5, int zebra6[zebra5 /* zebra */]) {\n"
                               "  forall (int zebra7 = zebra3; zebra7 < zebra5; zebra7++) zebra6[zebra7] = zebra1;\n}",
                               target);
    cr_expect(strstr(program, "65261"));
    cr_expect(!strstr(program, "zebra") && !strstr(program, "FEED") && !strstr(program, "#include"));
    free(program);
  }
}

Test(lang_compile, gpu_to_gpu_forbids_contraction_and_allows_every_function) {
  struct lang_kernel *portable = compile(samples_text, "portable_math"), *other = compile(samples_text, "other_math");
  struct error error;
  uint64_t variant = 0;
  cr_expect(lang_variant(portable, GPUPRIM_GPU_TO_GPU, NULL, &variant, &error) == GPUPRIM_OK &&
            !lang_contracts(variant));
  cr_expect(lang_variant(other, GPUPRIM_DEFAULT_DETERMINISM, NULL, &variant, &error) == GPUPRIM_OK);
  cr_expect(lang_contracts(variant));
  cr_expect_eq(lang_variant(other, GPUPRIM_GPU_TO_GPU, NULL, &variant, &error), GPUPRIM_OK);
  lang_free(portable);
  lang_free(other);
}

Test(lang_compile, a_function_for_scans_is_the_last_or_the_named_one_and_has_only_scalars) {
  static const char file[] = "int twice(int x) { return 2 * x; }\n"
                             "int looping(int x) { while (x > 9) x /= 2; return x; }\n"
                             "int calling(int x) { return looping(x); }\n"
                             "int three(int x, int y, int z) { return x; }\n"
                             "double mixed(float a, long b) { return exp(a) + twice(b); }\n";
  struct lang_kernel *function = NULL;
  struct error error;
  cr_assert_eq(lang_compile_function(file, strlen(file), NULL, NULL, &function, &error), GPUPRIM_OK);
  const struct lang_signature *signature = lang_signature(function);
  cr_expect(signature->result == GPUPRIM_F64 && signature->parameter_count == 2);
  cr_expect(signature->parameters[0].type == GPUPRIM_F32 && signature->parameters[1].type == GPUPRIM_I64);
  lang_free(function);
  static const char *const cases[][2] = {
      {"looping", "no loops"}, {"calling", "no loops"}, {"three", "one or two"}, {"other", "holds twice, looping"}};
  for (size_t i = 0; i < COUNT(cases); i++) {
    cr_expect_eq(lang_compile_function(file, strlen(file), cases[i][0], NULL, &function, &error),
                 GPUPRIM_COMPILE_ERROR);
    cr_expect(strstr(error.message, cases[i][1]), "%s", error.message);
  }
}

Test(lang_compile, shared_memory_goes_without_zeros_only_if_no_thread_could_see_that) {
#define ALL "threads (int j = 0; j < 64; j++) "
#define FILL ALL "t[j / 8][j % 8] = 1;"
#define USE ALL "m[i][j] = t[in[j]][j / 8];"
  static const struct {
    const char *body;
    bool zeroed;
  } cases[] = {
      {FILL "barrier();" USE, false},
      {"for (int k = 0; k < n; k++) {" FILL "barrier();" USE "barrier(); }", false},
      {"threads (int y = 0; y < 8; y++) { const int z = 7 - y; for (int x = 7; x >= 0; x--) t[z][x] = 1; } "
       "barrier();" USE,
       false},
      {FILL USE, true},
      {FILL "if (n) barrier();" USE, true},
      {"if (n) " FILL "barrier();" USE, true},
      {"for (int k = 0; k < n; k++) {" FILL "barrier(); }" USE, true},
      {"for (int k = 0; k < in[0]; k++) {" FILL "barrier();" USE "}", true},
      {"threads (int j = 0; j < 63; j++) t[j / 8][j % 8] = 1; barrier();" USE, true},
      {"threads (int j = 0; j < n; j++) t[j / 8][j % 8] = 1; barrier();" USE, true},
      {ALL "t[j / 8][j % 7] = 1; barrier();" USE, true},
      {ALL "t[j / 8][j % 8] += 1; barrier();" USE, true},
      {ALL "t[j / 8][j % 8] = t[in[0]][0]; barrier();" USE, true},
      {ALL "if (n) t[j / 8][j % 8] = 1; barrier();" USE, true},
      {ALL "n && (t[j / 8][j % 8] = 1); barrier();" USE, true},
      {ALL "{ if (n) continue; t[j / 8][j % 8] = 1; } barrier();" USE, true},
      {ALL "{ while (in[0]) {} t[j / 8][j % 8] = 1; } barrier();" USE, true},
      {ALL "{ int k = j; k &= n; t[k / 8][k % 8] = 1; } barrier();" USE, true},
      {ALL "for (int k = 0; k < 0; k++) t[j / 8][j % 8] = 1; barrier();" USE, true},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    char source[512];
    snprintf(source, sizeof source, START TEAMS "{ shared int t[8][8]; %s } }", cases[i].body);
    char *program = program_of(source, LANG_CUDA);
    const char *proved = strstr(program, "run_phase0_proved");
    cr_expect_eq(strstr(proved, "ZERO(") != NULL, cases[i].zeroed, "%s", cases[i].body);
    cr_expect(strstr(strstr(program, "run_phase0_checked"), "ZERO("));
    free(program);
  }
}
