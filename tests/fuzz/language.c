/* A libFuzzer target for the kernel compiler: parser, checker, launch-time proofs and both emitters.
 *
 * Beside what the sanitizers see, it aborts if a refusal has no message, if an accepted kernel cannot be emitted, or if
 * the client's text gets into the emitted code. */
#include "kernels/lang/launch.h"

#include <stdlib.h>
#include <string.h>

/* The dictionary has it, and the emitters do not. */
#define CANARY "zebra"

/* The launch is drawn from the text, so that the whole input stays a source file. */
static uint64_t choices;

static uint32_t choose(uint32_t bound) {
  choices = choices * UINT64_C(6364136223846793005) + 1;
  return (uint32_t)(choices >> 33) % bound;
}

static struct error error;

static bool accepted(gpuprim_status status) {
  if (status != GPUPRIM_OK && !error.message[0])
    abort();
  error.message[0] = 0;
  return status == GPUPRIM_OK;
}

static void emit(const struct lang_kernel *kernel, bool is_function, uint64_t variant, uint64_t cuda_variant) {
  char *code;
  size_t size;
  FILE *out = open_memstream(&code, &size);
  for (enum lang_target target = LANG_C; target <= LANG_CUDA; target++)
    if (is_function) {
      lang_emit_function(kernel, target, "f", out);
    } else {
      const gpuprim_status status = lang_emit(kernel, target == LANG_C ? variant : cuda_variant, target, out, &error);
      if (!accepted(status) && status != GPUPRIM_LIMIT)
        abort();
    }
  fclose(out);
  if (strstr(code, CANARY))
    abort();
  free(code);
}

/* Returns the variant that CUDA would run. */
static uint64_t bind_arguments(const struct lang_kernel *kernel, uint64_t variant) {
  static const int64_t numbers[] = {0, 1, 2, 7, 33, 100, 1000, -1, 65536, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  const struct lang_signature *signature = lang_signature(kernel);
  const uint32_t count = signature->parameter_count, reach = choose(2) ? 7 : sizeof numbers / sizeof *numbers;
  struct lang_argument arguments[LIMIT_PARAMETERS];
  for (uint32_t i = 0; i < count; i++)
    arguments[i] = signature->parameters[i].rank
                       ? (struct lang_argument){.view_type = signature->parameters[i].type, .view_count = INT64_MAX / 8}
                       : (struct lang_argument){.scalar = {GPUPRIM_SIGNED, {numbers[choose(reach)]}}};
  uint64_t shape[LIMIT_RANK];
  if (count)
    accepted(lang_shape(kernel, arguments, count, choose(count), shape, &error));
  struct lang_launch *launch;
  if (!accepted(lang_bind(kernel, variant, arguments, count, &launch, &error)))
    return variant;
  variant = launch->cuda_variant;
  free(launch);
  return variant;
}

static void launch(const struct lang_kernel *kernel) {
  struct lang_policy policy = {.threads = (gpuprim_policy)choose(4)};
  for (int axis = 0, sized = !choose(4); sized && axis < 3; axis++)
    policy.team_size[axis] = 1 + choose(axis ? 6 : 70);
  policy.cache_thread_idx = policy.cache_block_dim = choose(4);
  policy.cache_block_idx = choose(2);
  policy.cache_grid_dim = choose(2);
  uint64_t variant;
  if (!accepted(lang_variant(kernel, (gpuprim_determinism)choose(4), &policy, &variant, &error)))
    return;
  for (int i = 0; i < 2; i++)
    bind_arguments(kernel, variant);
  emit(kernel, false, variant, bind_arguments(kernel, variant));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  choices = 0;
  for (size_t i = 0; i < size; i++)
    choices = 31 * choices + data[i];
  const char *source = (const char *)data;
  const bool is_function = !memmem(source, size, "kernel ", strlen("kernel "));
  struct lang_kernel *kernel;
  if (!accepted((is_function ? lang_compile_function : lang_compile)(source, size, NULL, "input.c", &kernel, &error)))
    return 0;
  if (is_function)
    emit(kernel, true, 0, 0);
  else
    launch(kernel);
  lang_free(kernel);
  return 0;
}
