/* A request that has been checked, from then until its ticket is done. It holds whatever it needs, so it can outlive
 * its client's handles and the client itself. One that was refused is a request too: it carries the failure to its
 * place in the stream. */
#ifndef GPUPRIM_SERVER_QUEUE_REQUEST_H
#define GPUPRIM_SERVER_QUEUE_REQUEST_H

#include "kernels/backend.h"
#include "proto/limits.h"
#include "proto/messages.h"
#include "server/objects/account.h"
#include "server/objects/hot_programs.h"

struct flight;
struct request;

/* What a descriptor on its way to the client, and a long reply that is not written yet, count for in the queue. */
enum { DESCRIPTOR_QUEUE_BYTES = LIMIT_QUEUED_BYTES / 16, LISTING_QUEUE_BYTES = LIMIT_QUEUED_BYTES / 4 };

struct request_type {
  /* Called when the request's turn has come. True means that it is ready. Otherwise it has failed, or has parked its
   * stream and will be called again. May be NULL. */
  bool (*start)(struct request *request);
  /* Called, in the stream's order, if neither it nor an earlier one failed. It sends the reply. May be NULL. */
  void (*finish)(struct request *request);
  bool runs;         /* once ready, its operation goes to the device */
  bool comes_last;   /* starts only when all earlier requests of its stream are done */
  bool ends_failure; /* later requests run again */
  bool follows;      /* its block is an after_body */
};

/* The bounds of the bytes of a buffer that a request reads or writes. With strides it may skip some between them. */
struct use {
  struct buffer *buffer;
  uint64_t begin, end;
  struct operand *operand; /* the operation's, which gets the address; NULL in a loop kernel */
  uint8_t parameter;       /* of a loop kernel */
  bool writes;
  uint32_t chain; /* these two belong to batch.c */
  struct use *next_in_batch;
};

struct request {
  const struct request_type *type;
  struct request *next;
  struct stream *stream;
  uint64_t sequence;
  uint32_t more_tickets; /* that follow it, and are those of a burst's further scans */
  bool finished, launched;
  bool is_counted; /* among the readers and writers of its buffers */
  bool shared;     /* whatever its uses are (departure.h) */
  bool implied;    /* the daemon put it before the request with the same sequence number, and it has no ticket */
  bool timed;      /* it gets a launch of its own, and the client is told of the times below */
  uint64_t start_ns, took_ns;
  const struct error *failure;
  uint64_t queued_bytes; /* its part of the session's */
  uint64_t accepted_ns;
  int descriptor; /* from its start to its finish, if that sends one */

  struct operation operation;
  struct plan plan;
  struct allocation scratch;
  struct pool *pool;
  struct kernel *kernel, *functions[2]; /* those of plan.recipe */
  struct known_expression *expression;
  struct program *program;
  struct hot_answer hot;
  void *block; /* from malloc: inline data, a loop kernel's launch, or a reply */

  unsigned use_count;
  struct use *uses; /* few_uses, or from malloc */
  struct use few_uses[3];
};

struct spare_requests {
  size_t count;
  struct request *all[LIMIT_QUEUED_REQUESTS];
};

struct request *request_new(struct stream *stream);
void request_free(struct request *request);
void requests_free_spares(struct spare_requests *spares);

void request_count_uses(struct request *request);

/* Counts it, and puts it at the end of its stream. */
void request_accept(struct request *request, enum message_kind kind);

/* Gives a burst that is the last of its stream one more ticket, for the scan of its last two uses. */
void request_accept_scan(struct request *burst);

/* Counts memory that the request holds towards its client's queue. */
void request_weigh(struct request *request, uint64_t size_bytes);

/* Makes room for `count` uses, before the first is added. */
gpuprim_status request_reserve_uses(struct request *request, size_t count, struct error *error);

/* Takes note of its finished launch, and fails it if its operation has a failure. */
void request_land(struct request *request, const struct flight *flight);

/* Both return false, for a `start` to return. GPUPRIM_DEVICE_ERROR also ends the daemon. */
bool request_fail(struct request *request, const struct error *error);
bool request_fail_for_memory(struct request *request);

/* A step of a start: device memory from the request's pool. If there is none it first waits for the stream's earlier
 * requests, which may give some back. */
bool request_allocate(struct request *request, uint64_t size_bytes, struct allocation *allocation, bool *zeroed);

/* A step of a start: gives it the program that its plan names. */
bool request_compile(struct request *request);

/* A step of a start: gives it the program that it gains by, if that is loaded. */
bool request_find_hot_program(struct request *request);

static inline bool request_runs_alone(const struct request *request) {
  return request->timed || request->hot.runs_alone;
}

static inline bool uses_overlap(const struct use *a, const struct use *b) {
  return a->buffer == b->buffer && a->begin < b->end && b->begin < a->end && a->begin < a->end && b->begin < b->end;
}

/* Whether their order matters. */
static inline bool uses_conflict(const struct use *a, const struct use *b) {
  return (a->writes || b->writes) && uses_overlap(a, b);
}

#endif
