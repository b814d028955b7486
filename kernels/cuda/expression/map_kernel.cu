#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"
#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/expression/upload.h"

EXPRESSION_KERNEL(interpret_map, MAP_THREADS, MAP_BLOCKS, map_task, gpuprim::fused::map,
                  gpuprim::fused::Interpreter<MAP_RUNS>)

extern "C" __global__ __launch_bounds__(UPLOAD_THREADS) void upload_words(const __grid_constant__ upload piece) {
  gpuprim::await_earlier_kernel();
  if (threadIdx.x < piece.count)
    piece.to[threadIdx.x] = piece.words[threadIdx.x];
}

const void *const map_kernels[] = {reinterpret_cast<const void *>(interpret_map), nullptr};
const void *const upload_kernel = reinterpret_cast<const void *>(upload_words);
