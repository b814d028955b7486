/* Expressions from C: on the GPU beside a copy, and on the CPU beside numexpr. */
#include "bench/formulas.h"
#include "bench/peer.h"

#include <math.h>
#include <stdlib.h>

enum { REHEARSAL_COUNT = 1 << 16, FRESH_DAEMONS = 3, CPU_COUNT = 1 << 24 };

struct description {
  const struct formula *formulas;
  uint64_t count;
  bool is_list; /* of which the slowest counts */
};

struct copy {
  void *from, *to;
  size_t size_bytes;
};

static void queue_copy(void *context) {
  const struct copy *copy = context;
  peer_copy(copy->from, copy->to, copy->size_bytes);
}

static double time_copy(const struct bench_job *job, uint64_t count) {
  if (rehearsing)
    return 0;
  const uint64_t moved = job->formula->traffic * count + (job->formula->traffic == 1 ? job->result_count : 0);
  const size_t size_bytes = moved * sizeof(float) / 2;
  struct copy copy = {peer_allocate(size_bytes), peer_allocate(size_bytes), size_bytes};
  struct contender contender = {.queue = queue_copy, .wait = peer_wait};
  race(&contender, 1, &copy);
  peer_free(copy.from);
  peer_free(copy.to);
  return contender.time_us;
}

static double time_job(struct bench_job *job) {
  struct contender contender = {.queue = job_queue, .wait = job_wait};
  race(&contender, 1, job);
  return contender.time_us;
}

static uint64_t digest_on_cpu(const struct formula *formula, uint64_t count) {
  struct bench_job job = job_open(cpu_daemon_connect(), formula, count);
  const uint64_t digest = job_digest(&job);
  job_close(&job);
  return digest;
}

static void check_and_close(struct bench_job *job, uint64_t digest) {
  if (job_digest(job) != digest)
    die("%s has other bits than on the CPU", job->formula->name);
  job_close(job);
}

static void report_ratio(const struct formula *formula, const char *suffix, double ratio) {
  char name[64];
  snprintf(name, sizeof name, "%s%s", formula->name, suffix);
  report_figure(name, ratio);
}

static void bench_steady(const struct row *row) {
  const struct description *description = row->details;
  const uint64_t count = rehearsing ? REHEARSAL_COUNT : description->count;
  double worst_us = 0, worst_copy_us = 0;
  const struct formula *formula = description->formulas;
  do {
    const uint64_t digest = digest_on_cpu(formula, count);
    struct bench_job job = job_open(interpreting_daemon_connect(), formula, count);
    const double interpreted_us = time_job(&job);
    check_and_close(&job, digest);
    job = job_open(daemon_connect(), formula, count);
    const double ours_us = time_job(&job), copy_us = time_copy(&job, count);
    check_and_close(&job, digest);
    if (description->is_list)
      report_ratio(formula, "", copy_us / ours_us);
    report_ratio(formula, "_interpreted", copy_us / interpreted_us);
    if (ours_us * worst_copy_us >= worst_us * copy_us)
      worst_us = ours_us, worst_copy_us = copy_us;
  } while (description->is_list && (++formula)->name);
  report(row, "copy", worst_us, worst_copy_us);
}

/* One call with its wait, on a daemon that has only made the inputs and the memory for the result. */
static void bench_first(const struct row *row) {
  const struct description *description = row->details;
  const uint64_t count = rehearsing ? REHEARSAL_COUNT : description->count;
  const uint64_t digest = digest_on_cpu(description->formulas, count);
  double samples[FRESH_DAEMONS], copy_us = 0;
  for (size_t i = 0; i < FRESH_DAEMONS; i++) {
    struct bench_job job = job_open(fresh_daemon_connect(), description->formulas, count);
    const gpuprim_scope scope = gpuprim_scope_open(job.graph);
    gpuprim_array *room = gpuprim_array_uniform(job.graph, GPUPRIM_F32, 1, &job.result_count, &(gpuprim_generator){0});
    MUST(gpuprim_array_wait(room, GPUPRIM_FOREVER));
    gpuprim_scope_close(scope);
    const double start_us = now_us();
    job_queue(&job);
    job_wait(&job);
    samples[i] = now_us() - start_us;
    copy_us = time_copy(&job, count);
    check_and_close(&job, digest);
  }
  report(row, "copy", quantile(samples, FRESH_DAEMONS, 0.5), copy_us);
}

