/* Every way in which an expression's request can be wrong. */
#include "tests/server/expressions/steps.h"
#include "tests/support/raw.h"

#include <stdio.h>
#include <unistd.h>

static gpuprim *gpu;
static gpuprim_view memory;
static gpuprim_operand a, b;

static void start(void) {
  gpu = connect_shared();
  memory = device_view(gpu, GPUPRIM_I32, 64, NULL);
  a = flat(part_of(memory, 0, 12));
  b = flat(part_of(memory, 12, 12));
}

static void stop(void) { gpuprim_disconnect(gpu); }

TestSuite(refusals, .init = start, .fini = stop, .timeout = 120);

#define REFUSED(status, words, ...) assert_fails(EVALUATE(NULL, __VA_ARGS__), GPUPRIM_##status, words)
#define BAD_STEPS(status, words, ...) REFUSED(status, words, STEPS(__VA_ARGS__), SHAPE(12), INPUTS(a), OUTPUTS(b))
#define X STEP(INPUT, I32, 0)
#define F STEP(INPUT, F32, 0)
#define FLAG STEP(INPUT, BOOL, 0)

Test(refusals, a_step_with_a_bad_code_type_or_register_is_named) {
  BAD_STEPS(UNSUPPORTED, "step 1 has the unknown code 14", X, {14, GPUPRIM_I32, {0}});
  BAD_STEPS(UNSUPPORTED, "step 1 has the unknown code 255", X, {255, GPUPRIM_I32, {0}});
  BAD_STEPS(INVALID, "step 0, input: its type, 0, is no element type", STEP(INPUT, NO_TYPE, 0));
  BAD_STEPS(INVALID, "step 0, input: its type, 14, is no", {GPUPRIM_STEP_INPUT, 14, {0}});
  BAD_STEPS(INVALID, "step 1, add: it reads step 1, which does not come before it", X, FN(ADD, I32, 0, 1));
  BAD_STEPS(INVALID, "step 2, abs: it reads step 1, store, which has no result", X, STEP(STORE, I32, 0, 0),
            FN(ABS, I32, 1));
  BAD_STEPS(INVALID, "step 1, abs: argument 2 must be 0, not 7", X, FN(ABS, I32, 0, 0, 7));
  BAD_STEPS(INVALID, "step 1, store_kept: argument 0 must be 0", X, STEP(STORE_KEPT, I32, 1, 0));
}

Test(refusals, types_are_never_promoted) {
  BAD_STEPS(INVALID, "step 2, add: its arguments are i32 and f32", X, STEP(CONVERT, F32, 0), FN(ADD, F32, 0, 1));
  BAD_STEPS(INVALID, "step 1, exp: it takes floats, not i32", X, FN(EXP, I32, 0));
  BAD_STEPS(INVALID, "it takes numbers, not bool", FLAG, FN(ADD, BOOL, 0, 0));
  BAD_STEPS(INVALID, "it takes integers, not f32", F, FN(BITWISE_INVERT, F32, 0));
  BAD_STEPS(INVALID, "it takes bool, not i32", X, FN(LOGICAL_NOT, BOOL, 0));
  BAD_STEPS(INVALID, "it takes u64, not i32", X, FN(RANDOM_BITS, U64, 0, 0));
  BAD_STEPS(INVALID, "must be f32 or f64, not f16", STEP(CONSTANT, U64, 1), FN(RANDOM_UNIFORM, F16, 0, 0));
  BAD_STEPS(INVALID, "step 1, less: its type must be bool, not i32", X, FN(LESS, I32, 0, 0));
  BAD_STEPS(INVALID, "step 1, where: its condition is i32", X, FN(WHERE, I32, 0, 0, 0));
  BAD_STEPS(INVALID, "step 1, keep: its condition is i32", X, STEP(KEEP, BOOL, 0));
  BAD_STEPS(INVALID, "step 1, store: its type must be i32, not i64", X, STEP(STORE, I64, 0, 0));
  BAD_STEPS(INVALID, "step 0, index: its type must be i64", STEP(INDEX, I32, 0));
  BAD_STEPS(INVALID, "step 0 has already read input 0 in another way, as the i32 input", X, F);
  BAD_STEPS(INVALID, "already read input 0", X, STEP(LINE_INPUT, I32, 0));
  BAD_STEPS(INVALID, "already read scalar 3", STEP(SCALAR, I32, 3), STEP(SCALAR, U32, 3));
  BAD_STEPS(INVALID, "it counts integers, not f32", F, STEP(COUNT, I32, 0, 0));
  BAD_STEPS(INVALID, "an integer of 32 or 64 bits, not u16", X, STEP(COUNT, U16, 0, 0));
}

