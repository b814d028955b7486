/* The steps of each primitive. Every function gets a job that holds the client's arrays, and changes its own copy. */
#include "kernels/cuda/primitives.h"

#include "kernels/cuda/steps.h"

static const struct primitive_kernels *const kernels = &primitive_kernels;
static const struct column absent;

static const uint64_t *take_lengths(struct steps *steps, struct primitive_job job) {
  job.in = column_of(&steps->operation->primitive->length);
  job.side = column_of(&steps->operation->primitive->side_length);
  if (!job.in.type && !job.side.type)
    return NULL;
  job.out = steps_scratch(steps, GPUPRIM_U64, 2);
  steps_launch(steps, kernels->take_lengths, 1, 0, job);
  return job.out.address;
}

static const uint8_t *mark_flags(struct steps *steps, struct primitive_job job) {
  if (job.side.format.size == 1 && !steps->operation->primitive->length.type)
    return job.side.address;
  job.in = job.side;
  job.out = steps_scratch(steps, GPUPRIM_U8, job.extent);
  steps_pass(steps, kernels->mark_flags, job);
  return job.out.address;
}

static void convert_all(struct steps *steps, struct column from, struct column to) {
  steps_pass(steps, kernels->convert, (struct primitive_job){.in = from, .out = to, .extent = from.count});
}

static void select_flagged(struct steps *steps, struct primitive_job job) {
  if (job.extent)
    steps_select(steps, (struct cub_selection){mark_flags(steps, job), job.in, job.out, job.count});
  else
    convert_all(steps, steps_zeros(steps, GPUPRIM_U8, 1), job.count);
}

static void write_runs(struct steps *steps, struct primitive_job job) {
  const uint32_t blocks = (uint32_t)(job.extent / ((uint64_t)PRIMITIVE_THREADS * WORD_BITS) + 1);
  job.tallies = steps_scratch(steps, GPUPRIM_U8, blocks * sizeof *job.tallies).address;
  if (blocks > 1) {
    steps_launch(steps, kernels->tally_starts, blocks, 0, job);
    steps_sum(steps, job.tallies, blocks);
  }
  steps_launch(steps, kernels->write_runs, blocks, 0, job);
}

static void find_runs(struct steps *steps, struct primitive_job job) {
  job.starts = steps_scratch(steps, GPUPRIM_U32, divide_up(job.extent, WORD_BITS)).address;
  steps_pass(steps, kernels->mark_starts, job);
  write_runs(steps, job);
}

static void reduce_by_key(struct steps *steps, struct primitive_job job) {
  const struct column results = job.out;
  job.in = job.side;
  job.out = job.side_out;
  job.side = steps_scan(steps, job.lengths, &job.starts);
  job.side_out = results;
  write_runs(steps, job);
}

/* Makes the keys that CUB sorts, and with `places` their indices. */
static struct cub_sorting encode_keys(struct steps *steps, struct primitive_job job, bool places) {
  const gpuprim_type type = job.in.format.size == 8 ? GPUPRIM_U64 : GPUPRIM_U32;
  struct cub_sorting sorting = {.key_size = format_of(type).size,
                                .value_size = places ? sizeof *job.places : 0,
                                .end_bit = 8 * job.in.format.size,
                                .count = (uint32_t)job.extent};
  for (int i = 0; i < 2; i++) {
    sorting.keys[i] = steps_scratch(steps, type, job.extent).address;
    sorting.values[i] = steps_scratch(steps, GPUPRIM_U32, places ? job.extent : 0).address;
  }
  job.out.address = sorting.keys[0];
  job.places = sorting.values[0];
  steps_pass(steps, kernels->encode_keys, job);
  return sorting;
}

static struct column keys_of(const struct cub_sorting *sorting) {
  const gpuprim_type type = sorting->key_size == 8 ? GPUPRIM_U64 : GPUPRIM_U32;
  return (struct column){sorting->keys[0], sorting->count, type, format_of(type)};
}

/* An input that is read out of order: not while the output overwrites it, and not across the bus. */
static struct column near_and_still(struct steps *steps, const struct span *input) {
  return steps->operation->primitive->in_place || input->on_host ? steps_copy(steps, input) : column_of(input);
}

