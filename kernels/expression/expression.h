/* A checked expression, as the back ends take it. It holds no shape and no scalar, so one serves every size and every
 * client. It never changes once it is made.
 *
 * A register holds a value type of kernels/arithmetic/types.h: i32, u32, i64, u64, f32 or f64, with bool as a u32 of 0
 * or 1. The check has made all else explicit, so each instruction is one call of kernels/arithmetic/functions.h:
 * - a function on a narrower type is followed by a conversion to that type, unless its result always fits, and
 *   so is a reduction or a scan, which keeps its type for the sake of its identity;
 * - a computed NaN has the device's own bits, so `settle` follows wherever those could be seen;
 * - steps that no output needs are gone, and so are the inputs and scalars that only they read. */
#ifndef GPUPRIM_KERNELS_EXPRESSION_EXPRESSION_H
#define GPUPRIM_KERNELS_EXPRESSION_EXPRESSION_H

#include "proto/error.h"

#include <gpuprim/steps.h>
#include <stdbool.h>

/* The functions of instructions: those of the protocol, and those that the check adds. */
#define INSTRUCTION_FUNCTIONS(X)                                                                                       \
  GPUPRIM_FUNCTIONS(X)                                                                                                 \
  X(SETTLE, settle, 1, FLOATS, SAME, 2) /* any NaN becomes the positive quiet one */                                   \
  X(NEXTAFTER_F16, nextafter_f16, 2, FLOATS, SAME, 14)                                                                 \
  X(NEXTAFTER_BF16, nextafter_bf16, 2, FLOATS, SAME, 14)

#define FUNCTION_ENUMERATOR(enumerator, ...) FN_##enumerator,
enum { FN_BEFORE_FIRST = GPUPRIM_NO_FN, INSTRUCTION_FUNCTIONS(FUNCTION_ENUMERATOR) FN_END };
#undef FUNCTION_ENUMERATOR

enum { MOST_INSTRUCTIONS = 3 * GPUPRIM_MAX_STEPS };

enum expression_form {
  EXPRESSION_MAP,
  EXPRESSION_REDUCE,    /* no element needs a reduction's result; it may store elements too */
  EXPRESSION_ROWS,      /* some do, so a line has at most GPUPRIM_MAX_ROW elements */
  EXPRESSION_SCAN,      /* one scan, and stores of elements */
  EXPRESSION_SELECT,    /* one keep, then selects, and at most one store_kept */
  EXPRESSION_HISTOGRAM, /* at most one keep, and then one count */
};

enum scope {
  SCOPE_REQUEST, /* it follows from scalars and constants alone */
  SCOPE_LINE,    /* and from line inputs and reductions */
  SCOPE_ELEMENT,
};

struct instruction {
  uint8_t code;  /* a gpuprim_step_kind, or FN_... */
  uint8_t type;  /* the gpuprim_type of its result, or of the operand that it reads or writes */
  uint8_t from;  /* the value type of its last source */
  uint8_t scope; /* of its result; a store's is that of its output */
  uint8_t round; /* how many reductions or scans must finish, one after another, before its result is known */
  uint8_t op;    /* of a reduction or a scan; never the product of floats, nor on f16 or bf16 */
  bool exclusive;
  uint8_t source_count;
  uint16_t sources[3]; /* earlier instructions */
  uint16_t last_use;   /* the last instruction that has it as a source, or itself */
  /* Its place among the evaluation's operands or scalars; a reduction's number, from 0; a constant's whole number. */
  int16_t place;
};

/* How the steps use an operand or a scalar. */
struct port {
  uint8_t code, type; /* of the instructions that name it */
  uint8_t number;     /* among the request's inputs, outputs or scalars */
  bool per_line;
};

struct expression {
  uint64_t hash;   /* of its steps; the server sets it */
  uint64_t serial; /* from 1; no other in the process has had it */
  enum expression_form form;
  uint32_t input_count, output_count, scalar_count, reduction_count;
  uint32_t rounds; /* the greatest `round` */
  uint32_t cost;   /* about how many machine instructions an element takes */
  uint32_t count;
  const struct instruction *instructions; /* in the order of the steps, so at most GPUPRIM_MAX_LIVE results are live */
  struct port ports[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS], scalar_ports[GPUPRIM_MAX_SCALARS]; /* by place */
  uint32_t named_inputs, named_scalars; /* the least that a request must bring */
  bool has_lines;                       /* some step is a reduction or a scan, if only one that is gone */
  bool has_rare_arguments;              /* some function takes far longer than its cost for some values */
  uint8_t extreme;                      /* GPUPRIM_MIN or GPUPRIM_MAX if a reduction has no result for nothing, or 0 */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Checks and lowers steps, which may be any bytes. The result is one block, for free(). */
gpuprim_status expression_make(const gpuprim_step *steps, size_t count, struct expression **result,
                               struct error *error);

/* A stored value's bits as those of its value type, in the low bytes. */
uint64_t value_bits(gpuprim_type type, uint64_t stored_bits);

/* Likewise, a constant, and what a reduction or a scan gives for nothing. */
uint64_t constant_bits(const struct instruction *constant);
uint64_t fold_identity(const struct instruction *fold);

#ifdef __cplusplus
}
#endif

/* The type of the register that holds a value of `type`. */
static inline gpuprim_type value_type(gpuprim_type type) {
  switch (type) {
  case GPUPRIM_I8:
  case GPUPRIM_I16:
    return GPUPRIM_I32;
  case GPUPRIM_BOOL:
  case GPUPRIM_U8:
  case GPUPRIM_U16:
    return GPUPRIM_U32;
  case GPUPRIM_F16:
  case GPUPRIM_BF16:
    return GPUPRIM_F32;
  default:
    return type;
  }
}

static inline size_t expression_bytes(const struct expression *expression) {
  return sizeof *expression + expression->count * sizeof *expression->instructions;
}

#endif
