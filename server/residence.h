/* How `gpuprimd --on-demand` becomes its user's one daemon, and parts from the process that ran it.
 *
 * A daemon holds a lock from before it listens until its process has ended. So of many that start at once only one
 * touches the GPU, and none does before the last has let go of it. */
#ifndef GPUPRIM_SERVER_RESIDENCE_H
#define GPUPRIM_SERVER_RESIDENCE_H

#include "proto/on_demand.h"

struct residence {
  const char *parent;
  struct on_demand_place place;
  int lock;
};

/* Returns only in a new process, which has the lock and should write to *ready once it serves. The calling process
 * exits: with 0 when some daemon listens, and otherwise with 1 and the reason on stderr. */
void residence_enter(struct residence *residence, int *ready);

/* After somebody has deleted files of the place. Returns whether it is this daemon's again. */
bool residence_renew(struct residence *residence);

#endif
