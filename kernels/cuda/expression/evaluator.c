#include "kernels/cuda/expression/evaluator.h"

#include "kernels/cuda/device/program.h"
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/code.h"
#include "kernels/cuda/expression/upload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
  MOST_AXES = LAYOUT_RANK + 1,
  MOST_LAYOUT_WORDS = DIVISOR_WORDS * MOST_AXES + (GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS) * (1 + MOST_AXES),
  MOST_COPIED_WORDS =
      MOST_LAYOUT_WORDS + 1 + 2 * (GPUPRIM_MAX_STEPS * 3 / 4), /* a step takes three constants at most */
  KNOWN_CODES = 64,
  SECTOR_BYTES = 32,
  MOST_PLANES = 254,            /* that a step can name */
  SPILLED_BYTES = 32 << 20,     /* which limit the blocks of a launch that spills */
  INSTRUCTIONS_PER_NS = 20000,  /* of all threads */
  INTERPRETER_INSTRUCTIONS = 5, /* that a step adds for each element */
};

struct divisor divisor_of(uint64_t extent) {
  if (powerof2(extent))
    return (struct divisor){extent, 0, (unsigned)__builtin_ctzll(extent)};
  const unsigned shift = 64 - (unsigned)__builtin_clzll(extent);
  const __uint128_t excess = (__uint128_t)((UINT64_C(1) << shift) - extent) << 64;
  return (struct divisor){extent, (uint64_t)(excess / extent) + 1, shift};
}

/* Every buffer starts at a multiple of MEMORY_ALIGNMENT. */
enum spacing spacing_of(const struct evaluation *evaluation, const struct evaluated *operand, uint32_t axis) {
  if (!operand->operand.type || operand->strides[axis] != 1)
    return operand->strides[axis] ? SPACING_APART : SPACING_SAME;
  uint64_t starts = (uint64_t)operand->first;
  for (uint32_t other = 0; other < evaluation->rank; other++)
    starts |= other == axis ? 0 : (uint64_t)operand->strides[other];
  const size_t size = gpuprim_type_size(operand->operand.type);
  return starts * size % MIN(RUN * size, VECTOR_BYTES) ? SPACING_NEXT : SPACING_ALIGNED;
}

uint32_t spacings_pack(const struct evaluation *evaluation, uint32_t axis, uint32_t count, enum spacing best) {
  uint32_t packed = 0;
  for (uint32_t place = 0; place < MIN(evaluation_operand_count(evaluation), count); place++) {
    const enum spacing spacing = spacing_of(evaluation, &evaluation->operands[place], axis);
    packed |= (MIN(spacing, best) - SPACING_APART) << 2 * place;
  }
  return packed;
}

unsigned long long spacings_unpack(const struct expression *expression, uint32_t packed, uint32_t count) {
  unsigned long long spacings = 0;
  for (uint32_t place = 0; place < MIN(expression->input_count + expression->output_count, count); place++)
    spacings |= (SPACING_APART + (packed >> 2 * place & 3ULL)) << SPACING_BITS * place;
  return spacings;
}

static struct job_head head_of(const struct evaluation *evaluation) {
  struct job_head head = {.lines = evaluation->lines, .line_length = evaluation->line_length};
  head.kept = (uint8_t)MAX(evaluation->kept, 1);
  head.rank = (uint8_t)(head.kept + MAX(evaluation->rank - evaluation->kept, 1));
  if (!evaluation->length.type)
    return head;
  head.length = evaluation->length.address;
  head.length_type = (uint8_t)evaluation->length.type;
  head.full_length = evaluation->full_length;
  head.length_cuts_lines = evaluation->cut_axis < evaluation->kept;
  head.length_unit = evaluation->cut_unit;
  const uint32_t end = head.length_cuts_lines ? evaluation->kept : evaluation->rank;
  for (uint32_t axis = evaluation->cut_axis + 1; axis < end; axis++)
    head.length_unit *= evaluation->shape[axis];
  return head;
}

/* The divisors and the operands, in at most MOST_LAYOUT_WORDS. Returns how many. */
static uint32_t write_layout(const struct evaluation *evaluation, const struct job_head *head,
                             unsigned long long *words) {
  int axes[MOST_AXES]; /* -1 for the one of an empty group */
  unsigned long long *word = words;
  for (int i = 0; i < head->rank; i++, word += DIVISOR_WORDS) {
    const int kept = (int)evaluation->kept, along = (int)evaluation->rank - 1 - (i - head->kept);
    axes[i] = i < head->kept ? kept - 1 - i : along >= kept ? along : -1;
    const bool outermost = i == head->kept - 1 || i == head->rank - 1; /* nothing is divided by it */
    const struct divisor divisor = divisor_of(outermost ? 1 : MAX(evaluation->shape[axes[i]], 1));
    memcpy(word, &divisor, sizeof divisor);
  }
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const bool is_index = !operand->operand.type;
    const uint64_t size = is_index ? 1 : gpuprim_type_size(operand->operand.type);
    *word++ = evaluator_origin(operand);
    for (int i = 0; i < head->rank; i++)
      *word++ = axes[i] < 0 ? 0 : (uint64_t)operand->strides[axes[i]] * size;
  }
  return (uint32_t)(word - words);
}

