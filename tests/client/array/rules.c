/* NumPy's rules of types and shapes. The expected values are NumPy 2's. */
#include "tests/client/array/fixture.h"

#include <math.h>

ARRAY_SUITE(rules);

#define BOOLS(...) LIST(uint8_t, GPUPRIM_BOOL, __VA_ARGS__)
#define U8S(...) LIST(uint8_t, GPUPRIM_U8, __VA_ARGS__)
#define F64S(...) LIST(double, GPUPRIM_F64, __VA_ARGS__)
#define assert_type(array, TYPE) cr_assert_eq(gpuprim_array_type(array), GPUPRIM_##TYPE, "%s", #array)
#define assert_refused(array, STATUS, words) assert_fails(gpuprim_array_status(array), GPUPRIM_##STATUS, words)

Test(rules, types_are_promoted) {
  static const char letters[] = " ?bhilBHILe fd"; /* NumPy's, by gpuprim_type */
  static const char *const table[] = {"?bhilBHILefd", "bbhilhildefd", "hhhilhildffd", "iiiiliildddd",
                                      "lllllllldddd", "BhhilBHILefd", "HiiilHHILffd", "IllllIIILddd",
                                      "LddddLLLLddd", "eefddefddefd", "fffddffddffd", "dddddddddddd"};
  for (size_t row = 0; row < 12; row++)
    for (size_t column = 0; column < 12; column++) {
      const gpuprim_type a = (gpuprim_type)(strchr(letters, table[0][row]) - letters);
      const gpuprim_type b = (gpuprim_type)(strchr(letters, table[0][column]) - letters);
      cr_assert_eq(letters[gpuprim_promote(a, b)], table[row][column], "%c and %c", letters[a], letters[b]);
    }
  cr_assert(gpuprim_promote(GPUPRIM_BF16, GPUPRIM_F16) == GPUPRIM_F32 &&
            gpuprim_promote(GPUPRIM_U8, GPUPRIM_BF16) == GPUPRIM_BF16);
}

Test(rules, a_number_takes_the_type_beside_it) {
  assert_type(gpuprim_add(U8S(1), whole(255)), U8);
  assert_type(gpuprim_add(F32S(1), real(0.1)), F32);
  assert_type(gpuprim_add(U8S(1), real(0.5)), F64);
  assert_type(gpuprim_add(BOOLS(1), whole(1)), I64);
  assert_type(gpuprim_where(BOOLS(1), whole(1), real(2)), F64);
  assert_refused(gpuprim_add(U8S(1), whole(256)), OUT_OF_RANGE, "add: 256 does not fit in u8");
  assert_fails(gpuprim_array_assign(U8S(1), whole(-1)), GPUPRIM_OUT_OF_RANGE, "-1 does not fit in u8");
  assert_holds(gpuprim_divide(U8S(150), whole(300)), 0.5);
  assert_holds(gpuprim_add(F32S(1), real(1e300)), INFINITY);
  assert_holds(gpuprim_add(gpuprim_array_astype(U8S(1, 2), GPUPRIM_F16), whole(-70000)), -INFINITY, -INFINITY);
  assert_holds(gpuprim_clip(U8S(1, 200), whole(-5), whole(100)), 1, 100);
  assert_holds(gpuprim_clip(U8S(1, 200), whole(5), whole(1000)), 5, 200);
}

Test(rules, integers_are_compared_exactly) {
  gpuprim_array *i = LIST(int64_t, GPUPRIM_I64, -1, INT64_MAX, INT64_MAX, 5);
  gpuprim_array *u = LIST(uint64_t, GPUPRIM_U64, UINT64_MAX, 1UL << 63, INT64_MAX, 4);
  assert_holds(gpuprim_less(i, u), 1, 1, 0, 0);
  assert_holds(gpuprim_equal(u, i), 0, 0, 1, 0);
  assert_holds(gpuprim_greater_equal(u, i), 1, 1, 1, 0);
  assert_holds(gpuprim_not_equal(u, whole(-1)), 1, 1, 1, 1);
  assert_holds(gpuprim_less(i, gpuprim_array_number(graph, gpuprim_uint(1UL << 63))), 1, 1, 1, 1);
  assert_holds(gpuprim_less(U8S(0, 255), whole(300)), 1, 1);
}

