/* Expressions over more than 2^32 elements, where a 32-bit index or count fails. Most of their inputs are indices,
 * which take no memory, and their results follow from formulas. */
#include "tests/kernels/expression/programs.h"
#include "tests/support/clients.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#define COUNT ((UINT64_C(1) << 32) + 65536 * UINT64_C(3))
enum { ROW = 65536, ROWS = 65539, WINDOW = 4096, MARK_SHIFT = 29 };

static gpuprim *gpu;
static struct program whole, *const program = &whole;

/* The tests take turns, since together they need more memory than a small machine has. */
static void start(void) {
  const int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  cr_assert(self >= 0 && flock(self, LOCK_EX) == 0);
  gpu = connect_shared();
}

static void finish(void) { gpuprim_disconnect(gpu); }

TestSuite(large, .init = start, .fini = finish, .timeout = 280);

static const uint64_t flat[] = {COUNT}, matrix[] = {ROWS, ROW};
static const gpuprim_operand flat_index = {.type = GPUPRIM_I64, .rank = 1, .shape = {COUNT}, .strides = {1}};
static const gpuprim_operand matrix_index = {.type = GPUPRIM_I64, .rank = 2, .shape = {ROWS, ROW}, .strides = {ROW, 1}};

static gpuprim_operand operand_of(gpuprim_view view) { return gpuprim_operand_of(view, 0, NULL); }

/* Runs the program, and starts a new one. */
static void evaluate(uint32_t rank, uint32_t axes, const gpuprim_operand *inputs, const gpuprim_operand *outputs) {
  const gpuprim_expression expression = {program->steps,
                                         inputs,
                                         outputs,
                                         NULL,
                                         rank == 1 ? flat : matrix,
                                         program->count,
                                         program->input_count,
                                         program->output_count,
                                         0,
                                         rank,
                                         .axes = axes};
  assert_ok(gpuprim_evaluate(gpu, &expression, NULL));
  whole = (struct program){.form = FORM_MAP};
}

static unsigned put_index(void) { return put_read(program, GPUPRIM_STEP_INDEX, GPUPRIM_I64); }

static unsigned put_high_bits(unsigned index) {
  return put_call(program, GPUPRIM_FN_BITWISE_RIGHT_SHIFT, index, put_constant(program, GPUPRIM_I64, MARK_SHIFT), 0);
}

/* It differs between elements that are 2^31 or 2^32 apart. */
static uint8_t mark(uint64_t index) { return (uint8_t)(index + (index >> MARK_SHIFT)); }

static gpuprim_view marks(void) {
  const gpuprim_view view = device_view(gpu, GPUPRIM_U8, COUNT, NULL);
  const unsigned index = put_index();
  put_write(program, GPUPRIM_STEP_STORE,
            put_convert(program, put_call(program, GPUPRIM_FN_ADD, index, put_high_bits(index), 0), GPUPRIM_U8));
  evaluate(1, 0, &flat_index, (gpuprim_operand[]){operand_of(view)});
  return view;
}

static void assert_bytes(gpuprim_view view, uint8_t (*expected)(uint64_t index)) {
  const uint64_t starts[] = {0, (UINT64_C(1) << 31) - WINDOW / 2, (UINT64_C(1) << 32) - WINDOW / 2, COUNT - WINDOW};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    uint8_t bytes[WINDOW];
    assert_ok(gpuprim_read(gpu, part_of(view, starts[i], WINDOW), bytes, NULL));
    for (uint64_t index = starts[i]; index < starts[i] + WINDOW; index++)
      if (bytes[index - starts[i]] != expected(index))
        cr_assert_fail("element %" PRIu64 " is %u, not %u", index, bytes[index - starts[i]], expected(index));
  }
}

static uint64_t word_at(gpuprim_view view, uint64_t index) {
  uint64_t word;
  assert_ok(gpuprim_read(gpu, part_of(view, index, 1), &word, NULL));
  return word;
}

/* Each 256 marks in a row sum to 128 modulo 256, and 512 to 0. */
static uint8_t running_sum(uint64_t index) {
  uint8_t sum = 0;
  for (uint64_t i = index / 512 * 512; i <= index; i++)
    sum = (uint8_t)(sum + mark(i));
  return sum;
}

static uint8_t less_its_row(uint64_t index) { return (uint8_t)(mark(index) - index / ROW); }

