/* `eval`: the command line and the files. All that can be checked without them is checked first. */
#include "client/cli/commands/command.h"
#include "client/cli/common/message.h"
#include "client/cli/common/number.h"
#include "client/cli/daemon/operand.h"
#include "client/cli/files/output.h"
#include "client/cli/formula/evaluate.h"
#include "client/cli/formula/syntax/token.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEY_TYPE = 0x100, KEY_EXPLAIN, KEY_LIST };

static const struct argp_option options[] = {
    {"output", 'o', "OUT", 0, "Write the result here, not to standard output; give one for each result", 0},
    {"type", KEY_TYPE, "TYPE", 0,
     "Read text and raw files as this, or with NAME=TYPE only one input; one of:" NAMES_IN(GPUPRIM_TYPES), 0},
    {"explain", KEY_EXPLAIN, NULL, 0, "Print the passes over memory; without -o, in place of the result", 0},
    {"list", KEY_LIST, NULL, 0, "Print the functions and their parameters", 0},
    {0}};

struct binding {
  struct span name;
  const char *text;
};

struct bindings {
  struct binding *items; /* with room for every argument */
  int count;
};

struct job {
  struct connection *connection;
  const char *formula;
  struct bindings inputs, types, outputs;
  bool explains, lists;

  struct tree tree;
  struct variable *variables; /* for each input */
  struct context context;
  FILE *explanation;
  int pass_count;
  const char *uneven_file; /* a text whose lines differ in length */
  uint64_t uneven_line;
};

/* The last of that name, or NULL. */
static const char *bound_to(const struct bindings *bindings, struct span name) {
  for (int i = bindings->count; i--;)
    if (spans_match(bindings->items[i].name, name))
      return bindings->items[i].text;
  return NULL;
}

static bool is_standard_input(const char *path) { return !strcmp(path, "-") || !strcmp(path, "raw:-"); }

static void add_input(const struct argp_state *state, struct bindings *inputs, const char *text) {
  const struct span name = {text, (int)strcspn(text, "=")};
  const char *value = text + name.length + 1;
  if (!text[name.length] || !*value)
    USAGE_ERROR(
        state, "'%s' is not of the form NAME=FILE or NAME=NUMBER; the expression comes first, in 'plain quotes'", text);
  if (!is_name(name))
    USAGE_ERROR(state, "'%.*s' cannot be the name of an input: use letters, digits and _, and none of Python's words",
                SPAN(name));
  if (bound_to(inputs, name))
    USAGE_ERROR(state, "the input '%.*s' is given twice", SPAN(name));
  for (int i = 0; i < inputs->count && is_standard_input(value); i++)
    if (is_standard_input(inputs->items[i].text))
      USAGE_ERROR(state, "only one input can be standard input");
  inputs->items[inputs->count++] = (struct binding){name, value};
}