Test(rules, every_function_takes_every_type_or_says_that_it_does_not) {
  for (gpuprim_fn function = GPUPRIM_FN_WHERE; gpuprim_fn_arity(function); function++)
    for (gpuprim_type type = GPUPRIM_BOOL; type <= GPUPRIM_F64; type++) {
      gpuprim_array *x = gpuprim_array_astype(U8S(0, 1, 3), type);
      const unsigned count = gpuprim_fn_arity(function);
      gpuprim_array *y = gpuprim_array_apply(function, x, count > 1 ? x : NULL, count > 2 ? x : NULL);
      const bool is_signed = function == GPUPRIM_FN_SUBTRACT || function == GPUPRIM_FN_NEGATIVE ||
                             function == GPUPRIM_FN_POSITIVE || function == GPUPRIM_FN_SIGN;
      const bool takes_bits = (function >= GPUPRIM_FN_BITWISE_AND && function <= GPUPRIM_FN_BITWISE_RIGHT_SHIFT) ||
                              function >= GPUPRIM_FN_RANDOM_BITS;
      const bool refused = type == GPUPRIM_BOOL ? is_signed : type >= GPUPRIM_F16 && takes_bits;
      cr_assert_eq(gpuprim_array_wait(y, GPUPRIM_FOREVER), refused ? GPUPRIM_UNSUPPORTED : GPUPRIM_OK, "%s of %s",
                   gpuprim_step_name(function), gpuprim_type_name(type));
    }
  assert_type(gpuprim_sqrt(U8S(4)), F16);
  assert_type(gpuprim_floor(I32S(4)), I32);
  assert_type(gpuprim_remainder(BOOLS(1), BOOLS(1)), I8);
  assert_holds(gpuprim_add(BOOLS(0, 1, 1), BOOLS(0, 0, 1)), 0, 1, 1);
  assert_holds(gpuprim_reciprocal(I32S(-1, 1, 2, 0)), -1, 1, 0, 0);
  assert_holds(gpuprim_logical_not(F32S(0, NAN)), 1, 0);
  assert_refused(gpuprim_pow(I32S(2), whole(-1)), INVALID, "negative power");
}

Test(rules, reductions_have_numpys_types_and_values) {
  gpuprim_array *m = RESHAPE(U8S(200, 100, 3, 4, 250, 250), 2, 3);
  assert_type(gpuprim_sum(m, 0), U64);
  assert_holds(gpuprim_sum(m, gpuprim_axis(-1)), 303, 504);
  assert_holds(gpuprim_array_reduce(GPUPRIM_REDUCE_SUM, m, GPUPRIM_ALL_AXES, GPUPRIM_U8, 0), 807 % 256);
  assert_holds(gpuprim_prod(m, gpuprim_axis(0)), 800, 25000, 750);
  assert_holds(gpuprim_var(m, gpuprim_axis(0)), 98 * 98, 75 * 75, 123.5 * 123.5);
  assert_holds(gpuprim_array_reduce(GPUPRIM_REDUCE_STD, F32S(1, 3, 5), GPUPRIM_ALL_AXES, GPUPRIM_NO_TYPE, 1), 2);
  assert_holds(gpuprim_array_argmax(m, GPUPRIM_ALL_AXES), 4);
  assert_holds(gpuprim_array_argmin(F32S(1, NAN, 0, NAN), GPUPRIM_ALL_AXES), 1);
  assert_holds(gpuprim_any(F32S(0, 0.5F), GPUPRIM_ALL_AXES), 1);
  assert_holds(gpuprim_sum(gpuprim_array_full(graph, GPUPRIM_F16, SHAPE(4096), gpuprim_int(1)), GPUPRIM_ALL_AXES),
               4096);
  gpuprim_array *none = gpuprim_array_slice(m, 1, 0, 0, 1);
  assert_holds(gpuprim_prod(none, gpuprim_axis(1)), 1, 1);
  assert_holds(gpuprim_all(none, GPUPRIM_ALL_AXES), 1);
  assert_holds(gpuprim_mean(none, GPUPRIM_ALL_AXES), NAN);
  assert_refused(gpuprim_max(none, gpuprim_axis(1)), INVALID, "max: there are no elements");
  assert_refused(gpuprim_sum(m, gpuprim_axis(2)), BAD_INDEX, "axis 2");
  assert_refused(gpuprim_sum(m, gpuprim_axis(99)), BAD_INDEX, "axis");
  assert_refused(gpuprim_sum(m, gpuprim_axis(1) | gpuprim_axis(-1)), INVALID, "twice");
}

