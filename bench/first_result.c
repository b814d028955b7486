/* How long a new process takes to its first result. */
#include "bench/bench.h"
#include "bench/peer.h"

#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 1024, PROCESSES = 5 };

static void scan_and_tell(void (*scan)(const int32_t *in, int32_t *out)) {
  const double start_us = now_us();
  int32_t in[COUNT], out[COUNT];
  fill_random(GPUPRIM_I32, in, COUNT, 1);
  scan(in, out);
  const double took_us = now_us() - start_us;
  scan_in_pairwise_order(GPUPRIM_I32, GPUPRIM_SUM, in, COUNT);
  check_equal("a first scan", GPUPRIM_I32, out, in, COUNT, 0);
  fwrite(&took_us, sizeof took_us, 1, stdout);
}

static void through_daemon(const int32_t *in, int32_t *out) {
  gpuprim *gpu;
  MUST(gpuprim_connect(&gpu, NULL));
  MUST(gpuprim_scan_array(gpu, GPUPRIM_I32, in, out, COUNT, NULL, NULL));
}

static void in_context(const int32_t *in, int32_t *out) {
  void *data = peer_allocate(COUNT * sizeof *in);
  peer_copy(in, data, COUNT * sizeof *in);
  peer_scan(GPUPRIM_I32, GPUPRIM_SUM, data, data, COUNT);
  peer_transfer(data, out, COUNT * sizeof *in);
}

void role_first_result(void) { scan_and_tell(through_daemon); }
void role_first_result_in_context(void) { scan_and_tell(in_context); }

void role_first_result_under_mps(void) {
  mps_join();
  scan_and_tell(in_context);
  if (!peer_is_under_mps())
    die("a peer is not under MPS, though that has been started");
}

static double time_role(const char *role) {
  double samples[PROCESSES];
  for (size_t i = 0; i < PROCESSES; i++) {
    usleep(20000); /* the daemon falls asleep */
    pid_t pid;
    FILE *output = role_start(role, &pid);
    if (fread(&samples[i], sizeof *samples, 1, output) != 1)
      die("a process gave no time");
    role_end(output, pid);
  }
  return quantile(samples, PROCESSES, 0.5);
}

static void bench_first_result(const struct row *row) {
  if (rehearsing) {
    gpuprim_disconnect(daemon_connect());
    report(row, "context", time_role("first-result"), 0);
    return;
  }
  daemon_stop();
  const size_t free_bytes = peer_free_bytes();
  const double start_us = now_us();
  gpuprim_disconnect(daemon_connect());
  report_figure("daemon_start_ms", (now_us() - start_us) / 1000);
  report_figure("idle_daemon_mib", (double)(free_bytes - peer_free_bytes()) / (1 << 20));
  const double ours_us = time_role("first-result");
  report(row, "context", ours_us, time_role("first-result-in-context"));
  mps_start(); /* its server starts with the first process, which is not the median one */
  report(row, "mps", ours_us, time_role("first-result-under-mps"));
  mps_stop();
}

const struct row start_rows[] = {{"first-result", bench_first_result, NULL}, {0}};
