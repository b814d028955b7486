#include "kernels/cpu/scan/operators.h"

#include "kernels/cpu/host/library.h"
#include "kernels/lang/lang.h"
#include "kernels/scalar.h"
#include "kernels/scan.h"

INTEGER_OPERATORS(i8, u32)
INTEGER_OPERATORS(i16, u32)
INTEGER_OPERATORS(u8, u32)
INTEGER_OPERATORS(u16, u32)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define APPLY(name, from_type, to_type, result)                                                                        \
  void name(const void *restrict from, void *restrict to, size_t count) {                                              \
    for (size_t i = 0; i < count; i++) {                                                                               \
      const from_type x = ((const from_type *)from)[i];                                                                \
      ((to_type *)to)[i] = (to_type)(result);                                                                          \
    }                                                                                                                  \
  }

#define PREPEND(name, item, combine)                                                                                   \
  void name(const void *left, void *items, size_t count) {                                                             \
    const item first = *(const item *)left;                                                                            \
    for (item *v = items; count--; v++)                                                                                \
      *v = combine(first, *v);                                                                                         \
  }

/* At the level of `half`, each odd multiple of it is the middle of a subtree, whose right part takes the last output of
 * its left part. Whole runs of eight have their three levels written out, since their loops are too short. */
#define PAIRWISE_SCAN(name, item, combine)                                                                             \
  void name(void *items, size_t first, size_t end, bool last_only) {                                                   \
    item *v = items;                                                                                                   \
    for (size_t at = first, stop; at < end; at = stop) {                                                               \
      stop = (at | 7) < end ? (at | 7) + 1 : end;                                                                      \
      if (stop - at == 8) {                                                                                            \
        item *e = v + at;                                                                                              \
        e[1] = combine(e[0], e[1]), e[3] = combine(e[2], e[3]), e[5] = combine(e[4], e[5]);                            \
        e[7] = combine(e[6], e[7]), e[2] = combine(e[1], e[2]), e[3] = combine(e[1], e[3]);                            \
        e[6] = combine(e[5], e[6]), e[7] = combine(e[5], e[7]), e[4] = combine(e[3], e[4]);                            \
        e[5] = combine(e[3], e[5]), e[6] = combine(e[3], e[6]), e[7] = combine(e[3], e[7]);                            \
        continue;                                                                                                      \
      }                                                                                                                \
      for (size_t half = 1; half < 8; half *= 2)                                                                       \
        for (size_t i = at + 1; i < stop; i++)                                                                         \
          if (i & half && (i & -half) > at)                                                                            \
            v[i] = combine(v[(i & -half) - 1], v[i]);                                                                  \
    }                                                                                                                  \
    for (size_t half = 8; half <= (first ^ (end - 1)); half *= 2)                                                      \
      for (size_t middle = ((first + half) & -(2 * half)) + half; middle < end; middle += 2 * half) {                  \
        const item left = v[middle - 1];                                                                               \
        const size_t stop = middle + half < end ? middle + half : end;                                                 \
        for (size_t i = last_only ? stop - 1 : middle; i < stop; i++)                                                  \
          v[i] = combine(left, v[i]);                                                                                  \
      }                                                                                                                \
  }

/* For an operator that gives the same in any order. */
#define SERIAL_SCAN(name, item, combine)                                                                               \
  void name(void *items, size_t first, size_t end, bool last_only) {                                                   \
    item *v = items, fold = v[first];                                                                                  \
    for (size_t i = first + 1; last_only && i < end; i++)                                                              \
      fold = combine(fold, v[i]);                                                                                      \
    for (size_t i = first + 1; !last_only && i < end; i++)                                                             \
      v[i] = fold = combine(fold, v[i]);                                                                               \
    v[end - 1] = fold;                                                                                                 \
  }

#define OPERATOR(name, item, ORDER, combine)                                                                           \
  static ORDER##_SCAN(scan_##name, item, combine) static PREPEND(prepend_##name, item, combine)

#define TRANSFORM(name, type, transform) static APPLY(name, type, type, transform(x))

/* An operator whose items are not values. `lifted` is made of x and decay, and `lowered` of the item, and either may
 * note doubts. */