Test(rules, products_of_floats_go_along_any_axes) {
  gpuprim_array *cube = RESHAPE(gpuprim_array_arange(graph, GPUPRIM_F32, gpuprim_int(1), gpuprim_int(1), 8), 2, 2, 2);
  assert_holds(gpuprim_prod(cube, gpuprim_axis(1)), 3, 8, 35, 48);
  assert_holds(gpuprim_prod(cube, gpuprim_axis(0) | gpuprim_axis(2)), 60, 672);
  assert_holds(gpuprim_cumprod(cube, 0), 1, 2, 3, 4, 5, 12, 21, 32);
  assert_holds(gpuprim_array_scan(GPUPRIM_PROD, cube, -1, GPUPRIM_NO_TYPE, true), 1, 1, 1, 3, 1, 5, 1, 7);
  assert_holds(gpuprim_prod(gpuprim_array_select(cube, gpuprim_greater(cube, whole(5))), GPUPRIM_ALL_AXES), 336);
  assert_holds(gpuprim_prod(F32S(0x1p100F, 0x1p100F, 0x1p-100F, 0x1p-100F), GPUPRIM_ALL_AXES), 1);
  assert_holds(gpuprim_array_scan(GPUPRIM_MAX, I32S(7), 0, GPUPRIM_NO_TYPE, true), INT32_MIN);
}

Test(rules, a_contraction_keeps_the_type_of_its_products) {
  gpuprim_array *m = RESHAPE(I32S(1, 2, 3, 4, 5, 6), 2, 3);
  assert_holds(gpuprim_array_contract(m, F32S(1, 0.5F, -1), gpuprim_axis(-1)), -1, 0.5);
  assert_holds(gpuprim_array_contract(gpuprim_array_expand(m, 2), gpuprim_array_permute(m, NULL), gpuprim_axis(1)), 14,
               32, 32, 77);
  assert_holds(gpuprim_array_contract(U8S(200, 100), U8S(1, 1), GPUPRIM_ALL_AXES), 44);
  assert_holds(gpuprim_array_contract(BOOLS(1, 1, 0), BOOLS(1, 1, 1), GPUPRIM_ALL_AXES), 1);
  gpuprim_array *halves = gpuprim_array_astype(F32S(300, 300, 1), GPUPRIM_F16);
  gpuprim_array *cancelled =
      gpuprim_array_contract(halves, gpuprim_multiply(halves, LIST(int8_t, GPUPRIM_I8, 1, -1, 1)), GPUPRIM_ALL_AXES);
  assert_type(cancelled, F16);
  assert_holds(cancelled, 1);
  cr_assert_eq(gpuprim_array_rank(gpuprim_array_contract(m, m, gpuprim_axis(0) | GPUPRIM_KEEPDIMS)), 2);
  assert_refused(gpuprim_array_contract(m, F32S(1, 2), gpuprim_axis(-1)), INVALID, "do not broadcast");
  assert_refused(gpuprim_array_contract(m, m, gpuprim_axis(2)), BAD_INDEX, "no axis 2");
}

