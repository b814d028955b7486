/* The life of a kernel: its memory and its errors. */
#include "kernels/lang/build.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 16 << 10 };

struct chunk {
  struct chunk *earlier;
  size_t size_bytes, free_bytes;
  max_align_t memory[];
};

void *allocate(struct compiler *compiler, struct chunk **arena, size_t size_bytes) {
  size_bytes = (size_bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!*arena || (*arena)->free_bytes < size_bytes) {
    const size_t chunk_bytes = size_bytes > CHUNK_BYTES ? size_bytes : CHUNK_BYTES;
    struct chunk *chunk = calloc(1, sizeof *chunk + chunk_bytes);
    if (!chunk)
      refuse_memory(compiler);
    chunk->earlier = *arena;
    chunk->size_bytes = chunk->free_bytes = chunk_bytes;
    *arena = chunk;
  }
  (*arena)->free_bytes -= size_bytes;
  return (char *)(*arena)->memory + (*arena)->free_bytes;
}

void free_arena(struct chunk *chunk) {
  while (chunk) {
    struct chunk *earlier = chunk->earlier;
    free(chunk);
    chunk = earlier;
  }
}

char *keep_text(struct compiler *compiler, const char *text, size_t length) {
  char *copy = allocate(compiler, &compiler->kept, length + 1);
  return length ? memcpy(copy, text, length) : copy;
}

static bool starts_character(char c) { return (c & 0xc0) != 0x80; }

static int count_characters(const char *from, const char *to) {
  int count = 0;
  for (; from < to; from++)
    count += starts_character(*from);
  return count;
}

static bool ends_line(const char *c) { return *c == '\n' || (*c == '\r' && c[1] != '\n'); }

uint32_t line_of(const struct lang_kernel *kernel, uint32_t offset) {
  uint32_t line = 1;
  for (uint32_t at = 0; at < offset; at++)
    line += ends_line(kernel->source + at);
  return line;
}

void lang_point_at(const struct lang_kernel *kernel, uint32_t offset, gpuprim_status status, const char *cause,
                   struct error *error) {
  enum { SHOWN_BYTES = 100 }; /* on either side, so that the message fits */
  const char *at = kernel->source + offset, *start = at;
  const uint32_t line = line_of(kernel, offset);
  while (start > kernel->source && !ends_line(start - 1))
    start--;
  const int column = count_characters(start, at) + 1;
  if (at - start > SHOWN_BYTES)
    start = at - SHOWN_BYTES;
  while (start < at && !starts_character(*start))
    start++;
  const size_t rest = strcspn(at, "\r\n");
  const int shown = (int)(at - start) + (rest > SHOWN_BYTES ? SHOWN_BYTES : (int)rest);
  error_set(error, status, "%s:%u:%d: %s\n%.*s\n%*s^", kernel->file_name, line, column, cause, shown, start,
            count_characters(start, at), "");
}

void refuse(struct compiler *compiler, uint32_t offset, const char *format, ...) {
  char cause[600];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  lang_point_at(&compiler->file, offset, GPUPRIM_COMPILE_ERROR, cause, compiler->error);
  longjmp(compiler->failed, 1);
}

void refuse_size(struct compiler *compiler, uint32_t offset, const char *what, int limit, const char *advice) {
  char cause[256];
  snprintf(cause, sizeof cause, "more than %d %s; %s", limit, what, advice);
  lang_point_at(&compiler->file, offset, GPUPRIM_LIMIT, cause, compiler->error);
  longjmp(compiler->failed, 1);
}

void refuse_memory(struct compiler *compiler) {
  error_set(compiler->error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory to compile the kernel");
  longjmp(compiler->failed, 1);
}

void lang_free(struct lang_kernel *kernel) {
  if (kernel)
    free_arena(kernel->arena);
}

size_t lang_size_bytes(const struct lang_kernel *kernel) {
  size_t size_bytes = 0;
  for (const struct chunk *chunk = kernel->arena; chunk; chunk = chunk->earlier)
    size_bytes += sizeof *chunk + chunk->size_bytes;
  return size_bytes;
}

const struct lang_signature *lang_signature(const struct lang_kernel *kernel) { return &kernel->signature; }

uint32_t lang_phase_count(const struct lang_kernel *kernel) { return kernel->phase_count; }

uint32_t lang_next_phase(const struct lang_kernel *kernel, uint32_t phase, const void *state) {
  const bool jumps = kernel->returns && !kernel->phases[phase].level_count;
  return jumps ? (uint32_t)((const uint64_t *)state)[kernel->state_words] : phase + 1;
}

/* Teams tend to need more registers than four would leave them. */
uint32_t lang_solver_teams(const struct lang_kernel *kernel) {
  return !kernel->is_solver ? 0 : kernel->has_teams ? 2 : 4;
}

/* A teams nest has the block's shared memory to itself. */
uint32_t lang_solver_depth(const struct lang_kernel *kernel) {
  return kernel->has_teams ? 1 : lang_solver_teams(kernel);
}

static gpuprim_status explain_length(const struct lang_parameter *parameter, struct error *error) {
  if (!parameter->rank)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the length that was read from a buffer does not fit in '%s', which is %s",
                parameter->name, gpuprim_type_name(parameter->type));
  return FAIL(error, GPUPRIM_OUT_OF_RANGE,
              "the view of '%s' is too short for its extent [%s], with the length that was read from a buffer",
              parameter->name, parameter->extents->text);
}

gpuprim_status lang_explain(const struct lang_kernel *kernel, uint64_t failure, uint32_t time_limit_ms,
                            struct error *error) {
  const uint32_t offset = (uint32_t)failure >> 15, kind = failure >> 13 & 3, dimension = failure >> 10 & 7;
  const struct variable *array = kernel->arrays;
  while (array && array->number != (failure & 1023))
    array = array->next_array;
  if (dimension == NO_ROOM && (failure & 1023) < kernel->signature.parameter_count)
    return explain_length(&kernel->signature.parameters[failure & 1023], error);
  if (offset > kernel->source_bytes || !kind || dimension >= MAX_DIMENSIONS ||
      (kind == FAILURE_INDEX && (!array || dimension >= array->rank)))
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "%s left an unknown failure word", kernel->signature.name);
  static const char *const ordinals[MAX_DIMENSIONS] = {"first ", "second ", "third ", "fourth ", "fifth ", "sixth "};
  char cause[600], count[16] = "";
  if (kind == FAILURE_INDEX && array->storage != STORAGE_PARAMETER)
    snprintf(count, sizeof count, "%u", (unsigned)array->extents[dimension]->bits);
  if (kind == FAILURE_TIME)
    snprintf(cause, sizeof cause, "%s was stopped here, at its time limit of %u ms", kernel->signature.name,
             time_limit_ms);
  else if (kind == FAILURE_RANGE)
    snprintf(cause, sizeof cause,
             "this loop cannot reach its bound: its step is not positive, or its index needs a wider type");
  else
    snprintf(cause, sizeof cause, "the %sindex of '%s' is out of range: it must be at least 0 and below %s",
             array->rank > 1 ? ordinals[dimension] : "", array->name,
             *count ? count : kernel->signature.parameters[array->number].extents[dimension].text);
  const gpuprim_status status = kind == FAILURE_TIME ? GPUPRIM_TIME_LIMIT : GPUPRIM_BAD_INDEX;
  lang_point_at(kernel, offset, status, cause, error);
  return status;
}
