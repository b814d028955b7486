/* Phases as CUDA.
 *
 * A nest's iterations are numbered in the order of a serial loop, whatever its shape, and cut into tiles. A block takes
 * a tile, and another only if the grid is too small. In a tile, thread t runs iterations t, t + THREADS, ..., so a warp
 * touches neighbouring elements even where rows are short. Iterations are independent, so a thread issues the early
 * loads of all its iterations before it starts the first: that is what keeps the memory system full.
 *
 * Each phase is a device function run_NAME(arguments, block, blocks). All threads of a block call it and return from
 * it, each with 0 or a failure word for report(). */
#include "kernels/lang/emit.h"

/* clang-format off */
const char cuda_prelude[] =
    "#define EXPIRED() expired(a)\n"
    "#define LOAD_CONSTANT(address) __ldg(address)\n"
    /* The serials of the last launches that set a deadline and that failed. */
    "struct control { u64 timed, deadline_ns, failed; };\n"
    /* The first threads to ask set the deadline, so waiting for the GPU does not count. Nobody waits for them. An
     * earlier launch's deadline may be seen with this one's serial, but not after a fence. */
    "FUNCTION bool expired(const lang_arguments *a) {\n"
    "  if (!a->time_limit_ns) return false;\n"
    "  volatile control *c = (control *)a->control;\n"
    "  u64 now_ns;\n"
    "  asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(now_ns));\n"
    "  const u64 timed = c->timed, deadline_ns = c->deadline_ns;\n"
    "  if (timed != a->serial) {\n"
    "    c->deadline_ns = now_ns + a->time_limit_ns;\n"
    "    __threadfence();\n"
    "    c->timed = a->serial;\n"
    "    return false;\n"
    "  }\n"
    "  if (now_ns <= deadline_ns) return false;\n"
    "  __threadfence();\n"
    "  return now_ns > c->deadline_ns;\n"
    "}\n"
    /* Only one thread of a launch writes to the host. */
    "FUNCTION void report(const lang_arguments *a, u32 fault) {\n"
    "  u64 *failed = &((control *)a->control)->failed;\n"
    "  if (fault && *(volatile u64 *)failed != a->serial && atomicExch(failed, a->serial) != a->serial) {\n"
    "    *(volatile u64 *)a->failure = fault;\n"
    "    __threadfence_system();\n"
    "  }\n"
    "}\n"
    /* Splits the numbers first, first + THREADS, ... into a count for each level. Up to 2^31 iterations that takes
     * 32-bit divisions by the same divisors; beyond, one long division and then carries. */
    "template <int U, int L> FUNCTION void locate(u64 (&k)[U][L], u64 first, u64 total, const u64 (&count)[L]) {\n"
    "  if (L > 1 && total <= 1u << 31) {\n"
    "    _Pragma(\"unroll\") for (int u = 0; u < U; u++) {\n"
    "      u32 rest = (u32)first + u * THREADS;\n"
    "      _Pragma(\"unroll\") for (int l = L - 1; l > 0; l--) {\n"
    "        const u32 rows = rest / (u32)count[l];\n"
    "        k[u][l] = rest - rows * (u32)count[l], rest = rows;\n"
    "      }\n"
    "      k[u][0] = rest;\n"
    "    }\n"
    "    return;\n"
    "  }\n"
    "  _Pragma(\"unroll\") for (int u = 0; u < U; u++) {\n"
    "    u64 carry = u ? (u64)THREADS : first;\n"
    "    _Pragma(\"unroll\") for (int l = L - 1; l >= 0; l--) {\n"
    "      k[u][l] = (u ? k[u ? u - 1 : 0][l] : 0) + carry, carry = 0;\n"
    "      if (l && k[u][l] >= count[l]) carry = k[u][l] / count[l], k[u][l] -= carry * count[l];\n"
    "    }\n"
    "  }\n"
    "}\n";
/* clang-format on */

/* Opens a loop over the thread's iterations, with their indices. */
static void open_iterations(struct emitter *emitter, const struct level *levels, bool full) {
  const struct phase *phase = emitter->phase;
  line(emitter, "_Pragma(\"unroll\") for (int u = 0; u < %u; u++) %s{", phase->unroll,
       full ? "" : "if (first + u * THREADS < total) ");
  for (uint32_t i = 0; i < phase->level_count; i++) {
    char iteration[24];
    snprintf(iteration, sizeof iteration, "k[u][%u]", i);
    emit_index(emitter, phase->levels[i], &levels[i], iteration);
  }
}

