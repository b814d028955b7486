/* Elementwise kernels as maps. A GPU runs a short launch of one as its map, and a long launch as its program. */
#include "kernels/lang/launch.h"
#include "kernels/lang/map.h"
#include "tests/support/clients.h"

#include <math.h>
#include <stdlib.h>

TestSuite(maps, .timeout = 120);

enum { SHORT = 300, LONG = 20000, ARRAYS = 4, SOURCE_BYTES = 1024 };

static const char helpers[] = "int twice(int x) { int y = x; y += x; return y; }\n"
                              "int early(int x) { if (x) return 1; return 2; }\n";

static const char *kernel_of(const char *types, const char *body) {
  static char source[SOURCE_BYTES];
  char in[16], out[16];
  cr_assert_eq(sscanf(types, "%15s %15s", in, out), 2);
  snprintf(source, sizeof source, "%skernel void k(int n, %s s, const %s a[n], const %s b[n], %s x[n], %s y[n]) { %s }",
           helpers, in, in, in, out, out, body);
  return source;
}

static bool is_map(const char *source) {
  struct lang_kernel *kernel;
  struct error error;
  cr_assert(!lang_compile(source, strlen(source), "k", "k.c", &kernel, &error), "%s", error.message);
  struct lang_map *map;
  cr_assert(!lang_map_make(kernel, &map, &error));
  const bool made = map;
  free(map);
  lang_free(kernel);
  return made;
}

#define EACH "forall (int i = 0; i < n; i++) "

static const struct sample {
  const char *types; /* of the inputs and of the outputs */
  const char *body;
} samples[] = {
    {"int int",
     EACH "{ x[i] = a[i] > 0 && b[i] != s ? x[i] + (a[i] >> 3) : -a[i] % 7; y[i] ^= twice(b[i] << 31) - i; }"},
    {"float float", "const float t = s * 2;"
                    "forall (long i = 1; i <= n - 2; i++) {"
                    "  float m = a[i - 1] * t + a[i + 1];"
                    "  if (m < b[0]) { m = -m; x[i] = m / 3; } else x[i]++;"
                    "  y[i] = !m ? 0.1f : sqrtf(fabsf(m));"
                    "}"},
    {"double int8_t", EACH "{ x[i] = a[i]; if (x[i] & 1) x[i] -= (int)fmin(b[i], s); y[i] = (bool)floor(b[i]); }"},
    {"uint16_t double", EACH "{ unsigned u = a[i]; x[i] = u-- * 70000u; y[i] = (u | s) + (long)b[i] * -5; }"},
    {"float bool", EACH "{ x[i] = exp(a[i]) >= s || x[i]; y[i] = b[i]; }"},
};

Test(maps, kernels_that_only_compute_their_own_elements_are_maps) {
  for (const struct sample *sample = samples; sample < samples + sizeof samples / sizeof *samples; sample++)
    cr_expect(is_map(kernel_of(sample->types, sample->body)), "%s", sample->body);
}

Test(maps, others_are_not) {
  static const char *const bodies[] = {
      EACH "{ x[i] = a[i] + b[i]; }",                        /* y is left out */
      EACH "{ x[i] = a[i]; if (b[i]) y[i] = 1; }",           /* y would be written back */
      EACH "{ x[i] = a[i] / b[i]; y[i] = 0; }",              /* a divisor may be 0 */
      EACH "{ x[i] = a[i] % b[i]; y[i] = 0; }",              /* likewise */
      EACH "{ x[i] = a[i] << b[i]; y[i] = 0; }",             /* a count may pass the width */
      EACH "{ x[i] = a[b[i]]; y[i] = 0; }",                  /* a gather */
      EACH "{ x[i] = a[n - 1 - i]; y[i] = b[i]; }",          /* backwards */
      EACH "{ x[i] = i ? a[i - 1] : 0; y[i] = b[i]; }",      /* before the array */
      EACH "{ x[i] = early(a[i]); y[i] = b[i]; }",           /* a jump */
      EACH "{ x[i] = a[i]; if (s) continue; y[i] = b[i]; }", /* likewise */
      EACH "{ x[i] = a[i]; reduce_sum(y[0], b[i]); }",       /* a reduction */
      EACH "{ x[i] = a[i]; y[i] = b[i]; } x[0] = 1;",        /* two phases */
      "forall (int i = 0; i < n; i += 2) { x[i] = a[i]; y[i] = b[i]; }",
      "forall (int i = 0; i < n / 2; i++) { x[i] = a[i]; y[i] = b[i]; }",
  };
  for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
    cr_expect(!is_map(kernel_of("int int", bodies[i])), "%s", bodies[i]);
}

