#include "kernels/primitive.h"

#include "kernels/scalar.h"

struct operation primitive_scan(const struct operation *operation, void *scanned) {
  const struct primitive *primitive = operation->primitive;
  const gpuprim_type type = operation->out.type;
  return (struct operation){.kind = OPERATION_SCAN,
                            .determinism = operation->determinism,
                            .in = operation->in,
                            .out = {.address = scanned, .count = operation->in.count, .type = type},
                            .program = operation->program,
                            .scan = {.op = primitive->op,
                                     .identity = op_identity(primitive->op, accumulator_type(type)),
                                     .outer = 1,
                                     .length = operation->in.count,
                                     .inner = 1,
                                     .keys = primitive->side}};
}
