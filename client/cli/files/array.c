#include "client/cli/files/array.h"

#include "client/cli/common/message.h"
#include "client/cli/files/foreign.h"
#include "client/cli/files/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static bool read_raw(struct array *array, struct wanted wanted) {
  const size_t size = gpuprim_type_size(wanted.type);
  if (!size && wanted.option)
    return FAILURE("%s is raw, so it has no type: give %s as .npy or text", array->file.name, wanted.option);
  if (!size)
    return FAILURE("%s is raw, so its type must be given: add --type", array->file.name);
  if (array->file.size_bytes % size)
    return FAILURE("%s has %zu bytes, which is not a whole number of %s elements", array->file.name,
                   array->file.size_bytes, gpuprim_type_name(wanted.type));
  array->type = wanted.type;
  array->count = array->file.size_bytes / size;
  array->shape = (struct shape){1, {array->count}};
  array->elements = array->file.bytes;
  return true;
}

static void write_raw(const struct array *array, FILE *file) {
  fwrite(array->elements, gpuprim_type_size(array->type), array->count, file);
}

static const struct format raw_format = {".bin", read_raw, write_raw, NULL};

static const struct format *format_of(const char *path) {
  static const struct format *const named[] = {&npy_format, &raw_format, &csv_format, &tsv_format, NULL};
  const char *extension = strrchr(path, '.');
  for (size_t i = 0; extension && named[i]; i++)
    if (!strcasecmp(extension, named[i]->extension))
      return named[i];
  return &text_format;
}

/* Raw data can look like anything, if only by chance. This before a path says that it is raw all the same. */
#define RAW_PREFIX "raw:"

static bool read_as_it_is(struct array *array, const struct format *named, struct wanted wanted) {
  const struct input *file = &array->file;
  if (input_starts_with(file, NPY_MAGIC))
    return npy_format.read(array, wanted);
  const char *foreign = foreign_contents(file);
  if (named == &raw_format && (foreign || looks_like_text(file)))
    return FAILURE("%s is %s; to take its bytes as elements, write " RAW_PREFIX "%s", file->name,
                   foreign ? foreign : "text, so name it .txt", file->name);
  return foreign ? FAILURE("%s is %s", file->name, foreign) : named->read(array, wanted);
}

bool array_read(struct array *array, const char *path, struct wanted wanted) {
  *array = (struct array){0};
  const bool raw = !strncmp(path, RAW_PREFIX, strlen(RAW_PREFIX));
  if (!input_open(&array->file, raw ? path + strlen(RAW_PREFIX) : path) ||
      !(raw ? read_raw(array, wanted) : read_as_it_is(array, format_of(path), wanted)))
    return false;
  if (array->decoded)
    input_close(&array->file);
  return array_check_type(array, wanted);
}

bool array_check_type(const struct array *array, struct wanted wanted) {
  const char *path = array->file.name;
  if (!wanted.type || wanted.type == array->type || wanted.keeps_own_type)
    return true;
  const char *held = gpuprim_type_name(array->type), *needed = gpuprim_type_name(wanted.type);
  if (wanted.parameter)
    return FAILURE("%s holds %s, but %s is an array of %s: save the file as that, or change the kernel", path, held,
                   wanted.parameter, needed);
  return FAILURE("%s holds %s, but --type is %s: to convert, use --out-type", path, held, needed);
}

void array_free(struct array *array) {
  input_close(&array->file);
  free(array->decoded);
  array->elements = array->decoded = NULL;
}

bool array_allocate(struct array *array) {
  array->elements = array->decoded = calloc(array->count + 1, gpuprim_type_size(array->type));
  return array->decoded || SYSTEM_FAILURE("read", array->file.name);
}

FILE *array_open_output(const char *path, gpuprim_type type) {
  const struct format *format = format_of(path);
  const char *extension = strrchr(path, '.');
  if (extension && foreign_extension(extension)) {
    say("cannot write %s: gpuprim writes no %s files, so name it .npy, .bin, .csv, .tsv or .txt", path, extension);
    return NULL;
  }
  if (!format->holds || format->holds(type))
    return output_open(path);
  say("cannot write %s: %s files have no type %s, so write text or a .bin file", path, format->extension,
      gpuprim_type_name(type));
  return NULL;
}

void array_write(const struct array *array, const char *path, FILE *file) { format_of(path)->write(array, file); }

struct shape shape_of_entry(const gpuprim_entry *entry) {
  struct shape shape = {.rank = entry->rank};
  for (uint32_t axis = 0; axis < entry->rank; axis++)
    shape.extents[axis] = entry->shape[axis];
  return shape;
}

uint64_t shape_count(const struct shape *shape) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    if (__builtin_mul_overflow(count, shape->extents[axis], &count))
      count = UINT64_MAX; /* a later extent of 0 still gives 0 */
  return count > UINT64_MAX / sizeof(uint64_t) ? UINT64_MAX : count;
}

const char *shape_format(const struct shape *shape, char text[SHAPE_TEXT_BYTES]) {
  char *end = stpcpy(text, "(");
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    end += sprintf(end, "%s%" PRIu64, axis ? ", " : "", shape->extents[axis]);
  stpcpy(end, shape->rank == 1 ? ",)" : ")");
  return text;
}
