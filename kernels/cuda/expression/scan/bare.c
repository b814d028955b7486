#include "kernels/cuda/expression/scan/bare.h"

#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/primitives/cub_primitives.h"
#include "kernels/cuda/scan/scan.h"
#include "kernels/expression/evaluation.h"
#include "kernels/expression/sources.h"
#include "kernels/primitive.h"
#include "kernels/scan.h"

enum { LEAST_ELEMENTS = 1 << 18 }; /* repay a second launch */

static bool is_one_long_line(const struct evaluation *evaluation) {
  return evaluation->rank == 1 && !evaluation->kept && !evaluation->length.type &&
         evaluation->line_length >= LEAST_ELEMENTS;
}

static bool scan_of(const struct operation *operation, struct operation *scan) {
  const struct evaluation *evaluation = operation->evaluation;
  const struct expression *expression = evaluation->expression;
  const struct instruction *store = &expression->instructions[expression->count - 1];
  if (!is_one_long_line(evaluation) || expression->input_count != 1 || expression->output_count != 1 ||
      store->code != GPUPRIM_STEP_STORE)
    return false;
  const struct evaluated *in = &evaluation->operands[0], *out = &evaluation->operands[1];
  const gpuprim_type type = out->operand.type;
  const struct instruction *step = before_conversions(expression, source_of(expression, store, 0), type);
  if (step->code != GPUPRIM_STEP_SCAN || step->type != type || in->strides[0] != 1 || out->strides[0] != 1 ||
      in->operand.on_host || out->operand.on_host ||
      before_conversions(expression, source_of(expression, step, 0), type)->code != GPUPRIM_STEP_INPUT)
    return false;
  *scan = (struct operation){OPERATION_SCAN,
                             GPUPRIM_GPU_TO_GPU,
                             .in = in->operand,
                             .out = out->operand,
                             .scratch = operation->scratch,
                             .scratch_bytes = operation->scratch_bytes};
  scan->scan = scan_of_runs(scan->in.type, type, step->op);
  scan->scan.exclusive = step->exclusive;
  scan->in.count = scan->out.count = scan->scan.length = evaluation->line_length;
  return cuda_scan_is_built_in(scan);
}

bool bare_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan) {
  struct operation scan;
  struct plan of_scan = {0};
  struct error ignored;
  if (!scan_of(operation, &scan) || cuda_scan_plan(cuda, &scan, &of_scan, &ignored))
    return false;
  *plan =
      (struct plan){.scratch_bytes = of_scan.scratch_bytes,
                    .cost_ns = LAUNCH_NS + (operand_bytes(&scan.in) + operand_bytes(&scan.out)) / DEVICE_BYTES_PER_NS};
  return true;
}

cudaError_t bare_scan_launch(const struct operation *operation, uint32_t index, struct place *place) {
  struct operation scan = {0};
  scan_of(operation, &scan);
  CUDA_TRY(cuda_scan_launch(&scan, index, place));
  return gpuprim_type_class(scan.out.type) == GPUPRIM_FLOATING ? lines_settle_sums(&scan.out, place) : cudaSuccess;
}

/* The input or the index that an instruction takes as it is, unless that is on the host; or NULL. */
static const struct evaluated *plain_source(const struct evaluation *evaluation, const struct instruction *user) {
  const struct instruction *source = source_of(evaluation->expression, user, 0);
  if (source->code != GPUPRIM_STEP_INPUT && source->code != GPUPRIM_STEP_INDEX)
    return NULL;
  const struct evaluated *input = &evaluation->operands[source->place];
  return input->operand.on_host ? NULL : input;
}

static bool selection_of(const struct evaluation *evaluation, struct cub_selection *selection) {
  const struct expression *expression = evaluation->expression;
  const struct evaluated *flags = NULL, *in = NULL;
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
  if (!flags || flags->strides[0] != 1 || !in || selects > 1 || selection->out.count < evaluation->line_length)
    return false;
  const gpuprim_type type = in->operand.type;
  selection->flags = flags->operand.address;
  selection->in = column_of(&in->operand);
  selection->stride = in->strides[0];
  selection->first = in->first;
  selection->settles = changes_in_passing(type);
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
      UINT64_C(2) * LAUNCH_NS + selection.in.count * (2 * selection.out.format.size + 1) / DEVICE_BYTES_PER_NS;
  return true;
}

cudaError_t bare_select_launch(const struct operation *operation, const struct place *place) {
  struct cub_selection selection;
  size_t bytes = operation->scratch_bytes;
  selection_of(operation->evaluation, &selection);
  return cub_select(&selection, operation->scratch, &bytes, place->stream);
}
