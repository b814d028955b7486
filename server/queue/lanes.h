/* The launches that are on the device, and the watch for one that hangs. */
#ifndef GPUPRIM_SERVER_QUEUE_LANES_H
#define GPUPRIM_SERVER_QUEUE_LANES_H

#include "server/queue/request.h"

struct queue;

struct flight {
  uint32_t count;
  uint64_t serial; /* among the launches of all lanes */
  uint64_t cost_ns, charged_ns, submitted_ns;
  uint64_t took_ns;    /* on a large lane, once it has finished */
  uint64_t overrun_ns; /* by then: how much longer than its cost it was the oldest launch on the device */
  bool cost_is_guess, is_merged;
  bool has_stopped; /* loop kernels that nobody waits for */
  struct operation *operations[LAUNCH_OPERATIONS];
};

struct lane {
  struct flight flights[LANE_DEPTH];
  uint64_t submitted, finished;
  uint64_t cost_ns;        /* of what is unfinished */
  unsigned guesses;        /* unfinished launches whose cost is one */
  uint64_t finished_ns;    /* when the last launch was found finished */
  uint64_t seen, seen_ns;  /* for lanes_watch: `finished` when it was first seen busy there, and when that was */
  uint64_t seen_loops_ns;  /* and finished_loops_ns then */
  uint64_t timed_until_ns; /* the end of its last timed launch, before which the next cannot have begun */
  bool closed;             /* its only launch was posted */
  struct share *holder;    /* of a large lane that is in use */
};

struct lanes {
  unsigned in_flight; /* launches */
  uint64_t launches;
  uint64_t oldest_ended_ns;   /* when a launch that was the oldest of all lanes was last found finished */
  uint64_t finished_loops_ns; /* the time that large launches with loop kernels have taken */
  struct lane all[LANES];
};

static inline bool lane_is_large(unsigned index) { return index >= SMALL_LANES; }
static inline unsigned lane_depth(const struct lane *lane) { return (unsigned)(lane->submitted - lane->finished); }
static inline struct flight *lane_next_flight(struct lane *lane) {
  return &lane->flights[lane->submitted % LANE_DEPTH];
}

static inline struct request *request_of(struct operation *operation) {
  return (struct request *)((char *)operation - offsetof(struct request, operation));
}

/* Launches the queue's batch, whose operations are those of the lane's next flight. Returns its cost. */
uint64_t lanes_submit(struct queue *queue, unsigned index);

/* Takes the oldest launch off a lane, since it has finished. */
const struct flight *lanes_land(struct queue *queue, unsigned index);

/* Whether the loop is busy and a core is free, so that another thread may make the launches. */
bool lanes_are_hurried(const struct queue *queue);

/* Stops the loop kernels that nobody wants any more. Other operations are short. */
void lanes_stop_dropped(struct queue *queue);

/* Makes the failure fatal if a launch is later than --hang-timeout. It needs a call now and then while any is out. */
void lanes_watch(struct queue *queue);
void lanes_declare_hung(struct queue *queue);

#endif
