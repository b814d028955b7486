/* Writes a kernel as C or as CUDA. The two differ in how they spread a nest, in c.c, and in cuda.c with
 * team.c, and otherwise in the macros of their preludes.
 *
 * Nothing of the source's text is written: names are numbers, and constants are printed from their values.
 *
 *   vN variable   pN array   eN_D its extent   tN temporary   rN accumulator   nextN end of an iteration
 *   a the arguments   thread its place in its team, which on the CPU is 0
 *
 * Each operation is a statement of its own, so side effects have one order, from left to right. A phase keeps its first
 * failure in `fault`, and counts `fuel` down to its next look at the clock. */
#ifndef GPUPRIM_KERNELS_LANG_EMIT_EMIT_H
#define GPUPRIM_KERNELS_LANG_EMIT_EMIT_H

#include "kernels/lang/tree.h"

#define QUOTE(...) #__VA_ARGS__
#define EXPAND_AND_QUOTE(...) QUOTE(__VA_ARGS__)

/* A name or a constant. */
struct value {
  char text[48];
};

/* One check for many trips of a loop, of the indices that are no more than its counter. */
enum { MOST_COVERED = 8 };
struct range_check {
  struct node *const *covered[MOST_COVERED]; /* among their elements' operands */
  uint32_t count;
  struct value valid; /* if there are any */
};

struct emitter {
  FILE *out;
  const struct lang_kernel *kernel;
  enum lang_target target;
  union variant variant;
  uint32_t phase_index;
  const struct phase *phase;
  struct team team;
  enum region region;
  bool proved;
  bool narrow;        /* offsets and the trips of tracked parallel loops fit in an i32 */
  bool tallies;       /* atomics go to the block's copies: see tally.c */
  bool early;         /* the early loads of the innermost parallel loop are in earlyN[u] */
  bool inside_polled; /* a loop round this place looks at the clock, and counts on inner loops to use up fuel */
  bool inside_loop;   /* other than the nest's levels */
  unsigned copies;    /* how often the threads loops round this place are unrolled */
  uint64_t unrolled;  /* the weight of the plain loops that have been unrolled so far */
  unsigned indent, name_count;
  unsigned next_label, stop_label; /* where `continue` goes, and a thread whose time is up */
  unsigned leave_label;            /* of the innermost helper, whose result has the same number */
  gpuprim_type leave_type;         /* of that result */
  struct pieces *pieces;           /* C: where the phase is cut */
  bool out_of_memory;
  const struct range_check *passed; /* the check of the loop round this place, or NULL */
  struct value previous;
  struct value lane; /* C: the thread that would run this on a GPU */
};

/* Whether all threads of a CUDA block run this place in step, with the same values. */
static inline bool in_step(const struct emitter *emitter) {
  return emitter->target == LANG_CUDA && emitter->region == REGION_TEAM;
}

/* Whether all phases are part of one CUDA kernel, whose teams have THREADS threads along x: see solver.c. */
static inline bool in_solver(const struct emitter *emitter) {
  return emitter->target == LANG_CUDA && emitter->kernel->is_solver;
}

/* ---- emit.c ---- */

/* Writes a line, indented by the braces at the start and at the end of the formats so far. */
void line(struct emitter *emitter, const char *format, ...) __attribute__((format(printf, 2, 3)));
void emit_statement(struct emitter *emitter, const struct node *node);
/* Those of a block from `first` up to `end`, which may be NULL. */
void emit_statements(struct emitter *emitter, const struct node *first, const struct node *end);
void emit_declaration(struct emitter *emitter, const struct variable *variable);
struct value emit_inline(struct emitter *emitter, const struct node *node);
/* One iteration of a loop's body, up to where `continue` goes. */
void emit_iteration(struct emitter *emitter, const struct node *body);
bool needs_poll(const struct emitter *emitter, const struct node *loop);
void emit_loop_body(struct emitter *emitter, const struct node *loop, bool polls);
/* Uses up `weight`, which is text, and stops if the time is up. */
void emit_poll(struct emitter *emitter, const char *weight, uint32_t offset);

/* ---- expression.c ---- */