static uint32_t pitch_bytes(uint32_t planes, uint32_t runs) { return (planes * runs | 1) * 16; }

/* Of dynamic shared memory, beside a job's words. */
static uint32_t room_bytes(const struct cuda *cuda) {
  return cuda->shared_bytes - MOST_STATIC_SHARED_BYTES - MOST_COPIED_WORDS * (uint32_t)sizeof(uint64_t);
}

uint32_t evaluator_own_room(const struct cuda *cuda, uint32_t threads, uint32_t runs) {
  const uint32_t least_bytes = threads * pitch_bytes(LEAST_PLANES, runs);
  return MAX(room_bytes(cuda), least_bytes) - least_bytes;
}

static uint32_t most_planes_of(const struct cuda *cuda, struct use use) {
  const uint32_t more =
      (MAX(evaluator_own_room(cuda, use.threads, use.runs), use.own_shared_bytes) - use.own_shared_bytes) /
      (use.threads * use.runs * 16);
  return MIN(LEAST_PLANES + more / 2 * 2, MOST_PLANES);
}

/* What `lower` has made of the same arguments. */
struct known_code {
  struct code_key {
    uint64_t serial;
    uint32_t parts, most_planes;
    uint32_t first_word, is_lean;
  } key;
  struct job_head head;
  struct code code;
  uint64_t scalars[GPUPRIM_MAX_SCALARS];
  unsigned long long words[INSIDE_WORDS];
};

/* As `lower`, for a capacity of up to INSIDE_WORDS. Lowering takes as long as the rest of a small request's check, and
 * both its plan and its launch need the code. Only the loop thread comes here. */
static void recall(struct use use, uint32_t most_planes, struct job_head *head, struct code *code) {
  static struct known_code all[KNOWN_CODES];
  const struct evaluation *evaluation = use.evaluation;
  const struct expression *expression = evaluation->expression;
  const struct code_key key = {expression->serial, use.parts, most_planes, code->count, use.is_lean};
  struct known_code *known = &all[(key.serial + 7 * (uint64_t)most_planes + 31 * (uint64_t)use.parts) % KNOWN_CODES];
  const size_t scalar_bytes = expression->scalar_count * sizeof *known->scalars;
  if (memcmp(&known->key, &key, sizeof key) != 0 || memcmp(known->scalars, evaluation->scalars, scalar_bytes) != 0) {
    known->key = key;
    memcpy(known->scalars, evaluation->scalars, scalar_bytes);
    known->code = (struct code){known->words, INSIDE_WORDS, .count = code->count};
    lower(expression, evaluation->scalars, use.parts, most_planes, use.is_lean, &known->head, &known->code);
  }
  const uint32_t end = MIN(known->code.count, code->capacity);
  if (code->count < end)
    memcpy(code->words + code->count, known->words + code->count, (end - code->count) * sizeof *code->words);
  code->count = known->code.count;
  code->planes = known->code.planes;
  code->spilled_planes = known->code.spilled_planes;
  head->copied = known->head.copied;
  head->constants = known->head.constants;
  memcpy(head->starts, known->head.starts, sizeof head->starts);
}

/* `words` has room for MOST_LAYOUT_WORDS, whatever the `capacity`. */
static struct code write_code(struct use use, uint32_t most_planes, struct job_head *head, unsigned long long *words,
                              uint32_t capacity) {
  const struct evaluation *evaluation = use.evaluation;
  *head = head_of(evaluation);
  struct code code = {words, capacity, .count = write_layout(evaluation, head, words)};
  if (capacity <= INSIDE_WORDS)
    recall(use, most_planes, head, &code);
  else
    lower(evaluation->expression, evaluation->scalars, use.parts, most_planes, use.is_lean, head, &code);
  if (code.count <= INSIDE_WORDS)
    head->copied = (uint16_t)code.count;
  head->pitch_bytes = (uint16_t)pitch_bytes(code.planes, use.runs);
  head->own_bytes = roundup(use.own_shared_bytes, 16U);
  return code;
}

/* Large enough for either evaluator's parameter. */
struct any_job {
  struct job_head head;
  unsigned long long words[MOST_LAYOUT_WORDS + GPUPRIM_MAX_SCALARS];
};

size_t evaluator_write_job(struct use use, uint32_t most_planes, struct interpreter_job *job) {
  struct any_job written;
  const struct code code = write_code(use, most_planes, &written.head, written.words, INSIDE_WORDS);
  if (code.count > INSIDE_WORDS || code.spilled_planes)
    return 0;
  const size_t size_bytes = sizeof written.head + code.count * sizeof *written.words;
  memcpy(job, &written, size_bytes);
  return size_bytes;
}

static uint64_t outside_bytes(const struct code *code) {
  return code->count > INSIDE_WORDS ? roundup(code->count * sizeof *code->words, (uint64_t)MEMORY_ALIGNMENT) : 0;
}

static uint64_t spilled_block_bytes(struct use use, const struct code *code) {
  return (uint64_t)code->spilled_planes * use.threads * use.runs * 16;
}