/* Its constants are f32, or it would compute in f64. Its own sums take one thread, so it may leave them to NumPy. */
static const char numexpr_script[] =
    "import os, sys, timeit, numexpr, numpy as np\n"
    "text, count = sys.argv[1], int(sys.argv[2])\n"
    "numexpr.set_num_threads(len(os.sched_getaffinity(0)))\n"
    "a, b, c, d, out = np.random.default_rng(1).random((5, count), np.float32)\n"
    "s, q, z, p1, p2, p5, p6, p7 = np.float32([3, .25, 0, .1, .2, .5, .6, .7])\n"
    "ways = ['numexpr.evaluate(text, out=out)']\n"
    "if text.startswith('sum'): ways = ['numexpr.evaluate(text)', 'numexpr.evaluate(text[3:], out=out).sum()']\n"
    "print(min(np.median(timeit.repeat(way, number=1, repeat=7, globals=globals())) for way in ways) * 1e6)\n";

static double time_numexpr(const char *text, uint64_t count) {
  char line[64] = "", count_text[24];
  snprintf(count_text, sizeof count_text, "%lu", count);
  pid_t pid;
  FILE *output = process_start(
      (char *[]){"/usr/bin/env", "python3", "-c", (char *)numexpr_script, (char *)text, count_text, NULL}, &pid);
  if (!fgets(line, sizeof line, output))
    die("this row needs python3 with numexpr");
  role_end(output, pid);
  return strtod(line, NULL);
}

static void bench_cpu(const struct row *row) {
  const struct formula *const formulas[] = {&scaled_sum, &filter_sum, &long_chain, &maths[0]};
  const uint64_t count = rehearsing ? REHEARSAL_COUNT : CPU_COUNT;
  const size_t rows = sizeof formulas / sizeof(void *);
  double ours_us = 1, theirs_us = 1;
  for (size_t i = 0; i < rows; i++) {
    struct bench_job job = job_open(cpu_daemon_connect(), formulas[i], count);
    const double our_us = time_job(&job), their_us = rehearsing ? 0 : time_numexpr(formulas[i]->numexpr, count);
    job_close(&job);
    report_ratio(formulas[i], "", their_us / our_us);
    ours_us *= pow(our_us, 1.0 / (double)rows);
    theirs_us *= pow(their_us, 1.0 / (double)rows);
  }
  report(row, "numexpr", ours_us, theirs_us);
}

#define ROW(name, run, ...)                                                                                            \
  {                                                                                                                    \
    "expression/" name, run, &(const struct description) { __VA_ARGS__ }                                               \
  }

const struct row expression_rows[] = {
    ROW("triad/2^28", bench_steady, &scaled_sum, 1 << 28, false),
    ROW("triad/2^28-first", bench_first, &scaled_sum, 1 << 28, false),
    ROW("filter-sum/2^26", bench_steady, &filter_sum, 1 << 26, false),
    ROW("filter-sum/2^26-first", bench_first, &filter_sum, 1 << 26, false),
    ROW("long/2^26", bench_steady, &long_chain, 1 << 26, false),
    ROW("maths-worst/2^26", bench_steady, maths, 1 << 26, true),
    ROW("transpose/2^14x2^14", bench_steady, &transposed, 1 << 28, false),
    ROW("broadcast/2^20x100", bench_steady, &broadcast, 100 << 20, false),
    ROW("stencil/2^16x1024", bench_steady, &stencil, 1 << 26, false),
    ROW("scan/2^26", bench_steady, &running, 1 << 26, false),
    ROW("softmax/2^16x1024", bench_steady, &softmax, 1 << 26, false),
    ROW("reduce-worst/2^28", bench_steady, axis_sums, 1 << 28, true),
    {"cpu/expression/geomean", bench_cpu, NULL},
    {0},
};
