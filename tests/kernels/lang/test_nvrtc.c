/* Needs the CUDA toolkit, but no GPU. */
#include "kernels/lang/launch.h"
#include "kernels/toolchain.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void compile_for(const char *text, const char *name, const char *architecture) {
  char self[PATH_MAX], helper[PATH_MAX];
  cr_assert(realpath("/proc/self/exe", self));
  snprintf(helper, sizeof helper, "%s/gpuprim-nvrtc", dirname(self));
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_assert_eq(lang_compile(text, strlen(text), name, NULL, &kernel, &error), GPUPRIM_OK, "%s", error.message);
  char *source = NULL;
  size_t source_bytes = 0, image_bytes = 0;
  FILE *out = open_memstream(&source, &source_bytes);
  cr_assert_eq(lang_emit(kernel, 0, LANG_CUDA, out, &error), GPUPRIM_OK);
  fclose(out);
  const struct command command = {{helper, COMMAND_OUTPUT, architecture, "--std=c++17"}};
  const struct toolchain_limits limits = {.time_ms = 120000, .memory_bytes = UINT64_C(4) << 30};
  void *image = NULL;
  cr_assert_eq(toolchain_run(&command, &limits, source, source_bytes, &image, &image_bytes, &error), GPUPRIM_OK,
               "%s: %s", name, error.message);
  for (uint32_t i = 0; i < 2 * lang_phase_count(kernel); i++) {
    const struct lang_entry_name entry = lang_entry_name(i / 2, i % 2);
    cr_expect(memmem(image, image_bytes, entry.text, strlen(entry.text) + 1), "%s has no %s", name, entry.text);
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

Test(lang_nvrtc, programs_compile_for_turing) {
  compile_for(samples_text, "ragged", "--gpu-architecture=sm_75");
  compile_for(team_samples_text, "row_sums", "--gpu-architecture=sm_75");
  compile_for("static const float t[] = {-INFINITY, NAN};"
              "kernel void f(float16_t h[2], bfloat16_t b[2]) { forall (int i = 0; i < 2; i++) b[i] = h[i] += t[i]; }",
              "f", "--gpu-architecture=sm_75");
}
