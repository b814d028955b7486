#include "kernels/cuda/scan.h"

#include "kernels/cuda/builtin.h"
#include "kernels/cuda/cub_scan.h"
#include "kernels/cuda/tuning.h"

enum { RING_BYTES = RING_STAGES * RING_STAGE_BYTES, RING_STATIC_BYTES = 4 << 10 };
enum { MERGED_MOST_ELEMENTS = 16384, MERGED_TILE_ELEMENTS = 4096 };

/* The text of the headers that scan.cuh needs, and then its own. */
extern const char scan_source[];

static bool is_integer(gpuprim_type type) {
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED;
}

/* Kinds that give the same bits become one: integers wrap, so only min and max see the output's sign. */
static struct scan_kind kind_of(const struct operation *operation) {
  struct scan_kind kind = {operation->in.type, operation->out.type, operation->scan.op};
  if (!is_integer(kind.in) || !is_integer(kind.out))
    return kind;
  if (gpuprim_type_class(kind.out) == GPUPRIM_SIGNED && kind.op != GPUPRIM_MIN && kind.op != GPUPRIM_MAX)
    kind.out += GPUPRIM_U8 - GPUPRIM_I8;
  if (gpuprim_type_size(kind.in) == gpuprim_type_size(kind.out))
    kind.in = kind.out;
  return kind;
}

/* The indices of the built-in scans, plus one, by the types and the operator that a request names. */
static uint8_t builtin_places[GPUPRIM_F64 + 1][GPUPRIM_F64 + 1][GPUPRIM_XOR + 1];

static void index_builtins(void) {
  for (gpuprim_type in = GPUPRIM_BOOL; in <= GPUPRIM_F64; in++)
    for (gpuprim_type out = GPUPRIM_BOOL; out <= GPUPRIM_F64; out++)
      for (size_t i = 0; i < builtin_scan_count; i++) {
        const struct scan_kind row = builtin_scans[i].kind;
        const struct scan_kind kind = kind_of(&(struct operation){.in.type = in, .out.type = out, .scan.op = row.op});
        if (row.in == kind.in && row.out == kind.out)
          builtin_places[in][out][row.op] = (uint8_t)(i + 1);
      }
}

static const struct scan_kernels *find_builtin(const struct operation *operation) {
  const unsigned place = builtin_places[operation->in.type][operation->out.type][operation->scan.op];
  return place ? &builtin_scans[place - 1] : NULL;
}

uint16_t cuda_scan_builtin_index(const struct operation *operation) {
  return (uint16_t)(find_builtin(operation) - builtin_scans);
}

static bool uses_cub(const struct cuda *cuda, const struct operation *operation) {
  return cuda->options.scan_engine == SCAN_ENGINE_CUB && cub_scan_allowed(operation);
}

static uint64_t count_tiles(const struct operation *operation) {
  const uint64_t in_bytes = span_bytes(&operation->in), out_bytes = span_bytes(&operation->out);
  return ((in_bytes > out_bytes ? in_bytes : out_bytes) - 1) / ((uint64_t)TILE_VECTORS * VECTOR_BYTES) + 1;
}

static uint64_t totals_bytes(const struct operation *operation) {
  const uint64_t slot_bytes = gpuprim_type_size(operation->out.type) == 8 ? 16 : 8;
  return (count_tiles(operation) + WINDOW_TILES - 1) / WINDOW_TILES * WINDOW_TILES * slot_bytes;
}

static cudaError_t allow_ring(const struct cuda *cuda, const void *ring) {
  return cuda->has_ring ? cudaFuncSetAttribute(ring, cudaFuncAttributeMaxDynamicSharedMemorySize, RING_BYTES)
                        : cudaSuccess;
}

cudaError_t cuda_scan_open(struct cuda *cuda) {
  struct cudaFuncAttributes ring;
  int shared_bytes;
  index_builtins();
  CUDA_TRY(cudaFuncGetAttributes(&ring, builtin_scans->ring));
  CUDA_TRY(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, cuda->options.device));
  cuda->has_ring = ring.ptxVersion >= 90 && shared_bytes >= RING_BYTES + RING_STATIC_BYTES;
  for (size_t i = 0; i < builtin_scan_count; i++)
    CUDA_TRY(allow_ring(cuda, builtin_scans[i].ring));
  return cudaSuccess;
}

