/* Checks a launch's arguments against the signature. */
#include "kernels/lang/analysis/analyse.h"
#include "kernels/lang/analysis/bounds.h"
#include "kernels/scalar.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

/* A bit for each parameter that the expression names. */
static uint32_t parameters_in(const struct node *node) {
  if (!node)
    return 0;
  if (node->kind == NODE_VARIABLE)
    return 1U << node->variable->number;
  return parameters_in(node->operands[0]) | parameters_in(node->operands[1]) | parameters_in(node->operands[2]);
}

static gpuprim_status bind_extents(struct prover *prover, const struct lang_kernel *kernel, size_t index,
                                   struct error *error) {
  const struct lang_parameter *parameter = &kernel->signature.parameters[index];
  for (uint32_t i = 0; i < parameter->rank; i++) {
    prover->overflowed = false;
    /* It has a range only by a length, and then the most is what counts for the view. */
    const struct range range = bound_value(prover, kernel->parameters[index]->extents[i]);
    const wide extent = range.least < 0 ? range.least : range.most;
    if (prover->overflowed)
      return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the extent [%s] of '%s' overflows its type", parameter->extents[i].text,
                  parameter->name);
    if (extent < 0)
      return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the extent [%s] of '%s' %s %" PRId64 ", which is negative",
                  parameter->extents[i].text, parameter->name, range.least < range.most ? "may be" : "is",
                  (int64_t)extent);
    prover->extents[index][i] = (uint64_t)extent;
    prover->wide |= extent > INT32_MAX;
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
  prover->wide |= count > INT32_MAX;
  if (count > argument->view_count)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "'%s' needs %" PRIu64 " elements, but its view has %" PRIu64,
                parameter->name, count, argument->view_count);
  return GPUPRIM_OK;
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

/* The most that a length may be for one array, whose other extents are known. */
static gpuprim_status fit_length(struct prover *prover, const struct lang_kernel *kernel, uint32_t index,
                                 uint32_t length, uint32_t lengths, uint64_t view_count, wide *fitting,
                                 struct error *error) {
  const struct variable *array = kernel->parameters[index];
  const struct lang_parameter *parameter = &kernel->signature.parameters[index];
  const struct lang_extent *first = parameter->extents;
  bool simple =
      first->parameter == (int32_t)length && first->scale > 0 && parameters_in(array->extents[0]) == 1U << length;
  wide rows = view_count;
  for (uint32_t i = 1; simple && i < array->rank; i++) {
    simple = !(parameters_in(array->extents[i]) & lengths);
    const wide extent = simple ? bound_value(prover, array->extents[i]).least : 1;
    rows = extent > 0 ? rows / extent : INT64_MAX;
  }
  const char *name = kernel->signature.parameters[length].name;
  if (!simple)
    return FAIL(error, GPUPRIM_INVALID,
                "'%s' is read from a buffer, so it may be only in an array's first extent, in a form such as [%s] or "
                "[2 * %s + 1]; that is not so for '%s'",
                name, name, name, parameter->name);
  *fitting = rows < first->offset ? 0 : (rows - first->offset) / first->scale;
  return GPUPRIM_OK;
}

struct lengths {
  uint32_t given; /* a bit for each scalar that was given a view */
  uint32_t failures[LIMIT_PARAMETERS];
};

/* Once the plain scalars are bound. Where all views end together a greater length leaves nothing out, and a count that
 * was truncated is such a length. Otherwise it is a failure. */
static gpuprim_status bind_length(struct prover *prover, const struct lang_kernel *kernel, uint32_t length,
                                  struct lengths *lengths, const struct lang_argument *arguments, uint64_t *bits,
                                  struct error *error) {
  const struct lang_parameter *parameter = &kernel->signature.parameters[length];
  const struct lang_argument *argument = &arguments[length];
  if (is_floating(parameter->type) || is_floating(argument->view_type) || argument->view_type == GPUPRIM_BOOL ||
      argument->view_count != 1)
    return FAIL(error, GPUPRIM_INVALID,
                "'%s' is a scalar, but got an array; only a length can be a view, of one integer", parameter->name);
  wide least_room = 0, most_room = -1;
  uint32_t shortest = 0;
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++) {
    uint32_t named = 0;
    for (uint32_t dimension = 0; dimension < kernel->parameters[i]->rank; dimension++)
      named |= parameters_in(kernel->parameters[i]->extents[dimension]);
    if (!(named >> length & 1))
      continue;
    wide room = 0;
    TRY(fit_length(prover, kernel, i, length, lengths->given, arguments[i].view_count, &room, error));
    if (most_room < 0 || room < least_room) {
      least_room = room;
      shortest = i;
    }
    most_room = room > most_room ? room : most_room;
  }
  if (most_room < 0)
    return FAIL(error, GPUPRIM_INVALID, "'%s' got a view, but is in no extent; declare it as an array of one element",
                parameter->name);
  const wide of_type = type_ranges[parameter->type].most, most = least_room < of_type ? least_room : of_type;
  lengths->failures[length] =
      most < most_room ? failure_word(FAILURE_INDEX, 0, most < least_room ? length : shortest, NO_ROOM) : 0;
  prover->variables[length] = (struct range){0, most};
  prover->has_lengths = true;
  *bits = (uint64_t)most;
  return GPUPRIM_OK;
}

