#include "server/check/mapped_launch.h"

#include "kernels/expression/evaluation.h"
#include "kernels/lang/launch.h"
#include "kernels/lang/map.h"
#include "server/check/check.h"
#include "server/objects/buffer.h"

#include <stdlib.h>

enum { MOST_ITERATIONS = 16384 }; /* beyond which no map is merged, so there is no need to ask */

size_t mapped_launch_uses(const struct kernel *kernel) { return kernel->map ? kernel->map->operand_count : 0; }

/* Fills in the operands and their uses. Returns how many uses, or 0 if a branch would read outside its view. */
static unsigned place_operands(const struct request *request, struct evaluation *evaluation, struct use *uses) {
  const struct lang_map *map = request->kernel->map;
  const struct use *views[LIMIT_PARAMETERS];
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++)
    views[use->parameter] = use;
  unsigned count = 0;
  uint64_t read = 0;
  for (uint32_t place = 0; place < map->operand_count; place++) {
    const struct map_operand *wanted = &map->operands[place];
    struct evaluated *operand = &evaluation->operands[place];
    operand->first = wanted->first;
    operand->strides[0] = wanted->stride;
    if (wanted->parameter == MAP_NO_PARAMETER)
      continue;
    const struct use *view = views[wanted->parameter];
    const gpuprim_type type = evaluation->expression->ports[place].type;
    const uint64_t size = gpuprim_type_size(type), elements = wanted->stride ? evaluation->lines : 1;
    const uint64_t begin = view->begin + wanted->first * size, end = begin + elements * size;
    const bool writes = place >= evaluation->expression->input_count;
    if (end > view->end)
      return 0;
    operand->first = (int64_t)(begin >> __builtin_ctzll(size));
    operand->operand = (struct operand){.count = elements, .type = type, .on_host = view->buffer->on_host};
    uses[count++] = (struct use){view->buffer, begin, end, &operand->operand, .writes = writes};
    evaluation->in_place |= writes && read >> wanted->parameter & 1;
    read |= UINT64_C(1) << wanted->parameter;
  }
  return count;
}

/* The operands, and then the scalars, follow it in one block. */
static struct evaluation *new_evaluation(const struct request *request, uint64_t count) {
  const struct kernel *kernel = request->kernel;
  const struct lang_map *map = kernel->map;
  const struct lang_launch *launch = request->operation.loop.launch;
  const struct expression *expression = kernel->map_expression->checked;
  const size_t size_bytes = sizeof(struct evaluation) + map->operand_count * sizeof(struct evaluated);
  struct evaluation *evaluation = malloc(size_bytes + expression->scalar_count * sizeof(uint64_t));
  if (!evaluation)
    return NULL;
  explicit_bzero(evaluation, size_bytes);
  evaluation->expression = expression;
  evaluation->rank = 1;
  evaluation->shape[0] = evaluation->lines = count;
  evaluation->line_length = 1;
  evaluation->operands = (struct evaluated *)(evaluation + 1);
  uint64_t *scalars = (uint64_t *)(evaluation->operands + map->operand_count);
  evaluation->scalars = scalars;
  for (uint32_t place = 0; place < expression->scalar_count; place++) {
    const struct map_scalar *scalar = &map->scalars[place];
    scalars[place] = value_bits(
        expression->scalar_ports[place].type,
        scalar->parameter == MAP_NO_PARAMETER ? scalar->stored_bits : launch->arguments.values[scalar->parameter].bits);
  }
  return evaluation;
}

static void replace_uses(struct request *request, const struct use *uses, unsigned count) {
  for (const struct use *use = uses; use < uses + count; use++)
    use->buffer->references++;
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++)
    buffer_release(use->buffer);
  memcpy(request->uses, uses, count * sizeof *uses);
  request->use_count = count;
}

static bool plans_as_merged(struct request *request, struct evaluation *evaluation) {
  const struct loop loop = request->operation.loop;
  struct error ignored;
  evaluation_simplify(evaluation, 0);
  request->operation.kind = OPERATION_EVALUATE;
  request->operation.evaluation = evaluation;
  if (!request_plan(request, &ignored) && request->plan.merged_ns)
    return true;
  request->operation.kind = OPERATION_LOOP;
  request->operation.loop = loop;
  request->plan = (struct plan){0};
  return false;
}

gpuprim_status launch_plan(struct request *request, struct error *error) {
  struct queue *queue = request->stream->session->queue;
  struct kernel *kernel = request->kernel;
  const struct lang_map *map = kernel->map;
  const uint64_t count = map && queue->backend->table->post ? lang_map_count(map, request->operation.loop.launch) : 0;
  if (!count || count > MOST_ITERATIONS)
    return check_plan(request, error);
  if (!kernel->map_expression)
    TRY(expressions_find(&queue->store->expressions, map->steps, map->step_count * sizeof *map->steps,
                         &kernel->map_expression, error));
  struct evaluation *evaluation = new_evaluation(request, count);
  TRY(check_memory(evaluation, error));
  struct use uses[MAP_MOST_OPERANDS];
  const unsigned use_count = place_operands(request, evaluation, uses);
  if (!use_count || !plans_as_merged(request, evaluation)) {
    free(evaluation);
    return check_plan(request, error);
  }
  replace_uses(request, uses, use_count);
  free(request->block);
  request->block = evaluation;
  return GPUPRIM_OK;
}
