// The twin of kernels/cuda/device/ptx.cuh. It comes first and has the same guard, so that the original is passed over.
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_PTX_CUH
#define GPUPRIM_KERNELS_CUDA_DEVICE_PTX_CUH

#include "tests/emulator/library.cuh"

namespace gpuprim {

using u64 = unsigned long long;

inline u64 load_relaxed(const u64 *at, EMULATED_SITE) {
  emulated::poll(site);
  return *static_cast<const volatile u64 *>(at);
}

inline void store_relaxed(u64 *at, u64 word) {
  *static_cast<volatile u64 *>(at) = word;
  emulated::progress();
}

inline void acquire(bool) { __threadfence_system(); }
inline void release(bool) { __threadfence_system(); }

inline u64 clock_ns() { return emulated::clock_ns(); }
inline void await_earlier_kernel() {}
inline void prefetch(const void *) {}
inline void prefetch(const void *, unsigned, unsigned, unsigned) {}

template <class T> T *global_at(u64 address) { return reinterpret_cast<T *>(address); }

template <int WORDS> void store_words(u64 address, const unsigned *word, EMULATED_SITE) {
  if (address % (WORDS * sizeof *word))
    emulated::fail(site, "%d words cannot be stored at once at %#llx", WORDS, address);
  memcpy(global_at<void>(address), word, WORDS * sizeof *word);
}

inline const void *own_copies() { return reinterpret_cast<const void *>(u64(threadIdx.x) + 1); }
inline void await_copies() { emulated::finish_copies(own_copies()); }

template <int BYTES> void start_copy(void *to, const void *from, EMULATED_SITE) {
  const u64 offset = u64(to) - u64(emulated::position.dynamic_shared);
  if ((u64(to) | u64(from)) % BYTES || offset + BYTES > emulated::position.dynamic_shared_bytes)
    emulated::fail(site, "a copy cannot move %d bytes from %p to %p", BYTES, from, to);
  emulated::start_copy(own_copies(), to, from, BYTES);
}

inline void start_streaming(void *to, const void *from, EMULATED_SITE) { start_copy<16>(to, from, site); }

// A bulk copy lands as late as it may: when its turn ends.
class alignas(8) Barrier {
  unsigned short arrivals, missing;
  unsigned turns;

  void check_started(emulated::Site site) const {
    if (arrivals > emulated::MOST_THREADS)
      emulated::fail(site, "the mbarrier has not been started");
  }

public:
  void start(unsigned count) { arrivals = missing = count, turns = 0; }

  void arrive(EMULATED_SITE) {
    check_started(site);
    if (--missing)
      return;
    missing = arrivals, turns++;
    emulated::finish_copies(this);
    emulated::wake(this);
    emulated::progress();
  }

  void copy(void *to, const void *from, unsigned bytes, EMULATED_SITE) {
    const u64 offset = u64(to) - u64(emulated::position.dynamic_shared), room = emulated::position.dynamic_shared_bytes;
    check_started(site);
    if ((u64(to) | u64(from) | bytes) % 16 || !bytes || bytes >= 1 << 20 || (offset <= room && offset + bytes > room))
      emulated::fail(site, "a bulk copy cannot move %u bytes from %p to %p", bytes, from, to);
    emulated::start_copy(this, to, from, bytes);
  }

  void await(unsigned turn, EMULATED_SITE) {
    check_started(site);
    while ((turns ^ turn) % 2 == 0)
      emulated::sleep_on(site, this);
  }
};

} // namespace gpuprim

#endif
