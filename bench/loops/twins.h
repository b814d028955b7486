/* The suite in hand-written CUDA, with no checks on indices. A twin queues its work on peer_stream(), and takes the
 * values of its exercise with the arrays on the device. Unlike our kernels, twins may count on aligned arrays and on
 * the round extents of SUITE_LARGE. */
#ifndef GPUPRIM_BENCH_LOOPS_TWINS_H
#define GPUPRIM_BENCH_LOOPS_TWINS_H

#include "bench/peer.h"
#include "examples/suite/suite.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DECLARE_TWIN(name) void twin_##name(const union slot *v);
SUITE_TWINNED(DECLARE_TWIN)

#ifdef __cplusplus
}
#endif

#endif
