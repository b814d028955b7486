#include "kernels/arithmetic/source.h"
#include "kernels/expression/expression.h"

#include <criterion/criterion.h>
#include <stdlib.h>

/* Whether cc finds nothing missing from what a program gets for `needs`. It must have `function`. */
static bool compiles(unsigned needs, const char *function) {
  FILE *compiler = popen("cc -fsyntax-only -Werror=implicit-function-declaration -x c - 2>/dev/null", "w");
  cr_assert_not_null(compiler);
  fputs("#define bool _Bool\n", compiler);
  arithmetic_emit(compiler);
  arithmetic_emit_functions(compiler, needs);
  fprintf(compiler, "void *wanted = %s;\n", function);
  return pclose(compiler) == 0;
}

Test(source, a_program_gets_all_that_its_function_calls) {
#define OF_ANY "f32"
#define OF_NUMBERS "f32"
#define OF_FLOATS "f64"
#define OF_INTEGERS "i32"
#define OF_BOOLS "u32"
#define OF_U64S "u64"
#define GIVING_SAME(takes) takes
#define GIVING_BOOL(takes) takes
#define GIVING_FLOAT(takes) "f32"
#define ROW(enumerator, name, arguments, takes, gives, cost) {#name, "fn_" #name "_" GIVING_##gives(OF_##takes)},
  static const char *const rows[][2] = {INSTRUCTION_FUNCTIONS(ROW){"lgamma", "fn_lgamma_f32"}};
  bool tried[sizeof rows / sizeof *rows] = {0};
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    const unsigned needs = arithmetic_needs(rows[i][0]);
    char functions[4096] = "0";
    size_t length = 1;
    for (size_t j = i; j < sizeof rows / sizeof *rows; j++)
      if (!tried[j] && arithmetic_needs(rows[j][0]) == needs) {
        length += (size_t)snprintf(functions + length, sizeof functions - length, ", *wanted%zu = %s", j, rows[j][1]);
        tried[j] = true;
      }
    cr_expect(length == 1 || compiles(needs, functions), "%s lacks something", rows[i][0]);
  }
}

Test(source, a_program_with_no_maths_gets_none) {
  cr_expect_eq(arithmetic_needs("add"), 0);
  cr_expect(compiles(0, "fn_sqrt_f32") && !compiles(0, "fn_exp_f32"));
}
