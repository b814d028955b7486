/* One thread's interpreter: its registers, and the tile that it is at. It lives on that thread's stack for one task. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_MACHINE_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_MACHINE_H

#include "kernels/cpu/expression/grid.h"
#include "kernels/cpu/expression/program.h"
#include "kernels/cpu/scan/turn.h"

enum {
  VALUE_BYTES = 8, /* the most */
  CHUNK_BYTES = CHUNK * VALUE_BYTES,
  SPARE_SLOTS = 4, /* registers that an action may use as it likes, in a form other than a map */
  MOST_LEVELS = 64,
  SCAN_LINES = 64, /* the most in a tile of a scan, unless it holds them whole */
};

/* What the tasks of one evaluation share. */
struct run {
  const struct evaluation *evaluation;
  struct program program;
  struct grid grid;
  struct tiling tiling;
  size_t slot_bytes, machine_bytes;
  uint64_t task_tiles;

  /* Of reductions in rounds. A task takes strips, or one part of a strip. */
  uint32_t pass, levels;
  uint64_t parts;
  char *totals; /* [strip][reduction][part][line], if there are several parts */

  /* The tiles of a selection, and those of a scan's long lines, are a task each, and take turns. */
  struct turn turn;
  uint64_t kept;     /* by the tiles before */
  uint64_t *carries; /* [line][level]: where the tile's number has that bit set, the fold of that run of tiles */

  uint64_t private_bins; /* how many each task counts for itself: all or none */
  atomic_bool has_no_bin;
};

struct machine {
  struct run *run;
  struct values *values; /* of each action */
  char *small_slots, *slots, *spare;
  char *own; /* a reduction's levels, or a histogram's bins */
  struct side lines, places;
  uint64_t task, tile; /* the tile's number is in its part, or else in its strip */
  const char *results; /* of finished reductions, each `results_pitch` bytes after the one before */
  size_t results_pitch;
  uint64_t kept_before;
  size_t kept;
};

/* `own_bytes` are for `own`. The run has its program and its tiling. */
void machine_plan(struct run *run, size_t own_bytes);
/* `memory` has run->machine_bytes. */
void machine_start(struct machine *machine, struct run *run, uint64_t task, char *memory);
void machine_do(struct machine *machine, uint32_t first_action, uint32_t end);

static inline size_t machine_elements(const struct machine *machine) {
  return machine->lines.count * machine->places.count;
}

static inline char *machine_spare(const struct machine *machine, unsigned number) {
  return machine->spare + number * machine->run->slot_bytes;
}

/* The first source, with a value for each element. It may use the last spare register. */
const void *machine_elements_of(const struct machine *machine, const struct action *action);

#endif
