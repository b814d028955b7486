/* gpuprim group_by: a file for each key and for each aggregate's values, and a column of the result for each. */
#include "client/cli/commands/command.h"
#include "client/cli/commands/primitive_job.h"
#include "client/cli/common/message.h"
#include "client/cli/common/number.h"
#include "client/cli/daemon/operand.h"
#include "client/cli/files/output.h"

enum { MOST_COLUMNS = GPUPRIM_MAX_GROUP_KEYS + GPUPRIM_MAX_AGGREGATES, MOST_FILES = MOST_COLUMNS + 1 };
enum { KEY_OUT = 'o', KEY_WHERE = 0x100, KEY_DDOF, KEY_TYPE, KEY_OF_STATISTIC };

struct file {
  const char *path;
  struct array array;
  gpuprim_view view;
};

struct grouper {
  struct connection *connection;
  struct file files[MOST_FILES]; /* each is read once, however often it is named */
  uint32_t file_count;
  const struct file *keys[GPUPRIM_MAX_GROUP_KEYS], *values[GPUPRIM_MAX_AGGREGATES], *where;
  gpuprim_aggregate aggregates[GPUPRIM_MAX_AGGREGATES];
  gpuprim_grouping grouping;
  gpuprim_type type;
  uint32_t ddof;

  const char *out_paths[MOST_COLUMNS];
  uint32_t out_count;
  gpuprim_view columns[MOST_COLUMNS]; /* the keys, and then the aggregates */
  struct result results[MOST_COLUMNS];
  struct array printed[MOST_COLUMNS];
};

#define STATISTIC_OPTION(name, STATISTIC, argument, help)                                                              \
  { name, KEY_OF_STATISTIC + GPUPRIM_GROUP_##STATISTIC, argument, 0, help, 1 }

static const struct argp_option options[] = {
    STATISTIC_OPTION("count", COUNT, NULL, "Add a column with the number of rows"),
    STATISTIC_OPTION("sum", SUM, "FILE", "Add a column with the sum of these values"),
    STATISTIC_OPTION("mean", MEAN, "FILE", "Add a column with their mean"),
    STATISTIC_OPTION("min", MIN, "FILE", "Add a column with the least of them"),
    STATISTIC_OPTION("max", MAX, "FILE", "Add a column with the greatest of them"),
    STATISTIC_OPTION("var", VAR, "FILE", "Add a column with their variance"),
    {"ddof", KEY_DDOF, "N", 0, "Divide variances by the count less N. The default is 0", 2},
    {"where", KEY_WHERE, "FILE", 0, "Take only the rows whose flag is not zero", 2},
    {"type", KEY_TYPE, "TYPE", 0, "The type of inputs that are text or raw:" NAMES_IN(GPUPRIM_TYPES), 2},
    {"output", KEY_OUT, "OUT", 0, "Write a column to this file. Give one for each column, in their order", 2},
    {0}};

static uint32_t column_count(const struct grouper *job) {
  return job->grouping.key_count + job->grouping.aggregate_count;
}

static const struct file *file_at(struct grouper *job, const char *path) {
  for (const struct file *file = job->files; file < job->files + job->file_count; file++)
    if (!strcmp(file->path, path))
      return file;
  job->files[job->file_count].path = path;
  return &job->files[job->file_count++];
}

static void add_aggregate(const struct argp_state *state, gpuprim_statistic statistic, const char *path) {
  struct grouper *job = state->input;
  const uint32_t number = job->grouping.aggregate_count++;
  if (number == GPUPRIM_MAX_AGGREGATES)
    USAGE_ERROR(state, "there may be at most %d aggregates", GPUPRIM_MAX_AGGREGATES);
  job->aggregates[number].statistic = statistic;
  job->values[number] = path ? file_at(job, path) : NULL;
}

static void add_key(const struct argp_state *state, const char *path) {
  struct grouper *job = state->input;
  if (job->grouping.key_count == GPUPRIM_MAX_GROUP_KEYS)
    USAGE_ERROR(state, "there may be at most %d keys", GPUPRIM_MAX_GROUP_KEYS);
  job->keys[job->grouping.key_count++] = file_at(job, path);
}

static void check_together(const struct argp_state *state, const struct grouper *job) {
  if (job->out_count && job->out_count != column_count(job))
    USAGE_ERROR(state, "the result has %u columns, so give -o as often, or not at all", column_count(job));
  for (uint32_t i = 0; i < job->out_count; i++)
    for (uint32_t other = 0; other < i; other++)
      if (!strcmp(job->out_paths[i], job->out_paths[other]))
        USAGE_ERROR(state, "two columns would go to '%s'", job->out_paths[i]);
}

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct grouper *job = state->input;
  if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
    add_key(state, key == ARGP_KEY_ARG ? value : "-");
  else if (key >= KEY_OF_STATISTIC && key <= KEY_OF_STATISTIC + GPUPRIM_GROUP_VAR)
    add_aggregate(state, (gpuprim_statistic)(key - KEY_OF_STATISTIC), value);
  else if (key == KEY_WHERE && job->where)
    USAGE_ERROR(state, "give --where only once");
  else if (key == KEY_WHERE)
    job->where = file_at(job, value);
  else if (key == KEY_DDOF)
    job->ddof = (uint32_t)parse_count(state, "ddof", value);
  else if (key == KEY_TYPE)
    job->type = parse_type(state, value);
  else if (key == KEY_OUT && job->out_count == MOST_COLUMNS)
    USAGE_ERROR(state, "there is an -o for more columns than a result can have");
  else if (key == KEY_OUT)
    job->out_paths[job->out_count++] = value;
  else if (key == ARGP_KEY_END)
    check_together(state, job);
  else
    return ARGP_ERR_UNKNOWN;
  return 0;
}

