#include "kernels/cuda/scan/kind.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/lang/lang.h"
#include "kernels/scan.h"

#include <sys/param.h>

_Static_assert(sizeof(union scan_kind) == sizeof(uint64_t), "a kind is a recipe's variant");

/* The text of the kernels' headers. */
extern const char scan_source[];

static bool is_integer(gpuprim_type type) {
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED;
}

/* Of the least power of two that is at least `count`. */
static unsigned bits_for(uint64_t count) { return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0; }

static size_t value_bytes(union scan_kind kind) { return MAX(gpuprim_type_size(kind.accumulator), 4); }

static size_t vector_elements(union scan_kind kind) {
  const size_t widest =
      MAX(MAX(gpuprim_type_size(kind.in), gpuprim_type_size(kind.decays)), gpuprim_type_size(kind.out));
  return SCAN_VECTOR_ELEMENTS(kind.staged, kind.recurs, widest, value_bytes(kind));
}

static size_t tile_elements(union scan_kind kind) {
  const size_t elements = vector_elements(kind);
  return elements * SCAN_ROWS(kind.staged, kind.recurs, kind.segmented, elements, gpuprim_type_size(kind.in)) *
         SCAN_THREADS;
}

/* Kinds that give the same bits become one: integers wrap, so only min and max see the output's sign. */
static void normalise(union scan_kind *kind) {
  if (gpuprim_type_class(kind->out) == GPUPRIM_SIGNED && kind->op != GPUPRIM_MIN && kind->op != GPUPRIM_MAX)
    kind->out += GPUPRIM_U8 - GPUPRIM_I8;
  if (gpuprim_type_size(kind->in) == gpuprim_type_size(kind->out))
    kind->in = kind->out;
  if (kind->inits)
    kind->inits = kind->out;
  kind->accumulator = kind->out & 15U;
}

union scan_kind scan_kind_of(const struct operation *operation) {
  const struct scan *scan = &operation->scan;
  union scan_kind kind = {.variant = 0};
  kind.in = (uint8_t)operation->in.type;
  kind.out = (uint8_t)operation->out.type;
  kind.accumulator = scan->accumulator & 15;
  kind.decays = (uint8_t)scan->decays.type;
  kind.inits = (uint8_t)scan->inits.type;
  kind.op = (uint8_t)scan->op;
  kind.transform = (uint8_t)scan->transform;
  kind.recurs = scan_recurs(scan);
  kind.reverse = scan->reverse;
  kind.segmented = scan->keys.type || scan->offsets.type;
  kind.reduces = scan->reduces && !kind.segmented;
  kind.ends_only = scan->reduces && kind.segmented;
  kind.cut = scan->length_from.type;
  kind.lines = scan->outer * scan->inner > 1;
  if (is_integer(kind.in) && is_integer(kind.out) && kind.accumulator == kind.out && !kind.decays && !kind.transform &&
      !scan->transform_function && !scan->op_function)
    normalise(&kind);
  const bool pads_within_vectors = !powerof2(scan->length) && scan->length < vector_elements(kind) / 2;
  kind.staged = kind.lines && scan->length > 1 && (scan->inner > 1 || pads_within_vectors);
  return kind;
}

static struct general_type general_type_of(gpuprim_type type) {
  return (struct general_type){(uint8_t)type, (uint8_t)gpuprim_type_size(type),
                               gpuprim_type_class(type) == GPUPRIM_SIGNED,
                               gpuprim_type_class(type) == GPUPRIM_FLOATING};
}

struct general_kind general_kind_of(const struct operation *operation, bool tries) {
  const struct scan *scan = &operation->scan;
  const enum scan_method method = scan_method_of(scan->op, scan->accumulator, scan_recurs(scan), tries);
  const bool reduces = scan->reduces && !scan->offsets.type;
  return (struct general_kind){.method = method,
                               .transform = scan->transform,
                               .in = general_type_of(operation->in.type),
                               .decays = general_type_of(scan->decays.type),
                               .inits = general_type_of(scan->inits.type),
                               .accumulator = general_type_of(scan->accumulator),
                               .out = general_type_of(operation->out.type),
                               .item_bytes = scan_method_sizes(method).item_bytes,
                               .recurs = scan_recurs(scan),
                               .reverse = scan->reverse,
                               .reduces = reduces,
                               .last_only = reduces && method != METHOD_QUICK_RECURRENCE_F32 &&
                                            method != METHOD_QUICK_RECURRENCE_F64};
}

struct tiling scan_kind_tiling(union scan_kind kind) {
  return (struct tiling){(unsigned)tile_elements(kind), SCAN_WARPS, .lines = kind.lines, .columns = kind.staged};
}