/* Where the keys are the elements themselves, CUB's last pass can write the output, which saves decoding them. */
static void sort_into_output(struct steps *steps, struct primitive_job job, struct cub_sorting sorting) {
  sorting.values[1] = steps_scratch(steps, job.side.type, job.side.count).address;
  sorting.end_bit -= CUB_PASS_BITS;
  steps_sort(steps, &sorting);
  sorting.first_bit = sorting.end_bit;
  sorting.end_bit += CUB_PASS_BITS;
  sorting.keys[1] = job.out.address;
  sorting.values[1] = job.side_out.address;
  sorting.keeps_inputs = true;
  steps_sort(steps, &sorting);
}

/* The elements come back from their keys, and CUB moves the values. */
static void sort_directly(struct steps *steps, struct primitive_job job) {
  const struct operation *operation = steps->operation;
  struct cub_sorting sorting = encode_keys(steps, job, false);
  if (job.side.type) {
    sorting.values[0] = near_and_still(steps, &operation->primitive->side).address;
    sorting.values[1] = job.side_out.address;
    sorting.value_size = job.side.format.size;
    sorting.keeps_inputs = true;
  }
  if ((job.in.type == GPUPRIM_I32 || job.in.type == GPUPRIM_I64) && !job.descending &&
      !operation->primitive->length.type && !operation->out.on_host) {
    sort_into_output(steps, job, sorting);
    return;
  }
  steps_sort(steps, &sorting);
  job.keys = keys_of(&sorting);
  steps_pass(steps, kernels->decode_keys, job);
}

static void sort_by_places(struct steps *steps, struct primitive_job job) {
  const struct operation *operation = steps->operation;
  struct cub_sorting sorting = encode_keys(steps, job, true);
  steps_sort(steps, &sorting);
  if (job.rows > 1) {
    struct primitive_job numbering = job;
    sorting.key_size = sizeof(uint32_t);
    sorting.end_bit = 64 - (unsigned)__builtin_clzll(job.rows - 1);
    numbering.places = sorting.values[0];
    numbering.out = keys_of(&sorting);
    steps_pass(steps, kernels->number_rows, numbering);
    steps_sort(steps, &sorting);
  }
  job.keys = job.rows > 1 ? absent : keys_of(&sorting);
  job.places = sorting.values[0];
  job.in = operation->primitive->kind == PRIMITIVE_SORT ? near_and_still(steps, &operation->in) : absent;
  job.side = near_and_still(steps, &operation->primitive->side);
  steps_pass(steps, kernels->write_sorted, job);
}

static void sort(struct steps *steps, struct primitive_job job) {
  const struct primitive *primitive = steps->operation->primitive;
  const bool cub_moves_values = job.in.format.kind != GPUPRIM_FLOATING && job.side.format.size >= 4 &&
                                !primitive->length.type && !primitive->side_out.on_host;
  job.exact = primitive->kind == PRIMITIVE_SORT && !job.side.type;
  if (!job.extent)
    return;
  if (primitive->kind == PRIMITIVE_SORT && job.rows == 1 && (job.exact || cub_moves_values))
    sort_directly(steps, job);
  else
    sort_by_places(steps, job);
}

static void find_extremes(struct steps *steps, struct primitive_job job) {
  const struct column out = job.out;
  for (uint64_t pieces = 0; pieces != 1; job.row_length = pieces) {
    pieces = divide_up(job.row_length, EXTREME_PIECE);
    job.out = pieces > 1 ? steps_scratch(steps, GPUPRIM_U64, job.rows * pieces) : out;
    job.side_out = pieces > 1 ? steps_scratch(steps, GPUPRIM_U64, job.rows * pieces) : absent;
    for (job.lanes = 1; job.lanes < WORD_BITS && (uint64_t)job.lanes * PRIMITIVE_ITEMS < job.row_length;)
      job.lanes *= 2;
    steps_launch(steps, kernels->find_extremes, divide_up(job.rows * pieces * job.lanes, PRIMITIVE_THREADS), 0, job);
    job.in = job.side_out;
    job.side = job.out;
    job.lengths = NULL;
    job.descending = false;
  }
}

static void make_histogram(struct steps *steps, struct primitive_job job) {
  const struct column edges = job.side, out = job.out;
  const void *kernel = steps->operation->primitive->has_range ? kernels->count_in_range
                       : job.side.type                        ? kernels->count_between_edges
                                                              : kernels->count_integers;
  job.side = steps_scratch(steps, GPUPRIM_F64, edges.count);
  convert_all(steps, edges, job.side);
  job.out = steps_zeros(steps, GPUPRIM_U64, out.count);
  steps_launch(steps, kernel, divide_up(job.extent, (uint64_t)HISTOGRAM_TILES * PRIMITIVE_TILE),
               out.count <= SHARED_BINS ? out.count * sizeof(unsigned) : 0, job);
  convert_all(steps, job.out, out);
}

