#include "proto/failures.h"

#include <string.h>

void failures_begin(struct failures *failures, uint64_t sequence, gpuprim_status status) {
  struct failure_run *runs = failures->runs;
  if (failures->count == FAILURE_RUNS) {
    runs[0].last = runs[1].last;
    memmove(&runs[1], &runs[2], (--failures->count - 1) * sizeof *runs);
  }
  runs[failures->count++] = (struct failure_run){sequence, UINT64_MAX, status};
}

void failures_end(struct failures *failures, uint64_t sequence) {
  if (failures->count && failures->runs[failures->count - 1].last == UINT64_MAX)
    failures->runs[failures->count - 1].last = sequence - 1;
}

const struct failure_run *failures_find(const struct failures *failures, uint64_t sequence) {
  for (unsigned i = failures->count; i-- > 0;)
    if (failures->runs[i].first <= sequence)
      return sequence <= failures->runs[i].last ? &failures->runs[i] : NULL;
  return NULL;
}
