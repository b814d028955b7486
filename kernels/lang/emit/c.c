/* Phases as C. A block takes one stretch of the nest's iterations, in the order of a serial loop, and cuts it into
 * strips that stay within a row and within the fuel. The loop over a strip is the one to be vectorised. A team runs on
 * one thread, where its threads loops are plain loops. */
#include "kernels/lang/emit/emit.h"

#include <stdlib.h>

/* clang-format off */
const char c_prelude[] =
    "enum { thread = 0 };\n"
    "#define TABLE static const\n"
    "#define EXPIRED() expired(a->control)\n"
    /* Otherwise a compiler follows its value through every check, and copies the code after each for both cases. */
    "#define FAULT volatile u32\n"
    "#define FAIL(word) (fault |= (word) & -(u32)!fault)\n"
    "#define BARRIER()\n"
    "FUNCTION u64 lesser(u64 x, u64 y) { return x < y ? x : y; }\n"
    "#define ATOMIC(op, at, value) \\\n"
    "  do { \\\n"
    "    __typeof__(*(at)) held, wanted; \\\n"
    "    if (blocks == 1) { UPDATE(op, at, value); break; } \\\n"
    "    __atomic_load(at, &held, __ATOMIC_RELAXED); \\\n"
    "    do wanted = op(held, value); \\\n"
    "    while (__builtin_memcmp(&held, &wanted, sizeof held) && \\\n"
    "           !__atomic_compare_exchange(at, &held, &wanted, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \\\n"
    "  } while (0)\n"
    "#define FETCH_swap(T, held, value, expected) value\n"
    "#define FETCH_cas(T, held, value, expected) __builtin_memcmp(&held, &(T){expected}, sizeof held) ? held : value\n"
    "#define FETCH_sum(T, held, value, expected) sum_##T(held, value)\n"
    "#define FETCH_min(T, held, value, expected) min_##T(held, value)\n"
    "#define FETCH_max(T, held, value, expected) max_##T(held, value)\n"
    "#define FETCH_and(T, held, value, expected) held & value\n"
    "#define FETCH_or(T, held, value, expected) held | value\n"
    "#define FETCH_xor(T, held, value, expected) held ^ value\n"
    "#define FETCH(held, how, T, at, value, expected, word) \\\n"
    "  do { \\\n"
    "    T wanted; \\\n"
    "    if (blocks == 1) { held = *(at); *(at) = FETCH_##how(T, held, value, expected); break; } \\\n"
    "    __atomic_load(at, &held, __ATOMIC_RELAXED); \\\n"
    "    do wanted = FETCH_##how(T, held, value, expected); \\\n"
    "    while (__builtin_memcmp(&held, &wanted, sizeof held) && \\\n"
    "           !__atomic_compare_exchange(at, &held, &wanted, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \\\n"
    "  } while (0)\n"
    "#define ACCUMULATOR(T, r, identity) T r[TEAM]; for (int l = 0; l < TEAM; l++) r[l] = identity\n"
    "#define LANE(r, lane) (r + (lane))\n"
    "#define FOLD(T, op, r) \\\n"
    "  for (int w = 0; w < TEAM; w += 32) { \\\n"
    "    _Pragma(\"GCC unroll 5\") for (int d = 16; d; d /= 2) \\\n"
    "      for (int l = w; l < w + d && l + d < TEAM; l++) r[l] = op(r[l], r[l + d]); \\\n"
    "    if (w) r[0] = op(r[0], r[w]); \\\n"
    "  }\n"
    "#define PUBLISH(T, r, slot, phase) (&STATE(T, slot))[part] = r[0]\n"
    "#define FOR_GATHERING for (u64 part = 0; part < parts; part++)\n"
    "#define GATHER(T, op, r, slot, phase) UPDATE(op, r + part % TEAM, (&STATE(T, slot))[part])\n"
    "#define FOR_PARTS for (u64 part = parts * block / blocks; part < parts * (block + 1) / blocks; part++)\n"
    "#define IS_LAST() is_last(a->control)\n";
/* clang-format on */

#define ENTRY_PARAMETERS                                                                                               \
  "const struct lang_arguments *restrict a, u64 block, u64 blocks, bool (*expired)(void *), bool (*is_last)(void *)"

