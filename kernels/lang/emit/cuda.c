/* Phases as CUDA.
 *
 * A nest's iterations are numbered in the order of a serial loop, whatever its shape, and cut into tiles. A block takes
 * a tile, and another only if the grid is too small. A tile of a teams nest is one iteration. In a forall's, thread t
 * runs iterations t, t + THREADS, ..., so a warp touches neighbouring elements even where rows are short.
 *
 * Each phase is a device function run_NAME(arguments, block, blocks, once, arrays...), where `once` promises a block
 * for each tile: without a loop round it a body needs fewer registers. All threads of a block call it and return from
 * it, each with 0 or a failure word for report(). */
#include "kernels/lang/emit/emit.h"

/* So many blocks start without a look at the clock, which takes as long as a small nest. */
enum { FRESH_BLOCKS = 2048 };
/* A solver's blocks stay, and look before one of so many tiles. */
enum { FRESH_TILES = 8 };

struct tile {
  const struct level *levels;
  const char *guard; /* of iteration u, unless all exist */
};

/* Opens a loop over the thread's iterations, with their indices. */
static void open_iterations(struct emitter *emitter, const void *context) {
  const struct tile *tile = context;
  const struct phase *phase = emitter->phase;
  line(emitter, "_Pragma(\"unroll\") for (int u = 0; u < %u; u++) %s{", phase->batch.size, tile->guard);
  for (uint32_t i = 0; i < phase->level_count; i++)
    emit_index(emitter, phase->levels[i], &tile->levels[i], text("k[u][%u]", i).text);
}

void emit_early_loads(struct emitter *emitter, const struct batch *batch, void (*open)(struct emitter *, const void *),
                      const void *context) {
  for (uint32_t i = 0; i < batch->early_load_count; i++)
    line(emitter, "%s early%u[%u] = {};", gpuprim_type_name(batch->early_loads[i]->type), i + 1, batch->size);
  open(emitter, context);
  for (uint32_t i = 0; i < batch->early_load_count; i++)
    line(emitter, "early%u[u] = %s;", i + 1, emit_expression(emitter, batch->early_loads[i]).text);
  line(emitter, "}");
  emitter->early = true;
}

static void emit_tile(struct emitter *emitter, const struct level *levels, const char *guard) {
  const struct phase *phase = emitter->phase;
  const struct tile tile = {levels, guard};
  if (emitter->proved && phase->batch.size > 1 && phase->batch.early_load_count)
    emit_early_loads(emitter, &phase->batch, open_iterations, &tile);
  emitter->stop_label = emitter->name_count++;
  open_iterations(emitter, &tile);
  if (phase->queue.count)
    emit_first_slot(emitter);
  emit_iteration(emitter, phase->body);
  line(emitter, "stop%u:;", emitter->stop_label);
  line(emitter, "}");
  emitter->early = false;
}

/* A thread of a stencil takes a batch of rows, and so reads what they have in common only once. */
static void emit_column(struct emitter *emitter, const struct level *levels) {
  const struct phase *phase = emitter->phase;
  const uint32_t row = phase->level_count - 2, size = phase->batch.size;
  line(emitter, "counting k[%u][%u], column[1][%u];", size, phase->level_count, phase->level_count);
  line(emitter, "locate(column, first, total, count);");
  line(emitter, "_Pragma(\"unroll\") for (int u = 0; u < %u; u++) {", size);
  for (uint32_t i = 0; i < phase->level_count; i++)
    line(emitter, i == row ? "k[u][%u] = (i32)column[0][%u] * %u + u;" : "k[u][%u] = column[0][%u];", i, i, size);
  line(emitter, "}");
  emit_catch_up(emitter);
  line(emitter, "if (first < total && k[%u][%u] < %s) {", size - 1, row, levels[row].count.text);
  emit_tile(emitter, levels, "");
  line(emitter, "} else if (first < total) {");
  emit_tile(emitter, levels, text("if (k[u][%u] < %s) ", row, levels[row].count.text).text);
  line(emitter, "}");
}

static void emit_team(struct emitter *emitter, const struct level *levels) {
  const struct phase *phase = emitter->phase;
  emitter->stop_label = emitter->name_count++;
  for (uint32_t i = 0; i < phase->level_count; i++)
    emit_index(emitter, phase->levels[i], &levels[i], text("k[0][%u]", i).text);
  emit_iteration(emitter, phase->body);
  line(emitter, "stop%u:;", emitter->stop_label);
}