struct tiling general_tiling(union scan_kind kind, enum scan_method method) {
  return (struct tiling){LIGHT_ROWS * SCAN_THREADS * VECTOR_BYTES / scan_method_sizes(method).item_bytes, SCAN_WARPS,
                         .lines = kind.lines, .columns = true};
}

uint64_t scan_lay_out(struct tiling tiling, uint64_t outer, uint64_t length, uint64_t inner,
                      struct scan_layout *layout) {
  if (!tiling.columns)
    outer *= inner, inner = 1;
  const uint64_t columns = MAX(inner, tiling.least_columns);
  const unsigned tile_bits = bits_for(tiling.elements);
  /* A line that goes on in another tile has at least a warp's part of this one. */
  const unsigned longest_bits = tile_bits - bits_for(MIN(columns, tiling.warps));
  const unsigned span_bits = tiling.lines ? MIN(bits_for(MAX(length, tiling.least_span)), longest_bits) : tile_bits;
  const unsigned column_bits = MIN(bits_for(columns), tile_bits - span_bits);
  const uint64_t line_tiles = ((length - 1) >> span_bits) + 1, column_tiles = ((inner - 1) >> column_bits) + 1;
  *layout = (struct scan_layout){
      outer, length, inner, tile_bits, column_bits, span_bits, (unsigned)line_tiles, (unsigned)column_tiles};
  return (((outer - 1) >> (tile_bits - column_bits - span_bits)) + 1) * line_tiles * column_tiles;
}

size_t scan_kind_node_bytes(union scan_kind kind) {
  const bool scaled = !is_integer(kind.accumulator) && (kind.recurs || kind.op == GPUPRIM_PROD);
  return 2 * ((value_bytes(kind) << kind.recurs) + (scaled ? 2 * sizeof(float) : 0)); /* at most */
}

size_t scan_kind_stage_bytes(union scan_kind kind) {
  const size_t elements = tile_elements(kind);
  return SCAN_STAGE_BYTES(elements, gpuprim_type_size(kind.in)) +
         (kind.decays ? SCAN_STAGE_BYTES(elements, gpuprim_type_size(kind.decays)) : 0) + kind.segmented * elements / 8;
}

void scan_kind_emit(const struct recipe *recipe, FILE *source) {
#define NAME(enumerator, ...) [GPUPRIM_##enumerator] = #enumerator,
  static const char *const types[] = {"NO_TYPE", GPUPRIM_TYPES(NAME)}, *const ops[] = {GPUPRIM_OPS(NAME)};
  static const char *const transforms[] = {GPUPRIM_TRANSFORMS(NAME)};
  const union scan_kind kind = {.variant = recipe->variant};
  const struct lang_kernel *transform = recipe->functions[0], *op = recipe->functions[1];
  lang_emit_prelude(LANG_CUDA, source);
  lang_emit_maths(transform, op, source);
  fputs(scan_source, source);
  if (transform)
    lang_emit_function(transform, LANG_CUDA, "client_transform", source);
  if (op)
    lang_emit_function(op, LANG_CUDA, "client_op", source);
  fprintf(source,
          "namespace gpuprim {\n"
          "struct Mode {\n"
          "  using Transform = %s;\n"
          "  using DecayType = %s;\n"
          "  using InitType = %s;\n"
          "  static constexpr bool reverse = %d, segmented = %d, reduces = %d, lines = %d, staged = %d, cut = %d;\n"
          "  static constexpr bool ends_only = %d, may_retry = %d;\n"
          "};\n"
          "template <template <class> class Op> using Kind = Scan<%s, %s, Op, Mode, %s>;\n"
          "}\n",
          transform ? "Function<client_transform>" : transforms[kind.transform], types[kind.decays], types[kind.inits],
          kind.reverse, kind.segmented, kind.reduces, kind.lines, kind.staged, kind.cut, kind.ends_only, kind.tries,
          types[kind.in], types[kind.out], types[kind.accumulator]);
  const char *name = op ? "Function<client_op>::Of" : kind.recurs ? "RECURRENCE" : ops[kind.op];
  const char *kernel = kind.folds ? "FOLD" : kind.ring ? "RING" : "PLAIN";
  fprintf(source, "SCAN_%s_KERNEL(scan, gpuprim::Kind<gpuprim::%s%s>)\n", kernel, kind.tries ? "QUICK_" : "", name);
  if (kind.tries)
    fprintf(source, "SCAN_PLAIN_KERNEL(rescan, gpuprim::Kind<gpuprim::%s>)\n", name);
}