Test(rules, bins_are_numpys) {
  assert_holds(gpuprim_array_bincount(U8S(1, 3, 1), 0, true), 0, 2, 0, 1);
  assert_holds(gpuprim_array_bincount(BOOLS(1, 0, 1), 3, true), 1, 2, 0);
  gpuprim_array *tenths = F64S(0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, -0.1, 1.1, NAN);
  assert_holds(gpuprim_array_histogram(tenths, 10, 0, 1), 1, 1, 2, 0, 1, 2, 1, 0, 1, 2);
  assert_holds(gpuprim_array_histogram(gpuprim_array_astype(tenths, GPUPRIM_F32), 10, 0, 1), 1, 1, 1, 1, 1, 1, 1, 1, 1,
               2);
  assert_holds(gpuprim_array_histogram(gpuprim_array_select(tenths, gpuprim_less(tenths, real(0.45))), 2, 0, 0.8), 4,
               1);
  assert_holds(gpuprim_array_histogram(I32S(3, 3, 4), 1, 3, 3), 2);
  assert_refused(gpuprim_array_histogram(tenths, 10, 1, 0), INVALID, "range");
}

Test(rules, views_are_checked) {
  gpuprim_array *x = gpuprim_array_arange(graph, GPUPRIM_I32, gpuprim_int(10), gpuprim_int(-2), 6);
  assert_holds(gpuprim_array_slice(x, 0, INT64_MAX, INT64_MIN, -4), 0, 8);
  assert_holds(gpuprim_array_slice(x, -1, -2, INT64_MIN, INT64_MIN), 2);
  gpuprim_array *windows = gpuprim_array_strided(x, SHAPE(3, 2), (int64_t[]){1, 1}, 1);
  assert_holds(windows, 8, 6, 6, 4, 4, 2);
  assert_fails(gpuprim_array_assign(windows, whole(0)), GPUPRIM_FORBIDDEN, "repeat");
  assert_holds(RESHAPE(gpuprim_array_permute(RESHAPE(x, 2, 3), NULL), 6), 10, 4, 8, 2, 6, 0);
  assert_refused(gpuprim_array_strided(x, SHAPE(3, 2), (int64_t[]){2, 1}, 1), OUT_OF_RANGE, "leaves its base");
  assert_refused(gpuprim_array_index(x, 0, 6), BAD_INDEX, "6 is out of range");
  assert_refused(RESHAPE(x, 4, -1), INVALID, "reshape");
  assert_refused(gpuprim_array_broadcast(x, SHAPE(1UL << 40, 1UL << 40, 6)), LIMIT, "2^48");
  assert_fails(gpuprim_array_read(x, (int32_t[5]){0}, 20), GPUPRIM_OUT_OF_RANGE, "24 bytes");
}

Test(rules, random_numbers_depend_on_the_seed_and_the_index_alone) {
  gpuprim_generator one = {7, 0}, other = {7, 600};
  gpuprim_array *all = gpuprim_array_normal(graph, GPUPRIM_F64, SHAPE(10, 100), &one);
  gpuprim_array *rest = gpuprim_array_normal(graph, GPUPRIM_F64, SHAPE(4, 100), &other);
  cr_assert(one.counter == 1000 && other.counter == 1000);
  assert_holds(gpuprim_all(gpuprim_equal(part(all, 6, END), rest), GPUPRIM_ALL_AXES), 1);
  assert_holds(gpuprim_round(gpuprim_std(all, GPUPRIM_ALL_AXES)), 1);
  gpuprim_array *dice = gpuprim_array_integers(graph, GPUPRIM_I8, SHAPE(1000), &one, gpuprim_int(-2), gpuprim_int(3));
  assert_holds(gpuprim_min(dice, GPUPRIM_ALL_AXES), -2);
  assert_holds(gpuprim_max(dice, GPUPRIM_ALL_AXES), 3);
  assert_refused(gpuprim_array_integers(graph, GPUPRIM_U8, 0, NULL, &one, gpuprim_int(0), gpuprim_int(256)),
                 OUT_OF_RANGE, "u8");
}