static void emit_flat_tile(struct emitter *emitter, const struct level *levels) {
  static const char guard[] = "if (first + u * THREADS < total) ";
  const struct phase *phase = emitter->phase;
  line(emitter, "counting k[%u][%u];", phase->batch.size, phase->level_count);
  line(emitter, "locate(k, first, total, count);");
  emit_catch_up(emitter);
  if (phase->region == REGION_TEAM) {
    emit_team(emitter, levels);
  } else if (emitter->proved && phase->batch.size > 1) {
    line(emitter, "if ((tile + 1) * %u <= total) {", tile_iterations(phase));
    emit_tile(emitter, levels, "");
    line(emitter, "} else {");
    emit_tile(emitter, levels, guard);
    line(emitter, "}");
  } else {
    emit_tile(emitter, levels, guard);
  }
}

static void emit_tiles(struct emitter *emitter, const struct level *levels) {
  const struct phase *phase = emitter->phase;
  const bool columns = emitter->narrow && runs_in_columns(phase);
  const uint32_t tile = columns ? LANG_BLOCK_THREADS : tile_iterations(phase);
  line(emitter, "counting count[%u];", phase->level_count);
  for (uint32_t i = 0; i < phase->level_count; i++)
    line(emitter, "count[%u] = %s;", i, levels[i].count.text);
  if (columns) {
    const uint32_t row = phase->level_count - 2;
    line(emitter, "count[%u] = (count[%u] + %u) / %u;", row, row, phase->batch.size - 1, phase->batch.size);
    line(emitter, "total = count[0] * count[1]%s;", row ? " * count[2]" : "");
  }
  line(emitter, "const counting tiles = (total + %u) / %u;", tile - 1, tile);
  if (in_solver(emitter))
    line(emitter, "u32 fresh = %d;", FRESH_TILES - 1);
  else
    line(emitter, "bool fresh = block < %d;", FRESH_BLOCKS);
  if (phase->queue.count)
    open_queue(emitter);
  if (emitter->tallies)
    open_tallies(emitter);
  if (phase->reductions.count) {
    open_parts(emitter);
    line(emitter, "const counting end = part + 1 == parts ? tiles : (part + 1) * part_tiles;");
    line(emitter, "_Pragma(\"unroll 1\") for (counting tile = part * part_tiles; tile < end; tile++) {");
  } else {
    line(emitter, "_Pragma(\"unroll 1\") for (counting tile = block; tile < tiles; tile += blocks) {");
  }
  line(emitter, "if (!fresh && TEAM_EXPIRED()) {");
  line(emitter, "if (!thread) FAIL(%#x);", failure_word(FAILURE_TIME, phase->offset, 0, 0));
  line(emitter, "break;");
  line(emitter, "}");
  line(emitter, in_solver(emitter) ? "fresh = (fresh - 1) %% %d;" : "fresh = false;", FRESH_TILES);
  line(emitter, "const counting first = tile * %u%s;", tile, phase->region == REGION_FORALL ? " + thread" : "");
  (columns ? emit_column : emit_flat_tile)(emitter, levels);
  if (phase->queue.count)
    emit_commit(emitter);
  line(emitter, "if (once) break;");
  line(emitter, "}");
  if (phase->reductions.count)
    close_parts(emitter);
  close_queue(emitter);
  if (emitter->tallies)
    close_tallies(emitter);
}

static void emit_nest(struct emitter *emitter) {
  const struct phase *phase = emitter->phase;
  struct level levels[MAX_LEVELS] = {0};
  emit_levels(emitter, levels);
  if (may_run_short(emitter->kernel, phase)) {
    struct phase short_phase = *phase;
    short_phase.batch.size = SHORT_BATCH;
    emitter->phase = &short_phase;
    line(emitter, "if (total <= %d) {", SHORT_NEST);
    emit_tiles(emitter, levels);
    line(emitter, "return fault;");
    line(emitter, "}");
    emitter->phase = phase;
  }
  emit_tiles(emitter, levels);
}

static void emit_call(struct emitter *emitter, const char *start, struct lang_entry_name name, const char *blocks,
                      enum array_form form) {
  fprintf(emitter->out, "%*s%sreport(a, run_%s(a, %s", 2 * (int)emitter->indent, "", start, name.text, blocks);
  emit_arrays(emitter, form);
  fputs("));\n", emitter->out);
}

