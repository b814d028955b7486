/* Device memory in the caller's own CUDA context, which docs/libraries.md describes. Include <gpuprim/gpuprim.h>.
 *
 * These calls load libcuda.so.1, and use the primary context of the daemon's GPU, as the CUDA runtime does. With the
 * CPU back end they load nothing, and their addresses are those of plain memory. */
#ifndef GPUPRIM_MAPPING_H
#define GPUPRIM_MAPPING_H

#include <gpuprim/array.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The number that CUDA gives the daemon's GPU in this process, or -1 for the CPU back end. GPUPRIM_UNSUPPORTED means
 * that this process cannot use that GPU. */
GPUPRIM_CHECKED gpuprim_status gpuprim_cuda_device(gpuprim *gpu, int32_t *device);

/* The library owns it, and later versions add members at the end. */
typedef struct gpuprim_mapping {
  void *address;       /* of the buffer's first byte, for the caller's kernels */
  uint64_t size_bytes; /* the buffer's */
  int32_t device;      /* as gpuprim_cuda_device gives it */
  bool writable;       /* otherwise a write faults */
} gpuprim_mapping;

GPUPRIM_CHECKED gpuprim_status gpuprim_buffer_map_sized(gpuprim *gpu, gpuprim_buffer *buffer,
                                                        const gpuprim_mapping **mapping, const gpuprim_env *env,
                                                        size_t env_size);

/* Maps a device buffer, once the stream's earlier requests have succeeded. A buffer that is not in
 * GPUPRIM_MAPPABLE_MEMORY moves there, once. GPUPRIM_FORBIDDEN means that the caller's user may not write it. The
 * caller orders its own later work and the daemon's, by waiting for one before it starts the other. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status
gpuprim_buffer_map(gpuprim *gpu, gpuprim_buffer *buffer, const gpuprim_mapping **mapping, const gpuprim_env *env) {
  return gpuprim_buffer_map_sized(gpu, buffer, mapping, env, sizeof *env);
}

/* Waits for the context's work, and ends a mapping from gpuprim_buffer_map. Until then that is valid, even if the
 * buffer, the connection or the daemon has gone. It takes NULL. */
void gpuprim_mapping_release(const gpuprim_mapping *mapping);

/* Computes an array, and maps its base, in which gpuprim_array_describe gives its place. An array with no elements
 * cannot be mapped. Until gpuprim_array_unmap, each operation on it first waits for the context's work, and is then
 * waited for, so both sides see their uses in the order of the calls. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_map(gpuprim_array *array, const gpuprim_mapping **mapping);

/* As gpuprim_mapping_release, for a mapping of that array. */
void gpuprim_array_unmap(gpuprim_array *array, const gpuprim_mapping *mapping);

/* Elements in the caller's own memory on the daemon's GPU. */
typedef struct gpuprim_device_elements {
  void *address; /* of the first */
  void *stream;  /* the CUstream whose work comes before the copy; NULL: the legacy default stream */
  gpuprim_type type;
  uint32_t rank;
  uint64_t shape[GPUPRIM_MAX_RANK];
  int64_t strides[GPUPRIM_MAX_RANK]; /* in elements */
} gpuprim_device_elements;

/* Copies them on the device, before it returns. */
gpuprim_array *gpuprim_array_from_device(gpuprim_graph *graph, const gpuprim_device_elements *from);

/* The other way. The two have the same type and shape. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_to_device(gpuprim_array *array, const gpuprim_device_elements *to);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