Test(refusals, a_fold_says_what_to_do_instead) {
  BAD_STEPS(INVALID, "step 1, reduce: its type must be i32, not i64", X, STEP(REDUCE, I64, 0));
  BAD_STEPS(INVALID, "there is no operator 7", X, STEP(REDUCE, I32, 0, 7));
  BAD_STEPS(INVALID, "1 if it is exclusive", X, STEP(SCAN, I32, 0, GPUPRIM_SUM, 2));
  BAD_STEPS(INVALID, "no sum of bool: convert it", FLAG, STEP(REDUCE, BOOL, 0, GPUPRIM_SUM));
  BAD_STEPS(INVALID, "no xor of f32", F, STEP(SCAN, F32, 0, GPUPRIM_XOR));
  BAD_STEPS(UNSUPPORTED, "store the factors, and use gpuprim_scan", F, STEP(SCAN, F32, 0, GPUPRIM_PROD));
  BAD_STEPS(UNSUPPORTED, "convert to f32 first", STEP(INPUT, BF16, 0), STEP(REDUCE, BF16, 0));
}

Test(refusals, the_steps_must_make_one_form) {
  BAD_STEPS(INVALID, "cannot have both reduce and scan", X, STEP(REDUCE, I32, 0), STEP(SCAN, I32, 0));
  BAD_STEPS(INVALID, "cannot have both scan and line_store", X, STEP(SCAN, I32, 0), STEP(LINE_STORE, I32, 1, 0));
  BAD_STEPS(INVALID, "cannot have both store and keep", FLAG, STEP(STORE, BOOL, 0, 0), STEP(KEEP, BOOL, 0));
  BAD_STEPS(INVALID, "cannot have both count and select", X, STEP(COUNT, I32, 0, 0), STEP(SELECT, I32, 0, 1));
  BAD_STEPS(INVALID, "step 2, scan: an expression may have only one", X, STEP(SCAN, I32, 0), STEP(SCAN, I32, 1));
  BAD_STEPS(INVALID, "step 1, select: a keep step must come before it", X, STEP(SELECT, I32, 0, 0));
  BAD_STEPS(INVALID, "before the count", X, STEP(COUNT, I32, 0, 0), STEP(CONVERT, BOOL, 0), STEP(KEEP, BOOL, 2));
  BAD_STEPS(INVALID, "needs a select or a count", FLAG, STEP(KEEP, BOOL, 0), STEP(STORE_KEPT, I32, 0, 0));
  BAD_STEPS(INVALID, "step 0 has a value for each element", X, STEP(LINE_STORE, I32, 0, 0));
  BAD_STEPS(INVALID, "no output needs a reduction", STEP(CONSTANT, I32, 1), STEP(LINE_STORE, I32, 0, 0));
  BAD_STEPS(INVALID, "step 1 has already written output 0", X, STEP(STORE, I32, 0, 0), STEP(STORE, I32, 0, 0));
  BAD_STEPS(INVALID, "no step writes output 0", X, STEP(STORE, I32, 0, 1));
  REFUSED(INVALID, "no step writes output 0", SHAPE(12));
}

/* The sum of `count` constants, which are all made first. */
static gpuprim_status sum_constants(unsigned count, unsigned padding) {
  gpuprim_step steps[GPUPRIM_MAX_STEPS + 1];
  uint32_t made = 0;
  for (; made < count; made++)
    steps[made] = (gpuprim_step)STEP(CONSTANT, I32, 1);
  for (unsigned i = 0; i + 1 < count + padding; i++, made++)
    steps[made] = i + 1 < count ? (gpuprim_step)FN(ADD, I32, (uint8_t)i, (uint8_t)(made - 1))
                                : (gpuprim_step)FN(ABS, I32, (uint8_t)(made - 1));
  steps[made] = (gpuprim_step)STEP(STORE, I32, (uint8_t)(made - 1), 0);
  return EVALUATE(NULL, .steps = steps, .step_count = made + 1, SHAPE(12), OUTPUTS(b));
}

