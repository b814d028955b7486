/* The edge: where a message is checked, once, and becomes a request. Nothing behind it looks at a client's numbers
 * again.
 *
 * A checker fills in the request that it is given, and may leave it half filled when it refuses. */
#ifndef GPUPRIM_SERVER_CHECK_CHECK_H
#define GPUPRIM_SERVER_CHECK_CHECK_H

#include "server/check/operand.h"
#include "server/queue/handles.h"
#include "server/queue/prepare.h"
#include "server/queue/queue.h"
#include "server/queue/reply.h"
#include "server/system/heap.h"

typedef gpuprim_status checker(struct request *request, const struct message *message, struct error *error);

#define DECLARE_CHECKER(NAME, name, version) checker check_##name;
REQUESTS(DECLARE_CHECKER)

#define SCAN_KEY_PLACE(record, type, key, need) SCAN_PLACE_OF_##key,
enum { SCAN_KEYS(SCAN_KEY_PLACE, ) };

/* Whether a "scan" names only two flat views, an operator and whether it is exclusive, as most small ones do. */
static inline bool scan_is_bare(const struct message *message) {
  const uint64_t bare =
      1 << SCAN_PLACE_OF_in | 1 << SCAN_PLACE_OF_out | 1 << SCAN_PLACE_OF_op | 1 << SCAN_PLACE_OF_exclusive;
  return !(message->keys & ~bare) && !message->body.scan.in.layout && !message->body.scan.out.layout;
}

/* A "convert" is a primitive if it is flat, and otherwise a strided move. */
bool conversion_is_flat(const struct convert_body *body);
gpuprim_status check_strided_conversion(struct request *request, const struct convert_body *body, struct error *error);

/* Takes a message that follows "hello"; `wrong` is NULL, or why it did not decode. A failure ends the connection, while
 * a refusal goes to the request's stream. */
gpuprim_status check_message(struct session *session, const struct message *message, const struct error *wrong,
                             struct error *error);

/* For device work that check_message has taken before. The request is in no stream. NULL if it would be refused, or
 * would do more than its operation. */
struct request *check_repeatable(struct session *session, const struct message *message);

/* The last step for a request with an operation. */
gpuprim_status check_plan(struct request *request, struct error *error);

/* Gives the request a block, which counts towards its session's queue. */
gpuprim_status check_block(struct request *request, size_t size_bytes, struct error *error);

#endif
