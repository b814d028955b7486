// Copies into another type, which other primitives also do with their counts.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_CONVERT_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_CONVERT_CUH

#include "kernels/cuda/primitives/kernel.cuh"

// By way of the widest type of the input's class, which holds it exactly.
static __forceinline__ __device__ void convert_tile(const Job &job, Items items) {
  Bits bits;
  with_type(job.in.type, [&](format format, auto type) {
    bits = load(job.in.address, format.size, items);
    EACH_ITEM (item) {
      const auto value = value_of<decltype(type)>(bits.of[item]);
      bits.of[item] = format.kind == GPUPRIM_FLOATING ? bits_of(double(value)) : uint64_t((long long)value);
    }
  });
  with_type(job.out.type, [&](format, auto type) {
    using Out = decltype(type);
    const auto store_from = [&](auto wide) {
      auto *const out = static_cast<typename Out::Stored *>(job.out.address);
      EACH_ITEM (item)
        if (items.has(item))
          out[items[item]] = Out::store(Out::convert(value_of<decltype(wide)>(bits.of[item])));
    };
    const gpuprim_class kind = job.in.format.kind;
    kind == GPUPRIM_FLOATING ? store_from(gpuprim::F64())
    : kind == GPUPRIM_SIGNED ? store_from(gpuprim::I64())
                             : store_from(gpuprim::U64());
  });
}

KERNEL(convert) {
  each_tile(job, [&](Items items) { convert_tile(job, items); });
}

STEPS(convert) { pass_to_length(steps, primitive_convert, job); }

static void convert_all(Steps *steps, column from, column to) {
  Job job = {};
  job.in = from;
  job.out = to;
  job.extent = from.count;
  convert_steps(steps, job);
}

#endif
