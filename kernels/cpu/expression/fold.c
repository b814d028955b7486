/* A level of the pairwise tree combines each even place with the next, and takes a last odd one along as it is. Tiles
 * and parts hold a power of two of places, so each is a subtree. */
#include "kernels/cpu/expression/fold.h"

#include "kernels/cpu/expression/box.h"

#include <string.h>

enum { SHORT_LINE = 64 }; /* a loop along it costs more than a transposition */

const void *fold_tile(const struct machine *machine, const struct action *action) {
  const size_t lines = machine->lines.count, size = action->size;
  size_t places = machine->places.count;
  char *to = machine_spare(machine, 0), *next = machine_spare(machine, 1);
  if (!places) {
    repeat_element(&(uint64_t){fold_identity(action->fold)}, to, lines, size);
    return to;
  }
  const struct fold_loops *loops = loops_of_fold(action);
  const char *from = machine_elements_of(machine, action);
  for (bool across = machine->run->grid.across || lines == 1; places > 1;) {
    const size_t pairs = places / 2, odd = places % 2;
    if (across) {
      loops->pairs(from, to, pairs, lines);
      if (odd)
        memcpy(to + pairs * lines * size, from + 2 * pairs * lines * size, lines * size);
      places -= pairs;
    } else if (!odd) {
      loops->pairs(from, to, pairs * lines, 1);
      places = pairs;
    } else if (places < SHORT_LINE && lines >= 4) {
      transpose(from, to, lines, places, size);
      across = true;
    } else {
      for (size_t line = 0; line < lines; line++)
        loops->pairs(from + line * places * size, to + line * (pairs + 1) * size, pairs, 1);
      box_copy((struct box){from + 2 * pairs * size, 0, (int64_t)places},
               (struct box){to + pairs * size, 0, (int64_t)pairs + 1}, 1, lines, size);
      places -= pairs;
    }
    char *written = to;
    to = next;
    from = next = written;
  }
  return from;
}

/* Where the number of tiles so far has that bit set, the fold of that run of them. */
static char *level_of(const struct machine *machine, const struct action *action, unsigned level) {
  const struct run *run = machine->run;
  return machine->own + ((size_t)action->place * run->levels + level) * run->tiling.lines * VALUE_BYTES;
}

/* Combines the levels that `runs` has bits for, the lowest first, on the left of `right`. */
static void combine_levels(const struct machine *machine, const struct action *action, uint64_t runs, const void *right,
                           void *to) {
  if (!runs)
    memcpy(to, right, machine->lines.count * action->size);
  for (; runs; runs &= runs - 1, right = to)
    loops_of_fold(action)->combine(level_of(machine, action, (unsigned)__builtin_ctzll(runs)), right, to,
                                   machine->lines.count);
}

void fold_accumulate(const struct machine *machine, const struct action *action) {
  const unsigned level = (unsigned)__builtin_ctzll(~machine->tile);
  combine_levels(machine, action, ((uint64_t)1 << level) - 1, fold_tile(machine, action),
                 level_of(machine, action, level));
}

void fold_total(const struct machine *machine, const struct action *action, uint64_t tiles, void *to) {
  combine_levels(machine, action, tiles & (tiles - 1), level_of(machine, action, (unsigned)__builtin_ctzll(tiles)), to);
}

void fold_parts(const struct action *action, char *totals, uint64_t parts, size_t pitch, size_t lines) {
  for (uint64_t gap = 1; gap < parts; gap *= 2)
    for (uint64_t part = 0; part + gap < parts; part += 2 * gap)
      loops_of_fold(action)->combine(totals + part * pitch, totals + (part + gap) * pitch, totals + part * pitch,
                                     lines);
}
