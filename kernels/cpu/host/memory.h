/* The CPU's device memory, and the operations that only move bytes. */
#ifndef GPUPRIM_KERNELS_CPU_HOST_MEMORY_H
#define GPUPRIM_KERNELS_CPU_HOST_MEMORY_H

#include "kernels/backend.h"
#include "kernels/cpu/host/workers.h"

/* The functions of kernels/backend.h. Exportable memory is a sealed memfd. */
gpuprim_status cpu_allocate(struct backend *backend, uint64_t size_bytes, void **address, bool *zeroed,
                            struct error *error);
void cpu_release(struct backend *backend, void *address, uint64_t size_bytes);
gpuprim_status cpu_allocate_exportable(struct backend *backend, uint64_t size_bytes, struct exportable *memory,
                                       struct error *error);
gpuprim_status cpu_adopt(struct backend *backend, int descriptor, uint64_t size_bytes, struct exportable *memory,
                         struct error *error);
void cpu_release_exportable(struct backend *backend, const struct exportable *memory);
void cpu_trim(struct backend *backend);

/* These run on the caller's thread and the workers. */
void cpu_fill(struct workers *workers, const struct operand *to, uint64_t bits);
void cpu_copy(struct workers *workers, const void *from, void *to, uint64_t size_bytes);

#endif
