/* The daemon's search for overlaps, against marking every byte. */
#include "server/check/overlap.h"
#include "tests/kernels/strided/operands.h"

#include <inttypes.h>

TestSuite(overlaps, .timeout = 240);

enum { MOST_BYTES = 4096 };

static struct layout random_layout(void) {
  struct layout layout = {.rank = (uint32_t)below(&dice, 4)};
  for (uint32_t i = 0; i < layout.rank; i++) {
    layout.shape[i] = 1 + below(&dice, 5);
    layout.strides[i] = (int64_t)below(&dice, 49) - 24;
  }
  return layout;
}

/* Adds 1 to the mark of each of its bytes, the lowest of which is at `begin`. Returns the highest. */
static uint64_t mark(const struct layout *layout, uint64_t size, uint64_t begin, uint8_t *marks) {
  uint64_t highest = 0;
  for (uint64_t index = 0; index < layout_count(layout); index++) {
    uint64_t place = layout_lead(layout), rest = index;
    for (uint32_t i = layout->rank; i--; rest /= layout->shape[i])
      place += rest % layout->shape[i] * (uint64_t)layout->strides[i];
    for (uint64_t byte = begin + place * size; byte < begin + (place + 1) * size; byte++) {
      marks[byte]++;
      highest = byte > highest ? byte : highest;
    }
  }
  return highest;
}

Test(overlaps, are_found_exactly_within_small_operands_and_between_them) {
  static const gpuprim_type types[] = {GPUPRIM_U8, GPUPRIM_U16, GPUPRIM_U32, GPUPRIM_U64};
  unsigned apart = 0, shared = 0;
  for (uint64_t seed = 0; seed_dice(seed), seed < 20000; seed++) {
    uint8_t marks[2][MOST_BYTES] = {0};
    const struct layout layouts[] = {random_layout(), random_layout()};
    struct operand operands[2];
    uint64_t begins[2], highests[2];
    for (unsigned i = 0; i < 2; i++) {
      operands[i] = (struct operand){.count = layout_count(&layouts[i]), .type = types[below(&dice, 4)]};
      operands[i].layout = layout_is_contiguous(&layouts[i]) ? NULL : &layouts[i];
      begins[i] = below(&dice, 12) * gpuprim_type_size(operands[i].type);
      highests[i] = mark(&layouts[i], gpuprim_type_size(operands[i].type), begins[i], marks[i]);
    }
    bool within = false, between = false;
    for (size_t byte = 0; byte <= highests[0]; byte++) {
      within |= marks[0][byte] > 1;
      between |= marks[0][byte] && marks[1][byte];
    }
    if (overlap_within(&layouts[0]) != (within ? OVERLAP_FOUND : OVERLAP_NONE))
      cr_assert_fail("seed %" PRIu64 ": within", seed);
    if (begins[0] > highests[1] || begins[1] > highests[0])
      continue;
    if (overlap_between(&operands[0], &operands[1], highests[1] - begins[0], &(unsigned){0}) !=
        (between ? OVERLAP_FOUND : OVERLAP_NONE))
      cr_assert_fail("seed %" PRIu64 ": between", seed);
    ++*(between ? &shared : &apart);
  }
  cr_assert(apart > 1000 && shared > 1000, "%u apart, and %u shared", apart, shared);
}

static enum overlap between(struct layout one, struct layout other, uint64_t other_offset) {
  uint64_t highest = other_offset;
  for (uint32_t i = 0; i < other.rank; i++)
    highest += (uint64_t)other.strides[i] * (other.shape[i] - 1);
  return overlap_between(&(struct operand){.type = GPUPRIM_F32, .layout = &one},
                         &(struct operand){.type = GPUPRIM_F32, .layout = &other}, 4 * highest + 3, &(unsigned){0});
}

Test(overlaps, slices_of_huge_arrays_are_decided) {
  enum { ROWS = 100000, WIDTH = 100001 };
  const struct layout column = {1, {ROWS}, {WIDTH}}, even_columns = {2, {ROWS, WIDTH / 2}, {WIDTH, 2}};
  const struct layout half = {2, {ROWS, WIDTH / 2}, {WIDTH, 1}}, turned_half = {2, {WIDTH / 2, ROWS}, {1, WIDTH}};
  const struct layout sparse = {2, {ROWS / 2, WIDTH / 2}, {2L * WIDTH, 2}};
  cr_expect_eq(between(column, column, 7), OVERLAP_NONE);
  cr_expect_eq(between(column, column, 7L * WIDTH), OVERLAP_FOUND);
  cr_expect_eq(between(even_columns, even_columns, 1), OVERLAP_NONE);
  cr_expect_eq(between(even_columns, sparse, 1), OVERLAP_NONE);
  cr_expect_eq(between(even_columns, column, 4), OVERLAP_FOUND);
  cr_expect_eq(between(half, turned_half, WIDTH / 2), OVERLAP_NONE);
  cr_expect_eq(between(half, turned_half, WIDTH / 2 - 1), OVERLAP_FOUND);
  cr_expect_eq(between((struct layout){1, {1 << 30}, {4}}, (struct layout){1, {1 << 29}, {6}}, 1), OVERLAP_NONE);
  const struct layout red = {3, {5000, 4000, 1}, {3 * 4001L * 2, 3, 1}}, green = {2, {3000, 2000}, {3 * 4001L * 3, 6}};
  cr_expect_eq(between(red, green, 1), OVERLAP_NONE);
  cr_expect_eq(between((struct layout){2, {ROWS / 2, 100}, {2L * WIDTH, 1}},
                       (struct layout){2, {ROWS / 3, 100}, {3L * WIDTH, 1}}, 100),
               OVERLAP_NONE);
}
