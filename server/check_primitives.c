#include "server/check.h"

#define REFUSE(name)                                                                                                   \
  gpuprim_status check_##name(struct request *request, const struct message *message, struct error *error) {           \
    (void)request, (void)message;                                                                                      \
    return FAIL(error, GPUPRIM_UNSUPPORTED, "no back end runs " #name);                                                \
  }
REFUSE(select)
REFUSE(sort)
REFUSE(argsort)
REFUSE(argmin)
REFUSE(argmax)
REFUSE(runs)
REFUSE(reduce_by_key)
REFUSE(histogram)
REFUSE(search)
REFUSE(gather)
REFUSE(scatter)
REFUSE(convert)