static void emit_tile(struct emitter *emitter, const struct level *levels, bool full) {
  const struct phase *phase = emitter->phase;
  const bool early = emitter->proved && phase->unroll > 1 && phase->early_load_count;
  if (early) {
    for (uint32_t i = 0; i < phase->early_load_count; i++)
      line(emitter, "%s early%u[%u] = {};", gpuprim_type_name(phase->early_loads[i]->type), i + 1, phase->unroll);
    open_iterations(emitter, levels, full);
    for (uint32_t i = 0; i < phase->early_load_count; i++)
      line(emitter, "early%u[u] = %s;", i + 1, emit_expression(emitter, phase->early_loads[i]).text);
    line(emitter, "}");
  }
  emitter->early = early;
  emitter->stop_label = emitter->name_count++;
  open_iterations(emitter, levels, full);
  emit_iteration(emitter, phase->body);
  line(emitter, "stop%u:;", emitter->stop_label);
  line(emitter, "}");
  emitter->early = false;
}

static void emit_nest(struct emitter *emitter) {
  const struct phase *phase = emitter->phase;
  const uint32_t tile = phase->unroll * LANG_BLOCK_THREADS;
  struct level levels[MAX_LEVELS] = {0};
  emit_levels(emitter, levels);
  line(emitter, "const u64 count[] = {%s%s%s%s%s};", levels[0].count.text, phase->level_count > 1 ? ", " : "",
       levels[1].count.text, phase->level_count > 2 ? ", " : "", levels[2].count.text);
  line(emitter, "_Pragma(\"unroll 1\") for (u64 tile = block * %uull; tile < total; tile += blocks * %uull) {", tile,
       tile);
  line(emitter, "if (a->time_limit_ns && __syncthreads_or(stopped || (threadIdx.x == 0 && expired(a)))) {");
  line(emitter, "if (threadIdx.x == 0) FAIL(%#x);", failure_word(FAILURE_TIME, phase->offset, 0, 0));
  line(emitter, "break;");
  line(emitter, "}");
  line(emitter, "const u64 first = tile + threadIdx.x;");
  line(emitter, "u64 k[%u][%u];", phase->unroll, phase->level_count);
  line(emitter, "locate(k, first, total, count);");
  if (emitter->proved && phase->unroll > 1) {
    line(emitter, "if (tile + %u <= total) {", tile);
    emit_tile(emitter, levels, true);
    line(emitter, "continue;");
    line(emitter, "}");
  }
  emit_tile(emitter, levels, false);
  line(emitter, "}");
}

void emit_cuda_phase(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  const struct lang_entry_name name = lang_entry_name(emitter->phase_index, emitter->proved);
  line(emitter, "FUNCTION u32 run_%s(const lang_arguments *a, u32 block, u32 blocks) {", name.text);
  if (!emitter->phase->level_count)
    line(emitter, "if (block || threadIdx.x) return 0;");
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++) {
    const char *type = element_type_name(kernel->parameters[i]->type);
    if (kernel->parameters[i]->rank)
      line(emitter, "%s *__restrict__ p%u = (%s *)a->values[%u].address;", type, i, type, i);
  }
  emit_phase_body(emitter, emit_nest);
  line(emitter, "}");
  line(emitter,
       "extern \"C\" __global__ void __launch_bounds__(THREADS) %s(const __grid_constant__ lang_arguments a) {",
       name.text);
  line(emitter, "report(&a, run_%s(&a, blockIdx.x, gridDim.x));", name.text);
  line(emitter, "}");
}

void emit_cuda_merged(struct emitter *emitter) {
  line(emitter, "\n%s;", EXPAND_AND_QUOTE(LANG_MERGED));
  line(emitter, "extern \"C\" __global__ void __launch_bounds__(THREADS) %s(const __grid_constant__ lang_merged m) {",
       LANG_MERGED_ENTRY);
  line(emitter, "__shared__ lang_job job;");
  line(emitter, "const u64 *mine = (m.outside ? m.outside : m.inside) + blockIdx.x * m.job_words;");
  line(emitter, "if (threadIdx.x < m.job_words) ((u64 *)&job)[threadIdx.x] = mine[threadIdx.x];");
  line(emitter, "__syncthreads();");
  line(emitter, "const lang_arguments *a = &job.arguments;");
  for (uint32_t i = 0; i < emitter->kernel->phase_count; i++) {
    line(emitter, "if (blockIdx.y < job.blocks && job.running_phases >> %u & 1) {", i);
    line(emitter, "if (job.proved_phases >> %u & 1) report(a, run_%s(a, blockIdx.y, job.blocks));", i,
         lang_entry_name(i, true).text);
    line(emitter, "else report(a, run_%s(a, blockIdx.y, job.blocks));", lang_entry_name(i, false).text);
    line(emitter, "__syncthreads();");
    line(emitter, "}");
  }
  line(emitter, "%s", EXPAND_AND_QUOTE(LANG_END_MERGED(m)));
  line(emitter, "}");
}
