#include "kernels/cuda/scan/board.h"

#include "kernels/cuda/device/tuning.h"

#include <sys/param.h>

unsigned scan_multiprocessors(const struct cuda *cuda) {
  const unsigned all = cuda->backend.device.multiprocessors;
  return all > 4 * FREE_MULTIPROCESSORS ? all - FREE_MULTIPROCESSORS : all;
}

uint64_t scan_board_bytes(const struct scan_layout *layout, size_t node_bytes) {
  const uint64_t nodes =
      layout->line_tiles > 1 ? layout->outer * layout->inner * SCAN_BOARD_NODES(layout->line_tiles) : 0;
  return nodes * node_bytes > BOARD_TOTALS_BYTES ? roundup(nodes * node_bytes, (uint64_t)MEMORY_ALIGNMENT) : 0;
}

cudaError_t scan_board_open(struct scan_board *board, void *scratch, uint64_t scratch_bytes, struct place *place) {
  *board = (struct scan_board){scratch, &place->device->next_tile, board->tiles, 1};
  if (scratch_bytes)
    return cudaMemsetAsync(scratch, 0, scratch_bytes, place->stream);
  if (++place->epoch > INT32_MAX) {
    place->epoch = 1;
    CUDA_TRY(cudaMemsetAsync(place->device->totals, 0, BOARD_TOTALS_BYTES, place->stream));
  }
  board->totals = (void *)place->device->totals;
  board->epoch = place->epoch;
  return cudaSuccess;
}
