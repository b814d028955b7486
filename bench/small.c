/* Small requests from many processes, beside the same processes with CUDA contexts of their own. */
#include "bench/crowd.h"

#include <string.h>
#include <unistd.h>

enum { RATE_WINDOW_US = 150000, TAIL_WINDOW_US = 500000 };

struct description {
  size_t clients;
  struct order order;
  bool beside_contexts;
};

struct outcome {
  double per_s, p50_us, p99_us, longest_us;
};

static struct outcome sum_up(const struct tally *tallies, size_t count) {
  static struct tally sum;
  memset(&sum, 0, sizeof sum);
  for (size_t i = 0; i < count; i++)
    tally_add(&sum, &tallies[i]);
  return (struct outcome){sum.per_s, tally_quantile_us(&sum, 0.5), tally_quantile_us(&sum, 0.99), sum.longest_us};
}

static void report_outcomes(struct outcome ours, struct outcome theirs) {
  report_figure("ours_per_s", ours.per_s);
  report_figure("ours_p50_us", ours.p50_us);
  report_figure("ours_p99_us", ours.p99_us);
  report_figure("ours_longest_us", ours.longest_us);
  report_figure("peer_per_s", theirs.per_s);
  report_figure("peer_p50_us", theirs.p50_us);
  report_figure("peer_p99_us", theirs.p99_us);
  report_figure("peer_longest_us", theirs.longest_us);
}

static struct tally tallies[MOST_MEMBERS];

/* With a connection, it also reports what the daemon did meanwhile. */
static struct outcome measure_rate(enum crowd crowd, const struct description *description, gpuprim *gpu) {
  if (rehearsing && crowd != THROUGH_DAEMON)
    return (struct outcome){0};
  struct order orders[MOST_MEMBERS];
  for (size_t i = 0; i < description->clients; i++)
    orders[i] = description->order;
  crowd_start(crowd, orders, description->clients);
  const gpuprim_usage before = gpu ? daemon_usage(gpu) : (gpuprim_usage){0};
  usleep(RATE_WINDOW_US);
  if (gpu) {
    const gpuprim_usage after = daemon_usage(gpu);
    report_figure("requests", (double)(after.requests - before.requests));
    report_figure("launches", (double)(after.launches - before.launches));
  }
  crowd_stop(crowd, tallies, description->clients);
  return sum_up(tallies, description->clients);
}

static void report_rates(const struct row *row, const char *peer, struct outcome ours, struct outcome theirs) {
  report_figure("clients", (double)((const struct description *)row->details)->clients);
  report_outcomes(ours, theirs);
  report(row, peer, 1e6 / ours.per_s, theirs.per_s > 0 ? 1e6 / theirs.per_s : 0);
}

/* Whether the tuned peer can work in that way. It replays nothing that it would not know ahead. */
static bool suits(const struct order *order) {
  return order->tuning & TUNED && !((order->workload == PIPELINED || order->varies) && order->tuning & REPLAYING);
}

static void report_tuning(unsigned tuning) {
  report_figure("peer_overlaps", !!(tuning & OVERLAPPING));
  report_figure("peer_replays", !!(tuning & REPLAYING));
}

/* The best of its ways counts. */
static struct outcome measure_tuned_rate(struct description description) {
  struct outcome best = {0};
  for (unsigned tuning = 0; tuning < TUNINGS_END; tuning++) {
    description.order.tuning = tuning;
    if (!suits(&description.order))
      continue;
    const struct outcome outcome = measure_rate(UNDER_MPS, &description, NULL);
    if (outcome.per_s > best.per_s) {
      best = outcome;
      report_tuning(tuning);
    }
  }
  return best;
}

static void bench_rate(const struct row *row) {
  const struct description *description = row->details;
  gpuprim *gpu = daemon_connect();
  crowd_gather(
      (bool[CROWDS]){[THROUGH_DAEMON] = true, [UNDER_MPS] = true, [IN_CONTEXTS] = description->beside_contexts});
  const struct outcome ours = measure_rate(THROUGH_DAEMON, description, gpu);
  gpuprim_disconnect(gpu);
  report_rates(row, "mps", ours, measure_rate(UNDER_MPS, description, NULL));
  if (description->order.workload != MIXED && !description->order.socket_only)
    report_rates(row, "mps-tuned", ours, measure_tuned_rate(*description));
  if (description->beside_contexts)
    report_rates(row, "contexts", ours, measure_rate(IN_CONTEXTS, description, NULL));
}

static struct outcome measure_beside_hog(enum crowd crowd, const char *hog_figure) {
  crowd_start(crowd, (struct order[]){{.workload = WAITING}, {.workload = HOG}}, 2);
  usleep(TAIL_WINDOW_US);
  crowd_stop(crowd, tallies, 2);
  report_figure(hog_figure, tallies[1].per_s);
  return sum_up(tallies, 1);
}

