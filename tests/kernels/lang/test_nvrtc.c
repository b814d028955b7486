/* Needs the CUDA toolkit, but no GPU. */
#include "kernels/lang/launch.h"
#include "kernels/toolchain.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static gpuprim_status run_nvrtc(const char *source, const char *architecture, const char *option, void **image,
                                size_t *image_bytes, struct error *error) {
  char self[PATH_MAX], helper[PATH_MAX];
  cr_assert(realpath("/proc/self/exe", self));
  snprintf(helper, sizeof helper, "%s/gpuprim-nvrtc", dirname(self));
  const struct command command = {{helper, COMMAND_OUTPUT, architecture, "--std=c++17", option}};
  const struct toolchain_limits limits = {.time_ms = 120000, .memory_bytes = UINT64_C(4) << 30};
  return toolchain_run(&command, &limits, source, strlen(source), image, image_bytes, error);
}

static void compile_for(const char *text, const char *name, const char *architecture) {
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_assert_eq(lang_compile(text, strlen(text), name, NULL, &kernel, &error), GPUPRIM_OK, "%s", error.message);
  char *source = NULL;
  size_t source_bytes = 0, image_bytes = 0;
  FILE *out = open_memstream(&source, &source_bytes);
  cr_assert_eq(lang_emit(kernel, 0, LANG_CUDA, out, &error), GPUPRIM_OK);
  fclose(out);
  void *image = NULL;
  cr_assert_eq(run_nvrtc(source, architecture, NULL, &image, &image_bytes, &error), GPUPRIM_OK, "%s: %s", name,
               error.message);
  for (uint32_t i = 0; i < 2 * lang_phase_count(kernel); i++) {
    const struct lang_entry_name own = lang_entry_name(i / 2, i % 2);
    const char *entry = lang_solver_teams(kernel) ? LANG_SOLVER_ENTRY(i % 2) : own.text;
    cr_expect(memmem(image, image_bytes, entry, strlen(entry) + 1), "%s has no %s", name, entry);
    const struct lang_entry_name tallying = lang_tallying_name(i / 2);
    cr_expect_eq(!!memmem(image, image_bytes, tallying.text, strlen(tallying.text) + 1), lang_tallies(kernel, i / 2));
  }
  free(image);
  free(source);
  lang_free(kernel);
}

static void compile_all(const char *text) {
  static const char start[] = "\nkernel void ";
  cr_assert(strstr(text, start));
  for (const char *at = strstr(text, start); at; at = strstr(at + 1, start)) {
    char name[64];
    cr_assert_eq(sscanf(at + strlen(start), "%63[^(]", name), 1);
    compile_for(text, name, "--gpu-architecture=sm_90");
  }
}

TestSuite(lang_nvrtc, .timeout = 300);

Test(lang_nvrtc, every_sample_compiles_for_hopper) { compile_all(samples_text); }
Test(lang_nvrtc, every_sample_with_teams_compiles_for_hopper) { compile_all(team_samples_text); }
Test(lang_nvrtc, every_sample_with_updates_compiles_for_hopper) { compile_all(update_samples_text); }
Test(lang_nvrtc, every_solver_compiles_for_hopper) { compile_all(solver_samples_text); }

Test(lang_nvrtc, programs_compile_for_turing) {
  compile_for(solver_samples_text, "normalise", "--gpu-architecture=sm_75");
  compile_for(solver_samples_text, "old_values", "--gpu-architecture=sm_75");
  compile_for(samples_text, "ragged", "--gpu-architecture=sm_75");
  compile_for(team_samples_text, "histogram", "--gpu-architecture=sm_75");
  compile_for(team_samples_text, "row_sums", "--gpu-architecture=sm_75");
  compile_for("static const float t[] = {-INFINITY, NAN};"
              "kernel void f(float16_t h[2], bfloat16_t b[2]) { forall (int i = 0; i < 2; i++) b[i] = h[i] += t[i]; }",
              "f", "--gpu-architecture=sm_75");
}

Test(lang_nvrtc, programs_compile_for_ampere_ada_and_blackwell) {
  static const char *const gpus[] = {"--gpu-architecture=sm_80", "--gpu-architecture=sm_89",
                                     "--gpu-architecture=sm_100", "--gpu-architecture=sm_120"};
  for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++) {
    compile_for(team_samples_text, "row_sums", gpus[i]);
    compile_for(solver_samples_text, "overrun", gpus[i]);
  }
}

static const char multiply_and_add[] = "__global__ void f(float *x) { x[0] = x[1] * x[2] + x[3]; }";

/* The driver contracts a product and a sum unless they name their rounding. */
Test(lang_nvrtc, a_gpu_that_nvrtc_does_not_know_gets_ptx_for_the_nearest_below_that_rounds_the_same) {
  static const char *const cases[][2] = {{"--gpu-architecture=sm_990", ".target sm_1"},
                                         {"--gpu-architecture=compute_990", ".target sm_1"},
                                         {"--gpu-architecture=sm_99", ".target sm_90\n"},
                                         {"--gpu-architecture=compute_90", ".target sm_90\n"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char *ptx;
    size_t size_bytes;
    struct error error;
    cr_assert(!run_nvrtc(multiply_and_add, cases[i][0], "--fmad=false", (void **)&ptx, &size_bytes, &error), "%s",
              error.message);
    cr_assert_eq(strnlen(ptx, size_bytes), size_bytes - 1);
    cr_expect(strstr(ptx, cases[i][1]) && strstr(ptx, "mul.rn.f32") && strstr(ptx, "add.rn.f32"), "%s", ptx);
    free(ptx);
  }
}

Test(lang_nvrtc, a_gpu_that_is_too_old_for_nvrtc_is_named) {
  void *image;
  struct error error;
  cr_assert(run_nvrtc(multiply_and_add, "--gpu-architecture=sm_20", NULL, &image, &(size_t){0}, &error));
  cr_expect(strstr(error.message, "too new for a GPU of compute capability 2.0"), "%s", error.message);
}