Test(refusals, the_limits_of_steps_are_exact) {
  assert_ok(sum_constants(GPUPRIM_MAX_LIVE, GPUPRIM_MAX_STEPS - 2 * GPUPRIM_MAX_LIVE));
  assert_ramp(gpu, part_of(memory, 12, 12), GPUPRIM_MAX_LIVE, 0, NULL);
  assert_fails(sum_constants(GPUPRIM_MAX_LIVE + 1, 0), GPUPRIM_LIMIT, "33 results at once, and the limit is 32");
  assert_fails(sum_constants(1, GPUPRIM_MAX_STEPS - 1), GPUPRIM_LIMIT, "257 steps, and the limit is 256");
  BAD_STEPS(LIMIT, "input 24, and the limit is 24 inputs", STEP(INPUT, I32, 24));
  BAD_STEPS(LIMIT, "scalar 64, and the limit is 64 scalars", STEP(SCALAR, I32, 64));
  BAD_STEPS(LIMIT, "output 8, and the limit is 8 outputs", X, STEP(STORE, I32, 0, 8));
#define SUM(x) STEP(REDUCE, I32, x)
  BAD_STEPS(LIMIT, "step 4, reduce: the limit is 3 reductions that each", X, SUM(0), SUM(1), SUM(2), SUM(3));
  BAD_STEPS(LIMIT, "step 9, reduce: the limit is 8 reductions", X, SUM(0), SUM(0), SUM(0), SUM(0), SUM(0), SUM(0),
            SUM(0), SUM(0), SUM(0));
}

Test(refusals, the_call_checks_its_lists_and_handles) {
  assert_fails(gpuprim_evaluate(gpu, NULL, NULL), GPUPRIM_INVALID, "the expression");
  REFUSED(LIMIT, "25 inputs, and the limit is 24", COPIES, .inputs = &a, .input_count = 25);
  REFUSED(LIMIT, "9 outputs", COPIES, .outputs = &a, .output_count = 9);
  REFUSED(LIMIT, "65 scalars", COPIES, .scalar_count = 65);
  REFUSED(LIMIT, "9 dimensions", COPIES, SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1));
  REFUSED(INVALID, "2 steps, but their pointer is NULL", .step_count = 2);
  REFUSED(INVALID, "input 1 is no operand: gpuprim_operand_index", COPIES, SHAPE(12),
          INPUTS(a, gpuprim_operand_index(a, 0, 12)), OUTPUTS(b));
  gpuprim *other = connect_shared();
  REFUSED(INVALID, "output 0", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(flat(device_view(other, GPUPRIM_I32, 12, NULL))));
  gpuprim_disconnect(other);
}

Test(refusals, operands_and_scalars_must_suit_the_steps) {
  REFUSED(INVALID, "a step reads input 0, but there are only 0", COPIES, SHAPE(12), OUTPUTS(b));
  REFUSED(INVALID, "a step writes output 0, but there are only 0", COPIES, SHAPE(12), INPUTS(a));
  REFUSED(INVALID, "no step writes output 1", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(b, a));
  BAD_STEPS(INVALID, "input 0 is i32, but its step's type is f32", F, STEP(CONVERT, I32, 0), STEP(STORE, I32, 1, 0));
  BAD_STEPS(INVALID, "output 0 is i32, but its step's type is u8", STEP(CONSTANT, U8, 0), STEP(STORE, U8, 0, 0));
  REFUSED(INVALID, "input 0 has a buffer, but its step is index", INDEXES, SHAPE(12), INPUTS(a), OUTPUTS(b));
  REFUSED(INVALID, "input 0 has no buffer, but its step is input", COPIES, SHAPE(12), INPUTS(indices(0, 12)),
          OUTPUTS(b));
  REFUSED(INVALID, "output 0 has no buffer", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(indices(0, 12)));
#define FILLS STEPS(STEP(SCALAR, I32, 1), STEP(STORE, I32, 0, 0)), SHAPE(12), OUTPUTS(b)
  REFUSED(INVALID, "a step reads scalar 1, but there are only 1", FILLS, SCALARS(gpuprim_int(0)));
  REFUSED(INVALID, "scalar 1 is 0.5, which does not fit in i32", FILLS, SCALARS({0}, gpuprim_float(0.5)));
  REFUSED(INVALID, "scalar 1 is missing", FILLS, SCALARS(gpuprim_int(0), {0}));
  REFUSED(INVALID, "output 1 has 2 elements, but store_kept writes 1", SELECTS_NONZERO, SHAPE(12), INPUTS(a),
          OUTPUTS(b, flat(part_of(memory, 30, 2))));
  REFUSED(UNSUPPORTED, "output 0 must be contiguous", COUNTS, SHAPE(12), INPUTS(a),
          OUTPUTS(gpuprim_operand_slice(b, 0, 0, 6, 2)));
  REFUSED(INVALID, "output 0 is i32, but may have to hold 2147483652", COUNTS, SHAPE(178956971, 12), INPUTS(a),
          OUTPUTS(b));
}

