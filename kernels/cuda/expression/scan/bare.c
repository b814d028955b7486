#include "kernels/cuda/expression/scan/bare.h"

#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/primitives/cub_primitives.h"
#include "kernels/cuda/scan/scan.h"
#include "kernels/expression/evaluation.h"
#include "kernels/primitive.h"
#include "kernels/scan.h"

enum { LEAST_ELEMENTS = 1 << 18 }; /* repay a second launch */

static bool is_one_long_line(const struct evaluation *evaluation) {
  return evaluation->rank == 1 && !evaluation->kept && !evaluation->length.type &&
         evaluation->line_length >= LEAST_ELEMENTS;
}

static struct operation scan_of(const struct operation *operation) {
  const struct evaluation *evaluation = operation->evaluation;
  struct operation scan = {OPERATION_SCAN,
                           GPUPRIM_GPU_TO_GPU,
                           .in = evaluation->operands[0].operand,
                           .out = evaluation->operands[1].operand,
                           .scratch = operation->scratch,
                           .scratch_bytes = operation->scratch_bytes};
  scan.scan = scan_of_runs(scan.in.type, scan.out.type, GPUPRIM_SUM);
  scan.in.count = scan.out.count = scan.scan.length = evaluation->line_length;
  return scan;
}

bool bare_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan) {
  struct line_fold fold;
  if (!is_one_long_line(operation->evaluation) || !line_fold_of(operation, &fold) || fold.lines.along.in != 1 ||
      fold.lines.along.out != 1)
    return false;
  const struct operation scan = scan_of(operation);
  struct plan of_scan = {.cost_ns = lines_cost_ns(&fold)};
  struct error ignored;
  if (cuda_scan_plan(cuda, &scan, &of_scan, &ignored) || of_scan.gains_by_program)
    return false;
  *plan = of_scan;
  return true;
}

cudaError_t bare_scan_launch(const struct operation *operation, uint32_t index, struct place *place) {
  const struct operation scan = scan_of(operation);
  CUDA_TRY(cuda_scan_launch(&scan, index, place));
  return gpuprim_type_class(scan.out.type) == GPUPRIM_FLOATING ? lines_settle_sums(&scan.out, place) : cudaSuccess;
}

/* The input that an instruction takes as it is, if that is contiguous and on the device; or NULL. */
static const struct operand *plain_source(const struct evaluation *evaluation, const struct instruction *user) {
  const struct instruction *source = &evaluation->expression->instructions[user->sources[0]];
  if (source->code != GPUPRIM_STEP_INPUT)
    return NULL;
  const struct evaluated *input = &evaluation->operands[source->place];
  return input->strides[0] == 1 && !input->operand.on_host ? &input->operand : NULL;
}

/* An expression changes the bits of some bools and halves. */
static bool selection_of(const struct evaluation *evaluation, struct cub_selection *selection) {
  const struct expression *expression = evaluation->expression;
  const struct operand *flags = NULL, *in = NULL;
  unsigned selects = 0;
  *selection = (struct cub_selection){0};
  for (const struct instruction *at = expression->instructions; at < expression->instructions + expression->count; at++)
    if (at->code == GPUPRIM_STEP_KEEP) {
      flags = plain_source(evaluation, at);
    } else if (at->code == GPUPRIM_STEP_STORE_KEPT) {
      selection->count = column_of(&evaluation->operands[at->place].operand);
    } else if (at->code == GPUPRIM_STEP_SELECT) {
      const struct operand *out = &evaluation->operands[at->place].operand;
      selection->out = column_of(out);
      in = out->on_host ? NULL : plain_source(evaluation, at);
      selects++;
    }
  if (!flags || !in || selects > 1 || selection->out.count < evaluation->line_length || in->type == GPUPRIM_BOOL ||
      in->type == GPUPRIM_F16 || in->type == GPUPRIM_BF16)
    return false;
  selection->flags = flags->address;
  selection->in = column_of(in);
  selection->in.count = evaluation->line_length;
  return true;
}

bool bare_select_plan(const struct operation *operation, struct plan *plan) {
  const struct evaluation *evaluation = operation->evaluation;
  struct cub_selection selection;
  size_t bytes = 0;
  if (!is_one_long_line(evaluation) || evaluation->line_length > MOST_PLACES || !selection_of(evaluation, &selection) ||
      cub_select(&selection, NULL, &bytes, NULL))
    return false;
  plan->scratch_bytes = bytes + 1; /* CUB would take NULL for a question */
  plan->cost_ns =
      UINT64_C(2) * LAUNCH_NS + selection.in.count * (2 * selection.in.format.size + 1) / DEVICE_BYTES_PER_NS;
  return true;
}

cudaError_t bare_select_launch(const struct operation *operation, const struct place *place) {
  struct cub_selection selection;
  size_t bytes = operation->scratch_bytes;
  selection_of(operation->evaluation, &selection);
  return cub_select(&selection, operation->scratch, &bytes, place->stream);
}
