#include "tests/kernels/lang/runner.h"

#include <stdio.h>

enum { MARGIN = 3, MARGIN_BYTE = 0x5a }; /* the elements on either side of every view, and what they hold */

gpuprim *gpu;
const char *source;
gpuprim_kernel *function;
gpuprim_launch_options options;
char message[1024];
static gpuprim_determinism level; /* what the kernel was chosen for */

void runner_start(const char *text) {
  gpu = connect_shared();
  source = text;
}

void runner_finish(void) { gpuprim_disconnect(gpu); }

void choose_for(const char *name, gpuprim_determinism determinism) {
  level = determinism;
  assert_ok(gpuprim_kernel_create(gpu, &function, source,
                                  &(gpuprim_kernel_options){.name = name, .file_name = "samples.h"},
                                  &(gpuprim_env){.determinism = determinism}));
}

gpuprim_status run(uint32_t time_limit_ms, const struct argument *arguments, size_t count) {
  gpuprim_arg args[16] = {0};
  cr_assert_leq(count, COUNT(args));
  options.time_limit_ms = time_limit_ms;
  for (size_t i = 0; i < count; i++) {
    const struct argument *argument = &arguments[i];
    args[i].scalar = argument->scalar;
    if (!argument->type)
      continue;
    const size_t size = gpuprim_type_size(argument->type);
    gpuprim_buffer *buffer = NULL;
    assert_ok(gpuprim_buffer_create(gpu, &buffer, argument->size_bytes + size * 2 * MARGIN, NULL, NULL));
    assert_ok(gpuprim_fill(gpu, gpuprim_uint(MARGIN_BYTE), gpuprim_buffer_view(buffer, GPUPRIM_U8), NULL));
    args[i].array = (gpuprim_view){buffer, argument->type, MARGIN, argument->size_bytes / size};
    assert_ok(gpuprim_write(gpu, argument->data, args[i].array, NULL));
  }
  const gpuprim_status status =
      gpuprim_launch(gpu, function, args, count, &options, &(gpuprim_env){.determinism = level});
  snprintf(message, sizeof message, "%s", status ? gpuprim_last_error() : "");
  for (size_t i = 0; i < count; i++) {
    if (!arguments[i].type)
      continue;
    const gpuprim_view whole = gpuprim_buffer_view(args[i].array.buffer, GPUPRIM_U8);
    const size_t margin_bytes = (whole.count - arguments[i].size_bytes) / 2;
    uint8_t *bytes = malloc(whole.count);
    assert_ok(gpuprim_read(gpu, whole, bytes, NULL));
    memcpy(arguments[i].data, bytes + margin_bytes, arguments[i].size_bytes);
    for (size_t at = 0; at < margin_bytes; at++)
      cr_assert(bytes[at] == MARGIN_BYTE && bytes[whole.count - 1 - at] == MARGIN_BYTE,
                "a store went past argument %zu", i);
    free(bytes);
    assert_ok(gpuprim_buffer_destroy(gpu, whole.buffer, NULL));
  }
  return status;
}

void assert_result(gpuprim_status got, gpuprim_status status, const char *words) {
  cr_assert(got == status && strstr(message, words), "%s: %s", gpuprim_status_name(got), message);
}

uint64_t next_random(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

float random_real(void) { return (float)(next_random() % 20001) / 77 - 130; }

void assert_stops(const char *name, long n) {
  unsigned out[1000] = {0};
  choose(name);
  assert_result(RUN_FOR(20, INT(testing_on_gpu() ? n : 0), ARRAY(U32, out)), GPUPRIM_TIME_LIMIT, "time limit of 20 ms");
}
