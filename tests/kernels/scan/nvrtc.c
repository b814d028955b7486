/* The scan kernels' specialisations compile. Needs the CUDA toolkit, but no GPU. */
#include "kernels/cuda/scan/kind.h"
#include "kernels/lang/lang.h"
#include "kernels/scalar.h"
#include "kernels/toolchain.h"

#include <criterion/criterion.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

TestSuite(scan_nvrtc, .timeout = 300);

/* Between them they have every type, operator and transform, the largest and smallest states, and each mode. */
static const union scan_kind kinds[] = {
    {{GPUPRIM_I8, GPUPRIM_I8, .op = GPUPRIM_MIN, .transform = GPUPRIM_ABS, .segmented = true, .reverse = true}},
    {{GPUPRIM_BOOL, GPUPRIM_U64, .op = GPUPRIM_XOR, .transform = GPUPRIM_NONZERO, .reverse = true, .cut = true}},
    {{GPUPRIM_F16, GPUPRIM_BF16, .inits = GPUPRIM_F32, .op = GPUPRIM_MAX, .transform = GPUPRIM_NAN_TO_ZERO,
      .lines = true}},
    {{GPUPRIM_I64, GPUPRIM_F64, GPUPRIM_U8, GPUPRIM_F64, .recurs = true, .segmented = true, .lines = true}},
    {{GPUPRIM_F32, GPUPRIM_F64, .transform = GPUPRIM_NEGATE, .recurs = true, .segmented = true, .lines = true,
      .staged = true}},
    {{GPUPRIM_U16, GPUPRIM_I32, .op = GPUPRIM_PROD, .transform = GPUPRIM_SQUARE, .reduces = true, .lines = true}},
    {{GPUPRIM_U32, GPUPRIM_BOOL, .op = GPUPRIM_AND, .reduces = true, .reverse = true, .lines = true, .staged = true}},
    {{GPUPRIM_I16, GPUPRIM_U8, .op = GPUPRIM_OR}},
    {{GPUPRIM_F32, GPUPRIM_I8, .op = GPUPRIM_PROD, .tries = true, .accumulator = GPUPRIM_F64}},
};

static void assert_compiles(struct recipe *recipe, const char *architecture) {
  union scan_kind kind = {.variant = recipe->variant};
  kind.accumulator = (kind.accumulator ? kind.accumulator : accumulator_type(kind.out)) & 15;
  kind.tries |= kind.recurs;
  recipe->variant = kind.variant;
  char self[PATH_MAX], helper[PATH_MAX], *source = NULL;
  cr_assert(realpath("/proc/self/exe", self));
  snprintf(helper, sizeof helper, "%s/gpuprim-nvrtc", dirname(self));
  size_t source_bytes = 0, image_bytes = 0;
  FILE *out = open_memstream(&source, &source_bytes);
  scan_kind_emit(recipe, out);
  fclose(out);
  const struct command command = {
      {helper, COMMAND_OUTPUT, architecture, "--std=c++17", "--fmad=false", "--device-as-default-execution-space"}};
  const struct toolchain_limits limits = {.time_ms = 120000, .memory_bytes = UINT64_C(4) << 30};
  struct error error;
  void *image = NULL;
  cr_assert_eq(toolchain_run(&command, &limits, source, source_bytes, &image, &image_bytes, &error), GPUPRIM_OK,
               "variant %#llx: %s", (unsigned long long)recipe->variant, error.message);
  cr_expect(memmem(image, image_bytes, ".text.scan", sizeof ".text.scan"));
  free(image);
  free(source);
}

Test(scan_nvrtc, plain_kernels_compile_for_turing) {
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
    assert_compiles(&(struct recipe){.variant = kinds[i].variant}, "--gpu-architecture=sm_75");
}

Test(scan_nvrtc, ring_kernels_compile_for_hopper) {
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    union scan_kind kind = kinds[i];
    kind.ring = true;
    if (!kind.staged)
      assert_compiles(&(struct recipe){.variant = kind.variant}, "--gpu-architecture=sm_90");
  }
}

Test(scan_nvrtc, folds_of_runs_compile) {
  static const union scan_kind folds[] = {{{GPUPRIM_U8, GPUPRIM_U8, .folds = true}},
                                          {{GPUPRIM_F16, GPUPRIM_F64, .op = GPUPRIM_MAX, .folds = true}}};
  for (size_t i = 0; i < sizeof folds / sizeof *folds; i++)
    assert_compiles(&(struct recipe){.variant = folds[i].variant}, "--gpu-architecture=sm_75");
}

Test(scan_nvrtc, a_kernel_with_two_functions_of_a_client_compiles) {
  static const char text[] = "int scan(float x) { return sinf(x) > lgammaf(x); }\n"
                             "short Mode(short a, short b) { return b ? b : a / 3; }\n";
  struct lang_kernel *transform, *op;
  struct error error;
  cr_assert_eq(lang_compile_function(text, strlen(text), "scan", NULL, &transform, &error), GPUPRIM_OK, "%s",
               error.message);
  cr_assert_eq(lang_compile_function(text, strlen(text), "Mode", NULL, &op, &error), GPUPRIM_OK, "%s", error.message);
  const union scan_kind kind = {{GPUPRIM_F16, GPUPRIM_I16, .ring = true}};
  assert_compiles(&(struct recipe){.functions = {transform, op}, .variant = kind.variant}, "--gpu-architecture=sm_90");
  lang_free(transform);
  lang_free(op);
}

Test(scan_nvrtc, kernels_compile_for_ampere_and_blackwell) {
  union scan_kind kind = kinds[0];
  assert_compiles(&(struct recipe){.variant = kind.variant}, "--gpu-architecture=sm_80");
  assert_compiles(&(struct recipe){.variant = kind.variant}, "--gpu-architecture=sm_120");
  kind.ring = true;
  assert_compiles(&(struct recipe){.variant = kind.variant}, "--gpu-architecture=sm_100");
}
