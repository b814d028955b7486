#include "kernels/cpu/expression/box.h"

#include "proto/layout.h"

#include <string.h>
#include <sys/param.h>

enum {
  SHORT_ROW = 8,     /* a loop along it costs more than it moves */
  MEMCPY_BYTES = 64, /* from which a call repays itself */
};

typedef uint32_t four __attribute__((vector_size(16), aligned(4)));

static four low_words(four a, four b) { return (four){a[0], b[0], a[1], b[1]}; }
static four high_words(four a, four b) { return (four){a[2], b[2], a[3], b[3]}; }
static four low_halves(four a, four b) { return (four){a[0], a[1], b[0], b[1]}; }
static four high_halves(four a, four b) { return (four){a[2], a[3], b[2], b[3]}; }

/* Four rows of four words become four columns, in registers. */
static void turn_square(const uint32_t *from, int64_t from_down, uint32_t *to, int64_t to_along) {
  four rows[4];
  for (int i = 0; i < 4; i++)
    rows[i] = *(const four *)(from + i * from_down);
  const four low[] = {low_words(rows[0], rows[1]), low_words(rows[2], rows[3])};
  const four high[] = {high_words(rows[0], rows[1]), high_words(rows[2], rows[3])};
  *(four *)to = low_halves(low[0], low[1]);
  *(four *)(to + to_along) = high_halves(low[0], low[1]);
  *(four *)(to + 2 * to_along) = low_halves(high[0], high[1]);
  *(four *)(to + 3 * to_along) = high_halves(high[0], high[1]);
}

/* It goes through the side whose rows lie further apart row by row, since those may all fall on one set of the cache.
 * The last square of a row may repeat some of the one before. */
static void turn_words(struct box from, struct box to, int64_t height, int64_t width) {
  const bool by_rows = stride_size(from.down) >= stride_size(to.along);
  const int64_t outer = by_rows ? height : width, inner = by_rows ? width : height;
  for (int64_t i = 0; i < outer; i += 4)
    for (int64_t j = 0; j < inner; j += 4) {
      const int64_t row = MIN(by_rows ? i : j, height - 4), column = MIN(by_rows ? j : i, width - 4);
      turn_square((const uint32_t *)from.first + row * from.down + column, from.down,
                  (uint32_t *)to.first + row + column * to.along, to.along);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
#define COPY_ROWS(Word)                                                                                                \
  static void copy_##Word(struct box from, struct box to, int64_t height, int64_t width) {                             \
    const bool copies = from.along == 1 && to.along == 1 && width * (int64_t)sizeof(Word) >= MEMCPY_BYTES;             \
    for (int64_t row = 0; row < height; row++) {                                                                       \
      const Word *restrict in = (const Word *)from.first + row * from.down;                                            \
      Word *restrict out = (Word *)to.first + row * to.down;                                                           \
      if (copies)                                                                                                      \
        memcpy(out, in, (size_t)width * sizeof(Word));                                                                 \
      else if (!from.along && to.along == 1)                                                                           \
        for (int64_t column = 0; column < width; column++)                                                             \
          out[column] = *in;                                                                                           \
      else                                                                                                             \
        for (int64_t column = 0; column < width; column++)                                                             \
          out[column * to.along] = in[column * from.along];                                                            \
    }                                                                                                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
COPY_ROWS(uint8_t)
COPY_ROWS(uint16_t)
COPY_ROWS(uint32_t)
COPY_ROWS(uint64_t)

static struct box turned(struct box box) { return (struct box){box.first, box.along, box.down}; }

/* The inner loop goes where elements lie closest, so that it uses up each cache line that it touches. */
static bool is_better_turned(struct box from, struct box to, size_t height, size_t width) {
  if (height < SHORT_ROW || width < SHORT_ROW)
    return height > width;
  return stride_size(from.down) + stride_size(to.down) < stride_size(from.along) + stride_size(to.along);
}

void box_copy(struct box from, struct box to, size_t height, size_t width, size_t size) {
  const bool squares = size == sizeof(uint32_t) && height >= 4 && width >= 4;
  if (squares && from.along == 1 && to.down == 1) {
    turn_words(from, to, (int64_t)height, (int64_t)width);
  } else if (squares && from.down == 1 && to.along == 1) {
    turn_words(turned(from), turned(to), (int64_t)width, (int64_t)height);
  } else {
    void (*const copy)(struct box, struct box, int64_t, int64_t) = size == 4   ? copy_uint32_t
                                                                   : size == 8 ? copy_uint64_t
                                                                   : size == 1 ? copy_uint8_t
                                                                               : copy_uint16_t;
    if (is_better_turned(from, to, height, width))
      copy(turned(from), turned(to), (int64_t)width, (int64_t)height);
    else
      copy(from, to, (int64_t)height, (int64_t)width);
  }
}