static void scatter(struct steps *steps, struct primitive_job job) {
  if (steps->operation->determinism != GPUPRIM_NOT_GUARANTEED) {
    job.places = steps_zeros(steps, GPUPRIM_U32, job.out.count).address;
    steps_pass(steps, kernels->claim_places, job);
  }
  steps_pass(steps, kernels->scatter, job);
}

static struct primitive_job job_of(const struct steps *steps) {
  const struct operation *operation = steps->operation;
  const struct primitive *primitive = operation->primitive;
  const struct span *indexed = primitive->kind == PRIMITIVE_GATHER    ? &operation->in
                               : primitive->kind == PRIMITIVE_SCATTER ? &operation->out
                                                                      : &primitive->side;
  return (struct primitive_job){.in = column_of(&operation->in),
                                .out = column_of(&operation->out),
                                .side = column_of(&primitive->side),
                                .side_out = column_of(&primitive->side_out),
                                .extent = primitive_extent(operation),
                                .rows = primitive->rows,
                                .row_length = primitive_extent(operation) / primitive->rows,
                                .side_row_length = indexed->count / primitive->rows,
                                .failure = steps->place ? &steps->place->host->failures[steps->index] : NULL,
                                .count = column_of(&primitive->count),
                                .descending = primitive->descending,
                                .right = primitive->right,
                                .even = primitive->even};
}

static void take_steps(struct steps *steps) {
  struct primitive_job job = job_of(steps);
  job.lengths = take_lengths(steps, job);
  switch (steps->operation->primitive->kind) {
  case PRIMITIVE_SELECT:
    select_flagged(steps, job);
    break;
  case PRIMITIVE_SORT:
  case PRIMITIVE_ARGSORT:
    sort(steps, job);
    break;
  case PRIMITIVE_EXTREME:
    find_extremes(steps, job);
    break;
  case PRIMITIVE_RUNS:
    find_runs(steps, job);
    break;
  case PRIMITIVE_REDUCE_BY_KEY:
    reduce_by_key(steps, job);
    break;
  case PRIMITIVE_HISTOGRAM:
    make_histogram(steps, job);
    break;
  case PRIMITIVE_SEARCH:
    steps_launch(steps, kernels->search, divide_up(job.extent, PRIMITIVE_THREADS), 0, job);
    break;
  case PRIMITIVE_GATHER:
    steps_pass(steps, kernels->gather, job);
    break;
  case PRIMITIVE_SCATTER:
    scatter(steps, job);
    break;
  case PRIMITIVE_CONVERT:
    steps_pass(steps, kernels->convert, job);
    break;
  }
}

/* A load or a store out of order moves a whole sector, and a search makes one for each halving. */
static uint64_t scattered_bytes(const struct operation *operation) {
  enum { SECTOR_BYTES = 32 };
  const struct primitive *primitive = operation->primitive;
  const uint64_t bytes = primitive_extent(operation) * SECTOR_BYTES;
  if (primitive->kind == PRIMITIVE_SEARCH || primitive->kind == PRIMITIVE_HISTOGRAM)
    return bytes * (uint64_t)(63 - __builtin_clzll(primitive->side.count | 1));
  return primitive->kind == PRIMITIVE_GATHER || primitive->kind == PRIMITIVE_SCATTER ? bytes : 0;
}

gpuprim_status cuda_primitive_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                                   struct error *error) {
  const struct span spans[] = {operation->in, operation->out, operation->primitive->side,
                               operation->primitive->side_out};
  struct steps steps = {.cuda = cuda_of(backend), .operation = operation};
  take_steps(&steps);
  *plan = steps.plan;
  bool on_host = false;
  for (size_t i = 0; i < sizeof spans / sizeof *spans; i++) {
    plan->cost_ns += span_bytes(&spans[i]) / (spans[i].on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
    on_host |= spans[i].on_host;
  }
  plan->cost_ns += scattered_bytes(operation) / (on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
  return cuda_check(steps.result, "plan a primitive", error);
}

cudaError_t cuda_primitive_launch(const struct operation *operation, uint32_t index, struct place *place) {
  struct steps steps = {.cuda = place->cuda, .operation = operation, .place = place, .index = index};
  take_steps(&steps);
  return steps.result;
}