static void fill_randomly(gpuprim_view view) {
  static const double odd[] = {0, -0.0, 1, -1, 0.5, 127.5, -129, 1e30, 1e-40, INFINITY, -INFINITY, NAN};
  unsigned char *bytes = gpuprim_buffer_data(view.buffer);
  for (size_t i = 0; i < view.count * gpuprim_type_size(view.type); i++)
    bytes[i] = (unsigned char)(lrand48() % 3 ? lrand48() : 0) & (view.type == GPUPRIM_BOOL ? 1 : 255);
  for (size_t i = 0; i < view.count && gpuprim_type_class(view.type) == GPUPRIM_FLOATING; i++) {
    const double value = lrand48() % 3 ? 20 * drand48() - 10 : odd[(size_t)lrand48() % (sizeof odd / sizeof *odd)];
    if (view.type == GPUPRIM_F32)
      ((float *)bytes)[i] = (float)value;
    else
      ((double *)bytes)[i] = value;
  }
}

static bool is_nan_at(gpuprim_view view, size_t i) {
  const void *data = gpuprim_buffer_data(view.buffer);
  return view.type == GPUPRIM_F32 ? isnan(((const float *)data)[i])
                                  : view.type == GPUPRIM_F64 && isnan(((const double *)data)[i]);
}

/* All NaNs are one value. The last element of the short launch may be a boundary. */
static void assert_same_start(gpuprim_view one, gpuprim_view other, const char *body) {
  const char *ones = gpuprim_buffer_data(one.buffer), *others = gpuprim_buffer_data(other.buffer);
  const size_t size = gpuprim_type_size(one.type);
  for (size_t i = 0; i < SHORT - 1; i++)
    if (memcmp(ones + i * size, others + i * size, size) != 0 && !(is_nan_at(one, i) && is_nan_at(other, i)))
      cr_assert_fail("element %zu differs in %s", i, body);
}

Test(maps, a_short_launch_gives_what_a_long_one_starts_with_and_touches_nothing_more) {
  gpuprim *gpu = connect_shared();
  const gpuprim_env exact = {.determinism = GPUPRIM_GPU_TO_GPU};
  for (const struct sample *sample = samples; sample < samples + sizeof samples / sizeof *samples; sample++) {
    gpuprim_kernel *kernel;
    assert_ok(gpuprim_kernel_create(gpu, &kernel, kernel_of(sample->types, sample->body), NULL, &exact));
    gpuprim_arg longs[2 + ARRAYS] = {{.scalar = gpuprim_int(LONG)}, {.scalar = gpuprim_int(3)}}, shorts[2 + ARRAYS];
    static unsigned char before[ARRAYS][LONG * sizeof(double)];
    for (size_t i = 2; i < 2 + ARRAYS; i++) {
      const gpuprim_type type = gpuprim_kernel_parameter(kernel, i)->type;
      fill_randomly(longs[i].array = host_view(gpu, type, LONG));
      shorts[i] = (gpuprim_arg){.array = host_view(gpu, type, LONG)};
      memcpy(before[i - 2], gpuprim_buffer_data(longs[i].array.buffer), LONG * gpuprim_type_size(type));
      memcpy(gpuprim_buffer_data(shorts[i].array.buffer), before[i - 2], LONG * gpuprim_type_size(type));
    }
    shorts[0] = (gpuprim_arg){.scalar = gpuprim_int(SHORT)};
    shorts[1] = longs[1];
    assert_ok(gpuprim_launch(gpu, kernel, longs, 2 + ARRAYS, NULL, &exact));
    assert_ok(gpuprim_launch(gpu, kernel, shorts, 2 + ARRAYS, NULL, &exact));
    for (size_t i = 2; i < 2 + ARRAYS; i++) {
      const size_t size = gpuprim_type_size(shorts[i].array.type);
      const char *data = gpuprim_buffer_data(shorts[i].array.buffer);
      assert_same_start(shorts[i].array, longs[i].array, sample->body);
      cr_assert(!memcmp(data + SHORT * size, before[i - 2] + SHORT * size, (LONG - SHORT) * size));
    }
  }
  gpuprim_disconnect(gpu);
}

