#include "tests/kernels/scan_support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SENTINEL = 0xa5, SENTINELS_AFTER = 300 };

gpuprim *gpu;

void scan_connect(void) { gpu = connect_shared(); }
void scan_disconnect(void) { gpuprim_disconnect(gpu); }

void *new_array(gpuprim_type type, size_t count) {
  void *array = calloc(count + 1, gpuprim_type_size(type));
  if (!array)
    abort();
  return array;
}

struct text {
  char letters[400];
};

static struct text number_text(gpuprim_scalar number) {
  struct text text = {"none"};
  if (number.kind == GPUPRIM_FLOATING)
    snprintf(text.letters, sizeof text.letters, "%.17g (%a)", number.as.f, number.as.f);
  else if (number.kind == GPUPRIM_SIGNED)
    snprintf(text.letters, sizeof text.letters, "%" PRId64, number.as.i);
  else if (number.kind)
    snprintf(text.letters, sizeof text.letters, "%" PRIu64, number.as.u);
  return text;
}

static struct text description_text(const struct description *description) {
  const struct reference_scan *scan = &description->scan;
  const struct placement in = description->in_place ? description->out : description->in, out = description->out;
  struct text text;
  snprintf(text.letters, sizeof text.letters,
           "seed %" PRIu64 ": %s %s of %zu %s (%s + %zu) into %s (%s + %zu)%s, init %.60s, determinism %s",
           description->seed, scan->exclusive ? "exclusive" : "inclusive", gpuprim_op_name(scan->op),
           description->count, gpuprim_type_name(scan->in_type), in.memory ? "host" : "device", in.offset,
           gpuprim_type_name(scan->out_type), out.memory ? "host" : "device", out.offset,
           description->in_place ? " in place" : "", number_text(scan->init).letters,
           gpuprim_determinism_name(description->determinism));
  return text;
}

static void assert_success(const struct description *description, gpuprim_status status) {
  if (status != GPUPRIM_OK)
    cr_assert_fail("%s: %s: %s", description_text(description).letters, gpuprim_status_name(status),
                   gpuprim_last_error());
}

/* A view with sentinels before it, and `after` of them behind. */
static gpuprim_view place(const struct description *description, struct placement placement, gpuprim_type type,
                          size_t after) {
  const gpuprim_env later = {.nosync = true};
  const size_t count = placement.offset + description->count + after;
  gpuprim_buffer *buffer;
  assert_success(description, gpuprim_buffer_create(gpu, &buffer, (count ? count : 1) * gpuprim_type_size(type),
                                                    &(gpuprim_buffer_options){placement.memory}, &later));
  assert_success(description,
                 gpuprim_fill(gpu, gpuprim_uint(SENTINEL), gpuprim_buffer_view(buffer, GPUPRIM_U8), &later));
  return (gpuprim_view){buffer, type, placement.offset, description->count};
}

/* Reads the view, checks the sentinels, and destroys the buffer. */
static void *collect(const struct description *description, gpuprim_view view, const char *what) {
  const gpuprim_view whole = gpuprim_buffer_view(view.buffer, GPUPRIM_U8);
  uint8_t *bytes = new_array(GPUPRIM_U8, whole.count);
  assert_success(description, gpuprim_read(gpu, whole, bytes, NULL));
  assert_success(description, gpuprim_buffer_destroy(gpu, view.buffer, NULL));
  const size_t size = gpuprim_type_size(view.type), start = view.offset * size, end = start + view.count * size;
  for (size_t i = start ? 0 : end; i < whole.count; i = i + 1 == start ? end : i + 1)
    if (bytes[i] != SENTINEL)
      cr_assert_fail("%s: wrote outside the %s, at its index %td", description_text(description).letters, what,
                     (ptrdiff_t)(i / size - view.offset));
  return memmove(bytes, bytes + start, end - start);
}

void *run_scan(const struct description *description, const void *input) {
  const struct reference_scan *scan = &description->scan;
  const gpuprim_view out = place(description, description->out, scan->out_type, SENTINELS_AFTER);
  gpuprim_view in = description->in_place ? out : place(description, description->in, scan->in_type, 0);
  in.type = scan->in_type;
  assert_success(description, gpuprim_write(gpu, input, in, &(gpuprim_env){.nosync = true}));
  const gpuprim_scan_options options = {.op = scan->op, .exclusive = scan->exclusive, .init = scan->init};
  assert_success(description,
                 gpuprim_scan(gpu, in, out, &options, &(gpuprim_env){.determinism = description->determinism}));
  if (!description->in_place) {
    void *left = collect(description, in, "input");
    if (memcmp(left, input, in.count * gpuprim_type_size(in.type)) != 0)
      cr_assert_fail("%s: the input changed, first at index %zu", description_text(description).letters,
                     reference_first_difference(in.type, left, input, in.count));
    free(left);
  }
  return collect(description, out, "output");
}

/* Bools are shown as they are stored. */
static struct text element_text(gpuprim_type type, const void *array, size_t index) {
  return number_text(reference_load(type == GPUPRIM_BOOL ? GPUPRIM_U8 : type, array, index));
}

void assert_same(const struct description *description, const void *actual, const void *expected) {
  const gpuprim_type type = description->scan.out_type;
  const size_t count = description->count, size = gpuprim_type_size(type);
  const size_t first = reference_first_difference(type, actual, expected, count);
  size_t wrong = 0, last = first;
  for (size_t i = first; i < count; i++)
    if (!reference_first_difference(type, (const char *)actual + i * size, (const char *)expected + i * size, 1))
      wrong++, last = i;
  cr_assert(first == count, "%s: index %zu is %s, not %s; %zu are wrong, the last at %zu",
            description_text(description).letters, first, element_text(type, actual, first).letters,
            element_text(type, expected, first).letters, wrong, last);
}

void assert_scan_gives(const struct description *description, const void *input, const void *expected) {
  void *actual = run_scan(description, input);
  assert_same(description, actual, expected);
  free(actual);
}

void assert_scan_follows_definition(const struct description *description, const void *input) {
  void *expected = new_array(description->scan.out_type, description->count);
  reference_scan(&description->scan, input, expected, description->count);
  assert_scan_gives(description, input, expected);
  free(expected);
}

bool op_fits(gpuprim_op op, gpuprim_type out_type) {
  if (op == GPUPRIM_SUM || op == GPUPRIM_PROD)
    return out_type != GPUPRIM_BOOL;
  return op == GPUPRIM_MIN || op == GPUPRIM_MAX || gpuprim_type_class(out_type) != GPUPRIM_FLOATING;
}
