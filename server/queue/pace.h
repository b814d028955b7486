/* Tells when work keeps coming just after the loop would have gone to sleep, as from a client that does something else
 * for a millisecond between its calls. Each wake-up would take several times as long as a small job. */
#ifndef GPUPRIM_SERVER_QUEUE_PACE_H
#define GPUPRIM_SERVER_QUEUE_PACE_H

#include <stdbool.h>
#include <stdint.h>

enum { PACED_AFTER_PAUSES = 4 };

struct pace {
  unsigned short_pauses; /* since the last long one */
};

/* After the loop has had nothing to do for `pause_ns`. It usually spins for `spin_ns`, and at most for `most_ns`. */
static inline void pace_note(struct pace *pace, uint64_t pause_ns, uint64_t spin_ns, uint64_t most_ns) {
  if (pause_ns > most_ns)
    pace->short_pauses = 0;
  else if (pause_ns > spin_ns && pace->short_pauses < PACED_AFTER_PAUSES)
    pace->short_pauses++;
}

static inline bool is_paced(const struct pace *pace) { return pace->short_pauses == PACED_AFTER_PAUSES; }

#endif
