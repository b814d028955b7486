/* What a program does by itself with memory on the daemon's device: by CUDA's driver, or on the CPU by plain C. */
#ifndef GPUPRIM_TESTS_CLIENT_MAPPING_OWN_SIDE_H
#define GPUPRIM_TESTS_CLIENT_MAPPING_OWN_SIDE_H

#include "tests/support/clients.h"

void *own_allocate(gpuprim *gpu, size_t size_bytes);
void own_free(void *address);

/* To or from plain memory. It waits. */
void own_copy(void *to, const void *from, size_t size_bytes);

/* Element i of the i32 at `address` is first + step * i. */
void assert_own_ramp(const void *address, size_t count, int32_t first, int32_t step);

size_t granule_bytes(void);

#endif
