// The replaying kernel: each block runs one client's cycle of jobs, as that client rings for them.
//
//   thread 0:  poll the seat and the bell, in one trip over PCIe
//   the block: run the jobs that were rung for -> write their ticket to the client's page
//
// The client can write only the bell and the ticket, so it chooses no more than how often its own checked jobs run.
#include "kernels/cuda/lanes/chain.cuh"
#include "kernels/cuda/lanes/seat.h"
#include "proto/replay.h"

namespace gpuprim {
namespace {

static_assert(sizeof(lent_cycle) + 64 + sizeof(Totals) + MERGED_PLANES_BYTES <= 48 << 10);

// On an H200 the pause takes a waited scan of 1,024 numbers from 4.6 to 3.4 us.
constexpr unsigned PAUSE_RISE_NS = 96, PAUSE_FALL_NS = 4, MOST_PAUSE_NS = 1400;

// What the block does next: that many jobs, or one of these.
enum : unsigned { LEAVE = 0, FETCH = REPLAY_FRAMES + 1 };

// A poll takes a microsecond, so one that leaves just before a waiting client answers costs it most of that. The block
// therefore pauses after a client's last job, for about as long as the client has lately taken to ring for all its
// next.
struct Rhythm {
  unsigned pause_ns, burst, jobs_since_pause;

  __device__ bool pause() {
    if (jobs_since_pause < burst)
      return false;
    jobs_since_pause = 0;
    for (const u64 end_ns = clock_ns() + pause_ns; clock_ns() < end_ns;)
      continue;
    return true;
  }

  __device__ void adapt(bool was_early) {
    pause_ns = was_early ? min(pause_ns + PAUSE_RISE_NS, MOST_PAUSE_NS) : max(pause_ns, PAUSE_FALL_NS) - PAUSE_FALL_NS;
  }
};

// Thread 0's. The rest of the block has no use for it, and it keeps no registers from the jobs.
struct Watch {
  u64 deadline_ns, rung;
  unsigned turn, next_job;
  Rhythm rhythm;
};

__device__ void tell_presence(seat &own, u64 generation, unsigned inside, unsigned turn) {
  own.presence = generation << GENERATION_SHIFT | inside | turn;
}

__device__ unsigned await_step(seat &own, u64 generation, const lent_cycle &cycle, Watch &watch) {
  Rhythm &rhythm = watch.rhythm;
  for (bool has_paused = rhythm.pause();; has_paused = false) {
    const bool has_cycle = watch.turn % 2;
    const u64 bell = has_cycle ? *cycle.bell : 0, order = own.order;
    if (order >> GENERATION_SHIFT >= generation || order & SEAT_HUSHED || clock_ns() > watch.deadline_ns)
      return LEAVE;
    if ((order & TURN_MASK) != watch.turn) {
      watch.turn = order & TURN_MASK;
      if (watch.turn % 2)
        return acquire(true), FETCH;
      release(true);
      tell_presence(own, generation, SEAT_INSIDE, watch.turn);
    } else if (!has_cycle) {
      __nanosleep(2000); // its polls would delay the others'
    } else {
      const unsigned jobs = BELL_HAS_RUNG(bell, watch.rung) ? unsigned(bell - watch.rung) : 0;
      if (has_paused)
        rhythm.adapt(jobs < rhythm.burst);
      if (jobs)
        return acquire(cycle.touches_host), jobs;
    }
  }
}

__device__ void fetch(const seat &own, lent_cycle &cycle, Watch &watch) {
  using Piece = Vector<unsigned, 4>;
  const u64 rung = threadIdx.x ? 0 : own.rung;
  for (unsigned i = threadIdx.x; i < sizeof cycle / sizeof(Piece); i += MERGED_THREADS)
    reinterpret_cast<Piece *>(&cycle)[i] = reinterpret_cast<const Piece *>(&own.cycle)[i];
  __syncthreads();
  if (threadIdx.x == 0) {
    watch.rung = rung;
    watch.rhythm = {0, 1, 0};
    watch.next_job = BELL_COUNT(rung) % cycle.length;
  }
}

} // namespace
} // namespace gpuprim

using namespace gpuprim;

extern "C" __global__ __launch_bounds__(MERGED_THREADS, 1) void replayed_chains(seat *seats, u64 generation) {
  __shared__ lent_cycle cycle;
  __shared__ Watch watch;
  __shared__ unsigned next_step;
  __shared__ Totals memory;
  seat &own = seats[blockIdx.x];
  if (threadIdx.x == 0) {
    watch = {clock_ns() + REPLAY_LIFE_NS, 0, TURN_MASK + 1};
    tell_presence(own, generation, SEAT_INSIDE, 1);
    __threadfence_system();
  }
  for (;;) {
    if (threadIdx.x == 0)
      next_step = await_step(own, generation, cycle, watch);
    __syncthreads();
    const unsigned step = next_step;
    if (step == LEAVE)
      break;
    if (step == FETCH) {
      fetch(own, cycle, watch);
      continue;
    }
    unsigned job = watch.next_job;
    for (unsigned left = step; left; left--, job = job + 1 < cycle.length ? job + 1 : 0)
      run_held(cycle.jobs, cycle.jobs[job], memory, 0, 1);
    if (threadIdx.x == 0) {
      watch.next_job = job;
      watch.rung += step;
      release(cycle.touches_host);
      *cycle.done = watch.rung + cycle.ticket_offset;
      own.rung = watch.rung;
      watch.rhythm.burst = max(watch.rhythm.burst, step);
      watch.rhythm.jobs_since_pause += step;
    }
  }
  if (threadIdx.x == 0) {
    release(true);
    tell_presence(own, generation, 0, 1);
  }
}

const void *const replay_kernel = reinterpret_cast<const void *>(replayed_chains);
