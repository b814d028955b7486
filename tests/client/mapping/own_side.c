#include "tests/client/mapping/own_side.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define CALL(name, parameters, ...)                                                                                    \
  cr_assert_eq(((int(*) parameters)find(#name))(__VA_ARGS__), 0, #name) // NOLINT(bugprone-macro-parentheses)

static void *find(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

/* The tests' daemons use the first GPU. */
static void enter(void) {
  void *context;
  CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
  CALL(cuCtxSetCurrent, (void *), context);
}

void *own_allocate(gpuprim *gpu, size_t size_bytes) {
  int32_t device;
  void *address;
  assert_ok(gpuprim_cuda_device(gpu, &device));
  cr_assert_eq(device, testing_on_gpu() ? 0 : -1);
  if (!testing_on_gpu())
    return malloc(size_bytes);
  enter();
  CALL(cuMemAlloc_v2, (void **, size_t), &address, size_bytes);
  return address;
}

void own_free(void *address) {
  if (testing_on_gpu())
    CALL(cuMemFree_v2, (void *), address);
  else
    free(address);
}

void own_copy(void *to, const void *from, size_t size_bytes) {
  if (!testing_on_gpu()) {
    memcpy(to, from, size_bytes);
    return;
  }
  enter();
  CALL(cuMemcpy, (void *, const void *, size_t), to, from, size_bytes);
  CALL(cuStreamSynchronize, (void *), NULL);
}

void assert_own_ramp(const void *address, size_t count, int32_t first, int32_t step) {
  int32_t *seen = malloc(count * sizeof *seen);
  own_copy(seen, address, count * sizeof *seen);
  for (size_t i = 0; i < count; i++)
    if (seen[i] != first + step * (int32_t)i)
      cr_assert_fail("element %zu is %d, not %d", i, seen[i], first + step * (int32_t)i);
  free(seen);
}

size_t granule_bytes(void) { return testing_on_gpu() ? 2 << 20 : (size_t)getpagesize(); }
