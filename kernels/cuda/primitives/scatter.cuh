// out[side[i]] = in[i], within each row. Where the result must repeat, a first pass picks the last of equal indices.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SCATTER_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SCATTER_CUH

#include "kernels/cuda/primitives/kernel.cuh"

#include <string.h>
#include <sys/auxv.h>

// From Linux's random bytes for this process, so that no client can make its indices collide.
static uint64_t secret_seed() {
  uint64_t halves[2];
  memcpy(halves, reinterpret_cast<const void *>(getauxval(AT_RANDOM)), sizeof halves);
  return halves[0] ^ halves[1];
}

// Where `places` has an output's winner: at the output's place, or at its slot in the hash table `outputs`. That is at
// most half full, so a search ends.
template <bool ADDS> static __device__ uint64_t slot_of(const Job &job, uint64_t place) {
  if (!job.outputs)
    return place;
  uint64_t hash = (place ^ job.seed) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  for (uint64_t slot = hash >> (64 - job.slot_bits);; slot = (slot + 1) & ((uint64_t(1) << job.slot_bits) - 1)) {
    const u64 found = ADDS ? atomicCAS(&job.outputs[slot], u64(0), u64(place + 1)) : job.outputs[slot];
    if (!found || found == place + 1)
      return slot;
  }
}

// `places` starts as zeros, and gets the greatest index that writes to each output.
KERNEL(claim_places) {
  const Items items(length_of(job));
  const Bits places = follow_indices(job, items);
  EACH_ITEM (item)
    if (places.of[item] != NOWHERE)
      atomicMax(&job.places[slot_of<true>(job, places.of[item])], uint32_t(items[item]));
}

KERNEL(scatter) {
  const Items items(length_of(job));
  Bits places = follow_indices(job, items);
  const Bits bits = load(job.in, items);
  if (job.places)
    EACH_ITEM (item)
      if (places.of[item] != NOWHERE && job.places[slot_of<false>(job, places.of[item])] != items[item])
        places.of[item] = NOWHERE;
  EACH_ITEM (item)
    column_put(&job.out, places.of[item], bits.of[item]);
}

STEPS(scatter) {
  job.side_row_length = job.out.count / job.rows;
  steps_jump(steps, job.extent);
  if (steps_must_repeat(steps)) {
    job.slot_bits = halvings(job.extent) + 2;
    const uint64_t slots = uint64_t(1) << job.slot_bits, words = 3 * slots; // a u64 and a u32 for each
    if (words < job.out.count) { // so a few elements do not cost what a large array does
      set(job.outputs, steps_zeros(steps, GPUPRIM_U32, words));
      job.places = job.outputs ? reinterpret_cast<uint32_t *>(job.outputs + slots) : nullptr;
      job.seed = secret_seed();
    } else {
      set(job.places, steps_zeros(steps, GPUPRIM_U32, job.out.count));
    }
    pass(steps, primitive_claim_places, job);
  }
  pass(steps, primitive_scatter, job);
}

#endif
