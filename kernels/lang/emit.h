/* Writes a kernel as C or as CUDA. emit.c and emit_expression.c write what the two share.
 *
 * Nothing of the source's text is written: names are numbers, and constants are printed from their values.
 *
 *   vN variable   pN array   eN_D its extent   tN temporary   nextN end of an iteration   a the arguments
 *
 * Each operation is a statement of its own, so side effects have one order, from left to right. A phase keeps its first
 * failure in `fault`, and counts `fuel` down to its next look at the clock. */
#ifndef GPUPRIM_KERNELS_LANG_EMIT_H
#define GPUPRIM_KERNELS_LANG_EMIT_H

#include "kernels/lang/tree.h"

#define QUOTE(...) #__VA_ARGS__
#define EXPAND_AND_QUOTE(...) QUOTE(__VA_ARGS__)

/* A name or a constant. */
struct value {
  char text[48];
};

struct emitter {
  FILE *out;
  const struct lang_kernel *kernel;
  enum lang_target target;
  uint32_t phase_index;
  const struct phase *phase;
  bool proved;
  bool early;         /* the phase's early loads are in earlyN[u] */
  bool inside_polled; /* a loop round this place looks at the clock, and counts on inner loops to use up fuel */
  unsigned indent, name_count;
  unsigned next_label, stop_label; /* where `continue` goes, and a thread whose time is up */
  unsigned leave_label;            /* of the innermost helper, whose result has the same number */
  struct value previous;
};

/* A forall's first index, step and number of iterations. */
struct level {
  struct value start, step, count;
};

/* Writes a line, indented by the braces at the start and at the end of the formats so far. */
void line(struct emitter *emitter, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives the result of a formatted expression a name. */
struct value define(struct emitter *emitter, gpuprim_type type, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
struct value emit_expression(struct emitter *emitter, const struct node *node);
struct value emit_inline(struct emitter *emitter, const struct node *node);
struct value integer_text(gpuprim_type type, wide value);
const char *element_type_name(gpuprim_type type);

/* All of a phase's function that follows the arrays. `emit_nest` finds every other outer name declared. */
void emit_phase_body(struct emitter *emitter, void (*emit_nest)(struct emitter *emitter));
/* Declares `total`, and describes the nest's levels. */
void emit_levels(struct emitter *emitter, struct level levels[MAX_LEVELS]);
/* Declares a forall's index, as it is in the iteration that the text `iteration` counts. */
void emit_index(struct emitter *emitter, const struct node *loop, const struct level *level, const char *iteration);
/* Runs the body of a forall `count` times, at least once, stepping the index that has been declared. */
void emit_run(struct emitter *emitter, const struct node *loop, const struct level *level, const char *count,
              bool polls);
/* One iteration of a loop's body, up to where `continue` goes. */
void emit_iteration(struct emitter *emitter, const struct node *body);
/* Uses up `weight`, which is text, and stops if the time is up. */
void emit_poll(struct emitter *emitter, const char *weight, uint32_t offset);

/* What a kernel's program needs besides the functions' prelude. */
extern const char kernel_prelude[], c_prelude[], cuda_prelude[];
void emit_arithmetic(enum lang_target target, FILE *out);

void emit_c_phase(struct emitter *emitter);
void emit_cuda_phase(struct emitter *emitter);
void emit_cuda_merged(struct emitter *emitter);

#endif