static gpuprim_status bind_all(struct prover *prover, const struct lang_kernel *kernel,
                               const struct lang_argument *arguments, struct lang_arguments *bound,
                               struct lengths *lengths, struct error *error) {
  const uint32_t count = kernel->signature.parameter_count;
  for (uint32_t i = 0; i < count; i++) {
    if (!kernel->parameters[i]->rank && arguments[i].view_type)
      lengths->given |= 1U << i;
    else if (!kernel->parameters[i]->rank)
      TRY(bind_scalar(prover, kernel, i, &arguments[i], &bound->values[i].bits, error));
  }
  for (uint32_t i = 0; lengths->given && i < count; i++)
    if (lengths->given >> i & 1)
      TRY(bind_length(prover, kernel, i, lengths, arguments, &bound->values[i].bits, error));
  for (uint32_t i = 0; i < count; i++)
    if (kernel->parameters[i]->rank)
      TRY(bind_array(prover, kernel, i, &arguments[i], error));
  return GPUPRIM_OK;
}

static void describe_lengths(struct lang_launch *launch, const struct lengths *lengths,
                             const struct lang_argument *arguments) {
  launch->lengths = memset(&launch->phases[launch->phase_count], 0, sizeof *launch->lengths);
  for (uint32_t i = 0; i < LIMIT_PARAMETERS; i++) {
    if (lengths->given >> i & 1) {
      launch->lengths->items[i].failure = lengths->failures[i];
      launch->lengths->items[i].size_bytes = (unsigned char)gpuprim_type_size(arguments[i].view_type);
      launch->lengths->items[i].is_signed = is_signed(arguments[i].view_type);
    }
  }
}

static gpuprim_status refuse_misfit(const struct prover *prover, const struct lang_kernel *kernel,
                                    struct error *error) {
  const uint32_t width = team_width(&prover->team, prover->misfit->counter);
  char trips[64] = "has a range that is not known before the launch", cause[256];
  if (prover->misfit_trips >= 0)
    snprintf(trips, sizeof trips, "may have %.0f iterations", prover->misfit_trips);
  snprintf(cause, sizeof cause,
           "the policy 'direct' gives this loop %u thread%s, but it %s; ask for a larger team, or the policy 'loop'",
           width, width == 1 ? "" : "s", trips);
  lang_point_at(kernel, prover->misfit->offset, GPUPRIM_INVALID, cause, error);
  return GPUPRIM_INVALID;
}

uint32_t lang_blocks(const struct lang_phase *phase) {
  if (phase->queues)
    return 1;
  const uint64_t iterations = phase->iterations < 1        ? 1
                              : phase->iterations < 0x1p62 ? (uint64_t)phase->iterations
                                                           : 1ULL << 62;
  const uint64_t tiles = (iterations - 1) / phase->tile_iterations + 1;
  const uint64_t blocks = phase->reduces || phase->tally_bytes ? (tiles - 1) / LANG_PART_TILES(tiles) + 1 : tiles;
  return blocks < LANG_MOST_BLOCKS ? (uint32_t)blocks : LANG_MOST_BLOCKS;
}

_Static_assert(8 * (LIMIT_PARAMETERS + (1 + COUNT_COPIES) * COUNT_WORDS +
                    (size_t)MAX_REDUCTIONS * RESULT_WORDS * LANG_MOST_PARTS) +
                       (size_t)(1 + RESULT_WORDS) * (8 * (MAX_VARIABLES + 2 + ORDER_HEADS) + MAX_LOCAL_BYTES) <=
                   LANG_MOST_STATE_BYTES,
               "the state may be larger than the back ends think");

/* A nest has no more parts than tiles, even if it turns out shorter than its bound. */
static uint32_t count_state_bytes(const struct lang_launch *launch) {
  const struct lang_kernel *kernel = launch->kernel;
  uint32_t partial_words = 0;
  for (uint32_t i = 0; i < kernel->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    const double tiles = phase->iterations / phase->tile_iterations + 1;
    const uint32_t parts = phase->sized && tiles < LANG_MOST_PARTS ? (uint32_t)tiles : LANG_MOST_PARTS;
    const uint32_t words = kernel->phases[i].reductions.count * RESULT_WORDS * parts;
    partial_words = words > partial_words ? words : partial_words;
  }
  return ((partial_words ? first_result_word(kernel) : kernel->state_words + kernel->returns) + partial_words) *
         (uint32_t)sizeof(uint64_t);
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
  struct lengths lengths = {0};
  TRY(bind_all(&prover, kernel, arguments, &bound, &lengths, error));
  struct lang_launch *made =
      malloc(sizeof *made + kernel->phase_count * sizeof *made->phases + (lengths.given ? sizeof *made->lengths : 0));
  if (!made)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for the launch");
  *made = (struct lang_launch){
      .arguments = bound, .phase_count = kernel->phase_count, .variant = variant, .kernel = kernel};
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    if (!(variable->uses & USES_MEMORY))
      prover.variables[variable->number] = bound_value(&prover, variable->initial);
  bound_state(&prover, kernel);
  for (uint32_t i = 0; i < kernel->phase_count && !prover.misfit; i++) {
    prove_phase(&prover, kernel, i, (union variant){variant}, &made->phases[i]);
    bind_tallies(kernel, &kernel->phases[i], arguments, &made->phases[i]);
    made->phases[i].work.operations += start.work.operations;
    made->phases[i].thread_work.operations += start.work.operations;
  }
  if (prover.misfit) {
    free(made);
    return refuse_misfit(&prover, kernel, error);
  }
  made->state_bytes = count_state_bytes(made);
  if (lengths.given)
    describe_lengths(made, &lengths, arguments);
  union variant cuda_variant = {variant};
  cuda_variant.wide = prover.wide;
  cuda_variant.has_lengths = lengths.given != 0;
  made->cuda_variant = cuda_variant.bits;
  *launch = made;
  return GPUPRIM_OK;
}

void lang_place(struct lang_launch *launch, size_t parameter, void *address) {
  if (launch->kernel->parameters[parameter]->rank)
    launch->arguments.values[parameter].address = address;
  else
    launch->lengths->items[parameter].address = address;
}
