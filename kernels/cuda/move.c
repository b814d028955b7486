#include "kernels/cuda/move.h"

#include "kernels/cuda/builtin.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/tuning.h"

#include <string.h>

enum {
  ENGINE_LEAST_BYTES = 1 << 20,
  BLOCK_BYTES = 4 * MOVE_THREADS * VECTOR_BYTES,
  HOST_MOVE_BLOCKS = 4 * HOST_BLOCKS,
};

/* `source` points to the kernel's first argument. */
static cudaError_t launch(const void *kernel, void *source, void *to, uint64_t bytes, bool on_host,
                          cudaStream_t stream) {
  const uint64_t blocks = (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES, most = on_host ? HOST_MOVE_BLOCKS : INT32_MAX;
  return cudaLaunchKernel(kernel, (dim3){(unsigned)(blocks < most ? blocks : most), 1, 1}, (dim3){MOVE_THREADS, 1, 1},
                          (void *[]){source, &to, &bytes}, 0, stream);
}

static cudaError_t copy(struct span in, struct span out, uint64_t bytes, cudaStream_t stream) {
  if (bytes < ENGINE_LEAST_BYTES || (in.on_host && out.on_host))
    return launch(builtin_copy, &in.address, out.address, bytes, in.on_host || out.on_host, stream);
  for (uint64_t done = 0, piece; done < bytes; done += piece) {
    char *from = (char *)in.address + done, *to = (char *)out.address + done;
    piece = in.on_host || out.on_host ? cuda_pinned_piece(in.on_host ? from : to, bytes - done) : bytes;
    CUDA_TRY(cudaMemcpyAsync(to, from, piece, cudaMemcpyDefault, stream));
  }
  return cudaSuccess;
}

static uint64_t fill_pattern(const struct operation *operation) {
  uint64_t pattern = operation->fill_bits;
  for (size_t bits = 8 * gpuprim_type_size(operation->out.type); bits < 64; bits *= 2)
    pattern |= pattern << bits;
  return pattern;
}

cudaError_t cuda_move_launch(const struct operation *operation, void *staging, cudaStream_t stream) {
  const struct span *in = &operation->in, *out = &operation->out, staged = {staging, .on_host = true};
  switch (operation->kind) {
  case OPERATION_FILL:
    return launch(builtin_fill, &(uint64_t){fill_pattern(operation)}, out->address, span_bytes(out), out->on_host,
                  stream);
  case OPERATION_WRITE:
    memcpy(staging, operation->data, span_bytes(out));
    return copy(staged, *out, span_bytes(out), stream);
  case OPERATION_READ:
    return copy(*in, staged, span_bytes(in), stream);
  default:
    return copy(*in, *out, span_bytes(out), stream);
  }
}
