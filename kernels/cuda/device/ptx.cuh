// The instructions that CUDA C++ has no name for without its libraries' headers, which NVRTC would take seconds to
// read. The only other assembly is in kernels/arithmetic.
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_PTX_CUH
#define GPUPRIM_KERNELS_CUDA_DEVICE_PTX_CUH

namespace gpuprim {

using u64 = unsigned long long;

// A word that other blocks read or write meanwhile. These order nothing else.
inline __device__ u64 load_relaxed(const u64 *at) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(at));
  return word;
}

inline __device__ void store_relaxed(u64 *at, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(at), "l"(word));
}

// After a volatile read of a flag: what was written before the flag, by any device or the host, is seen. From Hopper on
// that only empties the first cache, where a whole fence takes a trip to the second or to the host.
inline __device__ void acquire(bool from_host) {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.sys;" ::: "memory");
#else
  from_host ? __threadfence_system() : __threadfence();
#endif
}

// Before a volatile write of a flag. The slow one also reaches the host.
inline __device__ void release(bool to_host) {
  if (to_host)
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  else
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

inline __device__ u64 clock_ns() {
  u64 time_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

// The first step of a kernel that is launched to overlap the end of the one before it.
inline __device__ void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory. It is complete once its thread has awaited
// it. It goes through the first cache, or all blocks would queue at the few lines that hold a broadcast row.
template <int BYTES> __forceinline__ __device__ void start_copy(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
  const unsigned place = unsigned(__cvta_generic_to_shared(to));
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(from), "n"(BYTES) : "memory");
#else
  struct alignas(BYTES) Piece {
    unsigned words[BYTES / 4];
  };
  *static_cast<Piece *>(to) = *static_cast<const Piece *>(from);
#endif
}

// Likewise 16 bytes, past the first cache, which is small where blocks take much shared memory.
__forceinline__ __device__ void start_streaming(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
  const unsigned place = unsigned(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from) : "memory");
#else
  start_copy<16>(to, from);
#endif
}

inline __device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Asks the second cache for its sector.
__forceinline__ __device__ void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Likewise some elements of an array in an aligned buffer, for one thread. Before Hopper it does nothing.
inline __device__ void prefetch([[maybe_unused]] const void *array, [[maybe_unused]] unsigned size,
                                [[maybe_unused]] unsigned first, [[maybe_unused]] unsigned count) {
#if __CUDA_ARCH__ >= 900
  const u64 address = u64(array) + u64(first) * size;
  const unsigned skew = address % 16, bytes = (skew + count * size + 15) / 16 * 16;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address - skew), "r"(bytes));
#endif
}

// An address that was computed as a number. Its accesses are quicker if the compiler knows that it is not shared.
template <class T> __forceinline__ __device__ T *global_at(u64 address) {
  T *at = reinterpret_cast<T *>(address);
  __builtin_assume(__isGlobal(at)); // with __cvta_global_to_generic in a loop, nvcc 13.0 never ends
  return at;
}

// Two or four aligned words in one access. NVRTC may split a plain assignment into a store for each.
template <int WORDS> __forceinline__ __device__ void store_words(u64 address, const unsigned *word) {
  if constexpr (WORDS == 2)
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(address), "r"(word[0]), "r"(word[1]) : "memory");
  else
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(word[0]), "r"(word[1]), "r"(word[2]),
                 "r"(word[3])
                 : "memory");
}

#if __CUDA_ARCH__ >= 900

// An mbarrier in shared memory. Its turns count from 0. One ends when all arrivals and all announced bytes have come.
class Barrier {
  u64 word;
  __device__ unsigned address() { return unsigned(__cvta_generic_to_shared(&word)); }

public:
  // A __syncthreads must follow.
  __device__ void start(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;\n"
                 "fence.proxy.async.shared::cta;" ::"r"(address()),
                 "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory"); }

  // Announces and starts a bulk copy from global to shared memory, before this thread arrives. The addresses and the
  // size are multiples of 16, and the size is not 0.
  __device__ void copy(void *to, const void *from, unsigned bytes) {
    asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;\n"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, [%0];" //
                 ::"r"(address()),
                 "r"(bytes), "r"(unsigned(__cvta_generic_to_shared(to))), "l"(from)
                 : "memory");
  }

  __device__ void await(unsigned turn) {
    for (unsigned over = 0; !over;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2, %3; selp.u32 %0, 1, 0, p; }"
                   : "=r"(over)
                   : "r"(address()), "r"(turn & 1), "r"(1000000) // sleeping up to this many ns saves power
                   : "memory");
  }
};

#endif

} // namespace gpuprim

#endif
