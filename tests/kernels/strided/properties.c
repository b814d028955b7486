/* Every operation on random operands, against its definition. All that lies between and round the elements must stay.
 */
#include "tests/kernels/strided/operands.h"

TestSuite(properties, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum { MOST_ELEMENTS = 12000, MOST_SHARED_ELEMENTS = 200000 };

static gpuprim_type random_type(void) { return (gpuprim_type)(1 + below(&dice, GPUPRIM_F64)); }

static struct shape any_shape(void) { return random_shape(one_in(&dice, 20) ? MOST_SHARED_ELEMENTS : MOST_ELEMENTS); }

/* Now and then gives the operand a length, which may be out of range. Returns the number of elements that count. */
static uint64_t maybe_shorten(gpuprim_operand *operand) {
  const uint64_t count = count_of(*operand), whole = operand->shape[0];
  if (!operand->rank || !one_in(&dice, 4))
    return count;
  const int64_t length = (int64_t)below(&dice, whole + 4) - 1;
  operand->length = (one_in(&dice, 2) ? TWIN(I64, int64_t, length) : TWIN(I16, int16_t, (int16_t)length)).view;
  return length < 0 ? 0 : (uint64_t)length < whole ? count / whole * (uint64_t)length : count;
}

Test(properties, a_copy_moves_each_element_to_its_place) {
  EACH_SEED(0, 30, 300) {
    const struct shape shape = any_shape();
    const gpuprim_type type = random_type();
    struct strided in = random_operand(type, shape, false), out = random_operand(type, shape, true);
    const uint64_t count = maybe_shorten(one_in(&dice, 2) ? &in.operand : &out.operand);
    assert_ok(gpuprim_copy_strided(gpu, in.operand, out.operand, &later));
    void *elements = packed(in);
    expect_packed(out, elements, count);
    free(elements);
    assert_all_as_expected();
  }
}

Test(properties, a_fill_sets_each_element) {
  EACH_SEED(1000, 30, 150) {
    const gpuprim_type type = random_type();
    const gpuprim_scalar value = gpuprim_int(type == GPUPRIM_BOOL ? 1 : 101);
    struct strided out = random_operand(type, any_shape(), true);
    const uint64_t count = maybe_shorten(&out.operand);
    assert_ok(gpuprim_fill_strided(gpu, value, out.operand, &later));
    for (uint64_t i = 0; i < count; i++)
      reference_store(type, element_at(out, i), 0, value);
    assert_all_as_expected();
  }
}

Test(properties, a_conversion_gives_each_element_its_value) {
  EACH_SEED(2000, 30, 340) {
    const struct shape shape = random_shape(MOST_ELEMENTS);
    const gpuprim_type from = 1 + seed * 7 % GPUPRIM_F64, to = 1 + (seed + seed / GPUPRIM_F64) % GPUPRIM_F64;
    const bool in_place = gpuprim_type_size(from) == gpuprim_type_size(to) && one_in(&dice, 3);
    struct strided out = random_operand(to, shape, true), in = in_place ? out : random_operand(from, shape, false);
    in.operand.type = from;
    const uint64_t count = maybe_shorten(&in.operand);
    assert_ok(gpuprim_convert_strided(gpu, in.operand, out.operand, &later));
    for (uint64_t i = 0; i < count; i++)
      reference_store(to, element_at(out, i), 0, reference_load(from, element_at(in, i), 0));
    assert_all_as_expected();
  }
}

/* Few kinds of scan, since on the GPU each is compiled. Floats show the order of their sums in their bits. */
static void check_scan(bool reduces) {
  static const gpuprim_type pairs[][2] = {
      {GPUPRIM_F32, GPUPRIM_F32}, {GPUPRIM_I32, GPUPRIM_I32}, {GPUPRIM_U8, GPUPRIM_I64}};
  const gpuprim_type *types = pairs[below(&dice, LENGTH(pairs))];
  struct shape shape = one_in(&dice, 3) ? (struct shape){1, {below(&dice, 9000)}} : random_shape(MOST_ELEMENTS);
  const uint32_t axis = shape.rank ? (uint32_t)below(&dice, shape.rank) : 0;
  struct reference_scan scan = {types[0],           types[1],   .exclusive = !reduces && one_in(&dice, 3),
                                .reduces = reduces, .outer = 1, .inner = 1};
  for (uint32_t i = 0; i < shape.rank; i++)
    *(i < axis ? &scan.outer : &scan.inner) *= i == axis ? 1 : shape.extents[i];
  const bool in_place = !reduces && types[0] == types[1] && one_in(&dice, 3);
  struct strided in = random_operand(types[0], shape, in_place);
  for (size_t i = 0; is_float(types[0]) && i < in.twin.count; i++)
    ((float *)in.twin.expected)[i] = (float)below(&dice, 2000001) / 997 - 1000;
  upload(in.twin);
  const uint64_t count = shape.rank == 1 ? maybe_shorten(&in.operand) : count_of(in.operand);
  shape.extents[axis] = reduces ? 1 : shape.extents[axis];
  struct strided out = in_place ? in : random_operand(types[1], shape, true);
  if (reduces && shape.rank && one_in(&dice, 2))
    out.operand = gpuprim_operand_index(out.operand, axis, 0);

  const gpuprim_scan_options options = {.exclusive = scan.exclusive,
                                        .axis = (int32_t)axis - (one_in(&dice, 2) ? (int32_t)shape.rank : 0)};
  assert_ok((reduces ? gpuprim_reduce_strided : gpuprim_scan_strided)(gpu, in.operand, out.operand, &options, &later));
  void *elements = packed(in), *results = new_array(types[1], count_of(out.operand));
  if (count_of(out.operand))
    reference_scan(&scan, elements, results, count);
  expect_packed(out, results, reduces ? count_of(out.operand) : count);
  free(elements);
  free(results);
  assert_all_as_expected();
}

Test(properties, a_scan_has_the_bits_of_the_contiguous_one) {
  EACH_SEED(3000, 30, 120)
  check_scan(false);
}

Test(properties, a_reduction_has_the_bits_of_the_contiguous_one) {
  EACH_SEED(4000, 30, 120)
  check_scan(true);
}
