/* The daemon's GPU as this process has it, through a driver that is loaded when it is first needed. Any thread may call
 * these, with no lock. A failure is left in last_error. */
#ifndef GPUPRIM_CLIENT_LINK_DRIVER_H
#define GPUPRIM_CLIENT_LINK_DRIVER_H

#include <gpuprim/gpuprim.h>

struct cuda_device;

/* It lasts as long as the process. NULL stands for the CPU back end, and none of the other functions takes that. */
gpuprim_status cuda_find(const gpuprim *gpu, struct cuda_device **device);
int32_t cuda_ordinal(const struct cuda_device *device);

gpuprim_status cuda_map(struct cuda_device *device, int descriptor, uint64_t size_bytes, bool writable, void **address);
void cuda_unmap(struct cuda_device *device, void *address, uint64_t size_bytes);

/* Waits for all work of the primary context. */
gpuprim_status cuda_await(struct cuda_device *device);

/* Refuses an address that is not in this GPU's memory. */
gpuprim_status cuda_check_address(struct cuda_device *device, const void *address);

/* `count` rows, of which each starts a pitch after the one before. */
struct rows {
  const char *from;
  char *to;
  uint64_t from_pitch_bytes, to_pitch_bytes, width_bytes, count;
};

enum { CUDA_MOST_PITCH_BYTES = INT32_MAX };

gpuprim_status cuda_queue_copy(struct cuda_device *device, const struct rows *rows, void *stream);
gpuprim_status cuda_await_stream(struct cuda_device *device, void *stream);

#endif