struct value text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Gives the result of a formatted expression a name. */
struct value define(struct emitter *emitter, gpuprim_type type, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
struct value integer_text(gpuprim_type type, wide value);
struct value real_text(gpuprim_type type, double value);
/* Converts the value of `node` to an integer type, in such a way that a compiler cannot load it a second time. */
struct value pin(struct emitter *emitter, const struct node *node, gpuprim_type type, struct value value);
struct value emit_expression(struct emitter *emitter, const struct node *node);

/* ---- element.c ---- */

const char *element_type_name(gpuprim_type type);
/* For the trips from the counter's present value up to `end`. */
struct range_check emit_range_check(struct emitter *emitter, const struct node *loop, struct value end);
struct value emit_element(struct emitter *emitter, const struct node *node);
struct value emit_assignment(struct emitter *emitter, const struct node *node);
struct value emit_combination(struct emitter *emitter, const struct node *node);
/* Combines `value` into a reduction's element, on the one thread that runs this. */
void emit_outcome(struct emitter *emitter, const struct node *reduction, struct value value, bool alone);
/* The prelude's function for a combination's operator and type. */
struct value combiner_name(const struct node *node);
/* The value that it leaves any other unchanged by. */
struct value identity_text(const struct node *node);

/* ---- parallel.c ---- */

/* A parallel loop's first index, step and number of iterations. */
struct level {
  struct value start, step, count;
  gpuprim_type type; /* of the count. If it is signed, no index overflows it. */
};

/* Only with `reached` does a range that cannot be run count as a failure. */
struct level emit_level(struct emitter *emitter, const struct node *loop, const char *reached);
/* Declares `total` and its type `counting`, and describes the nest's levels. */
void emit_levels(struct emitter *emitter, struct level levels[MAX_LEVELS]);
/* Declares a loop's index, as it is in the iteration that the text `iteration` counts. */
void emit_index(struct emitter *emitter, const struct node *loop, const struct level *level, const char *iteration);
/* Runs a loop's body `count` times, at least once, stepping the index that has been declared. */
void emit_run(struct emitter *emitter, const struct node *loop, const struct level *level, const char *count,
              bool polls);
/* A parallel loop that is not one of its nest's levels. */
void emit_parallel(struct emitter *emitter, const struct node *loop);

/* Round what runs the tiles from `part * part_tiles` on, in a nest that reduces. `tiles` has been declared. */
void open_parts(struct emitter *emitter);
void close_parts(struct emitter *emitter);

/* ---- piece.c ---- */

/* Decides where the emitter's phase is cut. The pieces' functions go to `out`, so the phase's own must follow them. The
 * result is one block for free(), or NULL. */
struct pieces *pieces_start(struct emitter *emitter, FILE *out);
/* Each writes a call if a piece starts here. The second then returns the piece's last statement, and else NULL. */
bool emit_as_piece(struct emitter *emitter, const struct node *node, struct value *result);
const struct node *emit_run_as_piece(struct emitter *emitter, const struct node *first);
bool is_given_to_piece(const struct emitter *emitter, const struct variable *array);

/* ---- program.c and prelude.c ---- */

/* All of a phase's function after its opening brace. `emit_nest` finds every outer name declared. */
void emit_phase_body(struct emitter *emitter, void (*emit_nest)(struct emitter *emitter));
/* Declares it in CUDA's shared memory. */
void emit_shared_array(struct emitter *emitter, const struct variable *array);
/* Each array parameter after a comma: its declaration, its name, or its address from the arguments. */
enum array_form {
  ARRAYS_DECLARED,
  ARRAYS_SHARED /* declared, and other threads write them */,
  ARRAYS_NAMED,
  ARRAYS_UNPACKED
};
void emit_arrays(struct emitter *emitter, enum array_form form);

/* What a kernel's program needs after lang_emit_prelude. */
extern const char kernel_prelude[], c_prelude[], cuda_prelude[], cuda_reduction_prelude[];
extern const char more_atomics_prelude[], cuda_more_atomics_prelude[], cuda_queue_prelude[], cuda_fetch_prelude[];

/* ---- queue.c: for CUDA ---- */

enum { SLOT_BYTES = MAX_QUEUED * LANG_BLOCK_THREADS * 16, MARK_BYTES = LANG_BLOCK_THREADS * LANG_BLOCK_THREADS / 8 };

/* Round a nest's tiles. */
void open_queue(struct emitter *emitter);
void close_queue(struct emitter *emitter);
/* At the start of iteration u. */
void emit_first_slot(struct emitter *emitter);
/* In place of a queued assignment. `valid` is empty if its indices are proved. */
void emit_enqueue(struct emitter *emitter, const struct node *update, struct value offset, struct value valid);
/* At the end of a tile. */
void emit_commit(struct emitter *emitter);

/* ---- tally.c: for CUDA ---- */

extern const char cuda_tally_prelude[];
/* Round a nest's tiles. */
void open_tallies(struct emitter *emitter);
void close_tallies(struct emitter *emitter);
/* Whether the array's atomics go to copyN here, and the function for one of those. */
bool is_tallied(const struct emitter *emitter, const struct variable *array);
struct value tally_function(const struct node *atomic);

/* ---- solver.c and solver_prelude.c: for CUDA ---- */

extern const char cuda_solver_prelude[];
/* What the phases need declared, and the entry point that follows them. */
void emit_solver_start(struct emitter *emitter);
void emit_solver(struct emitter *emitter);
/* For a whole block of a nest, before it touches memory. Outside a solver it writes nothing. */
void emit_catch_up(struct emitter *emitter);

/* ---- c.c, cuda.c and team.c ---- */

void emit_c_phase(struct emitter *emitter);
void emit_cuda_phase(struct emitter *emitter);
void emit_cuda_lengths(struct emitter *emitter);
void emit_cuda_merged(struct emitter *emitter);

/* Declares the batch's arrays, and fills them in a loop over `u` that `open` starts. */
void emit_early_loads(struct emitter *emitter, const struct batch *batch, void (*open)(struct emitter *, const void *),
                      const void *context);
/* Declares `thread`, and the launch context. */
void emit_context(struct emitter *emitter);
/* A threads loop that is spread over the team. */
void emit_spread(struct emitter *emitter, const struct node *loop, const struct level *level);
/* How many leading indices of an array only pick the thread, which then keeps its part of the array to itself. */
uint32_t count_owning_indices(const struct emitter *emitter, const struct variable *array);
/* The declarations of shared memory that follow each other from `first` on. Returns the last. */
const struct node *emit_shared(struct emitter *emitter, const struct node *first);

#endif
