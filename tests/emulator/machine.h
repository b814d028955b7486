// The emulated GPU, as kernels and the runtime see it. It includes no standard header, since NVRTC has none.
//
// Each resident block has a thread of the host, and the block's threads are fibers on it. A fiber runs until it waits
// in one of the functions below, so warps drift as far apart as their barriers let them.
#ifndef GPUPRIM_TESTS_EMULATOR_MACHINE_H
#define GPUPRIM_TESTS_EMULATOR_MACHINE_H

#include <vector_types.h>

#pragma GCC visibility push(default)
namespace emulated {

using Word = unsigned long long;

constexpr unsigned MULTIPROCESSORS = 4; // each holds one block
constexpr unsigned MOST_THREADS = 1024;
constexpr int DIRT = 0xa5; // every byte of new memory

struct Site {
  const char *file;
  unsigned line;
  Site(const char *in = __builtin_FILE(), unsigned at = __builtin_LINE()) : file(in), line(at) {}
};

struct Position {
  uint3 thread, block, block_size, grid_size;
  unsigned lane, dynamic_shared_bytes;
  void *dynamic_shared;
};
extern __thread Position position __attribute__((tls_model("initial-exec")));

// Prints the message and the position, and aborts.
[[noreturn]] void fail(Site site, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Waits for the lanes in `mask` that have not ended, and returns answer(their values, those lanes, argument).
using Answer = Word(const Word *values, unsigned lanes, unsigned argument);
Word meet_warp(Site site, unsigned mask, Word value, Answer *answer, unsigned argument);

// Arrives at one of the 16 barriers, which opens when `count` threads have, or for 0 all that have not ended.
struct Votes {
  unsigned yes, all;
};
Votes meet_block(Site site, unsigned barrier, unsigned count, bool vote = false, bool wait = true);

// Sleeps until a thread of the block calls wake(key).
void sleep_on(Site site, const void *key);
void wake(const void *key);

// For a turn of a polling loop: lets the other threads run. A grid that polls and long makes no progress() has failed.
void poll(Site site);
void progress();

// A copy that soils `to` now, and happens when a thread of the block calls finish_copies(key).
void start_copy(const void *key, void *to, const void *from, unsigned bytes);
void finish_copies(const void *key);

Word clock_ns();

// A __global__ function, which the runtime knows while this lives.
struct Kernel {
  const void *function;
  unsigned most_threads;
  const unsigned *argument_bytes; // ends with 0
  void (*call)(const void *function, void **arguments);
  void *(*static_shared)(); // an address in its library's thread-local storage, which is all __shared__
  int most_dynamic_shared_bytes = 48 << 10;

  Kernel(const void *, unsigned, const unsigned *, void (*)(const void *, void **), void *(*)());
  ~Kernel();
};

// Returns when all blocks have ended.
void run_grid(const Kernel &kernel, dim3 grid, dim3 block, unsigned dynamic_shared_bytes, void **arguments);

} // namespace emulated
#pragma GCC visibility pop

#endif
