/* A checked operation, as plain data. The server has made sure that its operands lie in their buffers, that types,
 * counts and operators agree, and that its output overlaps nothing but, exactly, its own `in`. What the memory holds is
 * never trusted: a client can change it at any time. */
#ifndef GPUPRIM_KERNELS_OPERATION_H
#define GPUPRIM_KERNELS_OPERATION_H

#include "kernels/operand.h"

struct evaluation;
struct grouping;
struct lang_kernel;
struct lang_launch;
struct primitive;

enum operation_kind {
  OPERATION_FILL,      /* out = fill_bits */
  OPERATION_COPY,      /* out = in */
  OPERATION_WRITE,     /* out = data, of at most LIMIT_INLINE_BYTES */
  OPERATION_READ,      /* data = in, likewise */
  OPERATION_SCAN,      /* out = scan(in), or a reduction */
  OPERATION_LOOP,      /* a loop kernel, whose arrays are in loop.launch */
  OPERATION_PRIMITIVE, /* see kernels/primitive.h */
  OPERATION_STRIDED,   /* a fill, copy or conversion with strides or a length; see kernels/strided.h */
  OPERATION_EVALUATE,  /* an expression, whose operands are in its evaluation; see kernels/expression/evaluation.h */
  OPERATION_GROUP,     /* a group-by, whose operands are in its grouping; see kernels/group/grouping.h */
  OPERATION_BURST,     /* several short scans, which touch nothing that another writes; never planned, always merged */
};

/* The one description of every scan and reduction. docs/scans.md says what it means.
 *
 * The input is an array [outer][length][inner], and each of its outer * inner lines runs along `length`. Only a
 * reduction can have a `length` of 0. Its output is [outer][segments][inner], with one segment unless it has offsets.
 *
 * The low bytes of `init`, `decay` and `identity` hold a value of the accumulator's type. */
struct scan {
  gpuprim_op op;               /* the sum, if there is an op_function or a decay */
  gpuprim_transform transform; /* none, if there is a transform_function */
  gpuprim_type accumulator;    /* never f16 or bf16 */
  bool exclusive, reverse, reduces, has_init, has_decay;
  bool needs_elements; /* a reduction that has no result for an empty line or segment */
  uint64_t init, decay;
  uint64_t identity; /* what the fold of nothing gives, where there is no initial value */
  uint64_t outer, length, inner;
  struct operand inits;   /* instead of init: one, or one for each line; of out's type or the accumulator's */
  struct operand decays;  /* instead of decay: one for each element, of any type */
  struct operand keys;    /* one for each element, or one for each place in a line; of any type; not in a reduction */
  struct operand offsets; /* instead of keys: at least two, of any integer type */
  /* One integer of any type. The scan is then that of the first n elements, with n clamped to 0 to `length`, and leaves
   * the other outputs alone. Only with one line and no offsets. */
  struct operand length_from;
  const struct lang_kernel *transform_function, *op_function;
};

/* A scan's failures. */
enum {
  SCAN_BAD_OFFSETS = 1, /* they fall, or do not run from 0 to the length */
  SCAN_NO_EXTREME,      /* see needs_elements */
};

/* A plain scan with no initial value, within one type in device memory, which is also its accumulator. The back end has
 * planned such a scan as merged, with no program, scratch or merged_bytes, at this length or a greater one. */
struct bare_scan {
  struct operand in, out;
  gpuprim_op op;
  bool exclusive;
};

struct burst {
  struct bare_scan *scans;
  uint32_t count;
};

/* It is a fill if it has no `in`. */
struct strided {
  bool converts; /* otherwise it copies bits, between operands of one type */
  uint64_t fill_bits;
  struct operand length; /* one integer, clamped to 0 to `full_length`: how much of the outermost axis is moved */
  uint64_t full_length;
};

struct loop {
  struct lang_launch *launch;
  uint32_t time_limit_ms;
  bool on_host;    /* some array is in a host buffer */
  bool stopped;    /* set atomically, at any time: nobody waits for it, so it may end as if its time were up */
  uint64_t serial; /* the back end's, once it is launched */
};

/* A failure of any operation: the device did not take it, or not all of it. The low half is for `explain_refusal`. */
#define OPERATION_REFUSED (UINT64_MAX << 32)

struct operation {
  enum operation_kind kind;
  gpuprim_determinism determinism; /* never the default */
  uint32_t chain;                  /* in a merged launch; each further scan of a burst has the next */
  uint64_t failure;                /* 0, unless the back end has set it by the time the operation has finished */
  struct operand in, out;
  void *program; /* what `load` returned, if the plan needs a program; perhaps also if it only gains by one */
  void *scratch; /* from `allocate`, if the plan needs scratch; it holds anything */
  uint64_t scratch_bytes;
  union {
    uint64_t fill_bits; /* the low bytes hold a value of out's type */
    void *data;         /* plain memory of the daemon's */
    struct scan scan;
    struct burst burst;
    struct strided strided;
    struct loop loop;
    struct primitive *primitive;
    struct evaluation *evaluation;
    struct grouping *grouping;
  };
};

/* What it takes of its launch's room for the data of writes and reads, which is handed out in steps of 256 bytes. */
static inline uint64_t inline_bytes(const struct operation *operation) {
  const bool writes = operation->kind == OPERATION_WRITE;
  if (!writes && operation->kind != OPERATION_READ)
    return 0;
  return (operand_bytes(writes ? &operation->out : &operation->in) + 255) / 256 * 256;
}

/* Whether it scans one whole line forwards with an operator of the table, and nothing more. */
static inline bool scan_is_plain(const struct scan *scan) {
  return scan->outer == 1 && scan->inner == 1 && !(scan->reverse | scan->reduces | scan->has_decay) &&
         !scan->transform_function && !scan->op_function && !scan->transform &&
         !(scan->inits.type | scan->decays.type | scan->keys.type | scan->offsets.type | scan->length_from.type);
}

#endif
