/* The pairwise order, bottom up: in pass d, each place with bit d set takes, on its left, the last output of the 2^d
 * places before its own 2^d. That one has bit d clear, so a pass never reads what it writes. */
#include "bench/reference.h"

#include "bench/peer.h"
#include "bench/random.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstring>
#include <cuda_fp16.h>

struct verdict {
  unsigned long long index;
  uint64_t got, expected;
};

/* Kernels take it by value. */
struct reference : problem {
  uint64_t count;
  void *folds;   /* of the accumulator's type */
  float *decays; /* the product of those in each fold */
  bool *closed;  /* whether a fold has reached the start of its segment */
  char *stage;
  verdict *wrong;
};

namespace {

constexpr uint64_t STAGE_ELEMENTS = 1 << 24;

template <class Function> __global__ void for_each_kernel(uint64_t count, Function function) {
  for (uint64_t i = uint64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += uint64_t(gridDim.x) * blockDim.x)
    function(i);
}

template <class Function> void for_each(uint64_t count, Function function) {
  if (rehearsing) {
    for (uint64_t i = 0; i < count; i++)
      function(i);
    return;
  }
  for_each_kernel<<<4096, 256, 0, peer_stream()>>>(count, function);
  PEER_CHECK(cudaGetLastError());
}

template <class T> T *allocate(uint64_t count) {
  return static_cast<T *>(rehearsing ? allocate_zeros(count, sizeof(T)) : peer_allocate(count * sizeof(T)));
}

void transfer(const void *from, void *to, size_t size_bytes) {
  rehearsing ? void(memcpy(to, from, size_bytes)) : peer_transfer(from, to, size_bytes);
}

/* An element travels as the low bytes of a word. */

template <class To, class From> ANYWHERE To same_bits(From from) {
  To to{};
  memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
  return to;
}

ANYWHERE bool is_float(gpuprim_type type) { return type == GPUPRIM_F16 || type == GPUPRIM_F32 || type == GPUPRIM_F64; }

template <class T> ANYWHERE uint64_t encode(gpuprim_type type, T value) {
  return type == GPUPRIM_F16   ? __half_raw(__float2half_rn(float(value))).x
         : type == GPUPRIM_F32 ? same_bits<uint32_t>(float(value))
         : type == GPUPRIM_F64 ? same_bits<uint64_t>(double(value))
         : type == GPUPRIM_U8  ? uint8_t(value)
         : type == GPUPRIM_I32 ? uint32_t(value)
                               : uint64_t(value);
}

template <class T> ANYWHERE T decode(gpuprim_type type, uint64_t bits) {
  return type == GPUPRIM_F16   ? T(__half2float(same_bits<__half_raw>(uint16_t(bits))))
         : type == GPUPRIM_F32 ? T(same_bits<float>(uint32_t(bits)))
         : type == GPUPRIM_F64 ? T(same_bits<double>(bits))
                               : T(bits);
}

ANYWHERE uint64_t load(const void *from, size_t size, uint64_t i) {
  return size == 1   ? static_cast<const uint8_t *>(from)[i]
         : size == 2 ? static_cast<const uint16_t *>(from)[i]
         : size == 4 ? static_cast<const uint32_t *>(from)[i]
                     : static_cast<const uint64_t *>(from)[i];
}

ANYWHERE void store(void *to, size_t size, uint64_t i, uint64_t bits) {
  if (size == 1)
    static_cast<uint8_t *>(to)[i] = uint8_t(bits);
  else if (size == 2)
    static_cast<uint16_t *>(to)[i] = uint16_t(bits);
  else if (size == 4)
    static_cast<uint32_t *>(to)[i] = uint32_t(bits);
  else
    static_cast<uint64_t *>(to)[i] = bits;
}

ANYWHERE uint64_t value_at(const problem &p, uint64_t i) {
  const uint64_t bits = random_bits(1, i);
  if (!is_float(p.in_type))
    return encode(p.in_type, bits);
  const double rise = p.op == GPUPRIM_MAX ? double(i + 1) : 1; /* or a maximum would soon stand still */
  return encode(p.in_type, double(int64_t(bits)) * 0x1p-63 * rise);
}

ANYWHERE float decay_at(uint64_t i) { return 1 - float(random_bits(2, i) >> 40) * 0x1p-34F; }

ANYWHERE uint32_t key_at(const problem &p, uint64_t i) {
  uint64_t low = 0, high = p.segments;
  while (high - low > 1) {
    const uint64_t middle = (low + high) / 2;
    (uint64_t(p.offsets[middle]) <= i ? low : high) = middle;
  }
  return uint32_t(low) * 0x9e3779b1U;
}

template <class T> void solve(reference &solved) {
  T *folds = allocate<T>(solved.count);
  solved.folds = folds;
  const reference r = solved;
  for_each(r.count, [=] ANYWHERE(uint64_t i) {
    const T x = decode<T>(r.in_type, value_at(r, i));
    folds[i] = r.transformed ? T(TRANSFORM_OF_X) : x;
    if (r.decays)
      r.decays[i] = decay_at(i);
    if (r.closed)
      r.closed[i] = false;
  });
  if (r.closed)
    for_each(r.segments, [=] ANYWHERE(uint64_t segment) {
      if (uint64_t(r.offsets[segment]) < r.count)
        r.closed[r.offsets[segment]] = true;
    });
  for (uint64_t bit = 1; bit < r.length; bit *= 2)
    for_each(r.count, [=] ANYWHERE(uint64_t i) {
      const uint64_t along = r.count == r.length ? i : i / r.inner % r.length;
      const uint64_t place = r.reverse ? r.length - 1 - along : along;
      if (!(place & bit) || (r.closed && r.closed[i]))
        return;
      const uint64_t distance = ((place & (bit - 1)) + 1) * r.inner, from = r.reverse ? i + distance : i - distance;
      const T left = folds[from], right = folds[i];
      folds[i] =
          r.op == GPUPRIM_MAX ? (left < right ? right : left) : (r.decays ? T(r.decays[i] * left) : left) + right;
      if (r.decays)
        r.decays[i] *= r.decays[from];
      if (r.closed)
        r.closed[i] = r.closed[from];
    });
}

ANYWHERE uint64_t fold_at(const reference &r, uint64_t i) {
  return r.out_type == GPUPRIM_F64   ? encode(r.out_type, static_cast<const double *>(r.folds)[i])
         : is_float(r.out_type)      ? encode(r.out_type, static_cast<const float *>(r.folds)[i])
         : r.out_type == GPUPRIM_I64 ? static_cast<const uint64_t *>(r.folds)[i]
                                     : encode(r.out_type, static_cast<const uint32_t *>(r.folds)[i]);
}

ANYWHERE uint64_t output_at(const reference &r, uint64_t i) {
  if (!r.reduces)
    return fold_at(r, i);
  if (r.offsets)
    return r.offsets[i] == r.offsets[i + 1] ? 0 : fold_at(r, uint64_t(r.offsets[i + 1] - 1));
  return fold_at(r, (i / r.inner * r.length + r.length - 1) * r.inner + i % r.inner);
}

ANYWHERE void lower(unsigned long long *least, unsigned long long value) {
#ifdef __CUDA_ARCH__
  atomicMin(least, value);
#else
  *least = std::min(*least, value);
#endif
}

} // namespace