/* Runs `share` iterations from `first`, or as many as there are. */
static void emit_stretch(struct emitter *emitter, const struct level *levels) {
  const struct phase *phase = emitter->phase;
  const uint32_t inner = phase->level_count - 1;
  const bool has_lanes = phase->region == REGION_FORALL && emitter->kernel->accumulator_count;
  /* A proved iteration may hold loops that use no fuel. */
  const uint32_t least_weight = !emitter->proved || !phase->has_counted_loop ? 1
                                : phase->region == REGION_TEAM               ? POLL_WEIGHT
                                                                             : POLL_WEIGHT / 16;
  const uint32_t weight = phase->weight > least_weight ? phase->weight : least_weight;
  line(emitter, "u64 k[%u] = {first};", phase->level_count);
  for (uint32_t i = inner; i > 0; i--)
    line(emitter, "k[%u] = k[0] %% %s, k[0] /= %s;", i, levels[i].count.text, levels[i].count.text);
  emitter->stop_label = emitter->name_count++;
  line(emitter, "for (u64 at = first, end = first + lesser(share, total - first); at < end;) {");
  line(emitter, "u64 strip = lesser(lesser(end - at, %s - k[%u]), %u);", levels[inner].count.text, inner,
       POLL_WEIGHT / weight);
  if (has_lanes)
    line(emitter, "const u64 first_lane = at %% TEAM;");
  if (has_lanes && phase->reductions.count)
    line(emitter, "strip = lesser(strip, TEAM - first_lane);");
  emit_poll(emitter, text("(i32)strip * %u", weight).text, phase->offset);
  for (uint32_t i = 0; i <= inner; i++)
    emit_index(emitter, phase->levels[i], &levels[i], text("k[%u]", i).text);
  emit_run(emitter, phase->levels[inner], &levels[inner], "strip", false);
  line(emitter, "at += strip, k[%u] += strip;", inner);
  for (uint32_t i = inner; i > 0; i--)
    line(emitter, "if (k[%u] == %s) k[%u] = 0, k[%u]++;", i, levels[i].count.text, i, i - 1);
  line(emitter, "}");
  line(emitter, "stop%u:;", emitter->stop_label);
}

static void emit_nest(struct emitter *emitter) {
  struct level levels[MAX_LEVELS];
  emit_levels(emitter, levels);
  line(emitter, "fuel = -1;");
  if (!emitter->phase->reductions.count) {
    line(emitter, "const u64 share = (total + blocks - 1) / blocks, first = block * share;");
    line(emitter, "if (first >= total) return fault;");
    emit_stretch(emitter, levels);
    return;
  }
  const uint32_t tile = tile_iterations(emitter->phase);
  line(emitter, "const u64 tiles = (total + %u) / %u;", tile - 1, tile);
  open_parts(emitter);
  line(emitter, "const u64 share = part_tiles * %u, first = part * share;", tile);
  emit_stretch(emitter, levels);
  close_parts(emitter);
}

/* Compilers heed `restrict` only on parameters, hence the two functions. */
static void emit_functions(struct emitter *emitter) {
  const struct lang_entry_name name = lang_entry_name(emitter->phase_index, emitter->proved);
  fprintf(emitter->out, "static u32 run_%s(" ENTRY_PARAMETERS, name.text);
  emit_arrays(emitter, ARRAYS_DECLARED);
  line(emitter, ") {");
  emit_phase_body(emitter, emit_nest);
  line(emitter, "}");
  line(emitter, "u64 %s(" ENTRY_PARAMETERS ") {", name.text);
  fprintf(emitter->out, "  return run_%s(a, block, blocks, expired, is_last", name.text);
  emit_arrays(emitter, ARRAYS_UNPACKED);
  fputs(");\n", emitter->out);
  line(emitter, "}");
}

void emit_c_phase(struct emitter *emitter) {
  FILE *program = emitter->out;
  char *functions = NULL;
  size_t size_bytes = 0;
  const bool started = pieces_start(emitter, program) && (emitter->out = open_memstream(&functions, &size_bytes));
  if (started)
    emit_functions(emitter);
  emitter->out_of_memory |= !started || fclose(emitter->out) || fputs(functions, program) < 0;
  free(functions);
  free(emitter->pieces);
}
