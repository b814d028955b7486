/* A checked operation, as plain data. The server has made sure that its views lie in their buffers, that types, counts
 * and operators agree, and that its output overlaps nothing but, exactly, its own input. What the memory holds is never
 * trusted: a client can change it at any time. */
#ifndef GPUPRIM_KERNELS_OPERATION_H
#define GPUPRIM_KERNELS_OPERATION_H

#include <gpuprim/types.h>
#include <stdbool.h>

struct lang_launch;

enum operation_kind {
  OPERATION_FILL,  /* out = fill.bits */
  OPERATION_COPY,  /* out = in */
  OPERATION_WRITE, /* out = data, of at most LIMIT_INLINE_BYTES */
  OPERATION_READ,  /* data = in, likewise */
  OPERATION_SCAN,  /* out = scan(in) */
  OPERATION_LOOP,  /* a loop kernel, whose arrays are in loop.launch */
};

struct span {
  void *address;  /* as the device sees it; aligned to the element. Not yet set when the operation is planned. */
  uint64_t count; /* of elements; operations with none never reach a back end */
  gpuprim_type type;
  bool on_host; /* in a host buffer */
};

struct scan {
  gpuprim_op op;
  bool exclusive, has_init;
  uint64_t init; /* the low bytes hold a value of the accumulator's type: out's, or f32 for f16 and bf16 */
};

struct loop {
  struct lang_launch *launch;
  uint32_t time_limit_ms;
  bool on_host;     /* some array is in a host buffer */
  uint64_t failure; /* set by the back end when it has finished: 0, LOOP_NOT_LAUNCHED or a word for lang_explain */
};

#define LOOP_NOT_LAUNCHED UINT64_MAX /* the device had no memory for the kernel's threads */

struct operation {
  enum operation_kind kind;
  gpuprim_determinism determinism; /* never the default */
  struct span in, out;
  void *program; /* what `load` returned, if the plan needs a program */
  void *scratch; /* from `allocate`, if the plan needs scratch; it holds anything */
  uint64_t scratch_bytes;
  union {
    uint64_t fill_bits; /* the low bytes hold a value of out's type */
    void *data;         /* plain memory of the daemon's */
    struct scan scan;
    struct loop loop;
  };
};

static inline uint64_t span_bytes(const struct span *span) { return span->count * gpuprim_type_size(span->type); }

#endif
