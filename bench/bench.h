/* What the benchmark's rows share. Any failure, and any wrong result, ends the row with a message. */
#ifndef GPUPRIM_BENCH_BENCH_H
#define GPUPRIM_BENCH_BENCH_H

#include <gpuprim/gpuprim.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))

struct row {
  const char *name;
  void (*run)(const struct row *row);
  const void *details; /* for `run` */
};

/* Each list ends with a NULL name. */
extern const struct row start_rows[], scan_rows[], cpu_scan_rows[], loop_rows[], host_rows[], small_rows[],
    toolbox_rows[], stride_rows[], expression_rows[], small_expression_rows[], group_rows[];

extern const struct row index_list_rows[];

/* In a rehearsal a row runs only our side, at a small size and on the CPU back end, and makes no use of CUDA. */
extern bool rehearsing;

/* A process that a row starts, as `gpuprim-bench --role NAME`. */
void role_first_result(void);
void role_first_result_in_context(void);
void role_first_result_under_mps(void);
void role_member(void);

/* supervisor.c */

/* Runs the rows in a child process, and after a failure the rest in a new one. Returns the program's exit status. */
int supervise(const struct row *const *rows, size_t count, unsigned timeout_s);

/* A path in the private folder of the rows that are running, in static storage that the next call reuses. */
const char *private_path(const char *name);

/* report.c */
void report_begin(bool json);
void report_device(const char *name);
void report_figure(const char *name, double value); /* goes out with the next report; the name has its unit */
void report(const struct row *row, const char *peer, double ours_us, double theirs_us);
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void die(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#define MUST(call) ((call) == GPUPRIM_OK ? (void)0 : die("%s: %s", #call, gpuprim_last_error()))

/* measure.c */
double now_us(void);
double quantile(double *samples, size_t count, double fraction);

/* Work that is queued many times and waited for once. */
struct contender {
  void (*queue)(void *context);
  void (*wait)(void *context);
  double time_us; /* of one piece; 0 if it was not run */
};

/* Times the contenders in turn, several times over, by the wall clock, and gives each its median. */
void race(struct contender *contenders, size_t count, void *context);

/* data.c */
void *allocate_zeros(size_t count, size_t size_bytes);
void fill_random(gpuprim_type type, void *data, size_t count, uint64_t seed);
void scan_in_pairwise_order(gpuprim_type type, gpuprim_op op, void *data, size_t count);

/* Floats may differ by `tolerance` times the largest expected magnitude; with 0 they must have the same bits. */
void check_equal(const char *who, gpuprim_type type, const void *got, const void *expected, size_t count,
                 double tolerance);

/* daemons.c: each daemon starts at its first use. The usual one compiles at once all that it would compile once hot. */
gpuprim *daemon_connect(void);
gpuprim *interpreting_daemon_connect(void);
gpuprim *fresh_daemon_connect(void); /* a new one each time, with the default options and no cache */
gpuprim *no_bulk_copy_daemon_connect(void);
gpuprim *cpu_daemon_connect(void);
void daemon_stop(void);
gpuprim_view new_view(gpuprim *gpu, gpuprim_type type, size_t count, gpuprim_memory memory);
gpuprim_view part_of(gpuprim_view view, uint64_t first, uint64_t count);
gpuprim_usage daemon_usage(gpuprim *gpu);

/* processes.c: a new process's standard input and output are a socket, whose other end is returned. */
FILE *process_start(char *const *arguments, pid_t *pid);

/* Starts this program in a role. */
FILE *role_start(const char *role, pid_t *pid);
void role_end(FILE *output, pid_t pid);

/* mps.c: NVIDIA's Multi-Process Service, with its pipes and logs in the private folder. */
void mps_start(void); /* unless it runs */
void mps_join(void);  /* before this process's first use of CUDA */
void mps_stop(void);  /* if any process has started it */

#ifdef __cplusplus
}
#endif

#endif
