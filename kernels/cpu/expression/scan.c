/* Short lines are scanned side by side, a row of the transposed tile at a time. Others are scanned one by one, in the
 * blocks of plain scans. If the lines go on past the tile, then in its turn it copies the carries of the tiles before
 * and adds its totals to them, as in kernels/cpu/scan/plain.c. */
#include "kernels/cpu/expression/scan.h"

#include "kernels/cpu/expression/box.h"
#include "kernels/cpu/expression/fold.h"
#include "kernels/cpu/scan/blocks.h"

#include <string.h>
#include <sys/param.h>

/* So padding a line to whole blocks at most doubles it. */
enum { SHORT_LINE = SCAN_PLACES / 2 };

static void scan_side_by_side(const struct machine *machine, const struct action *action, char *to) {
  const size_t lines = machine->lines.count, places = machine->places.count, row_bytes = lines * action->size;
  const struct fold_loops *loops = loops_of_fold(action);
  const bool across = machine->run->grid.across, exclusive = action->fold->exclusive;
  const size_t count = places - exclusive;
  char *start = across ? to : machine_spare(machine, 0), *rows = start + exclusive * row_bytes;
  box_copy(
      (struct box){machine_elements_of(machine, action), across ? (int64_t)lines : 1, across ? 1 : (int64_t)places},
      (struct box){rows, (int64_t)lines, 1}, count, lines, action->size);
  for (size_t run = 1; run < count; run *= 2)
    for (size_t place = run; place < count; place = (place + 1) | run) {
      char *row = rows + place * row_bytes;
      loops->combine(rows + ((place & -run) - 1) * row_bytes, row, row, lines);
    }
  if (exclusive)
    repeat_element(&(uint64_t){fold_identity(action->fold)}, start, lines, action->size);
  if (!across)
    transpose(start, to, places, lines, action->size);
}

/* What is combined on the left of a line's part, the nearest first. */
struct carry {
  partial lefts[MOST_LEVELS];
  size_t count;
};

/* The last tile's total may be of less than all of it, but nothing reads that. */
static void exchange(const struct block_functions *functions, partial *levels, uint64_t tile, partial total,
                     struct carry *carry) {
  carry->count = 0;
  for (uint64_t rest = tile; rest; rest &= rest - 1)
    carry->lefts[carry->count++] = levels[__builtin_ctzll(rest)];
  unsigned level = 0;
  for (; tile >> level & 1; level++)
    total = functions->combine(levels[level], total);
  levels[level] = total;
}

static void finish_line(const struct machine *machine, const struct action *action,
                        const struct block_functions *functions, char *line, size_t blocks, const partial *tree,
                        struct carry *carry) {
  partial before = carry->count ? carry->lefts[0] : 0;
  for (size_t i = 1; i < carry->count; i++)
    before = functions->combine(carry->lefts[i], before);
  if (!functions->rounds && carry->count) {
    carry->lefts[0] = before;
    carry->count = 1;
  }
  functions->finish(line, line, 0, blocks, tree, carry->lefts, carry->count);
  if (action->fold->exclusive) {
    memmove(line + action->size, line, (machine->places.count - 1) * action->size);
    memcpy(line, &(partial){carry->count ? before : fold_identity(action->fold)}, action->size);
  }
}

static void scan_one_by_one(const struct machine *machine, const struct action *action, char *to) {
  struct run *run = machine->run;
  const struct block_functions *functions = block_functions(value_type(action->fold->type), action->fold->op);
  const size_t lines = machine->lines.count, places = machine->places.count, size = action->size;
  const size_t blocks = howmany(places * size, functions->block_bytes), pitch = blocks * functions->block_bytes;
  const bool across = run->grid.across && lines > 1, is_padded = across || pitch != places * size;
  const int64_t down = across ? 1 : (int64_t)places, along = across ? (int64_t)lines : 1;
  const char *from = machine_elements_of(machine, action);
  char *scanned = is_padded ? machine_spare(machine, 0) : to; /* which may reach into the next */
  const struct box padded = {scanned, (int64_t)(pitch / size), 1};
  partial *trees = (partial *)machine_spare(machine, 2);
  if (is_padded) {
    for (size_t line = 1; line <= lines; line++)
      memset(scanned + line * pitch - functions->block_bytes, 0, functions->block_bytes);
    box_copy((struct box){from, down, along}, padded, lines, places, size);
    from = scanned;
  }
  for (size_t line = 0; line < lines; line++)
    functions->scan(from + line * pitch, scanned + line * pitch, blocks, trees + line * blocks);

  const bool goes_on = run->tiling.tiles > 1;
  struct carry carries[goes_on && lines > 1 ? lines : 1];
  carries[0].count = 0;
  if (goes_on) {
    turn_await(&run->turn, machine->task);
    for (size_t line = 0; line < lines; line++)
      exchange(functions, run->carries + line * MOST_LEVELS, machine->tile, trees[(line + 1) * blocks - 1],
               &carries[line]);
    turn_pass(&run->turn, machine->task);
  }
  for (size_t line = 0; line < lines; line++)
    finish_line(machine, action, functions, scanned + line * pitch, blocks, trees + line * blocks,
                &carries[goes_on ? line : 0]);
  if (is_padded)
    box_copy(padded, (struct box){to, down, along}, lines, places, size);
}

void scan_tile(const struct machine *machine, const struct action *action, char *to) {
  const bool is_short = machine->run->tiling.tiles == 1 && machine->places.count < SHORT_LINE;
  (is_short && machine->lines.count > 1 ? scan_side_by_side : scan_one_by_one)(machine, action, to);
}
