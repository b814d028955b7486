/* Files and the signatures of their kernels. */
#include "kernels/lang/analysis/passes.h"
#include "kernels/lang/front/front.h"

#include <string.h>

/* The source from `start` to `end` on one line of ASCII, cut to the length of a name. */
static const char *keep_extent_text(struct compiler *compiler, uint32_t start, uint32_t end) {
  char text[LIMIT_NAME_BYTES];
  size_t length = 0;
  for (uint32_t at = start; at < end && length < sizeof text; at++) {
    const char c = compiler->file.source[at];
    if (c > ' ' && c < 0x7f)
      text[length++] = c;
    else if (length && text[length - 1] != ' ')
      text[length++] = ' ';
  }
  return keep_text(compiler, text, length - (length && text[length - 1] == ' '));
}

static void parse_extent(struct compiler *compiler, struct variable *array, struct lang_parameter *parameter) {
  const uint32_t start = compiler->front->token.offset;
  if (parameter->rank == MAX_DIMENSIONS)
    refuse(compiler, start, "an array has at most %d dimensions; merge some, as in a[n * m]", MAX_DIMENSIONS);
  if (next_is(compiler, "]"))
    refuse(compiler, start, "an array needs its extent, as in 'long n, float a[n]'");
  struct lang_extent *described = &parameter->extents[parameter->rank];
  compiler->front->in_extent = true;
  struct node *extent = array->extents[parameter->rank++] = parse_assignment(compiler);
  compiler->front->in_extent = false;
  analyse_extent(compiler, extent, described);
  described->text = keep_extent_text(compiler, start, compiler->front->token.offset);
  expect(compiler, "]");
}

static void parse_parameter(struct compiler *compiler) {
  struct lang_signature *signature = &compiler->kernel->signature;
  if (signature->parameter_count == LIMIT_PARAMETERS)
    refuse_size(compiler, compiler->front->token.offset, "parameters", LIMIT_PARAMETERS,
                "pass some of them in an array");
  bool constant = false;
  const gpuprim_type type = parse_type(compiler, &constant);
  const struct token name = compiler->front->token;
  struct variable *variable = make_variable(compiler, type, name.offset);
  struct binding *binding = parse_new_name(compiler);
  binding->variable = variable;
  binding->read_only = constant;
  variable->incomplete = true;
  struct lang_parameter *parameter = &signature->parameters[signature->parameter_count];
  *parameter = (struct lang_parameter){.name = keep_text(compiler, name.text, name.length), .type = type};
  while (take_if(compiler, "["))
    parse_extent(compiler, variable, parameter);
  variable->storage = STORAGE_PARAMETER;
  variable->incomplete = false;
  variable->rank = parameter->rank;
  if (variable->rank)
    name_array(compiler, variable, &name);
  variable->uses = USES_PARAMETER;
  compiler->kernel->parameters[signature->parameter_count++] = variable;
}

static void parse_kernel(struct compiler *compiler) {
  if (!take_if(compiler, "void"))
    refuse(compiler, compiler->front->token.offset, "a kernel returns void; write its results to an array");
  const struct token name = compiler->front->token;
  parse_new_name(compiler);
  compiler->kernel->signature.name = keep_text(compiler, name.text, name.length);
  open_scope(compiler);
  expect(compiler, "(");
  if (!take_if(compiler, "void") && !next_is(compiler, ")")) {
    do
      parse_parameter(compiler);
    while (take_if(compiler, ","));
  }
  expect(compiler, ")");
  if (next_is(compiler, ";"))
    refuse(compiler, compiler->front->token.offset, "a kernel needs its body here; leave prototypes out");
  expect(compiler, "{");
  analyse_body(compiler, parse_block(compiler));
  find_inputs(compiler->kernel);
  close_scope(compiler);
}

/* Returns whether it was a function. */
static bool parse_definition(struct compiler *compiler) {
  while (take_if(compiler, "static") || take_if(compiler, "inline")) {
  }
  if (!next_is_type(compiler) && !next_is(compiler, "void"))
    refuse_next(compiler, "'kernel void', a function or a constant");
  bool constant = false;
  const gpuprim_type type = take_if(compiler, "void") ? GPUPRIM_NO_TYPE : parse_type(compiler, &constant);
  if (next_is(compiler, "main"))
    refuse(compiler, compiler->front->token.offset, "keep main in another file, which includes this one");
  const struct token name = take_name(compiler);
  if (next_is(compiler, "(")) {
    parse_helper(compiler, type, &name);
    return true;
  }
  if (!constant)
    refuse(compiler, name.offset, "a file has no variables; declare this 'static const', or make it a parameter");
  parse_constants(compiler, type, name);
  return false;
}

static void check_function(struct compiler *compiler, const struct node *bulky) {
  const struct lang_signature *signature = &compiler->kernel->signature;
  const uint32_t count = signature->parameter_count;
  if (!signature->result || count < 1 || count > 2 || signature->parameters[0].rank ||
      signature->parameters[count - 1].rank)
    refuse(compiler, compiler->kernel->result->offset,
           "a scan's function takes one or two scalars and returns one, as in 'float f(float a, float b)'");
  if (is_half(signature->result) || is_half(signature->parameters[0].type) ||
      is_half(signature->parameters[count - 1].type))
    refuse(compiler, compiler->kernel->result->offset, "a scan computes f16 and bf16 as float; write float");
  if (bulky)
    refuse(compiler, bulky->offset, "a scan's function has no loops or arrays; write the steps out, or use a kernel");
  analyse_function(compiler);
}

struct lang_kernel *parse_file(struct compiler *compiler, const char *name, bool function) {
  struct lang_kernel *current = allocate(compiler, &compiler->temporary, sizeof *current);
  struct lang_kernel *chosen = allocate(compiler, &compiler->kept, sizeof *chosen);
  const struct node *bulky = NULL;
  const char *what = function ? "function" : "kernel";
  char names[256] = "";
  size_t count = 0;
  while (compiler->front->token.kind != TOKEN_END) {
    *(compiler->kernel = current) = compiler->file;
    compiler->bulky = NULL;
    compiler->front->rest_count = 0;
    bool wanted = false;
    if (take_if(compiler, "kernel")) {
      parse_kernel(compiler);
      wanted = !function;
    } else if (!parse_names(compiler) && !take_if(compiler, ";")) {
      wanted = parse_definition(compiler) && function;
    }
    if (!wanted)
      continue;
    snprintf(names + strlen(names), sizeof names - strlen(names), count++ ? ", %s" : "%s", current->signature.name);
    if (!name || !strcmp(name, current->signature.name)) {
      *chosen = *current;
      bulky = compiler->bulky;
    }
  }
  if (!count)
    refuse(compiler, 0, "the file holds no %s; start one with '%s'", what,
           function ? "float f(float x)" : "kernel void");
  if (!chosen->signature.name)
    refuse(compiler, 0, "no %s is called '%.255s'; the file holds %s", what, name, names);
  if (!function && !name && count > 1)
    refuse(compiler, 0, "the file holds several kernels, so name one of them: %s", names);
  compiler->kernel = chosen;
  if (function)
    check_function(compiler, bulky);
  else
    check_races(compiler);
  return chosen;
}