static void add_type(const struct argp_state *state, struct bindings *types, const char *text) {
  const char *equals = strchr(text, '='), *type = equals ? equals + 1 : text;
  parse_type(state, type);
  types->items[types->count++] = (struct binding){{text, equals ? (int)(equals - text) : 0}, type};
}

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct job *job = state->input;
  switch (key) {
  case ARGP_KEY_ARG:
    if (state->arg_num)
      add_input(state, &job->inputs, value);
    else if (!job->formula)
      job->formula = value;
    break;
  case 'o':
    job->outputs.items[job->outputs.count++].text = value;
    break;
  case KEY_TYPE:
    add_type(state, &job->types, value);
    break;
  case KEY_EXPLAIN:
    job->explains = true;
    break;
  case KEY_LIST:
    job->lists = true;
    break;
  case ARGP_KEY_END:
    if (!job->formula && !job->lists)
      USAGE_ERROR(state, "eval needs an expression");
    for (const struct binding *type = job->types.items; type < job->types.items + job->types.count; type++)
      if (type->name.length && !bound_to(&job->inputs, type->name))
        USAGE_ERROR(state, "--type names '%.*s', which is no input", SPAN(type->name));
    break;
  default:
    return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static bool takes_next_argument(const char *option) {
  const size_t length = strlen(option);
  return !strcmp(option, "-o") ||
         (length > 2 && (!strncmp(option, "--output", length) || !strncmp(option, "--type", length) ||
                         !strncmp(option, "--socket", length)));
}

/* An expression may start with a minus sign, which argp would take for an option's. */
static void hide_negation(struct job *job, int argc, char **argv) {
  int i = 1;
  while (i < argc && (!strncmp(argv[i], "--", 2) || !strcmp(argv[i], "-o")))
    i += 1 + takes_next_argument(argv[i]);
  if (i >= argc || argv[i][0] != '-' || !strcmp(argv[i], "-?") || !strcmp(argv[i], "-V"))
    return;
  if (argv[i][1] == 'o' && i + 1 < argc && argv[i + 1][0] != '-' &&
      !is_name((struct span){argv[i + 1], (int)strcspn(argv[i + 1], "=")}))
    return; /* -oFILE, before an expression */
  job->formula = argv[i];
  argv[i] = (char *)"";
}

static bool read_number(const struct binding *input, gpuprim_type type, struct job *job, struct value *value) {
  char name[128];
  snprintf(name, sizeof name, "%.*s", SPAN(input->name));
  const bool is_whole = number_is_integer(input->text, strlen(input->text));
  const gpuprim_type parsed = type ? type : !is_whole ? GPUPRIM_F64 : *input->text == '-' ? GPUPRIM_I64 : GPUPRIM_U64;
  gpuprim_scalar scalar;
  if (!number_parse_argument(name, input->text, parsed, &scalar))
    return false;
  *value = type ? array_value(gpuprim_array_full(job->context.graph, type, 0, NULL, scalar))
                : number_as_value(!is_whole               ? real_number(scalar.as.f)
                                  : parsed == GPUPRIM_I64 ? whole_number(scalar.as.i)
                                                          : whole_number(scalar.as.u));
  return true;
}

/* Files go to the device, since a pass may read an element many times. Published arrays are used where they lie. */
static bool make_array(struct job *job, const struct array *array, struct value *value) {
  const struct shape *shape = &array->shape;
  if (shape->rank > GPUPRIM_MAX_RANK)
    return FAILURE("%s has %" PRIu32 " dimensions, but eval takes at most %d", array->file.name, shape->rank,
                   GPUPRIM_MAX_RANK);
  if (array->uneven_line) {
    job->uneven_file = array->file.name;
    job->uneven_line = array->uneven_line;
  }
  gpuprim_graph *graph = job->context.graph;
  *value =
      array_value(array->published.buffer
                      ? gpuprim_array_wrap(graph, gpuprim_operand_of(array->published, shape->rank, shape->extents),
                                           GPUPRIM_CONSTANT)
                      : gpuprim_array_from(graph, array->type, shape->rank, shape->extents, array->elements));
  return succeeded(gpuprim_array_status(value->array));
}

static bool read_input(struct job *job, const struct binding *input, struct value *value) {
  const char *own_type = bound_to(&job->types, input->name), *any_type = bound_to(&job->types, span_of(""));
  const gpuprim_type type =
      own_type || any_type ? type_named(span_of(own_type ? own_type : any_type), NULL) : GPUPRIM_NO_TYPE;
  if (!strcmp(input->text, "True") || !strcmp(input->text, "False")) {
    *value = number_as_value(truth(*input->text == 'T'));
    return true;
  }
  if (number_parse(input->text, GPUPRIM_F64, &(double){0}) != NUMBER_MALFORMED)
    return read_number(input, own_type ? type : GPUPRIM_NO_TYPE, job, value);
  struct array array = {0};
  bool ok = operand_read(job->connection, &array, input->text, (struct wanted){.type = type, .keeps_own_type = true});
  if (ok && own_type && array.type != type)
    ok = FAILURE("%s holds %s, but --type is %s: to convert, write %.*s.astype(%s)", array.file.name,
                 gpuprim_type_name(array.type), own_type, SPAN(input->name), own_type);
  ok = ok && make_array(job, &array, value);
  array_free(&array);
  return ok;
}

static bool uses_names(const struct bindings *bindings) {
  for (int i = 0; i < bindings->count; i++)
    if (is_published(bindings->items[i].text))
      return true;
  return false;
}

static bool read_inputs(struct job *job) {
  struct connection *connection = job->connection;
  if (!(uses_names(&job->inputs) || uses_names(&job->outputs) ? connection_join : connection_open)(connection))
    return false;
  job->context.gpu = connection->gpu;
  bool ok = succeeded(gpuprim_graph_create(connection->gpu, &job->context.graph, NULL));
  for (int i = 0; ok && i < job->inputs.count; i++)
    ok = read_input(job, &job->inputs.items[i], &job->variables[i].value);
  return ok;
}

static void print_pass(const gpuprim_pass *pass, void *context) {
  struct job *job = context;
  fprintf(job->explanation, "pass %d: %s of %" PRIu64 " element%s, reads %" PRIu64 " bytes, writes %" PRIu64 "%s%s\n",
          ++job->pass_count, pass->kind, pass->elements, pass->elements == 1 ? "" : "s", pass->read_bytes,
          pass->written_bytes, *pass->operations ? ": " : "", pass->operations);
}

static bool start_explaining(struct job *job) {
  job->context.visit = print_pass;
  job->context.visit_context = job;
  return (job->explanation = output_open("-")) && succeeded(gpuprim_graph_observe(job->context.graph, print_pass, job));
}

/* The result gets a buffer of its own, since the graph's may be a part of a greater one, or an input. */
static bool write_result(struct job *job, const struct result *result, gpuprim_array *array) {
  struct shape shape = {.rank = gpuprim_array_rank(array)};
  uint64_t count;
  gpuprim_view view;
  gpuprim_loan loan = {.array = array};
  gpuprim_env env = {0};
  return succeeded(gpuprim_array_shape(array, shape.extents, &count)) && result_allocate(result, count, &view) &&
         succeeded(gpuprim_array_lend(&loan, 1, &env)) &&
         succeeded(gpuprim_array_take_back(
             &loan, 1, "copy", count ? gpuprim_copy(job->context.gpu, loan.view, view, &env) : GPUPRIM_OK)) &&
         succeeded(gpuprim_graph_wait(job->context.graph, GPUPRIM_FOREVER)) && result_write(result, view, &shape);
}

static bool write_results(struct job *job, struct results results) {
  if (job->outputs.count && job->outputs.count != results.count)
    return FAILURE("the expression gives %d result%s, but -o names %d: give one for each", results.count,
                   results.count == 1 ? "" : "s", job->outputs.count);
  struct result *places = context_allocate(&job->context, (size_t)results.count, sizeof *places);
  for (int i = 0; i < results.count; i++) {
    const gpuprim_type type = gpuprim_array_type(results.arrays[i]);
    if (i && !job->outputs.count) { /* they share one stream, and so keep their order */
      places[i] = places[0];
      places[i].type = type;
    } else if (!result_open(&places[i], job->connection, job->outputs.count ? job->outputs.items[i].text : "-", type)) {
      return false;
    }
  }
  bool ok = formula_succeeded(&job->tree, gpuprim_array_evaluate(results.arrays, (size_t)results.count));
  for (int i = 0; ok && i < results.count; i++)
    ok = formula_succeeded(&job->tree, gpuprim_array_wait(results.arrays[i], GPUPRIM_FOREVER));
  for (int i = 0; ok && i < results.count; i++)
    ok = write_result(job, &places[i], results.arrays[i]);
  return ok;
}

static bool compute(struct job *job) {
  struct results results;
  if (!read_inputs(job) || (job->explains && !start_explaining(job)) ||
      !formula_evaluate(&job->context, &job->tree, job->variables, job->inputs.count, &results))
    return false;
  if (job->uneven_file && job->context.has_named_axis)
    return FAILURE("%s:%" PRIu64
                   ": this line holds another count of numbers than those before it, but an axis needs a table",
                   job->uneven_file, job->uneven_line);
  const bool ok = job->explains && !job->outputs.count
                      ? succeeded(gpuprim_array_explain(results.arrays, (size_t)results.count, print_pass, job))
                      : write_results(job, results);
  if (ok && job->explains && !job->pass_count)
    fputs("no pass: there is nothing to compute\n", job->explanation);
  return ok;
}

static int run(struct job *job) {
  if (job->lists) {
    FILE *file = output_open("-");
    if (file)
      names_list(file);
    return command_finish(file);
  }
  for (int i = 0; i < job->inputs.count; i++)
    job->variables[i].name = job->inputs.items[i].name;
  if (!tree_parse(&job->tree, job->formula) || !names_check(&job->tree, job->variables, job->inputs.count))
    return EXIT_USAGE;
  return command_finish(compute(job));
}

int eval_command(int argc, char **argv, struct connection *connection) {
  static const struct argp parser = {
      .options = options,
      .parser = parse_option,
      .args_doc = "EXPRESSION [NAME=FILE|NUMBER...]",
      .doc =
          "Computes an expression in NumPy's spelling, fused into as few passes over memory as it allows.\v"
          "For example: gpuprim eval 'sum(where(q < 24, p * d, 0))' q=q.npy p=@prices d=0.05\n\n"
          "An input is a number, a file (.npy, .bin, .csv, .tsv or text), - for standard input, or @NAME for a "
          "published array. Write ./5 for a file that looks like a number.\n\n"
          "The expression has Python's operators, NumPy's functions with or without 'np.', methods such as "
          "x.sum(axis=0), slices and masks. Values can be given names, as in 'm = mean(x); x - m', and a comma parts "
          "several results."};
  struct job job = {.connection = connection};
  job.inputs.items = context_allocate(&job.context, (size_t)argc, sizeof(struct binding));
  job.types.items = context_allocate(&job.context, (size_t)argc, sizeof(struct binding));
  job.outputs.items = context_allocate(&job.context, (size_t)argc, sizeof(struct binding));
  job.variables = context_allocate(&job.context, (size_t)argc, sizeof *job.variables);
  hide_negation(&job, argc, argv);
  command_parse(parser, 0, argc, argv, &job, connection);
  const int status = run(&job);
  gpuprim_graph_destroy(job.context.graph);
  context_free(&job.context);
  tree_free(&job.tree);
  return status;
}