Test(large, a_map_and_a_scan_in_place_reach_every_element) {
  const gpuprim_view view = marks();
  const gpuprim_operand operand = operand_of(view);
  assert_bytes(view, mark);
  const unsigned x = put_read(program, GPUPRIM_STEP_INPUT, GPUPRIM_U8);
  put_write(program, GPUPRIM_STEP_STORE, put_fold(program, GPUPRIM_STEP_SCAN, x, GPUPRIM_SUM, false));
  evaluate(1, 1, &operand, &operand);
  assert_bytes(view, running_sum);
}

Test(large, rows_reach_every_element) {
  const gpuprim_view view = marks();
  const gpuprim_operand row_index = {.type = GPUPRIM_I64, .rank = 2, .shape = {ROWS, ROW}, .strides = {1, 0}};
  const gpuprim_operand operands[] = {gpuprim_operand_of(view, 2, matrix), row_index};
  const unsigned x = put_read(program, GPUPRIM_STEP_INPUT, GPUPRIM_U8);
  const unsigned row =
      put_fold(program, GPUPRIM_STEP_REDUCE, put_convert(program, put_index(), GPUPRIM_U8), GPUPRIM_MAX, false);
  put_write(program, GPUPRIM_STEP_STORE, put_call(program, GPUPRIM_FN_SUBTRACT, x, row, 0));
  evaluate(2, 2, operands, operands);
  assert_bytes(view, less_its_row);
}

static gpuprim_view sum_of_index(uint32_t rank, uint32_t axes, const uint64_t *shape) {
  const gpuprim_view sums = device_view(gpu, GPUPRIM_I64, shape[0] * shape[rank - 1], NULL);
  put_write(program, GPUPRIM_STEP_LINE_STORE, put_fold(program, GPUPRIM_STEP_REDUCE, put_index(), GPUPRIM_SUM, false));
  evaluate(rank, axes, rank == 1 ? &flat_index : &matrix_index,
           (gpuprim_operand[]){gpuprim_operand_of(sums, rank, shape)});
  return sums;
}

Test(large, sums_count_every_element_once) {
  cr_expect_eq(word_at(sum_of_index(1, 1, (uint64_t[]){1}), 0), COUNT / 2 * (COUNT - 1));
  cr_expect_eq(word_at(sum_of_index(2, 2, (uint64_t[]){ROWS, 1}), ROWS - 1), (2 * COUNT - ROW - 1) * (ROW / 2));
  cr_expect_eq(word_at(sum_of_index(2, 1, (uint64_t[]){1, ROW}), 5), (COUNT - ROW + 10) / 2 * ROWS);
}

static uint8_t after_the_first(uint64_t index) { return index + 1 < COUNT ? mark(index + 1) : 0; }

Test(large, a_selection_may_keep_more_than_32_bits_count) {
  const gpuprim_view view = device_view(gpu, GPUPRIM_U8, COUNT, NULL), kept = device_view(gpu, GPUPRIM_U64, 1, NULL);
  const unsigned index = put_index();
  put_step(program, GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, put_convert(program, index, GPUPRIM_BOOL), 0, 0);
  put_write(program, GPUPRIM_STEP_SELECT,
            put_convert(program, put_call(program, GPUPRIM_FN_ADD, index, put_high_bits(index), 0), GPUPRIM_U8));
  put_count(program, GPUPRIM_STEP_STORE_KEPT, 0, GPUPRIM_U64);
  evaluate(1, 0, &flat_index, (gpuprim_operand[]){operand_of(view), operand_of(kept)});
  cr_expect_eq(word_at(kept, 0), COUNT - 1);
  assert_bytes(view, after_the_first);
}

Test(large, so_may_a_bin) {
  const gpuprim_view bins = device_view(gpu, GPUPRIM_U64, 2, NULL);
  const unsigned is_not_first = put_convert(program, put_index(), GPUPRIM_BOOL);
  put_count(program, GPUPRIM_STEP_COUNT, put_convert(program, is_not_first, GPUPRIM_I32), GPUPRIM_U64);
  evaluate(1, 0, &flat_index, (gpuprim_operand[]){operand_of(bins)});
  cr_expect_eq(word_at(bins, 0), 1);
  cr_expect_eq(word_at(bins, 1), COUNT - 1);
}