void emit_cuda_phase(struct emitter *emitter) {
  const struct phase *phase = emitter->phase;
  const struct lang_entry_name name = emitter->tallies ? lang_tallying_name(emitter->phase_index)
                                                       : lang_entry_name(emitter->phase_index, emitter->proved);
  const bool strided = phase->region == REGION_TEAM && emitter->variant.policy >= GPUPRIM_LOOP;
  const bool once = emitter->narrow && phase->sized && !phase->reductions.count && !phase->queue.count && !strided &&
                    !emitter->tallies;
  fprintf(emitter->out, "FUNCTION u32 run_%s(const lang_arguments *a, u32 block, u32 blocks, bool once%s", name.text,
          in_solver(emitter) ? ", locals &held" : "");
  emit_arrays(emitter, ARRAYS_DECLARED);
  line(emitter, ") {");
  emit_context(emitter);
  if (!phase->level_count && !in_solver(emitter))
    line(emitter, "if (block || thread) return 0;");
  emit_phase_body(emitter, emit_nest);
  line(emitter, "}");
  if (in_solver(emitter))
    return;
  /* Only arrays that are parameters of the entry point itself are known to be read-only. */
  fprintf(emitter->out,
          "extern \"C\" __global__ void __launch_bounds__(%u) %s(const __grid_constant__ lang_arguments given",
          emitter->team.threads, name.text);
  emit_arrays(emitter, ARRAYS_DECLARED);
  line(emitter, ") {");
  line(emitter, "const lang_arguments *a = &given;");
  line(emitter, "if (!await(a->serial)) return;");
  emit_call(emitter, "", name, once ? "blockIdx.x, gridDim.x, true" : "blockIdx.x, gridDim.x, false", ARRAYS_NAMED);
  line(emitter, "}");
}

void emit_cuda_lengths(struct emitter *emitter) {
  line(emitter, "\n%s;", EXPAND_AND_QUOTE(LANG_LENGTHS));
  line(emitter, "extern \"C\" __global__ void %s(const lang_arguments given, const lang_lengths lengths) {",
       LANG_LENGTHS_ENTRY);
  line(emitter, "const lang_arguments *a = &given;");
  line(emitter, "const int i = threadIdx.x;");
  line(emitter, "u64 bits = a->values[i].bits;");
  line(emitter, "u32 fault = 0;");
  line(emitter, "%s", EXPAND_AND_QUOTE(LANG_READ_LENGTH(lengths.items[i], bits, fault)));
  line(emitter, "report(a, fault);");
  line(emitter, "STATE(u64, i - LIMIT_PARAMETERS) = bits;");
  line(emitter, "}");
}

void emit_cuda_merged(struct emitter *emitter) {
  line(emitter, "\n%s;", EXPAND_AND_QUOTE(LANG_MERGED));
  line(emitter, "extern \"C\" __global__ void __launch_bounds__(THREADS) %s(const __grid_constant__ lang_merged m) {",
       LANG_MERGED_ENTRY);
  line(emitter, "__shared__ lang_job job;");
  line(emitter, "if (!await(m.number)) return;");
  line(emitter, "const u64 *mine = (m.outside ? m.outside : m.inside) + blockIdx.x * m.job_words;");
  line(emitter, "if (threadIdx.x < m.job_words) ((u64 *)&job)[threadIdx.x] = mine[threadIdx.x];");
  line(emitter, "__syncthreads();");
  line(emitter, "const lang_arguments *a = &job.arguments;");
  for (uint32_t i = 0; i < emitter->kernel->phase_count; i++) {
    line(emitter, "if (blockIdx.y < job.blocks && job.running_phases >> %u & 1) {", i);
    emit_call(emitter, text("if (job.proved_phases >> %u & 1) ", i).text, lang_entry_name(i, true),
              "blockIdx.y, job.blocks, false", ARRAYS_UNPACKED);
    emit_call(emitter, "else ", lang_entry_name(i, false), "blockIdx.y, job.blocks, false", ARRAYS_UNPACKED);
    line(emitter, "__syncthreads();");
    line(emitter, "}");
  }
  line(emitter, "%s", EXPAND_AND_QUOTE(LANG_END_MERGED(m)));
  line(emitter, "}");
}
