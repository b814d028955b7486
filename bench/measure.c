#include "bench/bench.h"

#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 5, MOST_CONTENDERS = 4, ROUND_US = 40000 };

double now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, size_t count, double fraction) {
  qsort(samples, count, sizeof *samples, compare);
  return samples[(size_t)((double)count * fraction)];
}

static double time_one(const struct contender *contender, void *context, size_t repeats) {
  const double start_us = now_us();
  for (size_t i = 0; i < repeats; i++)
    contender->queue(context);
  contender->wait(context);
  return (now_us() - start_us) / (double)repeats;
}

void race(struct contender *contenders, size_t count, void *context) {
  double samples[MOST_CONTENDERS][ROUNDS];
  for (size_t round = 0; round < ROUNDS; round++)
    for (size_t i = 0; i < count; i++) {
      time_one(&contenders[i], context, 2); /* the GPU has to switch to this process first */
      const double rough_us = time_one(&contenders[i], context, 4);
      samples[i][round] = time_one(&contenders[i], context, (size_t)(ROUND_US / rough_us) + 4);
    }
  for (size_t i = 0; i < count; i++)
    contenders[i].timing = (struct timing){.us = quantile(samples[i], ROUNDS, 0.5)};
}
