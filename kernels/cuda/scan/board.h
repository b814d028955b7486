/* The host's side of board.cuh: where the blocks of one launch meet, and how many there are. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_BOARD_H
#define GPUPRIM_KERNELS_CUDA_SCAN_BOARD_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/scan/job.h"

/* Those that a launch may fill. The rest are left for small work. */
unsigned scan_multiprocessors(const struct cuda *cuda);

/* The scratch that the board needs, which is 0 if the lane's own will do. */
uint64_t scan_board_bytes(const struct scan_layout *layout, size_t node_bytes);

/* Before each launch. Sets all but the board's tiles. */
cudaError_t scan_board_open(struct scan_board *board, void *scratch, uint64_t scratch_bytes, struct place *place);

#endif
