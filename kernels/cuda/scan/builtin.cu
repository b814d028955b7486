#include "kernels/cuda/scan/builtin.h"
#include "kernels/cuda/scan/plain.cuh"
#include "kernels/cuda/scan/ring.cuh"

namespace gpuprim {
struct Retried : Plain {
  static constexpr bool may_retry = true;
};
} // namespace gpuprim

#define NAME(in, out, op, kernel) scan_##op##_##in##_to_##out##_##kernel
#define KIND(in, out, op, mode) gpuprim::Scan<gpuprim::in, gpuprim::out, gpuprim::op, gpuprim::mode>
#define PLAIN(in, out, op) SCAN_PLAIN_KERNEL(NAME(in, out, op, plain), KIND(in, out, op, Plain))
#define BOTH(in, out, op) PLAIN(in, out, op) SCAN_RING_KERNEL(NAME(in, out, op, ring), KIND(in, out, op, Plain))
#define TRIED(in, out, op)                                                                                             \
  SCAN_PLAIN_KERNEL(NAME(in, out, op, plain), KIND(in, out, op, Retried))                                              \
  SCAN_RING_KERNEL(NAME(in, out, op, ring), KIND(in, out, QUICK_##op, Retried))
BUILTIN_COMMON(BOTH)
BUILTIN_SCALED(TRIED)
BUILTIN_OTHERS(PLAIN)

#define ROW(in, out, op, large)                                                                                        \
  {GPUPRIM_##in, GPUPRIM_##out, GPUPRIM_##op, reinterpret_cast<const void *>(NAME(in, out, op, plain)), large},
#define WITH_RING(in, out, op) ROW(in, out, op, reinterpret_cast<const void *>(NAME(in, out, op, ring)))
#define WITHOUT_RING(in, out, op) ROW(in, out, op, nullptr)
const scan_kernels builtin_scans[] = {BUILTIN_COMMON(WITH_RING) BUILTIN_SCALED(WITH_RING) BUILTIN_OTHERS(WITHOUT_RING)};
const size_t builtin_scan_count = sizeof builtin_scans / sizeof *builtin_scans;
