/* What some primitives' commands do beyond their rows. */
#include "client/cli/commands/command.h"
#include "client/cli/commands/join_hooks.h"
#include "client/cli/commands/primitive_job.h"
#include "client/cli/common/message.h"
#include "client/cli/common/number.h"

#include <inttypes.h>
#include <math.h>

enum { KEY_BINS = 0x200, KEY_RANGE, KEY_INTO, KEY_SIZE };

static bool is_floating(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }

static long double value_at(const struct array *array, uint64_t index) {
  return number_exact(array->elements + index * gpuprim_type_size(array->type), array->type);
}

static bool has_elements(struct job *job) {
  return job->in.array.count || FAILURE("%s is empty, so there is no index to give", job->in.array.file.name);
}

static bool reduce_by_key(struct job *job) {
  const gpuprim_type type = job->in.array.type;
  const gpuprim_type wide = gpuprim_type_class(type) == GPUPRIM_UNSIGNED ? GPUPRIM_U64 : GPUPRIM_I64;
  const bool widens = (job->settings.op == GPUPRIM_SUM || job->settings.op == GPUPRIM_PROD) && !is_floating(type);
  return job_open(job, widens ? wide : type, job->in.shape) && succeeded(job_call(job));
}

/* A file has just been read, so this costs little. A published array is searched without reading all of it. */
static bool check_sorted(struct job *job) {
  const struct array *array = &job->side.array;
  const uint64_t row_length = job->side.shape.extents[job->side.shape.rank - 1];
  for (uint64_t i = 1; array->elements && i < array->count; i++) {
    const long double value = value_at(array, i);
    if (!(value_at(array, i - 1) <= value) && !isnan(value) && i % row_length)
      return FAILURE("%s: entry %" PRIu64 " belongs before the one before it, but --sorted ascends: use 'gpuprim sort'",
                     array->file.name, i + 1);
  }
  return true;
}

/* ---- top_k and partition ---- */

static uint64_t row_length_of(const struct job *job) { return job->in.shape.extents[job->in.shape.rank - 1]; }

static error_t parse_k(int key, char *value, struct argp_state *state) {
  struct job *job = state->input;
  if (key == 'k') {
    job->size = parse_count(state, "count", value);
    job->has_size = true;
  } else if (key != ARGP_KEY_SUCCESS)
    return ARGP_ERR_UNKNOWN;
  else if (!job->has_size)
    USAGE_ERROR(state, "give -k, the number of results");
  return 0;
}

static const struct argp_option k_options[] = {
    {"count", 'k', "N", .doc = "Give this many, or with --rows this many of each row; or all, if there are fewer"},
    {0}};
static const struct argp k_parser = {.options = k_options, .parser = parse_k};

static bool take_top(struct job *job) {
  struct shape shape = job->in.shape;
  shape.extents[shape.rank - 1] = job->size < row_length_of(job) ? job->size : row_length_of(job);
  return job_open(job, job->in.array.type, shape) && succeeded(job_call(job));
}

static bool check_kth(struct job *job) {
  return job->settings.kth < row_length_of(job) || !job->in.array.count ||
         FAILURE("--kth is %" PRIu64 " and counts from 0, but %s%s has only %" PRIu64 " elements", job->settings.kth,
                 job->by_rows ? "a row of " : "", job->in.array.file.name, row_length_of(job));
}

/* ---- histogram ---- */

/* An integer stays one, so that the daemon can cut the range exactly. */
static bool take_end(const char *text, gpuprim_scalar *end) {
  const gpuprim_type type = *text == '-' ? GPUPRIM_I64 : GPUPRIM_U64;
  const bool whole = number_is_integer(text, strlen(text)) && number_parse(text, type, &(uint64_t){0}) == NUMBER_OK;
  return number_parse_unrounded("--range", text, whole ? type : GPUPRIM_F64, end);
}

static void take_range(const struct argp_state *state, char *text, struct primitive_settings *settings) {
  char *comma = strchr(text, ',');
  if (!comma)
    USAGE_ERROR(state, "--range is '%s', but must be two numbers with a comma between them", text);
  *comma = '\0';
  if (!take_end(text, &settings->low) || !take_end(comma + 1, &settings->high))
    exit_with_usage(state);
}

static error_t parse_bins(int key, char *value, struct argp_state *state) {
  struct job *job = state->input;
  if (key == KEY_BINS) {
    job->size = parse_count(state, "bins", value);
    job->has_size = true;
  } else if (key == KEY_RANGE)
    take_range(state, value, &job->settings);
  else if (key != ARGP_KEY_SUCCESS)
    return ARGP_ERR_UNKNOWN;
  else if (!job->paths[ROLE_SIDE] == !job->has_size)
    USAGE_ERROR(state, "give either --edges or --bins");
  else if (job->paths[ROLE_SIDE] && job->settings.low.kind)
    USAGE_ERROR(state, "give --edges or --range, not both");
  return 0;
}

static const struct argp_option bins_options[] = {
    {"bins", KEY_BINS, "N", .doc = "The number of bins. Without --range, the integer i is in bin i"},
    {"range", KEY_RANGE, "LOW,HIGH", .doc = "Cut this into bins of equal width"},
    {0}};
static const struct argp bins_parser = {.options = bins_options, .parser = parse_bins};

static bool check_edges(struct job *job) {
  struct array *edges = &job->side.array;
  if (job->has_size)
    return true;
  if (edges->count < 2)
    return FAILURE("%s has fewer than the two edges of one bin", edges->file.name);
  if (!operand_fetch(job->connection, edges))
    return false;
  for (uint64_t i = 1; i < edges->count; i++) {
    if (!(value_at(edges, i - 1) <= value_at(edges, i)))
      return FAILURE("%s: entry %" PRIu64 " is below the one before it, or NaN, but edges ascend", edges->file.name,
                     i + 1);
  }
  return true;
}