static bool read_files(struct grouper *job) {
  const struct array *first = &job->files[0].array;
  for (struct file *file = job->files; file < job->files + job->file_count; file++) {
    if (!operand_read(job->connection, &file->array, file->path,
                      (struct wanted){.type = job->type, .keeps_own_type = true}))
      return false;
    if (!has_one_for_each(&file->array, first))
      return false;
  }
  for (struct file *file = job->files; file < job->files + job->file_count; file++)
    if (!operand_view(job->connection, &file->array, &file->view))
      return false;
  return true;
}

static gpuprim_type result_type(const gpuprim_aggregate *aggregate) {
  const gpuprim_class kind = gpuprim_type_class(aggregate->in.type);
  if (kind == GPUPRIM_FLOATING || aggregate->statistic == GPUPRIM_GROUP_MIN ||
      aggregate->statistic == GPUPRIM_GROUP_MAX)
    return aggregate->in.type;
  if (aggregate->statistic == GPUPRIM_GROUP_MEAN || aggregate->statistic == GPUPRIM_GROUP_VAR)
    return GPUPRIM_F64;
  return kind == GPUPRIM_UNSIGNED ? GPUPRIM_U64 : GPUPRIM_I64;
}

static bool on_device(const struct grouper *job, gpuprim_type type, uint64_t count, gpuprim_view *view) {
  return connection_allocate(job->connection, GPUPRIM_DEVICE_MEMORY, type, count, view);
}

static bool open_column(struct grouper *job, uint32_t column, gpuprim_type type) {
  return (!job->out_count || result_open(&job->results[column], job->connection, job->out_paths[column], type)) &&
         on_device(job, type, job->files[0].array.count, &job->columns[column]);
}

static bool run(struct grouper *job, uint64_t *groups) {
  gpuprim *gpu = job->connection->gpu;
  gpuprim_grouping grouping = job->grouping;
  gpuprim_view keys[GPUPRIM_MAX_GROUP_KEYS];
  for (uint32_t k = 0; k < grouping.key_count; k++)
    if (!open_column(job, k, (keys[k] = job->keys[k]->view).type))
      return false;
  for (uint32_t i = 0; i < grouping.aggregate_count; i++) {
    gpuprim_aggregate *aggregate = &job->aggregates[i];
    aggregate->in = job->values[i] ? job->values[i]->view : (gpuprim_view){0};
    aggregate->ddof = aggregate->statistic == GPUPRIM_GROUP_VAR ? job->ddof : 0;
    if (!open_column(job, grouping.key_count + i, result_type(aggregate)))
      return false;
    aggregate->out = job->columns[grouping.key_count + i];
  }
  if (job->where && !(on_device(job, GPUPRIM_BOOL, job->where->view.count, &grouping.where) &&
                      succeeded(gpuprim_convert(gpu, job->where->view, grouping.where, NULL, NULL))))
    return false;
  grouping.keys = keys, grouping.keys_out = job->columns, grouping.aggregates = job->aggregates;
  return on_device(job, GPUPRIM_U64, 1, &grouping.count) && succeeded(gpuprim_group_by(gpu, &grouping, NULL)) &&
         succeeded(gpuprim_read(gpu, grouping.count, groups, NULL));
}

static bool print_table(struct grouper *job, uint64_t groups) {
  for (uint32_t i = 0; i < column_count(job); i++) {
    job->printed[i] = (struct array){
        .type = job->columns[i].type, .count = groups, .file.name = "the result", .published = job->columns[i]};
    if (!operand_fetch(job->connection, &job->printed[i]))
      return false;
  }
  FILE *file = output_open("-");
  for (uint64_t group = 0; file && group < groups && !ferror_unlocked(file); group++)
    for (uint32_t i = 0; i < column_count(job); i++) {
      const struct array *column = &job->printed[i];
      char text[NUMBER_TEXT_BYTES];
      number_format(column->elements + group * gpuprim_type_size(column->type), column->type, text);
      fputs_unlocked(text, file);
      fputc_unlocked(i + 1 < column_count(job) ? '\t' : '\n', file);
    }
  return file;
}

static bool write_columns(struct grouper *job, uint64_t groups) {
  for (uint32_t i = 0; i < column_count(job); i++)
    job->columns[i].count = groups;
  for (uint32_t i = 0; i < job->out_count; i++)
    if (!result_write(&job->results[i], job->columns[i], &(struct shape){1, {groups}}))
      return false;
  return job->out_count || print_table(job, groups);
}

int group_by_command(int argc, char **argv, struct connection *connection) {
  static const char doc[] =
      "Give a line for each distinct combination of the keys, in ascending order: the keys, and then a column for each "
      "of the options that asks for one.\vFiles are as for 'gpuprim scan', with one element for each row. No KEY, or "
      "-, is text or .npy on standard input.\n\nExample: gpuprim group_by shop.npy day.npy --count --sum sales.npy";
  struct grouper job = {.connection = connection};
  command_parse((struct argp){options, parse_option, "[KEY...]", .doc = doc}, ARGP_IN_ORDER, argc, argv, &job,
                connection);
  uint64_t groups;
  const int status = command_finish(read_files(&job) && run(&job, &groups) && write_columns(&job, groups));
  for (uint32_t i = 0; i < job.file_count; i++)
    array_free(&job.files[i].array);
  for (uint32_t i = 0; i < column_count(&job); i++)
    array_free(&job.printed[i]);
  return status;
}
