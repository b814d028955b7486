#include "kernels/arithmetic/source.h"

#include <string.h>

/* X(folder, name, the files whose functions it calls). A file is left out of a program that needs none of its own. */
#define OPTIONAL_FILES(X)                                                                                              \
  X("", philox, 0)                                                                                                     \
  X("maths/", remainder, 0)                                                                                            \
  X("maths/", series, 0)                                                                                               \
  X("maths/", fractions, NEED(series))                                                                                 \
  X("maths/", pairs, NEED(series))                                                                                     \
  X("maths/", exponential, NEED(pairs))                                                                                \
  X("maths/", logarithm, NEED(pairs))                                                                                  \
  X("maths/", power, NEED(exponential) | NEED(logarithm))                                                              \
  X("maths/", logaddexp, NEED(exponential) | NEED(logarithm) | NEED(fractions))                                        \
  X("maths/", trigonometric, NEED(pairs))                                                                              \
  X("maths/", angle, NEED(pairs))                                                                                      \
  X("maths/", hyperbolic, NEED(exponential) | NEED(logarithm))                                                         \
  X("maths/", erf, NEED(exponential))                                                                                  \
  X("maths/", random, NEED(philox) | NEED(logarithm) | NEED(trigonometric))                                            \
  X("maths/", gamma, NEED(exponential) | NEED(logarithm) | NEED(trigonometric))
#define FILES(X)                                                                                                       \
  OPTIONAL_FILES(X)                                                                                                    \
  X("", functions, 0)                                                                                                  \
  X("maths/", f32, 0)                                                                                                  \
  X("maths/", f64, 0)                                                                                                  \
  X("maths/", families, 0)                                                                                             \
  X("maths/", basic, 0)                                                                                                \
  X("", types, 0)                                                                                                      \
  X("", conversions, 0)                                                                                                \
  X("", operators, 0)

#define PATH(folder, name) "kernels/arithmetic/" folder #name ".h"
#define NEED(name) (1U << FILE_##name)

#define NUMBER(folder, name, calls) FILE_##name,
enum { FILES(NUMBER) FILE_COUNT };

/* The assembler finds the files on the include path. */
#define EMBED(folder, name, calls)                                                                                     \
  extern const char arithmetic_##name##_text[];                                                                        \
  __asm__(".pushsection .rodata\n"                                                                                     \
          ".global arithmetic_" #name "_text\n"                                                                        \
          ".hidden arithmetic_" #name "_text\n"                                                                        \
          "arithmetic_" #name "_text:\n"                                                                               \
          ".incbin \"" PATH(folder, name) "\"\n.byte 0\n.popsection");
FILES(EMBED)

#define ROW(folder, name, calls) {"\n#include \"" PATH(folder, name) "\"", arithmetic_##name##_text, calls},
static const struct {
  const char *include, *text;
  unsigned calls;
} files[] = {FILES(ROW)};

/* Puts the text of each wanted file in the place of the line that includes it, and drops the other such lines. */
static void emit_file(FILE *out, unsigned file, unsigned wanted) {
  const char *rest = files[file].text;
  for (const char *line; (line = strstr(rest, "\n#include")); rest = strchrnul(line + 1, '\n')) {
    fwrite(rest, 1, (size_t)(line + 1 - rest), out);
    for (unsigned i = 0; i < FILE_COUNT; i++)
      if (wanted >> i & 1 && !strncmp(line, files[i].include, strlen(files[i].include)))
        emit_file(out, i, wanted);
  }
  fputs(rest, out);
}

void arithmetic_emit(FILE *out) {
  for (unsigned file = FILE_types; file < FILE_COUNT; file++)
    emit_file(out, file, 0);
}

unsigned arithmetic_needs(const char *name) {
  char of_floats[64], of_one_type[64];
  snprintf(of_floats, sizeof of_floats, "ARITHMETIC REAL TYPED(fn_%s)(", name);
  snprintf(of_one_type, sizeof of_one_type, "64 fn_%s_", name);
  for (unsigned file = 0; file < FILE_functions; file++)
    if (strstr(files[file].text, of_floats) || strstr(files[file].text, of_one_type))
      return 1U << file;
  return 0;
}

void arithmetic_emit_functions(FILE *out, unsigned needs) {
  for (unsigned file = FILE_functions; file-- > 0;) /* a file calls only those before it */
    if (needs >> file & 1)
      needs |= files[file].calls;
  const unsigned optional = NEED(functions) - 1, always = (NEED(types) - 1) & ~optional;
  emit_file(out, FILE_functions, (needs & optional) | always);
}