reference *reference_open(const problem *p) {
  reference *r = new reference{*p, p->outer * p->length * p->inner, nullptr, nullptr, nullptr, nullptr, nullptr};
  r->stage = allocate<char>(STAGE_ELEMENTS * sizeof(uint64_t));
  r->wrong = allocate<verdict>(1);
  if (p->recurs)
    r->decays = allocate<float>(r->count);
  if (p->offsets) {
    int64_t *offsets = allocate<int64_t>(p->segments + 1);
    transfer(p->offsets, offsets, (p->segments + 1) * sizeof *offsets);
    r->offsets = offsets;
    r->closed = allocate<bool>(r->count);
  }
  const auto solve_in_accumulator = p->out_type == GPUPRIM_F64   ? solve<double>
                                    : is_float(p->out_type)      ? solve<float>
                                    : p->out_type == GPUPRIM_I64 ? solve<uint64_t>
                                                                 : solve<uint32_t>;
  solve_in_accumulator(*r);
  return r;
}

void reference_close(reference *r) {
  void *const arrays[] = {r->folds, r->decays, r->closed, r->stage, r->wrong, const_cast<int64_t *>(r->offsets)};
  for (void *array : arrays)
    rehearsing ? free(array) : peer_free(array);
  delete r;
}

void reference_input(reference *given, input which, uint64_t first, uint64_t count, void *to) {
  const reference r = *given;
  const size_t size = which == VALUES ? gpuprim_type_size(r.in_type) : 4;
  for (uint64_t done = 0, part; done < count; done += part) {
    part = std::min(count - done, STAGE_ELEMENTS);
    for_each(part, [=] ANYWHERE(uint64_t i) {
      const uint64_t at = first + done + i;
      store(r.stage, size, i,
            which == VALUES   ? value_at(r, at)
            : which == DECAYS ? encode(GPUPRIM_F32, decay_at(at))
                              : key_at(r, at));
    });
    transfer(r.stage, static_cast<char *>(to) + done * size, part * size);
  }
}

void reference_check(reference *given, const char *who, uint64_t first, uint64_t count, const void *got,
                     double tolerance) {
  const reference r = *given;
  const size_t size = gpuprim_type_size(r.out_type);
  verdict wrong{~0ULL, 0, 0};
  transfer(&wrong, r.wrong, sizeof wrong);
  for (uint64_t done = 0, part; done < count; done += part) {
    part = std::min(count - done, STAGE_ELEMENTS);
    const uint64_t start = first + done;
    transfer(static_cast<const char *>(got) + done * size, r.stage, part * size);
    for_each(part, [=] ANYWHERE(uint64_t i) {
      const uint64_t a = load(r.stage, size, i), b = output_at(r, start + i);
      if (a != b && !(fabs(decode<double>(r.out_type, a) - decode<double>(r.out_type, b)) < tolerance))
        lower(&r.wrong->index, i);
    });
    for_each(1, [=] ANYWHERE(uint64_t) {
      if (const uint64_t i = r.wrong->index; i < part)
        *r.wrong = {i, load(r.stage, size, i), output_at(r, start + i)};
    });
    transfer(r.wrong, &wrong, sizeof wrong);
    if (wrong.index < part)
      die("%s gave the bits %#" PRIx64 " at index %llu, not %#" PRIx64, who, wrong.got, start + wrong.index,
          wrong.expected);
  }
}

double reference_tolerance(const problem *p) {
  return !is_float(p->out_type) ? 0 : (p->out_type == GPUPRIM_F64 ? 1e-11 : 1e-3) * sqrt(double(p->length));
}
