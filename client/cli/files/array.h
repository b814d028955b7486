/* Arrays in files. A file's name gives its format: .npy, .bin, .csv, .tsv, or else text. What an input holds is checked
 * against that, and a .npy file is read under any name. */
#ifndef GPUPRIM_CLI_ARRAY_H
#define GPUPRIM_CLI_ARRAY_H

#include "client/cli/files/input.h"

#include <gpuprim/gpuprim.h>
#include <stdio.h>

enum { SHAPE_MAX_RANK = 64, SHAPE_TEXT_BYTES = 24 * SHAPE_MAX_RANK }; /* the rank is NumPy's limit */

struct shape {
  uint32_t rank;
  uint64_t extents[SHAPE_MAX_RANK];
};

struct array {
  gpuprim_type type;
  struct shape shape;
  uint64_t count;
  uint64_t uneven_line; /* of text: the first that holds another count of numbers than those before it, or 0 */
  const char *elements; /* in C order and the machine's byte order, at any alignment */
  /* The elements of an array that was read lie in one of these, which it owns. */
  struct input file;
  char *decoded;
  gpuprim_view published; /* of @NAME; see operand.h */
};

/* What the command knows of a file's elements. */
struct wanted {
  gpuprim_type type;      /* GPUPRIM_NO_TYPE: the file decides */
  gpuprim_type text_type; /* of text whose type is open; GPUPRIM_NO_TYPE: its numbers decide */
  bool floating;          /* another number of the command is a float, so text whose numbers decide is f64 */
  bool keeps_own_type;    /* `type` is only for a file that states none */
  /* For messages. With neither, it is --type that chooses. */
  const char *parameter; /* the kernel's parameter that has this type */
  const char *option;    /* that names the file */
};

struct format {
  const char *extension;
  /* Fills in the rest of the array from array->file. */
  bool (*read)(struct array *array, struct wanted wanted);
  /* A failed write shows on the stream. */
  void (*write)(const struct array *array, FILE *file);
  /* NULL if the format holds every type. */
  bool (*holds)(gpuprim_type type);
};

extern const struct format npy_format, text_format, csv_format, tsv_format;

#define NPY_MAGIC "\x93NUMPY"

/* Whether the file has only what numbers in text are made of. */
bool looks_like_text(const struct input *file);

/* The array needs array_free even after a failure. */
bool array_read(struct array *array, const char *path, struct wanted wanted);
void array_free(struct array *array);

/* Whether it has the wanted type, if one is wanted. */
bool array_check_type(const struct array *array, struct wanted wanted);

/* For formats: makes `decoded` the elements, with room for `count` of `type`. */
bool array_allocate(struct array *array);

/* Opens an output, as output_open does, if its format can hold the type. */
FILE *array_open_output(const char *path, gpuprim_type type);
void array_write(const struct array *array, const char *path, FILE *file);

struct shape shape_of_entry(const gpuprim_entry *entry);

/* The number of elements, or UINT64_MAX if their bytes might not be countable. */
uint64_t shape_count(const struct shape *shape);

/* Writes the shape as Python does, "(2, 3)" or "(5,)", and returns `text`. */
const char *shape_format(const struct shape *shape, char text[SHAPE_TEXT_BYTES]);

#endif