#define ITEM_OPERATOR(name, type, item_type, ORDER, combine, lifted, lowered)                                          \
  OPERATOR(name, item_type, ORDER, combine)                                                                            \
  static void lift_##name(const void *values, const void *decays, size_t decay_step, void *items, size_t count,        \
                          struct doubts *noted) {                                                                      \
    struct doubts doubts = *noted;                                                                                     \
    for (size_t i = 0; i < count; i++) {                                                                               \
      const type x = ((const type *)values)[i];                                                                        \
      __attribute__((unused)) const type decay = decays ? ((const type *)decays)[i * decay_step] : 1;                  \
      item_type item;                                                                                                  \
      lifted;                                                                                                          \
      ((item_type *)items)[i] = item;                                                                                  \
    }                                                                                                                  \
    *noted = doubts;                                                                                                   \
  }                                                                                                                    \
  static void lower_##name(const void *items, void *values, size_t count, struct doubts *noted) {                      \
    struct doubts doubts = *noted;                                                                                     \
    for (size_t i = 0; i < count; i++) {                                                                               \
      const item_type item = ((const item_type *)items)[i];                                                            \
      ((type *)values)[i] = lowered;                                                                                   \
    }                                                                                                                  \
    *noted = doubts;                                                                                                   \
  }                                                                                                                    \
  enum { bytes_##name = sizeof(item_type) };                                                                           \
  _Static_assert(sizeof(item_type) <= MOST_ITEM_BYTES, "an item is too large");

#define NUMBERS(T, t, ORDER)                                                                                           \
  OPERATOR(SUM_##T, t, ORDER, sum_##t)                                                                                 \
  TRANSFORM(SQUARE_##T, t, square_##t)                                                                                 \
  TRANSFORM(NEGATE_##T, t, negate_##t)

#define ORDERED(T, t)                                                                                                  \
  OPERATOR(MIN_##T, t, SERIAL, min_##t)                                                                                \
  OPERATOR(MAX_##T, t, SERIAL, max_##t)

#define UNSIGNED(T, t)                                                                                                 \
  struct t##_step {                                                                                                    \
    t sum, decay;                                                                                                      \
  };                                                                                                                   \
  static inline struct t##_step t##_step_join(struct t##_step a, struct t##_step b) {                                  \
    return (struct t##_step){sum_##t(prod_##t(b.decay, a.sum), b.sum), prod_##t(a.decay, b.decay)};                    \
  }                                                                                                                    \
  ITEM_OPERATOR(RECURRENCE_##T, t, struct t##_step, SERIAL, t##_step_join, (item = (struct t##_step){x, decay}),       \
                item.sum)                                                                                              \
  OPERATOR(PROD_##T, t, SERIAL, prod_##t)                                                                              \
  OPERATOR(AND_##T, t, SERIAL, and_##t)                                                                                \
  OPERATOR(OR_##T, t, SERIAL, or_##t)                                                                                  \
  OPERATOR(XOR_##T, t, SERIAL, xor_##t)                                                                                \
  NUMBERS(T, t, SERIAL)                                                                                                \
  ORDERED(T, t)

#define INTEGERS(bits)                                                                                                 \
  UNSIGNED(U##bits, u##bits)                                                                                           \
  ORDERED(I##bits, i##bits)                                                                                            \
  TRANSFORM(ABS_I##bits, i##bits, abs_i##bits)

#define FLOATS(T, t)                                                                                                   \
  ITEM_OPERATOR(PROD_##T, t, struct t##_scaled, PAIRWISE, t##_scaled_times, item = t##_scaled_of(x),                   \
                t##_scaled_value(item))                                                                                \
  ITEM_OPERATOR(RECURRENCE_##T, t, struct t##_step, PAIRWISE, t##_step_join, item = t##_step_of(x, decay),             \
                t##_scaled_value(t##_step_sum(item)))                                                                  \
  ITEM_OPERATOR(QUICK_PROD_##T, t, t, PAIRWISE, t##_quick_times, t##_doubt_factor(&doubts, item = t##_quick_of(x)),    \
                (t##_doubt_product(&doubts, item), t##_quick_value(item)))                                             \
  ITEM_OPERATOR(QUICK_RECURRENCE_##T, t, struct t##_quick_step, PAIRWISE, t##_quick_join,                              \
                t##_doubt_decay(&doubts, item = t##_quick_step_of(x, decay)),                                          \
                (t##_doubt_step(&doubts, item), item.sum))                                                             \
  NUMBERS(T, t, PAIRWISE)                                                                                              \
  ORDERED(T, t)                                                                                                        \
  TRANSFORM(ABS_##T, t, abs_##t)                                                                                       \
  TRANSFORM(NAN_TO_ZERO_##T, t, nan_to_zero_##t)
/* NOLINTEND(bugprone-macro-parentheses) */

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
FLOATS(F32, f32)
FLOATS(F64, f64)

enum { GPUPRIM_RECURRENCE = GPUPRIM_XOR + 1, GPUPRIM_QUICK_PROD, GPUPRIM_QUICK_RECURRENCE, OPERATORS };

/* Where the sign makes no difference, a signed type uses the unsigned one's. */
#define ENTRY(op, T) [GPUPRIM_##op] = {.scan = scan_##op##_##T, .prepend = prepend_##op##_##T}
#define ITEM_ENTRY(op, T)                                                                                              \
  [GPUPRIM_##op] = {scan_##op##_##T, prepend_##op##_##T, lift_##op##_##T, lower_##op##_##T, bytes_##op##_##T}
#define COMMON_OPERATORS(T, U) ENTRY(SUM, U), ITEM_ENTRY(RECURRENCE, U), ENTRY(MIN, T), ENTRY(MAX, T)
#define COMMON_TRANSFORMS(U) [GPUPRIM_SQUARE] = SQUARE_##U, [GPUPRIM_NEGATE] = NEGATE_##U
#define INTEGER_ROW(T, U, absolute)                                                                                    \
  {                                                                                                                    \
    {COMMON_OPERATORS(T, U), ENTRY(PROD, U), ENTRY(AND, U), ENTRY(OR, U), ENTRY(XOR, U)},                              \
        {COMMON_TRANSFORMS(U), [GPUPRIM_ABS] = (absolute)},                                                            \
  }
#define INTEGER_ROWS(bits)                                                                                             \
  [GPUPRIM_U##bits] = INTEGER_ROW(U##bits, U##bits, NULL),                                                             \
  [GPUPRIM_I##bits] = INTEGER_ROW(I##bits, U##bits, ABS_I##bits)
#define FLOAT_ROW(T)                                                                                                   \
  [GPUPRIM_##                                                                                                          \
      T] = {{COMMON_OPERATORS(T, T), ITEM_ENTRY(PROD, T), ITEM_ENTRY(QUICK_PROD, T), ITEM_ENTRY(QUICK_RECURRENCE, T)}, \
            {COMMON_TRANSFORMS(T), [GPUPRIM_ABS] = ABS_##T, [GPUPRIM_NAN_TO_ZERO] = NAN_TO_ZERO_##T}}

static const struct {
  struct operator_functions operators[OPERATORS];
  void (*transforms[GPUPRIM_NAN_TO_ZERO + 1])(const void *from, void *to, size_t count);
} built_in[] = {[GPUPRIM_BOOL] = INTEGER_ROW(U8, U8, NULL),
                INTEGER_ROWS(8),
                INTEGER_ROWS(16),
                INTEGER_ROWS(32),
                INTEGER_ROWS(64),
                FLOAT_ROW(F32),
                FLOAT_ROW(F64)};

struct program {
  struct library library;
  void (*transform)(const void *from, void *to, size_t count);
  struct operator_functions op;
};

struct operator_functions operator_of(const struct operation *operation, bool quick) {
  const struct scan *scan = &operation->scan;
  if (scan->op_function)
    return ((const struct program *)operation->program)->op;
  if (quick)
    return built_in[scan->accumulator].operators[scan_recurs(scan) ? GPUPRIM_QUICK_RECURRENCE : GPUPRIM_QUICK_PROD];
  return built_in[scan->accumulator].operators[scan_recurs(scan) ? GPUPRIM_RECURRENCE : (int)scan->op];
}

struct transform transform_of(const struct operation *operation) {
  const struct scan *scan = &operation->scan;
  const gpuprim_type input = accumulator_type(operation->in.type);
  if (scan->transform_function)
    return (struct transform){input, lang_signature(scan->transform_function)->result,
                              ((const struct program *)operation->program)->transform};
  const gpuprim_type type = scan->transform == GPUPRIM_NONZERO       ? GPUPRIM_BOOL
                            : scan->transform == GPUPRIM_NAN_TO_ZERO ? input
                                                                     : scan->accumulator;
  return (struct transform){type, type, built_in[type].transforms[scan->transform]};
}

#define SPELL(...) #__VA_ARGS__
#define TEXT(...) SPELL(__VA_ARGS__) "\n"

/* The prelude has a C type for each element type, by its name. */
void cpu_functions_emit(const struct recipe *recipe, FILE *source) {
  fputs("typedef __SIZE_TYPE__ size_t;\n", source);
  lang_emit_prelude(LANG_C, source);
  lang_emit_maths(recipe->functions[0], recipe->functions[1], source);
  if (recipe->functions[0]) {
    const struct lang_signature *signature = lang_signature(recipe->functions[0]);
    lang_emit_function(recipe->functions[0], LANG_C, "transform", source);
    fprintf(source, "typedef %s given;\ntypedef %s transformed;\n", gpuprim_type_name(signature->parameters[0].type),
            gpuprim_type_name(signature->result));
    fputs(TEXT(APPLY(transform_apply, given, transformed, transform(x))), source);
  }
  if (recipe->functions[1]) {
    lang_emit_function(recipe->functions[1], LANG_C, "combine", source);
    fprintf(source, "typedef %s operand;\n", gpuprim_type_name(lang_signature(recipe->functions[1])->result));
    fputs(TEXT(PAIRWISE_SCAN(op_scan, operand, combine) PREPEND(op_prepend, operand, combine)), source);
  }
}

static gpuprim_status find_functions(struct program *program, const struct recipe *recipe, struct error *error) {
  if (recipe->functions[0])
    TRY(library_find(&program->library, "transform_apply", &program->transform, error));
  if (!recipe->functions[1])
    return GPUPRIM_OK;
  TRY(library_find(&program->library, "op_scan", &program->op.scan, error));
  return library_find(&program->library, "op_prepend", &program->op.prepend, error);
}

gpuprim_status cpu_functions_load(const struct recipe *recipe, const void *image, size_t image_bytes, void **program,
                                  struct error *error) {
  TRY(library_load(image, image_bytes, sizeof(struct program), program, error));
  return library_keep_if(find_functions(*program, recipe, error), program);
}
