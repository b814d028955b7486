#include "tests/kernels/scan/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SENTINEL = 0xa5, SENTINELS_AFTER = 300 };

gpuprim *gpu;

void scan_connect(void) { gpu = connect_shared(); }
void scan_disconnect(void) { gpuprim_disconnect(gpu); }

double test_scale(void) {
  const char *text = getenv("GPUPRIM_TEST_SCALE");
  return text && strtod(text, NULL) > 0 ? strtod(text, NULL) : 1;
}

void *new_array(gpuprim_type type, size_t count) {
  void *array = calloc(count + 1, gpuprim_type_size(type));
  if (!array)
    abort();
  return array;
}

size_t output_count(const struct description *description) {
  return reference_output_count(&description->scan, description->count);
}

struct shape {
  uint64_t extents[3];
};

static struct shape shape_of(const struct description *description) {
  const size_t outer = description->scan.outer ? description->scan.outer : 1;
  const size_t inner = description->scan.inner ? description->scan.inner : 1;
  return (struct shape){{outer, description->count / outer / inner, inner}};
}

struct text {
  char letters[700];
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

static void print_array(FILE *out, const char *name, const struct reference_array *array) {
  if (array->type)
    fprintf(out, ", %zu %s %s", array->count, gpuprim_type_name(array->type), name);
}

static void print_number(FILE *out, const char *name, gpuprim_scalar number) {
  if (number.kind)
    fprintf(out, ", %s %s", name, number_text(number).letters);
}

static struct text description_text(const struct description *description) {
  const struct reference_scan *scan = &description->scan;
  const struct placement from = description->in_place ? description->out : description->in, to = description->out;
  const struct shape shape = shape_of(description);
  struct text text = {""};
  FILE *out = fmemopen(text.letters, sizeof text.letters - 1, "w");
  fprintf(out, "seed %" PRIu64 ": %s%s %s of [%" PRIu64 "][%" PRIu64 "][%" PRIu64 "]", description->seed,
          scan->reverse ? "reverse " : "",
          scan->reduces     ? "reducing"
          : scan->exclusive ? "exclusive"
                            : "inclusive",
          scan->op_function ? scan->op_function->source : gpuprim_op_name(scan->op), shape.extents[0], shape.extents[1],
          shape.extents[2]);
  fprintf(out, " %s (%s + %zu) into %s (%s + %zu)%s", gpuprim_type_name(scan->in_type), from.memory ? "host" : "device",
          from.offset, gpuprim_type_name(scan->out_type), to.memory ? "host" : "device", to.offset,
          description->in_place ? " in place" : "");
  if (scan->transform || scan->transform_function)
    fprintf(out, ", transform %s",
            scan->transform ? gpuprim_transform_name(scan->transform) : scan->transform_function->source);
  if (scan->accumulator)
    fprintf(out, ", in %s", gpuprim_type_name(scan->accumulator));
  print_number(out, "init", scan->init);
  print_number(out, "decay", scan->decay);
  print_number(out, "identity", scan->identity);
  if (description->length.type)
    fprintf(out, ", the %s length %s for views of %zu", gpuprim_type_name(description->length.type),
            number_text(reference_load(description->length.type, description->length.data, 0)).letters,
            description->count + description->spare);
  print_array(out, "inits", &scan->inits);
  print_array(out, "decays", &scan->decays);
  print_array(out, "keys", &scan->keys);
  print_array(out, "offsets", &scan->offsets);
  if (scan->inits.type || scan->decays.type || scan->keys.type || scan->offsets.type)
    fprintf(out, " (%s + %zu)", description->sides.memory ? "host" : "device", description->sides.offset);
  fprintf(out, ", determinism %s", gpuprim_determinism_name(description->determinism));
  fclose(out);
  return text;
}

static void assert_success(const struct description *description, gpuprim_status status) {
  if (status != GPUPRIM_OK)
    cr_assert_fail("%s: %s: %s", description_text(description).letters, gpuprim_status_name(status),
                   gpuprim_last_error());
}

/* A view with sentinels before it, and `after` of them behind. */
static gpuprim_view place(const struct description *description, struct placement placement, gpuprim_type type,
                          size_t view_count, size_t after) {
  const gpuprim_env later = {.nosync = true};
  const size_t count = placement.offset + view_count + after;
  gpuprim_buffer *buffer;
  assert_success(description, gpuprim_buffer_create(gpu, &buffer, (count ? count : 1) * gpuprim_type_size(type),
                                                    &(gpuprim_buffer_options){placement.memory}, &later));
  assert_success(description,
                 gpuprim_fill(gpu, gpuprim_uint(SENTINEL), gpuprim_buffer_view(buffer, GPUPRIM_U8), &later));
  return (gpuprim_view){buffer, type, placement.offset, view_count};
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

static gpuprim_view send(const struct description *description, struct placement placement,
                         const struct reference_array *array) {
  if (!array->type)
    return (gpuprim_view){0};
  const gpuprim_view view = place(description, placement, array->type, array->count, description->spare);
  assert_success(description, gpuprim_write(gpu, array->data, view, &(gpuprim_env){.nosync = true}));
  return view;
}

static void assert_unchanged(const struct description *description, gpuprim_view view, const void *sent,
                             const char *what) {
  if (!view.buffer)
    return;
  void *left = collect(description, view, what);
  if (memcmp(left, sent, view.count * gpuprim_type_size(view.type)) != 0)
    cr_assert_fail("%s: the %s changed, first at index %zu", description_text(description).letters, what,
                   reference_first_difference(view.type, left, sent, view.count));
  free(left);
}

gpuprim_function *new_function(const char *source) {
  gpuprim_function *function;
  assert_ok(gpuprim_function_create(gpu, &function, source, NULL, NULL));
  return function;
}

/* It lasts as long as the test's connection. */
static gpuprim_function *function_of(const struct reference_function *function) {
  return function ? new_function(function->source) : NULL;
}

/* Over the sentinels that follow it. */
static gpuprim_view widen(const struct description *description, gpuprim_view view) {
  view.count += view.buffer ? description->spare : 0;
  return view;
}

void *run_scan(const struct description *description, const void *input) {
  const struct reference_scan *scan = &description->scan;
  const gpuprim_view out = place(description, description->out, scan->out_type, output_count(description),
                                 description->spare + SENTINELS_AFTER);
  gpuprim_view in = {out.buffer, scan->in_type, out.offset, out.count};
  if (description->in_place)
    assert_success(description, gpuprim_write(gpu, input, in, &(gpuprim_env){.nosync = true}));
  else
    in = send(description, description->in, &(struct reference_array){scan->in_type, description->count, input});
  const struct shape shape = shape_of(description);
  const bool flat = !scan->outer && !scan->inner;
  const gpuprim_scan_options options = {.op = scan->op,
                                        .exclusive = scan->exclusive,
                                        .reverse = scan->reverse,
                                        .init = scan->init,
                                        .inits = send(description, description->sides, &scan->inits),
                                        .shape = flat ? NULL : shape.extents,
                                        .rank = flat ? 0 : 3,
                                        .axis = !flat,
                                        .length = send(description, description->sides, &description->length),
                                        .keys = send(description, description->sides, &scan->keys),
                                        .offsets = send(description, description->sides, &scan->offsets),
                                        .decay = scan->decay,
                                        .decays = send(description, description->sides, &scan->decays),
                                        .transform_function = function_of(scan->transform_function),
                                        .op_function = function_of(scan->op_function),
                                        .identity = scan->identity,
                                        .transform = scan->transform,
                                        .accumulator = scan->accumulator};
  const gpuprim_env env = {.determinism = description->determinism};
  gpuprim_scan_options wider = options;
  wider.keys = widen(description, options.keys);
  wider.decays = widen(description, options.decays);
  assert_success(description, scan->reduces
                                  ? gpuprim_reduce(gpu, widen(description, in), out, &wider, &env)
                                  : gpuprim_scan(gpu, widen(description, in), widen(description, out), &wider, &env));
  assert_unchanged(description, options.length, description->length.data, "length");
  if (!description->in_place)
    assert_unchanged(description, in, input, "input");
  assert_unchanged(description, options.inits, scan->inits.data, "initial values");
  assert_unchanged(description, options.keys, scan->keys.data, "keys");
  assert_unchanged(description, options.offsets, scan->offsets.data, "offsets");
  assert_unchanged(description, options.decays, scan->decays.data, "decays");
  return collect(description, out, "output");
}

/* Bools are shown as they are stored. */
static struct text element_text(gpuprim_type type, const void *array, size_t index) {
  return number_text(reference_load(type == GPUPRIM_BOOL ? GPUPRIM_U8 : type, array, index));
}

void assert_same(const struct description *description, const void *actual, const void *expected) {
  const gpuprim_type type = description->scan.out_type;
  const size_t count = output_count(description), size = gpuprim_type_size(type);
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
  void *expected = new_array(description->scan.out_type, output_count(description));
  reference_scan(&description->scan, input, expected, description->count);
  assert_scan_gives(description, input, expected);
  free(expected);
}

bool op_fits(gpuprim_op op, gpuprim_type out_type) {
  if (op == GPUPRIM_SUM || op == GPUPRIM_PROD)
    return out_type != GPUPRIM_BOOL;
  return op == GPUPRIM_MIN || op == GPUPRIM_MAX || gpuprim_type_class(out_type) != GPUPRIM_FLOATING;
}