Test(refusals, shapes_axes_and_extents_are_checked) {
  const gpuprim_operand matrix = SHAPED(part_of(memory, 0, 12), 3, 4);
  REFUSED(INVALID, "input 0 has the shape [3, 4], which cannot be broadcast to [4, 3]", COPIES, SHAPE(4, 3),
          INPUTS(matrix), OUTPUTS(SHAPED(part_of(memory, 12, 12), 4, 3)));
  REFUSED(INVALID, "cannot be broadcast to [12]", COPIES, SHAPE(12), INPUTS(matrix), OUTPUTS(b));
  REFUSED(INVALID, "output 0 has the shape [12], but must have [2, 12]", COPIES, SHAPE(2, 12), INPUTS(a), OUTPUTS(b));
  REFUSED(INVALID, "output 0 has the shape [3], but must have [1, 4]", REDUCES(SUM), SHAPE(3, 4), .axes = 1,
          INPUTS(matrix), OUTPUTS(flat(part_of(memory, 12, 3))));
  REFUSED(INVALID, "there is no axis 31 in a shape of rank 1", REDUCES(SUM), SHAPE(12), .axes = 1U << 31, INPUTS(a),
          OUTPUTS(b));
  REFUSED(INVALID, "no step reduces or scans", COPIES, SHAPE(12), .axes = 1, INPUTS(a), OUTPUTS(b));
  REFUSED(OUT_OF_RANGE, "input 0, 12 elements of i32 from element 53", COPIES, SHAPE(12),
          INPUTS(flat(part_of(memory, 53, 12))), OUTPUTS(b));
  gpuprim_operand wild = b;
  wild.strides[0] = -2;
  REFUSED(OUT_OF_RANGE, "output 0, with shape [12] and strides [-2]", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(wild));
  wild.strides[0] = INT64_MIN;
  REFUSED(OUT_OF_RANGE, "input 0", COPIES, SHAPE(12), INPUTS(wild), OUTPUTS(a));
  REFUSED(INVALID, "a line is empty, and nothing has no minimum", REDUCES(MIN), SHAPE(12, 0), .axes = 2,
          INPUTS(flat(part_of(memory, 0, 1))), OUTPUTS(b));
}

Test(refusals, too_much_work_is_refused_before_it_starts) {
  const gpuprim_operand one = flat(part_of(memory, 0, 1)), total = flat(part_of(memory, 1, 1));
  REFUSED(LIMIT, "2^48 elements", REDUCES(SUM), SHAPE(1 << 24, (1 << 24) + 1), .axes = 3, INPUTS(one), OUTPUTS(total));
  REFUSED(LIMIT, "2^48 elements", REDUCES(SUM), SHAPE(1ULL << 32, 1ULL << 32), .axes = 3, INPUTS(one), OUTPUTS(total));
  REFUSED(LIMIT, "--kernel-time-limit", REDUCES(SUM), SHAPE(1ULL << 48), .axes = 1, INPUTS(one), OUTPUTS(total));
  REFUSED(LIMIT, "a line has 262145 elements, and the limit is 262144",
          STEPS(X, SUM(0), FN(ADD, I32, 0, 1), SUM(2), STEP(LINE_STORE, I32, 3, 0)), SHAPE(GPUPRIM_MAX_ROW + 1),
          .axes = 1, INPUTS(one), OUTPUTS(total));
}

