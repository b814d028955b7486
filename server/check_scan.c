/* Scans and reductions. */
#include "kernels/scalar.h"
#include "server/check.h"

gpuprim_status check_scan(struct request *request, const struct message *message, struct error *error) {
  const struct scan_body *body = &message->body.scan;
  struct operation *operation = &request->operation;
  TRY(check_in_and_out(request, &body->in, &body->out, error));
  const gpuprim_class class = gpuprim_type_class(body->out.type);
  const bool arithmetic = body->op == GPUPRIM_SUM || body->op == GPUPRIM_PROD;
  const bool bitwise = body->op == GPUPRIM_AND || body->op == GPUPRIM_OR || body->op == GPUPRIM_XOR;
  if ((arithmetic && class == GPUPRIM_LOGICAL) || (bitwise && class == GPUPRIM_FLOATING))
    return FAIL(error, GPUPRIM_INVALID, "there is no %s into %s: give the output an integer type",
                gpuprim_op_name(body->op), gpuprim_type_name(body->out.type));
  operation->kind = OPERATION_SCAN;
  operation->scan = (struct scan){.op = body->op,
                                  .exclusive = body->exclusive,
                                  .has_init = body->init.kind != GPUPRIM_NO_CLASS,
                                  .outer = 1,
                                  .length = body->in.count,
                                  .inner = 1};
  if (operation->scan.has_init)
    TRY(scalar_fit(body->init, accumulator_type(body->out.type), "the initial value", &operation->scan.init, error));
  return check_plan(request, error);
}

gpuprim_status check_reduce(struct request *request, const struct message *message, struct error *error) {
  (void)request, (void)message;
  return FAIL(error, GPUPRIM_UNSUPPORTED, "this daemon has no reductions");
}
