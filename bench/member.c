/* One process of a crowd. It takes orders on its standard input, until that is closed. */
#include "bench/random.h"
#include "bench/side.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  MOST_JOBS = MOST_GROUPS * GROUP_JOBS,
  PATTERN_COUNT = 1 << 20, /* a longer input repeats itself, and the last repetition's outputs are checked */
  VARIED_JOBS = 16,
  LISTEN_EVERY_US = 500,
};

/* The member waits for its oldest group of requests, and issues it again. */
static const struct shape {
  unsigned jobs, groups, group_size;
  uint64_t count;
} shapes[] = {
    [WAITING] = {1, 1, 1, 1024},
    [PIPELINED] = {MOST_JOBS, MOST_GROUPS, GROUP_JOBS, 1024},
    [MIXED] = {MOST_JOBS, MOST_GROUPS, GROUP_JOBS, 16384},
    [PIPELINES] = {1, 1, 1, 4096},
    [EXPRESSION_PIPELINES] = {1, 1, 1, 4096},
    [TRIADS] = {1, 1, 1, 2 * 4096UL},
    [HOG] = {1, MOST_GROUPS, 2, 1 << 28},
};

static struct order order;
static const struct side *side;
static const struct shape *shape;
static struct job jobs[MOST_JOBS];
static uint64_t pattern[PATTERN_COUNT], results[PATTERN_COUNT];

/* Fills `pattern`, and returns its count. */
static uint64_t make_pattern(size_t index) {
  const gpuprim_view *view = &jobs[index].in.view;
  fill_random(view->type, pattern, MIN(view->count, PATTERN_COUNT), (uint64_t)order.seed * MOST_JOBS + index);
  return MIN(view->count, PATTERN_COUNT);
}

static bool is_pipeline(void) { return order.workload == PIPELINES || order.workload == EXPRESSION_PIPELINES; }

static void issue(const struct job *job) {
  (is_pipeline() ? side->pipeline : order.workload == TRIADS ? side->triad : side->scan)(job);
}

static void prepare(size_t index) {
  static const gpuprim_type types[] = {GPUPRIM_I32, GPUPRIM_F32, GPUPRIM_I64};
  const bool mixed = order.workload == MIXED;
  const gpuprim_type type = order.workload == TRIADS ? GPUPRIM_F32 : types[mixed ? index % LENGTH(types) : 0];
  const uint64_t count = mixed ? 1 + random_bits(order.seed, index) % shape->count
                               : MIN(shape->count, order.rehearsing ? 4 * PATTERN_COUNT : UINT32_MAX);
  struct job *job = &jobs[index];
  *job = (struct job){side->allocate(type, count), side->allocate(type, count),
                      mixed && index % 2 ? GPUPRIM_MAX : GPUPRIM_SUM};
  const uint64_t part = make_pattern(index);
  for (uint64_t first = 0; first < count; first += part)
    side->write(pattern, &job->in, first, part);
  issue(job);                                          /* whatever a first use loads is loaded now */
  side->write(pattern, &job->out, count - part, part); /* and its result is not what gets checked */
}

static void check(size_t index) {
  const struct job *job = &jobs[index];
  const gpuprim_view *view = &job->in.view;
  const uint64_t part = make_pattern(index);
  uint32_t *words = (uint32_t *)pattern;
  if (is_pipeline()) {
    for (uint32_t i = 0, positives = 0; i < part; i++)
      words[i] = (int32_t)words[i] > 0 ? ++positives : 0;
  } else if (order.workload == TRIADS) {
    float *values = (float *)pattern;
    for (size_t i = 0; i < part / 2; i++)
      values[i] += 3 * values[part / 2 + i];
  } else {
    scan_in_pairwise_order(view->type, job->op, pattern, part);
  }
  if (order.workload == HOG) {
    const uint32_t before = words[part - 1] * (uint32_t)(view->count / part - 1);
    for (size_t i = 0; i < part; i++)
      words[i] += before;
  }
  side->read(&job->out, view->count - part, part, results);
  check_equal(side->name, view->type, results, pattern, part, side->tolerance);
}

/* Returns 0 if there is none yet. */
static int next_cue(int flags) {
  unsigned char cue;
  const ssize_t got = recv(STDIN_FILENO, &cue, 1, flags);
  return got == 1 ? cue : got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : STOP;
}

static unsigned job_count(void) { return order.varies ? VARIED_JOBS : shape->jobs; }

static void run(struct tally *tally) {
  double issued_us[MOST_GROUPS] = {0}, listened_us = 0, start_us = 0;
  uint64_t done = 0;
  for (unsigned group = 0, next = 0;; group = (group + 1) % shape->groups) {
    if (issued_us[group] > 0) {
      shape->groups > 1 ? side->wait_for_mark(group) : side->wait();
      const double time_us = now_us();
      if (start_us > 0) {
        tally_wait(tally, time_us - issued_us[group]);
        done += shape->group_size;
      }
      if (time_us - listened_us > LISTEN_EVERY_US) {
        listened_us = time_us;
        const int cue = next_cue(MSG_DONTWAIT);
        if (cue == COUNT)
          start_us = time_us;
        if (cue == STOP) {
          tally->per_s = (double)done / (time_us - start_us) * 1e6;
          return;
        }
      }
    }
    issued_us[group] = now_us();
    for (unsigned i = 0; i < shape->group_size; i++, next = (next + 1) % job_count())
      issue(&jobs[next]);
    if (shape->groups > 1)
      side->mark(group);
  }
}

void role_member(void) {
  static struct tally tally;
  enum crowd crowd;
  if (recv(STDIN_FILENO, &crowd, sizeof crowd, MSG_WAITALL) != sizeof crowd)
    return;
  if (crowd != THROUGH_DAEMON)
    peer_side_start(crowd);
  send(STDOUT_FILENO, &(char){READY}, 1, MSG_NOSIGNAL);
  while (recv(STDIN_FILENO, &order, sizeof order, MSG_WAITALL) == sizeof order) {
    side = crowd == THROUGH_DAEMON ? &our_side : order.tuning ? &tuned_side : &peer_side;
    shape = &shapes[order.workload];
    side->open(&order);
    for (size_t i = 0; i < job_count(); i++)
      prepare(i);
    memset(&tally, 0, sizeof tally);
    send(STDOUT_FILENO, &(char){READY}, 1, MSG_NOSIGNAL);
    if (next_cue(0) != GO)
      return;
    run(&tally);
    side->wait();
    for (size_t i = 0; i < job_count(); i++)
      check(i);
    side->close(jobs, job_count());
    send(STDOUT_FILENO, &tally, sizeof tally, MSG_NOSIGNAL);
  }
}
