/* Conversions between values, and between a value and the narrower type that it is stored as. */
#include "kernels/arithmetic/conversions.h"

#include "kernels/cpu/expression/loops/template.h"

#define NARROW_TYPES(X)                                                                                                \
  X(BOOL, bool, u8, u32)                                                                                               \
  X(I8, i8, i8, i32)                                                                                                   \
  X(I16, i16, i16, i32) X(U8, u8, u8, u32) X(U16, u16, u16, u32) X(F16, f16, f16, f32) X(BF16, bf16, bf16, f32)

#define CONVERSION(E, T, Stored, V, From)                                                                              \
  CHUNK_LOOP(each_##From##_as_##T, V, From, From, 1, EACH_ELEMENT(4, load_##T(From##_to_##T(x[i]))))
#define CONVERSIONS_FROM(E, From, ...) ELEMENT_TYPES(CONVERSION, From)
ALL_VALUES(CONVERSIONS_FROM, )

#define WIDENING_AND_NARROWING(E, T, Stored, V)                                                                        \
  CHUNK_LOOP(each_load_##T, V, Stored, Stored, 1, EACH_ELEMENT(4, load_##T(x[i])))                                     \
  CHUNK_LOOP(each_store_##T, Stored, V, V, 1, EACH_ELEMENT(4, V##_to_##T(x[i])))
NARROW_TYPES(WIDENING_AND_NARROWING)

#define ENTRY(E, T, Stored, V, From) [GPUPRIM_##E] = each_##From##_as_##T,
#define ROW(E, From, ...) [GPUPRIM_##E] = {ELEMENT_TYPES(ENTRY, From)},
#define WIDENING(E, T, ...) [GPUPRIM_##E] = each_load_##T,
#define NARROWING(E, T, ...) [GPUPRIM_##E] = each_store_##T,

element_loop *OWN(conversion_loop)(gpuprim_type from, gpuprim_type to) {
  static element_loop *const loops[TYPE_END][TYPE_END] = {ALL_VALUES(ROW, )};
  return loops[from][to];
}

element_loop *OWN(widening_loop)(gpuprim_type stored) {
  static element_loop *const loops[TYPE_END] = {NARROW_TYPES(WIDENING)};
  return loops[stored];
}

element_loop *OWN(narrowing_loop)(gpuprim_type stored) {
  static element_loop *const loops[TYPE_END] = {NARROW_TYPES(NARROWING)};
  return loops[stored];
}
