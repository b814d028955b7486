/* Two passes for a primitive with a count: one marks the elements that give a result, and one writes those. */
#ifndef GPUPRIM_KERNELS_CPU_PRIMITIVES_COMPACTION_H
#define GPUPRIM_KERNELS_CPU_PRIMITIVES_COMPACTION_H

#include "kernels/cpu/primitives/job.h"

struct compaction {
  struct job *job;
  uint8_t *marks;               /* one for each element */
  uint64_t before[MOST_SHARES]; /* `mark` sets its share's number of results; `write` finds that of the earlier ones */
};

static inline void compact(struct compaction *compaction, void (*mark)(void *, struct share),
                           void (*write)(void *, struct share)) {
  struct job *job = compaction->job;
  const unsigned shares = share_out(job->workers, job->length, 1, mark, compaction);
  const uint64_t total = sum_shares(compaction->before, shares);
  share_out(job->workers, job->length, 1, write, compaction);
  const struct column count = column_of(&job->primitive->count);
  column_put(&count, 0, total);
  if (total > job->out.count && !job->primitive->settings.truncate)
    job->failure = PRIMITIVE_NO_ROOM + total;
}

#endif
