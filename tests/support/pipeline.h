/* A small pipeline whose lengths stay on the device: it keeps the positive numbers, sorts them, takes the odd ones of
 * those, and gives their running sums and their total. */
#ifndef GPUPRIM_TESTS_SUPPORT_PIPELINE_H
#define GPUPRIM_TESTS_SUPPORT_PIPELINE_H

#include <gpuprim/gpuprim.h>

enum { PIPELINE_ELEMENTS = 900, PIPELINE_REQUESTS = 6 };

struct pipeline {
  gpuprim *gpu;
  gpuprim_env env;
  int32_t numbers[PIPELINE_ELEMENTS];
  gpuprim_view in, kept, flags, odd, sums, kept_count, odd_count, total;
};

/* It has a stream of its own, and numbers that follow from the seed. All its memory has been used once. */
void pipeline_open(struct pipeline *pipeline, gpuprim *gpu, unsigned seed);

/* These do not wait. */
void pipeline_renew(struct pipeline *pipeline, unsigned seed);
void pipeline_send(const struct pipeline *pipeline);

void pipeline_wait(const struct pipeline *pipeline);
void pipeline_check(const struct pipeline *pipeline);

#endif
