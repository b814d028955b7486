/* Numbers between white space. One pass counts them and finds their type and shape, and a second reads them. */
#include "client/cli/array.h"
#include "client/cli/message.h"
#include "client/cli/number.h"

#include <inttypes.h>
#include <strings.h>

enum { WORD_BYTES = 2048, SHOWN_BYTES = 40 }; /* the exact decimal of any double is shorter than a word */

static const char byte_order_mark[] = "\xef\xbb\xbf";

struct words {
  const char *at, *end; /* the current word is the `length` bytes from `at` */
  size_t length;
  uint64_t line;
};

static struct words words_of(const struct input *file) {
  return (struct words){file->bytes, file->bytes + file->size_bytes, 0, 1};
}

static bool starts_with(const struct words *words, const char *text) {
  return (size_t)(words->end - words->at) >= strlen(text) && !memcmp(words->at, text, strlen(text));
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

static bool next_word(struct words *words) {
  for (words->at += words->length; words->at < words->end;) {
    if (starts_with(words, byte_order_mark)) { /* files that were joined have one in the middle */
      words->at += strlen(byte_order_mark);
    } else if (is_space(*words->at)) {
      words->line += *words->at == '\n' || (*words->at == '\r' && !starts_with(words, "\r\n"));
      words->at++;
    } else {
      break;
    }
  }
  for (words->length = 0; words->at + words->length < words->end && !is_space(words->at[words->length]);)
    words->length++;
  return words->length;
}

/* Several lines of equally many numbers, more than one, are a table. Anything else is flat. */
static void survey(struct array *array, struct wanted wanted) {
  const gpuprim_type given = wanted.type ? wanted.type : wanted.text_type;
  bool integers = !given;
  uint64_t rows = 0, columns = 0, line = 0;
  for (struct words words = words_of(&array->file); next_word(&words); array->count++) {
    integers = integers && number_is_integer(words.at, words.length);
    if (words.line != line) {
      if (!array->uneven_line && array->count != rows * columns)
        array->uneven_line = line;
      line = words.line;
      rows++;
    }
    columns += rows == 1;
  }
  if (!array->uneven_line && array->count != rows * columns)
    array->uneven_line = line;
  const bool table = !array->uneven_line && rows > 1 && columns > 1;
  array->shape = table ? (struct shape){2, {rows, columns}} : (struct shape){1, {array->count}};
  array->type = given ? given : integers ? GPUPRIM_I64 : GPUPRIM_F64;
}

static const char *fix_for_malformed(const struct words *words, const char *word, bool first) {
  if (starts_with(words, "\x93NUMPY"))
    return "this is a NumPy file, whose name must end in .npy";
  if (starts_with(words, "PK\3\4"))
    return "this is a zip or .npz archive, so unzip it, or save one array with numpy.save";
  if (starts_with(words, "\x1f\x8b"))
    return "this is compressed, so gunzip it";
  if (starts_with(words, "\xff\xfe") || starts_with(words, "\xfe\xff"))
    return "the text is UTF-16, so save it as UTF-8";
  if (memchr(words->at, '\0', words->length))
    return "save UTF-16 text as UTF-8, and name raw data .bin";
  if (strpbrk(word, ",;"))
    return "put white space between numbers, use a point for decimals, and do not group digits";
  if (strpbrk(word, "\"'[]"))
    return "remove the quotes or brackets";
  if (*word == '#')
    return "remove the comment";
  if (!strcasecmp(word, "true") || !strcasecmp(word, "false"))
    return "write 1 for true and 0 for false";
  if (first && !strpbrk(word, "0123456789"))
    return "if this line is a header, remove it";
  return "write numbers in plain ASCII, as in 12, -0.5, 1e-3, nan or inf";
}

static const char *fix_for_misfit(const char *word, gpuprim_type type, struct wanted wanted) {
  if (wanted.parameter)
    return "change the number, or the array's type in the kernel";
  if (type == GPUPRIM_F64)
    return "write inf if that is meant";
  if (wanted.option)
    return wanted.text_type ? "write whole numbers that count elements"
                            : "save the array as .npy, which has wider types";
  if (wanted.text_type && !wanted.type)
    return "change the number, or the function's parameter";
  if (type == GPUPRIM_I64 && number_parse(word, GPUPRIM_U64, &(uint64_t){0}) == NUMBER_OK)
    return "use --type u64, or --type f64 to round it";
  return type == GPUPRIM_I64 || type == GPUPRIM_U64 ? "use --type f64 to round it" : "choose a --type that holds it";
}

static bool read_text(struct array *array, struct wanted wanted) {
  survey(array, wanted);
  if (!array_allocate(array))
    return false;
  char *element = array->decoded;
  const size_t size = gpuprim_type_size(array->type);
  for (struct words words = words_of(&array->file); element < array->decoded + array->count * size; element += size) {
    char word[WORD_BYTES];
    next_word(&words);
    const size_t length = words.length < WORD_BYTES ? words.length : WORD_BYTES - 1;
    *(char *)mempcpy(word, words.at, length) = '\0';
    const enum number_problem problem =
        strlen(word) == words.length ? number_parse(word, array->type, element) : NUMBER_MALFORMED;
    if (problem == NUMBER_OK)
      continue;
    const char *more = strlen(word) < words.length || words.length > SHOWN_BYTES ? "..." : "";
    if (problem == NUMBER_MALFORMED)
      return FAILURE("%s:%" PRIu64 ": '%.*s%s' is not a number: %s", array->file.name, words.line, SHOWN_BYTES, word,
                     more, fix_for_malformed(&words, word, element == array->decoded));
    return FAILURE("%s:%" PRIu64 ": %.*s%s does not fit in %s: %s", array->file.name, words.line, SHOWN_BYTES, word,
                   more, gpuprim_type_name(array->type), fix_for_misfit(word, array->type, wanted));
  }
  return true;
}

static void write_text(const struct array *array, FILE *file) {
  const size_t size = gpuprim_type_size(array->type);
  for (uint64_t i = 0; i < array->count && !ferror_unlocked(file); i++) {
    char text[NUMBER_TEXT_BYTES];
    number_format(array->elements + i * size, array->type, text);
    fputs_unlocked(text, file);
    fputc_unlocked('\n', file);
  }
}

const struct format text_format = {"text", read_text, write_text, NULL};