static bool make_histogram(struct job *job) {
  if (!job_open(job, GPUPRIM_I64, flat(job->has_size ? job->size : job->side.array.count - 1)))
    return false;
  const gpuprim_status status = job_call(job);
  if (status == GPUPRIM_BAD_INDEX)
    return FAILURE("%s holds an integer outside 0 to %" PRIu64 ", which has no bin: give more --bins or a --range, or "
                   "--truncate to leave it out",
                   job->in.array.file.name, job->size - 1);
  return succeeded(status);
}

/* ---- scatter ---- */

static error_t parse_start(int key, char *value, struct argp_state *state) {
  struct job *job = state->input;
  if (key == KEY_SIZE) {
    job->size = parse_count(state, "size", value);
    job->has_size = true;
  } else if (key == KEY_INTO)
    job->into_path = value;
  else if (key != ARGP_KEY_SUCCESS)
    return ARGP_ERR_UNKNOWN;
  else if (!job->into_path == !job->has_size)
    USAGE_ERROR(state, "give either --into or --size");
  return 0;
}

static const struct argp_option start_options[] = {
    {"into", KEY_INTO, "FILE", .doc = "Start from a copy of this array"},
    {"size", KEY_SIZE, "N", .doc = "Start from this many zeros, or with --rows this many in each row"},
    {0}};
static const struct argp start_parser = {.options = start_options, .parser = parse_start};

/* Sets the index of the first element that `type` would change, or else the count. */
static bool find_changed(struct job *job, struct array *array, const gpuprim_view *view, gpuprim_type type,
                         uint64_t *index) {
  *index = array->count;
  if (array->type == type || is_floating(array->type) || (type == GPUPRIM_F64 && gpuprim_type_size(array->type) < 8))
    return true;
  array->elements = array->decoded ? array->decoded : gpuprim_buffer_data(view->buffer);
  if (!operand_fetch(job->connection, array))
    return false;
  for (*index = 0; *index < array->count; ++*index) {
    const long double value = value_at(array, *index);
    if (type == GPUPRIM_F64 ? (double)value != value : type == GPUPRIM_U64 ? value < 0 : value > INT64_MAX)
      break;
  }
  return true;
}

bool job_common_type(struct job *job, struct array *other, const gpuprim_view *other_view, gpuprim_type *type) {
  struct array *const both[] = {&job->in.array, other};
  const gpuprim_view *const views[] = {&job->views[ROLE_IN], other_view};
  const gpuprim_type a = both[0]->type, b = both[1]->type;
  const bool is_signed = gpuprim_type_class(a) == GPUPRIM_SIGNED || gpuprim_type_class(b) == GPUPRIM_SIGNED;
  *type = a == b ? a : is_floating(a) || is_floating(b) ? GPUPRIM_F64 : is_signed ? GPUPRIM_I64 : GPUPRIM_U64;
  uint64_t index;
  if (*type == GPUPRIM_I64 && (a == GPUPRIM_U64 || b == GPUPRIM_U64)) {
    struct array *large = both[b == GPUPRIM_U64];
    if (!find_changed(job, large, views[b == GPUPRIM_U64], GPUPRIM_I64, &index))
      return false;
    *type = index < large->count ? GPUPRIM_U64 : GPUPRIM_I64;
  } else if (*type != GPUPRIM_F64) {
    return true;
  }
  for (size_t i = 0; i < 2; i++) {
    const struct array *array = both[i];
    if (!find_changed(job, both[i], views[i], *type, &index))
      return false;
    if (index < array->count)
      return FAILURE(
          "%s: entry %" PRIu64 " is %.0Lf, but %s needs %s, which does not hold that: convert one of the two",
          array->file.name, index + 1, value_at(array, index), both[!i]->file.name, gpuprim_type_name(*type));
  }
  return true;
}

static bool scatter(struct job *job) {
  struct shape sized = job->in.shape;
  sized.extents[sized.rank - 1] = job->size;
  const bool copies = job->into_path;
  gpuprim_type type = job->in.array.type;
  return (!copies || job_common_type(job, &job->into.array, &job->into_view, &type)) &&
         job_open(job, type, copies ? job->into.array.shape : sized) &&
         (!copies ||
          succeeded(gpuprim_convert(job->connection->gpu, job->into_view, job->views[ROLE_OUT], NULL, NULL))) &&
         job_bring_near(job, ROLE_IN, type) && succeeded(job_call(job));
}

const struct primitive_hook primitive_hooks[PRIMITIVE_KINDS] = {
    [PRIMITIVE_TOP_K] = {&k_parser, .run = take_top},
    [PRIMITIVE_PARTITION] = {.inspect = check_kth},
    [PRIMITIVE_ARGMIN] = {.inspect = has_elements},
    [PRIMITIVE_ARGMAX] = {.inspect = has_elements},
    [PRIMITIVE_REDUCE_BY_KEY] = {.run = reduce_by_key},
    [PRIMITIVE_HISTOGRAM] = {&bins_parser, check_edges, make_histogram},
    [PRIMITIVE_JOIN] = {.inspect = join_inspect, .run = join_run},
    [PRIMITIVE_ISIN] = {.run = isin_run},
    [PRIMITIVE_SEARCH] = {.inspect = check_sorted},
    [PRIMITIVE_SCATTER] = {&start_parser, .run = scatter},
};
