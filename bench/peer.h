/* What a program with a CUDA context of its own would do, in the fastest honest way: one non-blocking stream, and
 * scratch memory that is allocated once. Copies and kernels only queue their work. */
#ifndef GPUPRIM_BENCH_PEER_H
#define GPUPRIM_BENCH_PEER_H

#include <gpuprim/types.h>

#ifdef __cplusplus
extern "C" {
#endif

void peer_open(void);
size_t peer_free_bytes(void);
void *peer_allocate(size_t size_bytes);
void peer_free(void *memory);
void peer_transfer(const void *from, void *to, size_t size_bytes); /* copies, and waits */
void peer_wait(void *unused);

void peer_copy(const void *from, void *to, size_t size_bytes);
void peer_scan(gpuprim_type type, gpuprim_op op, const void *in, void *out, size_t count);

/* a = b + s * c, for a count that is a multiple of 1,024. */
void peer_triad(size_t count, float s, float *a, const float *b, const float *c);

#ifdef __cplusplus
}
#endif

#endif