/* The daemon keeps what it wrote for the launch before. */
Test(maps, launches_that_differ_only_in_their_offsets_or_a_scalar_each_get_their_own) {
  gpuprim *gpu = connect_shared();
  gpuprim_kernel *kernel;
  assert_ok(gpuprim_kernel_create(gpu, &kernel, kernel_of("int int", EACH "{ x[i] = a[i] + s; y[i] = b[i] + i; }"),
                                  NULL, NULL));
  gpuprim_view views[ARRAYS];
  for (size_t i = 0; i < ARRAYS; i++)
    views[i] = device_view(gpu, GPUPRIM_I32, 2UL * SHORT, NULL);
  for (size_t i = 0; i < 2; i++) {
    assert_ok(gpuprim_fill(gpu, gpuprim_int(1), views[i], NULL));
    assert_ok(gpuprim_scan(gpu, views[i], views[i], NULL, NULL));
  }
  for (int round = 0; round < 24; round++) {
    const int scalar = round / 8, offsets[ARRAYS] = {round % 2 * 4, round % 3, round % 5, round % 4 * 4};
    gpuprim_arg args[2 + ARRAYS] = {{.scalar = gpuprim_int(SHORT)}, {.scalar = gpuprim_int(scalar)}};
    for (size_t i = 0; i < ARRAYS; i++)
      args[2 + i].array = part_of(views[i], (uint64_t)offsets[i], SHORT);
    assert_ok(gpuprim_launch(gpu, kernel, args, 2 + ARRAYS, NULL, &later));
    assert_ramp(gpu, args[4].array, 1 + offsets[0] + scalar, 1, NULL);
    assert_ramp(gpu, args[5].array, 1 + offsets[1], 2, NULL);
  }
  gpuprim_disconnect(gpu);
}

/* Its result is the product's rounding error if that is fused, and otherwise 0. Other sizes push the launch out of the
 * daemon's caches, and bursts of them change how it is batched. */
Test(maps, the_bits_of_a_launch_depend_on_no_other_work) {
  enum { ROUNDS = 12, BURST = 70 };
  gpuprim *clients[] = {connect_shared(), connect_shared()};
  const char *source = kernel_of("float float", EACH "{ x[i] = a[i] * a[i] - b[i]; y[i] = s; }");
  cr_assert(is_map(source));
  float first[SHORT], again[SHORT];
  for (int round = 0; round < ROUNDS; round++) {
    gpuprim *gpu = clients[round % 2];
    gpuprim_kernel *kernel;
    assert_ok(gpuprim_kernel_create(gpu, &kernel, source, NULL, NULL));
    gpuprim_arg args[2 + ARRAYS] = {[1] = {.scalar = gpuprim_int(0)}};
    for (size_t i = 2; i < 2 + ARRAYS; i++)
      args[i].array = device_view(gpu, GPUPRIM_F32, SHORT, NULL);
    assert_ok(gpuprim_fill(gpu, gpuprim_float(1 + 0x1p-12), args[2].array, NULL));
    assert_ok(gpuprim_fill(gpu, gpuprim_float(1 + 0x1p-11), args[3].array, NULL));
    for (int left = round % 3 * BURST; left >= 0; left--) {
      args[0].scalar = gpuprim_int(SHORT - left);
      assert_ok(gpuprim_launch(gpu, kernel, args, 2 + ARRAYS, NULL, round % 4 < 2 ? &later : NULL));
    }
    assert_ok(gpuprim_read(gpu, args[4].array, round ? again : first, NULL));
    for (size_t i = 0; round && i < SHORT; i++)
      cr_assert(again[i] == first[i], "round %d", round);
  }
  cr_assert(first[0] == 0 || first[0] == 0x1p-24F);
  gpuprim_disconnect(clients[0]);
  gpuprim_disconnect(clients[1]);
}

Test(maps, an_index_past_its_extent_is_still_a_failure_where_the_view_is_longer) {
  gpuprim *gpu = connect_shared();
  gpuprim_kernel *kernel;
  const char *source = kernel_of("int int", EACH "{ x[i] = a[i + 1]; y[i] = b[i]; }");
  cr_assert(is_map(source));
  assert_ok(gpuprim_kernel_create(gpu, &kernel, source, NULL, NULL));
  gpuprim_arg args[2 + ARRAYS] = {{.scalar = gpuprim_int(SHORT)}, {.scalar = gpuprim_int(0)}};
  for (size_t i = 2; i < 2 + ARRAYS; i++)
    args[i].array = device_view(gpu, GPUPRIM_I32, SHORT + 1, NULL);
  assert_fails(gpuprim_launch(gpu, kernel, args, 2 + ARRAYS, NULL, NULL), GPUPRIM_BAD_INDEX, "'a'");
  gpuprim_disconnect(gpu);
}
