/* What a program with a CUDA context of its own would do, in the fastest honest way: one non-blocking stream, and
 * scratch memory that is allocated once. Copies and kernels only queue their work. */
#ifndef GPUPRIM_BENCH_PEER_H
#define GPUPRIM_BENCH_PEER_H

#include <gpuprim/types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The context starts at the first call of any of these. */
struct CUstream_st *peer_stream(void); /* a cudaStream_t */
void peer_check(int cuda_error, const char *call);
#define PEER_CHECK(call) peer_check(call, #call)

bool peer_is_under_mps(void);
size_t peer_free_bytes(void);
void *peer_allocate(size_t size_bytes);
void peer_free(void *memory);
void *peer_allocate_pinned(size_t size_bytes);
void peer_free_pinned(void *memory);
void peer_pin(void *memory, size_t size_bytes);
void peer_unpin(void *memory);
void peer_transfer(const void *from, void *to, size_t size_bytes); /* copies, and waits */
void peer_wait(void *unused);

void peer_copy(const void *from, void *to, size_t size_bytes);
void peer_scan(gpuprim_type type, gpuprim_op op, const void *in, void *out, size_t count);
void peer_sum_by_key(const int32_t *keys, const float *in, float *out, size_t count);    /* a scan */
void peer_list_negatives(const float *in, int32_t *list, int32_t *length, size_t count); /* their indices */
void peer_sum(const float *in, float *out, size_t count);
void peer_triad(const float *a, float s, const float *b, float *out, size_t count);
void peer_number_positives(const int32_t *in, int32_t *out, size_t count); /* a kernel, a scan and a kernel */

struct CUevent_st *peer_event(void); /* a new cudaEvent_t */
void peer_record(struct CUevent_st *event);
void peer_wait_for_event(struct CUevent_st *event);

/* On a second stream, so that it runs beside the first one's work. */
void peer_copy_aside(const void *from, void *to, size_t size_bytes);
void peer_wait_for_both(void *unused);

#ifdef __cplusplus
}
#endif

#endif