Test(refusals, only_a_store_may_lie_on_an_input_and_only_exactly) {
  const gpuprim_operand square = SHAPED(part_of(memory, 0, 9), 3, 3), one = flat(part_of(memory, 0, 1));
  const char *inexact = "output 0 overlaps input 0 without lying exactly on it";
  REFUSED(INVALID, inexact, COPIES, SHAPE(12), INPUTS(a), OUTPUTS(flat(part_of(memory, 1, 12))));
  REFUSED(INVALID, inexact, COPIES, SHAPE(3, 3), INPUTS(square), OUTPUTS(gpuprim_operand_transpose(square, 0, 1)));
  REFUSED(INVALID, inexact, COPIES, SHAPE(12), INPUTS(gpuprim_operand_slice(a, 0, 11, 12, -1)), OUTPUTS(a));
  REFUSED(INVALID, inexact, COPIES, SHAPE(12), INPUTS(one), OUTPUTS(a));
  REFUSED(INVALID, "output 0 has elements that overlap", COPIES, SHAPE(12), INPUTS(b),
          OUTPUTS(gpuprim_operand_broadcast(one, 1, (uint64_t[]){12})));
  REFUSED(INVALID, "output 1 overlaps output 0", STEPS(X, STEP(STORE, I32, 0, 0), STEP(STORE, I32, 0, 1)), SHAPE(12),
          INPUTS(a), OUTPUTS(b, b));
  REFUSED(INVALID, "output 0 overlaps input 0", REDUCES(SUM), SHAPE(12), INPUTS(a), OUTPUTS(a));
  REFUSED(INVALID, "output 0 overlaps input 0", COUNTS, SHAPE(12), INPUTS(a), OUTPUTS(a));
  REFUSED(INVALID, "output 0 overlaps input 0", SELECTS_NONZERO, SHAPE(12), INPUTS(a),
          OUTPUTS(a, flat(part_of(memory, 30, 1))));
  REFUSED(INVALID, "output 0 overlaps the length", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(b),
          .length = part_of(memory, 12, 1));
}

Test(refusals, a_length_is_one_integer_for_the_outermost_axis) {
  gpuprim_operand cut = a;
  cut.length = part_of(memory, 40, 1);
  REFUSED(INVALID, "must be one integer", COPIES, SHAPE(12), INPUTS(a), OUTPUTS(b), .length = part_of(memory, 40, 2));
  REFUSED(INVALID, "two that differ", COPIES, SHAPE(12), INPUTS(cut), OUTPUTS(b), .length = part_of(memory, 41, 1));
  REFUSED(INVALID, "input 0 has a length, but its outermost axis", COPIES, SHAPE(1, 12), INPUTS(cut), OUTPUTS(b));
  REFUSED(INVALID, "needs an axis to shorten", COPIES, INPUTS(gpuprim_operand_index(a, 0, 0)),
          OUTPUTS(gpuprim_operand_index(b, 0, 0)), .length = cut.length);
}

Test(refusals, a_read_only_array_is_read_and_not_written) {
  char name[32];
  gpuprim_view attached;
  snprintf(name, sizeof name, "evaluate-%d", getpid());
  assert_ok(gpuprim_publish(gpu, name, memory.buffer, GPUPRIM_I32, NULL, NULL));
  assert_ok(gpuprim_attach(gpu, &attached, name, NULL, NULL));
  assert_ok(gpuprim_unpublish(gpu, name, NULL));
  const gpuprim_operand theirs = flat(part_of(attached, 0, 12));
  assert_ok(EVALUATE(NULL, COPIES, SHAPE(12), INPUTS(theirs), OUTPUTS(b)));
  REFUSED(FORBIDDEN, "output 0 would be written", COPIES, SHAPE(12), INPUTS(b), OUTPUTS(theirs));
  REFUSED(INVALID, "overlaps", COPIES, SHAPE(12), INPUTS(theirs), OUTPUTS(flat(part_of(memory, 1, 12))));
}

Test(refusals, another_client_can_speak_the_protocol_and_is_checked_alike) {
  const int client = raw_greet(NULL);
  raw_send(client, "['create_buffer', {'id': 1, 'size_bytes': 3}]");
  raw_send(client, "['evaluate', {'steps': 'hex:02050000000305000000230500010005060200000906030000', 'shape': [3], "
                   "'inputs': [[0, 'i64', 1, 3]], 'scalars': [2], 'outputs': [[1, 'u8', 0, 3]]}]");
  raw_send(client, "['read', {'in': [1, 'u8', 0, 3]}]");
  raw_expect(client, "'data':'hex:020406'");
  static const char *const wrong[][2] = {
      {"'steps': 'hex:00', 'shape': []", "the steps have 1 bytes"},
      {"'steps': 'hex:04060000000906000000', 'shape': [1, 1, 1, 1, 1, 1, 1, 1, 1]", "9 dimensions"},
      {"'steps': 'hex:00060000000906000000', 'shape': [3], 'inputs': [[9, 'u8', 0, 3]]", "unknown_id"},
      {"'steps': 'hex:04060000000906000000', 'shape': [3], 'scalars': ['x']", "must be a number"}};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    char message[256];
    snprintf(message, sizeof message, "['evaluate', {%s, 'outputs': [[1, 'u8', 0, 3]]}]", wrong[i][0]);
    raw_send(client, message);
    raw_send(client, "['wait', {}]");
    raw_expect(client, "['error'", wrong[i][1]);
    raw_expect(client, "['done'");
  }
  close(client);
}