cudaError_t cuda_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan) {
  if (uses_cub(cuda, operation))
    return cub_scan_scratch_bytes(operation, &plan->scratch_bytes);
  if (find_builtin(operation) && operation->in.count <= MERGED_MOST_ELEMENTS) {
    const uint64_t trip_ns = operation->in.on_host || operation->out.on_host ? HOST_TRIP_NS : DEVICE_TRIP_NS;
    plan->merged_ns = 2 * trip_ns * ((operation->in.count - 1) / MERGED_TILE_ELEMENTS + 1);
    return cudaSuccess;
  }
  const struct scan_kind kind = kind_of(operation);
  plan->scratch_bytes = totals_bytes(operation) > BOARD_TOTALS_BYTES ? totals_bytes(operation) : 0;
  plan->needs_program = !find_builtin(operation);
  plan->recipe.variant = kind.in | kind.out << 8 | kind.op << 16;
  return cudaSuccess;
}

void cuda_scan_emit(const struct recipe *recipe, FILE *source) {
#define ENUMERATOR_NAME(enumerator, ...) [GPUPRIM_##enumerator] = #enumerator,
  static const char *const types[] = {GPUPRIM_TYPES(ENUMERATOR_NAME)}, *const ops[] = {GPUPRIM_OPS(ENUMERATOR_NAME)};
  fprintf(source, "%s\nSCAN_KERNELS(scan, %s, %s, %s)\n", scan_source, types[recipe->variant & 0xff],
          types[recipe->variant >> 8 & 0xff], ops[recipe->variant >> 16]);
}

static struct scan_kernels kernels_of(const struct cuda_program *program) {
  return (struct scan_kernels){.plain = program->kernels[0], .ring = program->kernels[1]};
}

cudaError_t cuda_scan_load(const struct cuda *cuda, const void *cubin, struct cuda_program **program) {
  CUDA_TRY(cuda_program_open(cubin, 2, program));
  CUDA_TRY(cuda_program_add(*program, "scan_plain"));
  CUDA_TRY(cuda_program_add(*program, "scan_ring"));
  return allow_ring(cuda, kernels_of(*program).ring);
}

static cudaError_t set_board(const struct operation *operation, struct place *place, struct scan_board *board) {
  *board = (struct scan_board){operation->scratch, &place->device->next_tile, (unsigned)count_tiles(operation), 1};
  if (operation->scratch)
    return cudaMemsetAsync(operation->scratch, 0, operation->scratch_bytes, place->stream);
  if (!++place->epoch) {
    place->epoch = 1;
    CUDA_TRY(cudaMemsetAsync(place->device->totals, 0, BOARD_TOTALS_BYTES, place->stream));
  }
  board->totals = (void *)place->device->totals;
  board->epoch = place->epoch;
  return cudaSuccess;
}

struct scan_job cuda_scan_job(const struct operation *operation) {
  return (struct scan_job){operation->in.address, operation->out.address,    operation->in.count,
                           operation->scan.init,  operation->scan.exclusive, operation->scan.has_init};
}

cudaError_t cuda_scan_launch(const struct operation *operation, uint32_t index, struct place *place) {
  (void)index;
  const struct cuda *cuda = place->cuda;
  cudaStream_t stream = place->stream;
  if (uses_cub(cuda, operation))
    return cub_scan_launch(operation, stream);
  const struct scan_kernels kernels = operation->program ? kernels_of(operation->program) : *find_builtin(operation);
  struct scan_job job = cuda_scan_job(operation);
  struct scan_board board;
  CUDA_TRY(set_board(operation, place, &board));

  const unsigned all = cuda->backend.device.multiprocessors;
  const unsigned ours = all > 4 * FREE_MULTIPROCESSORS ? all - FREE_MULTIPROCESSORS : all;
  const bool on_host = operation->in.on_host || operation->out.on_host;
  const bool ring = cuda->has_ring && !on_host && board.tiles >= RING_LEAST_TILES;
  const unsigned blocks = ring ? ours : on_host ? HOST_BLOCKS : 2 * ours;
  return cudaLaunchKernel(
      ring ? kernels.ring : kernels.plain, (dim3){blocks < board.tiles ? blocks : board.tiles, 1, 1},
      (dim3){ring ? RING_THREADS : 32 * SCAN_WARPS, 1, 1}, (void *[]){&job, &board}, ring ? RING_BYTES : 0, stream);
}
