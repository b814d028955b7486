/* Checks a launch's arguments against the signature. */
#include "kernels/lang/bounds.h"
#include "kernels/scalar.h"

#include <inttypes.h>
#include <stdlib.h>

static gpuprim_status check_count(const struct lang_signature *signature, size_t count, struct error *error) {
  if (count == signature->parameter_count)
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_INVALID, "%s takes %u argument%s, but got %zu", signature->name,
              signature->parameter_count, signature->parameter_count == 1 ? "" : "s", count);
}

static gpuprim_status bind_scalar(struct prover *prover, const struct lang_kernel *kernel, uint32_t index,
                                  const struct lang_argument *argument, uint64_t *bits, struct error *error) {
  const struct lang_parameter *parameter = &kernel->signature.parameters[index];
  if (argument->view_type)
    return FAIL(error, GPUPRIM_INVALID, "'%s' is a scalar, but got an array", parameter->name);
  if (scalar_fit(argument->scalar, parameter->type, "", bits, error) != GPUPRIM_OK)
    return FAIL(error, GPUPRIM_INVALID, "'%s'%s", parameter->name, error->message);
  if (!is_floating(parameter->type)) {
    const wide value = integer_wrap(*bits, parameter->type);
    prover->variables[index] = (struct range){value, value};
  }
  return GPUPRIM_OK;
}

static gpuprim_status bind_extents(struct prover *prover, const struct lang_kernel *kernel, size_t index,
                                   struct error *error) {
  const struct lang_parameter *parameter = &kernel->signature.parameters[index];
  for (uint32_t i = 0; i < parameter->rank; i++) {
    prover->overflowed = false;
    const wide extent = bound_value(prover, kernel->parameters[index]->extents[i]).least;
    if (prover->overflowed)
      return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the extent [%s] of '%s' overflows its type", parameter->extents[i].text,
                  parameter->name);
    if (extent < 0)
      return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the extent [%s] of '%s' is %" PRId64 ", which is negative",
                  parameter->extents[i].text, parameter->name, (int64_t)extent);
    prover->extents[index][i] = (uint64_t)extent;
  }
  return GPUPRIM_OK;
}

static gpuprim_status bind_array(struct prover *prover, const struct lang_kernel *kernel, uint32_t index,
                                 const struct lang_argument *argument, struct error *error) {
  const struct lang_parameter *parameter = &kernel->signature.parameters[index];
  if (argument->view_type != parameter->type)
    return FAIL(error, GPUPRIM_INVALID, "'%s' is an array of %s, but got %s%s", parameter->name,
                gpuprim_type_name(parameter->type), argument->view_type ? "one of " : "no array",
                argument->view_type ? gpuprim_type_name(argument->view_type) : "");
  TRY(bind_extents(prover, kernel, index, error));
  uint64_t count = 1;
  bool overflows = false;
  for (uint32_t i = 0; i < parameter->rank; i++) {
    if (!prover->extents[index][i])
      return GPUPRIM_OK;
    overflows |= __builtin_mul_overflow(count, prover->extents[index][i], &count);
  }
  if (overflows)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the number of elements of '%s' overflows", parameter->name);
  if (count > argument->view_count)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "'%s' needs %" PRIu64 " elements, but its view has %" PRIu64,
                parameter->name, count, argument->view_count);
  return GPUPRIM_OK;
}

/* A bit for each parameter that the expression names. */
static uint32_t parameters_in(const struct node *node) {
  if (!node)
    return 0;
  if (node->kind == NODE_VARIABLE)
    return 1U << node->variable->number;
  return parameters_in(node->operands[0]) | parameters_in(node->operands[1]) | parameters_in(node->operands[2]);
}

gpuprim_status lang_shape(const struct lang_kernel *kernel, const struct lang_argument *arguments, size_t count,
                          size_t parameter, uint64_t shape[LIMIT_RANK], struct error *error) {
  TRY(check_count(&kernel->signature, count, error));
  if (parameter >= count || !kernel->parameters[parameter]->rank)
    return FAIL(error, GPUPRIM_INVALID, "parameter %zu of %s is not an array", parameter, kernel->signature.name);
  const struct variable *array = kernel->parameters[parameter];
  uint32_t needed = 0;
  for (uint32_t i = 0; i < array->rank; i++)
    needed |= parameters_in(array->extents[i]);
  struct prover prover;
  prover_start(&prover, kernel);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t bits = 0;
    if (needed >> i & 1)
      TRY(bind_scalar(&prover, kernel, i, &arguments[i], &bits, error));
  }
  TRY(bind_extents(&prover, kernel, parameter, error));
  for (uint32_t i = 0; i < array->rank; i++)
    shape[i] = prover.extents[parameter][i];
  return GPUPRIM_OK;
}

gpuprim_status lang_bind(const struct lang_kernel *kernel, uint64_t variant, const struct lang_argument *arguments,
                         size_t count, struct lang_launch **launch, struct error *error) {
  *launch = NULL;
  TRY(check_count(&kernel->signature, count, error));
  struct lang_arguments bound = {0};
  struct prover prover;
  prover_start(&prover, kernel);
  /* Every thread starts with the extents and the uniforms, and on a GPU it may then run a single iteration. */
  struct lang_phase start = {0};
  prover.phase = &start;
  for (uint32_t i = 0; i < count; i++)
    TRY(kernel->parameters[i]->rank ? bind_array(&prover, kernel, i, &arguments[i], error)
                                    : bind_scalar(&prover, kernel, i, &arguments[i], &bound.values[i].bits, error));
  struct lang_launch *made = malloc(sizeof *made + kernel->phase_count * sizeof *made->phases);
  if (!made)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for the launch");
  *made = (struct lang_launch){.arguments = bound,
                               .state_bytes = (kernel->state_count + kernel->returns) * (uint32_t)sizeof(uint64_t),
                               .phase_count = kernel->phase_count,
                               .variant = variant,
                               .kernel = kernel};
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    prover.variables[variable->number] = bound_value(&prover, variable->initial);
  for (uint32_t i = 0; i < kernel->phase_count; i++) {
    prove_phase(&prover, &kernel->phases[i], &made->phases[i]);
    made->phases[i].work.operations += start.work.operations;
  }
  *launch = made;
  return GPUPRIM_OK;
}

void lang_place(struct lang_launch *launch, size_t parameter, void *address) {
  launch->arguments.values[parameter].address = address;
}