/* Small evaluations get little. It does not grow when a launch has fewer parts or threads. */
static uint64_t spilled_bytes(struct use use, const struct code *code) {
  const uint64_t elements = MIN(use.evaluation->lines * MAX(use.evaluation->line_length, 1), SPILLED_BYTES);
  const uint64_t wanted = MIN(elements * code->spilled_planes * 4, SPILLED_BYTES);
  return roundup(MAX(wanted, spilled_block_bytes(use, code)), (uint64_t)MEMORY_ALIGNMENT);
}

static uint64_t cost_ns(const struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  const double elements = (double)evaluation_elements(evaluation);
  uint64_t moving_ns = evaluation_traffic_bytes(evaluation, SECTOR_BYTES) / DEVICE_BYTES_PER_NS;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct operand *operand = &evaluation->operands[place].operand;
    moving_ns += operand->on_host ? operand_bytes(operand) / HOST_BYTES_PER_NS : 0;
  }
  const double computing_ns =
      elements * (expression->cost + INTERPRETER_INSTRUCTIONS * expression->count) / INSTRUCTIONS_PER_NS;
  return LAUNCH_NS + MAX(moving_ns, (uint64_t)computing_ns);
}

void evaluator_plan(const struct cuda *cuda, struct use use, uint32_t variant, unsigned kernels, struct plan *plan) {
  struct any_job job;
  const struct code code = write_code(use, most_planes_of(cuda, use), &job.head, job.words, 0);
  const uint64_t needed_bytes = outside_bytes(&code) + spilled_bytes(use, &code);
  if (needed_bytes)
    plan->scratch_bytes = roundup(plan->scratch_bytes, (uint64_t)MEMORY_ALIGNMENT) + needed_bytes;
  plan->cost_ns = cost_ns(use.evaluation);
  plan->gains_by_program = true;
  const union program_kind kind = {{job.head.kept, job.head.rank, (uint8_t)use.parts, (uint8_t)kernels, variant}};
  plan->recipe = (struct recipe){.expression = use.evaluation->expression, .variant = kind.variant};
}

static cudaError_t launch(const void *kernel, uint64_t blocks, uint32_t threads, size_t shared_bytes, void **arguments,
                          const struct place *place) {
  return cuda_launch_overlapping(place->cuda, kernel, (dim3){(unsigned)MAX(MIN(blocks, INT32_MAX), 1), 1, 1},
                                 (dim3){threads, 1, 1}, shared_bytes, arguments, place->stream);
}

/* By the parameters of kernels, since a copy from plain memory may wait for the device. */
static cudaError_t upload_code(struct use use, uint32_t count, void *to, const struct place *place) {
  unsigned long long *words = malloc(MAX(count, MOST_LAYOUT_WORDS) * sizeof *words);
  if (!words)
    return cudaErrorMemoryAllocation;
  write_code(use, most_planes_of(place->cuda, use), &(struct job_head){0}, words, count);
  cudaError_t result = cudaSuccess;
  for (uint32_t done = 0; done < count && result == cudaSuccess; done += UPLOAD_WORDS) {
    struct upload piece = {(unsigned long long *)to + done, .count = MIN(count - done, UPLOAD_WORDS)};
    memcpy(piece.words, words + done, piece.count * sizeof *words);
    result = launch(upload_kernel, 1, UPLOAD_THREADS, 0, (void *[]){&piece}, place);
  }
  free(words);
  return result;
}

cudaError_t evaluator_launch(const struct operation *operation, struct use use, const void *interpreted,
                             unsigned compiled, uint64_t blocks, void *task, struct place *place) {
  const struct evaluation *evaluation = use.evaluation;
  const struct cuda_program *program = operation->program;
  struct any_job job;
  void *arguments[] = {task, &job};
  if (program) {
    job.head = head_of(evaluation);
    unsigned long long *scalars = job.words + write_layout(evaluation, &job.head, job.words);
    for (uint32_t i = 0; i < evaluation->expression->scalar_count; i++)
      scalars[i] = evaluation->scalars[i];
    return launch(program->kernels[compiled], blocks, use.threads, use.own_shared_bytes, arguments, place);
  }
  const struct code code = write_code(use, most_planes_of(place->cuda, use), &job.head, job.words, INSIDE_WORDS);
  uint64_t end = operation->scratch_bytes / MEMORY_ALIGNMENT * MEMORY_ALIGNMENT;
  if (code.count > INSIDE_WORDS) {
    void *outside = (char *)operation->scratch + (end -= outside_bytes(&code));
    job.head.outside = outside;
    CUDA_TRY(upload_code(use, code.count, outside, place));
  }
  if (code.spilled_planes) {
    job.head.spilled = (char *)operation->scratch + (end - spilled_bytes(use, &code));
    blocks = MIN(blocks, spilled_bytes(use, &code) / spilled_block_bytes(use, &code));
  }
  const size_t shared_bytes =
      job.head.own_bytes + job.head.copied * sizeof *job.words + (size_t)use.threads * job.head.pitch_bytes;
  return launch(interpreted, blocks, use.threads, shared_bytes, arguments, place);
}
