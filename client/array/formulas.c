/* Pending maps of stored arrays, as the steps that a group-by runs within its own pass. */
#include "proto/formulas.h"
#include "client/array/value.h"
#include "client/calls/call.h"

enum { MOST_FUSED = 2 }; /* times; a node that is asked for again is stored */

/* Elements of a stored node that follow each other. */
struct stretch {
  struct node *node;
  uint64_t offset, count;
};

struct unfolding {
  gpuprim_formulas *formulas;
  struct stretch inputs[GPUPRIM_MAX_INPUTS];
  struct formulas moves;
};

static int emit(gpuprim_formulas *formulas, gpuprim_step step) {
  if (formulas->step_count == GPUPRIM_MAX_STEPS)
    return NO_STEP;
  formulas->steps[formulas->step_count] = step;
  return (int)formulas->step_count++;
}

static int emit_input(struct unfolding *the, struct stretch input) {
  gpuprim_formulas *formulas = the->formulas;
  uint8_t number = 0;
  while (number < formulas->input_count && memcmp(&the->inputs[number], &input, sizeof input) != 0)
    number++;
  if (input.node->kind != NODE_DATA || number == GPUPRIM_MAX_INPUTS)
    return NO_STEP;
  formulas->input_count += number == formulas->input_count;
  the->inputs[number] = input;
  return emit(formulas, (gpuprim_step){GPUPRIM_STEP_INPUT, input.node->type, {number}});
}

static int unfold(struct unfolding *the, struct node *node, unsigned depth) { // NOLINT(misc-no-recursion)
  gpuprim_formulas *formulas = the->formulas;
  if (node->failure || node->sources[SOURCE_LENGTH] || depth > MOST_MOVES)
    return NO_STEP;
  if (node->kind == NODE_SCALAR && formulas->scalar_count < GPUPRIM_MAX_SCALARS) {
    formulas->scalars[formulas->scalar_count] = node->scalar;
    return emit(formulas, (gpuprim_step){GPUPRIM_STEP_SCALAR, node->type, {(uint8_t)formulas->scalar_count++}});
  }
  if (node->kind == NODE_VIEW && window_is_contiguous(node->window))
    return emit_input(the, (struct stretch){node->sources[0], node->window->offset, node->count});
  if (node->kind != NODE_MAP)
    return emit_input(the, (struct stretch){node, 0, node->count});
  if (node->code == GPUPRIM_STEP_CONVERT && node->type == node->sources[0]->type)
    return unfold(the, node->sources[0], depth + 1);
  gpuprim_step step = {node->code, node->type, {0}};
  for (unsigned i = 0; i < SOURCE_LENGTH && node->sources[i]; i++) {
    const int source = unfold(the, node->sources[i], depth + 1);
    if (source == NO_STEP)
      return NO_STEP;
    step.arguments[i] = (uint8_t)source;
  }
  return emit(formulas, step);
}

static bool may_unfold(const gpuprim_formulas *formulas, const gpuprim_array *array) {
  const struct node *node = array->cell->node;
  for (uint32_t i = 0; i < formulas->output_count; i++)
    if (formulas->outputs[i] == array)
      return false;
  return formulas->output_count < GPUPRIM_MAX_OUTPUTS && node->kind == NODE_MAP && node->computed < MOST_FUSED &&
         !array->length && window_count(&array->window) == node->count && window_is_contiguous(&array->window);
}

static void add_output(struct unfolding *the, gpuprim_array *array) {
  gpuprim_formulas *formulas = the->formulas;
  const uint32_t steps = formulas->step_count, scalars = formulas->scalar_count, inputs = formulas->input_count;
  struct node *node = array->cell->node;
  struct error unused;
  const int root = unfold(the, node, 0);
  const gpuprim_step store = {GPUPRIM_STEP_STORE, node->type, {(uint8_t)root, (uint8_t)formulas->output_count}};
  if (root == NO_STEP || emit(formulas, store) == NO_STEP ||
      gpuprim_steps_most_live(formulas->steps, formulas->step_count) > GPUPRIM_MAX_LIVE ||
      formulas_add(&the->moves, formulas->steps, (unsigned)root, &unused)) {
    formulas->step_count = steps, formulas->scalar_count = scalars, formulas->input_count = inputs;
    return;
  }
  formulas->outputs[formulas->output_count++] = array;
  node->computed++;
  array->cell->used = true;
  cell_reconsider(array->graph, array->cell);
}

/* It takes over a reference to the node. */
static gpuprim_array *array_of(gpuprim_graph *graph, struct stretch input) {
  struct operation operation;
  gpuprim_array like = {.type = input.node->type, .read_only = true};
  window_fill(&like.window, 1, &input.count);
  like.window.offset = input.offset;
  operation_begin(&operation, "formulas", graph);
  struct cell *cell = operation.graph ? cell_new(&operation, operation_hold(&operation, input.node)) : NULL;
  return operation_end_with(&operation, cell, &like);
}

gpuprim_status gpuprim_array_formulas(gpuprim_array *const *arrays, size_t count, gpuprim_formulas *formulas) {
  TRY(need(count ? arrays : NULL, "the first array"));
  TRY(need(formulas, "the place for the formulas"));
  formulas->step_count = formulas->scalar_count = formulas->input_count = formulas->output_count = 0;
  struct unfolding the = {.formulas = formulas};
  struct operation operation;
  if (operation_begin_on(&operation, "formulas", arrays, count))
    for (size_t i = 0; i < count; i++)
      if (may_unfold(formulas, arrays[i]))
        add_output(&the, arrays[i]);
  gpuprim_graph *graph = operation.graph;
  for (uint32_t i = 0; i < formulas->input_count; i++)
    node_retain(the.inputs[i].node);
  const gpuprim_status status = operation_end(&operation);
  for (uint32_t i = 0; i < formulas->input_count; i++)
    formulas->inputs[i] = array_of(graph, the.inputs[i]);
  return status;
}
