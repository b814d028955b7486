/* The host's side of sweep.cuh: what the forms scan, select and histogram share. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SWEEP_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SWEEP_H

#ifdef __cplusplus
extern "C" const void *const sweep_kernels[];
#else
#include "kernels/cuda/expression/forms.h"
#include "kernels/cuda/expression/scan/task.h"
#include "kernels/cuda/scan/kind.h"

extern const void *const sweep_kernels[];

/* An expression that costs more is compiled for one run at a time. */
enum { MOST_UNROLLED_COST = 100 };

/* How an evaluation runs, interpreted or compiled. Its scratch holds the length, the board, and the form's own. */
struct sweep {
  struct use use;
  struct sweep_task task;
  uint64_t tiles, board_bytes, own_bytes;
};

/* Of a form's program. */
union sweep_kind {
  struct {
    uint8_t runs;
    bool cut : 1, lines : 1, columns : 1;
    uint8_t spaced : 5; /* how many operands have their spacings here */
    uint16_t spacings;
  };
  uint32_t variant;
};

/* With the threads and runs of its tier, where `runs` is 0 for the interpreter, and one line of tiles to suit. */
struct sweep sweep_of_line(const struct evaluation *evaluation, enum sweep_form form, uint32_t runs);

/* The most runs that a compiled thread can load at once. */
uint32_t sweep_most_runs(const struct evaluation *evaluation);

/* The dynamic shared memory that a block may take. */
uint32_t sweep_shared_room(const struct cuda *cuda, bool compiled);

gpuprim_status sweep_plan(const struct cuda *cuda, const struct sweep *interpreted, const struct sweep *compiled,
                          union sweep_kind kind, struct plan *plan, struct error *error);
void *sweep_own_scratch(const struct operation *operation, const struct sweep *sweep);
cudaError_t sweep_launch(const struct operation *operation, struct sweep *sweep, uint32_t index, struct place *place);

/* Writes the shared headers, the form's `text`, and a kernel that runs `body`. */
void sweep_emit(const struct expression *expression, const char *text, const char *body, uint32_t runs, FILE *source);
#endif

#endif