static struct outcome measure_beside_polite_hog(void) {
  struct outcome best = {0};
  crowd_start(POLITE_UNDER_MPS, &(struct order){.workload = HOG}, 1);
  for (unsigned tuning = TUNED; tuning < TUNINGS_END; tuning += REPLAYING) {
    crowd_start(UNDER_MPS, &(struct order){WAITING, .tuning = tuning}, 1);
    usleep(TAIL_WINDOW_US);
    crowd_stop(UNDER_MPS, tallies, 1);
    const struct outcome outcome = sum_up(tallies, 1);
    if (tuning == TUNED || outcome.p99_us < best.p99_us) {
      best = outcome;
      report_tuning(tuning);
    }
  }
  crowd_stop(POLITE_UNDER_MPS, tallies, 1);
  report_figure("peer_hog_per_s", tallies->per_s);
  return best;
}

static void report_tails(const struct row *row, const char *peer, struct outcome ours, struct outcome theirs) {
  report_outcomes(ours, theirs);
  report(row, peer, ours.p99_us, theirs.p99_us);
}

static void bench_hog(const struct row *row) {
  gpuprim_disconnect(daemon_connect());
  crowd_gather((bool[CROWDS]){[THROUGH_DAEMON] = true, [UNDER_MPS] = true, [POLITE_UNDER_MPS] = true});
  const struct outcome ours = measure_beside_hog(THROUGH_DAEMON, "ours_hog_per_s");
  report_tails(row, "mps", ours, rehearsing ? (struct outcome){0} : measure_beside_hog(UNDER_MPS, "peer_hog_per_s"));
  report_tails(row, "mps-tuned", ours, rehearsing ? (struct outcome){0} : measure_beside_polite_hog());
}

static const struct description one_waiting = {1, .order.workload = WAITING};

/* The peer is the same client while nothing else happens. If it cannot even start before the runaway's end, that is its
 * wait. */
static void bench_runaway(const struct row *row) {
  gpuprim *gpu = daemon_connect();
  crowd_gather((bool[CROWDS]){[THROUGH_DAEMON] = true});
  const struct outcome alone = measure_rate(THROUGH_DAEMON, &one_waiting, NULL);
  gpuprim *neighbour = runaway_start();
  const double start_us = now_us();
  struct outcome ours = measure_rate(THROUGH_DAEMON, &one_waiting, NULL);
  const double took_us = now_us() - start_us;
  if (!runaway_end(neighbour))
    ours.p99_us = ours.longest_us = took_us;
  gpuprim_disconnect(gpu);
  report_tails(row, "alone", ours, alone);
}

/* The peer is the same client while nothing else happens. */
static void bench_pinning(const struct row *row) {
  gpuprim *gpu = daemon_connect();
  crowd_gather((bool[CROWDS]){[THROUGH_DAEMON] = true});
  const struct outcome alone = measure_rate(THROUGH_DAEMON, &one_waiting, NULL);
  crowd_start(THROUGH_DAEMON, &one_waiting.order, 1);
  const uint64_t held_bytes = daemon_usage(gpu).host_bytes;
  const double start_us = now_us();
  const gpuprim_view view = new_view(gpu, GPUPRIM_U8, UINT64_C(1) << (rehearsing ? 26 : 32), GPUPRIM_HOST_MEMORY);
  const double made_us = now_us();
  MUST(gpuprim_buffer_destroy(gpu, view.buffer, NULL));
  while (daemon_usage(gpu).host_bytes > held_bytes)
    usleep(2000);
  report_figure("make_ms", (made_us - start_us) / 1000);
  report_figure("free_ms", (now_us() - made_us) / 1000);
  crowd_stop(THROUGH_DAEMON, tallies, 1);
  gpuprim_disconnect(gpu);
  report_tails(row, "alone", sum_up(tallies, 1), alone);
}

#define RATE(name, count, ...)                                                                                         \
  {                                                                                                                    \
    name, bench_rate, &(const struct description) { count, .order.workload = __VA_ARGS__ }                             \
  }

const struct row small_rows[] = {
    RATE("small/1-waiting", 1, WAITING, .beside_contexts = true),
    RATE("small/2-waiting", 2, WAITING, .beside_contexts = true),
    RATE("small/4-waiting", 4, WAITING, .beside_contexts = true),
    RATE("small/8-waiting", 8, WAITING, .beside_contexts = true),
    RATE("small/14-waiting", 14, WAITING, .beside_contexts = true),
    RATE("small/1-varied", 1, WAITING, .order.varies = true),
    RATE("small/14-varied", 14, WAITING, .order.varies = true),
    RATE("small/14-varied-pipelines", 14, PIPELINES, .order.varies = true),
    RATE("small/1-pipelined", 1, PIPELINED),
    RATE("small/2-pipelined", 2, PIPELINED),
    RATE("small/4-pipelined", 4, PIPELINED),
    RATE("small/8-pipelined", 8, PIPELINED),
    RATE("small/14-pipelined", 14, PIPELINED),
    RATE("small/14-pipelined-socket", 14, PIPELINED, .order.socket_only = true),
    RATE("small/14-pipelined-mixed", 14, MIXED),
    RATE("small/1-pipelines", 1, PIPELINES),
    RATE("small/14-pipelines", 14, PIPELINES),
    RATE("small/14-expression-pipelines", 14, EXPRESSION_PIPELINES),
    {"small/p99-beside-hog", bench_hog, NULL},
    {"small/p99-beside-runaway", bench_runaway, NULL},
    {"small/p99-beside-pinning", bench_pinning, NULL},
    {0},
};

const struct row small_expression_rows[] = {RATE("expression/1-waiting", 1, TRIADS), {0}};
