/* The source of an expression's compiled evaluator. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SOURCE_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SOURCE_H

#include "kernels/cuda/expression/evaluator.h"

/* Defines `const char name[]` as the text of files, each given as TEXT_OF("path from the project's root"). */
#define TEXT_OF(path) ".incbin \"" path "\"\n"
#define EMBED_TEXT(name, files)                                                                                        \
  __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n" files ".byte 0\n.popsection");    \
  extern const char name[] /* NOLINT(bugprone-macro-parentheses): it is declared */

/* Writes all that a program needs, up to gpuprim::fused::Compiled. */
void evaluator_emit(const struct expression *expression, union program_kind kind, FILE *out);

#endif
