/* One loop over a tree's nodes gives each its value. A function's signature and its definition are formulas too, and
 * are evaluated in the same way, with its parameters as their variables. */
#include "client/cli/formula/evaluate.h"

#include "client/cli/common/message.h"

#include <stdlib.h>

struct frame {
  struct context *context;
  const struct tree *tree;
  struct value *values; /* for each node */
  struct variable *variables;
  int variable_count;
};

static struct value evaluate_nodes(struct frame *frame, const struct node *first, const struct node *last);

static struct frame frame_open(struct context *context, const struct tree *tree, const struct variable *given,
                               int count) {
  const size_t nodes = (size_t)tree->node_count;
  struct frame frame = {context, tree, calloc(nodes + 1, sizeof *frame.values),
                        calloc(nodes + (size_t)count + 1, sizeof *frame.variables), 0};
  if (!frame.values || !frame.variables)
    complain(context, context->operation, "out of memory");
  else
    for (; frame.variable_count < count; frame.variable_count++)
      frame.variables[frame.variable_count] = given[frame.variable_count];
  return frame;
}

static void frame_close(struct frame *frame) {
  free(frame->values);
  free(frame->variables);
}

static struct value evaluate_tree(struct context *context, const struct tree *tree, const struct variable *given,
                                  int count) {
  struct frame frame = frame_open(context, tree, given, count);
  const struct value result = evaluate_nodes(&frame, tree->nodes, &tree->nodes[tree->node_count - 1]);
  frame_close(&frame);
  return result;
}

static struct value value_of(const struct frame *frame, const struct node *node) {
  return frame->values[node - frame->tree->nodes];
}

/* The values of `first` and of the nodes that follow it under their parent. */
static struct value values_from(const struct frame *frame, const struct node *first, int count, enum value_kind kind) {
  struct value *items = context_allocate(frame->context, (size_t)count, sizeof *items);
  for (int i = 0; i < count; i++, first = first->next)
    items[i] = value_of(frame, first);
  return (struct value){.kind = kind, .items = items, .count = count};
}

/* ---- Calls ---- */

struct call {
  const struct function *function;
  const struct node *parameters[FUNCTION_MAX_PARAMETERS];
  struct value arguments[FUNCTION_MAX_PARAMETERS];
  bool given[FUNCTION_MAX_PARAMETERS];
  int count, positional_count;
};

static struct span name_of(const struct node *parameter) {
  return parameter->keyword.at ? parameter->keyword : parameter->word;
}

static void read_signature(struct call *call, const struct node *signature) {
  bool positional = true;
  for (const struct node *parameter = signature->first->next; parameter; parameter = parameter->next)
    if (parameter->kind == NODE_ELLIPSIS) {
      positional = false;
    } else {
      call->parameters[call->count++] = parameter;
      call->positional_count += positional;
    }
}

static void give(struct call *call, int place, struct value value) {
  call->arguments[place] = value;
  const struct span keyword = call->parameters[place]->keyword;
  const bool asks_for_default = is_none(value) && (span_is(keyword, "dtype") || span_is(keyword, "size"));
  call->given[place] = !asks_for_default;
}

static void give_by_keyword(struct context *context, struct call *call, struct span keyword, struct value value) {
  struct guess guess = {.typed = keyword};
  for (int place = 0; place < call->count; place++) {
    guess_consider(&guess, name_of(call->parameters[place]));
    if (!spans_match(keyword_meant(keyword), name_of(call->parameters[place])))
      continue;
    if (call->given[place])
      complain(context, keyword, "'%.*s' is given twice", SPAN(keyword));
    give(call, place, value);
    return;
  }
  complain(context, keyword, "%.*s has no parameter '%.*s'%s", SPAN(function_name(call->function)), SPAN(keyword),
           guess.best.at ? guess_text(&guess) : ": --list names those that it has");
}

static void give_arguments(const struct frame *frame, struct call *call, int place, const struct node *argument) {
  int positional = 0;
  for (const struct node *each = argument; each && !each->keyword.at; each = each->next)
    positional++;
  for (; argument && positional; argument = argument->next, positional--) {
    if (place >= call->positional_count) {
      complain(frame->context, argument->span, "this is an argument too many for %.*s%s",
               SPAN(function_name(call->function)),
               call->count > call->positional_count ? ", or needs its keyword" : "");
      return;
    }
    struct value value = value_of(frame, argument);
    if (call->function->gathers && place + 1 == call->positional_count && positional > 1) {
      value = values_from(frame, argument, positional, VALUE_TUPLE);
      for (; positional > 1; positional--)
        argument = argument->next;
    }
    give(call, place++, value);
  }
  for (; argument; argument = argument->next)
    if (argument->keyword.at)
      give_by_keyword(frame->context, call, argument->keyword, value_of(frame, argument));
    else
      complain(frame->context, argument->span, "an argument with no keyword cannot follow one that has one");
}

/* Makes the parameters the variables of the signature's frame. */
static void give_defaults(struct frame *signature, struct call *call) {
  for (int place = 0; place < call->count && !signature->context->failed; place++) {
    const struct node *parameter = call->parameters[place], *first = parameter;
    while (first->first)
      first = first->first;
    if (!call->given[place])
      call->arguments[place] =
          parameter->keyword.at
              ? evaluate_nodes(signature, first, parameter)
              : complain(signature->context, signature->context->operation, "%.*s needs its argument '%.*s'",
                         SPAN(function_name(call->function)), SPAN(parameter->word));
    signature->variables[signature->variable_count++] = (struct variable){name_of(parameter), call->arguments[place]};
  }
}

/* `arguments` is the first node of them, or NULL. */
static struct value call_function(const struct frame *frame, struct value callee, const struct node *arguments) {
  struct context *context = frame->context;
  const struct function *function = callee.function;
  struct call call = {.function = function};
  struct tree signature, definition = {0};
  struct value result = {0};
  context->failed |= !tree_parse(&signature, function->signature);
  struct frame parameters = frame_open(context, &signature, NULL, 0);
  if (!context->failed) {
    read_signature(&call, &signature.nodes[signature.node_count - 1]);
    call.given[0] = callee.owner;
    call.arguments[0] = callee.owner ? *callee.owner : result;
    give_arguments(frame, &call, callee.owner != NULL, arguments);
    give_defaults(&parameters, &call);
  }
  context->failed |= function->definition && !tree_parse(&definition, function->definition);
  if (!context->failed)
    result = function->native ? function->native(context, call.arguments, function->variant)
                              : evaluate_tree(context, &definition, parameters.variables, parameters.variable_count);
  frame_close(&parameters);
  tree_free(&signature);
  tree_free(&definition);
  return result;
}

static struct value evaluate_call(const struct frame *frame, const struct node *node) {
  const struct value callee = value_of(frame, node->first);
  const struct node *argument = node->first->next;
  if (callee.kind == VALUE_TYPE)
    return node->child_count == 2 && !argument->keyword.at
               ? call_type(frame->context, callee, value_of(frame, argument))
               : complain(frame->context, node->span, "a type converts one value, as in f32(x)");
  if (callee.kind != VALUE_FUNCTION)
    return complain_of_kind(frame->context, callee, "a function");
  /* Python's own max(a, b) is the greater of the two, and NumPy's takes b as an axis. */
  if (node->first->kind == NODE_NAME && (span_is(node->word, "min") || span_is(node->word, "max")) && argument &&
      argument->next && !argument->next->keyword.at)
    return complain(frame->context, argument->next->span,
                    "write %.3simum(a, b) to compare two values, or axis= before an axis", node->word.at);
  return call_function(frame, callee, argument);
}

/* ---- Names ---- */

static struct value builtin_named(struct context *context, struct span name) {
  struct guess guess = {.typed = name};
  struct value value;
  if (!builtin_find(name, NULL, &value) && !builtin_find(name, &guess, &value))
    return complain(context, name, "gpuprim has no '%.*s'%s", SPAN(name),
                    guess.best.at ? guess_text(&guess) : ": --list names its functions");
  if (value.kind == VALUE_GENERATOR)
    value.generator = &context->random;
  return value;
}

/* A call finds the function even if an input has its name, as in mean = mean(x). */
static struct value evaluate_name(const struct frame *frame, const struct node *node) {
  const struct variable *variable = variable_find(frame->variables, frame->variable_count, node->word);
  return variable && !(node->is_called && builtin_find(node->word, NULL, &(struct value){0}))
             ? variable->value
             : builtin_named(frame->context, node->word);
}

/* Every function is also a method of its first argument. */
static struct value evaluate_attribute(const struct frame *frame, const struct node *node) {
  struct context *context = frame->context;
  const struct value owner = value_of(frame, node->first);
  if (owner.kind == VALUE_MODULE)
    return builtin_named(context, node->word);
  if (owner.kind == VALUE_FUNCTION)
    return complain(context, node->word,
                    "a function has no '%.*s': for running folds, write cumsum, cumprod, cummin or cummax",
                    SPAN(node->word));
  const struct function *(*find)(struct span, struct guess *) =
      owner.kind == VALUE_GENERATOR ? generator_method_find : function_find;
  const struct value method = {
      .kind = VALUE_FUNCTION, .function = find(node->word, NULL), .owner = tuple_value(context, &owner, 1).items};
  struct guess guess = {.typed = node->word};
  if (!method.function && !find(node->word, &guess))
    return complain(context, node->word, "there is no method '%.*s'%s", SPAN(node->word), guess_text(&guess));
  return method.function && method.function->is_attribute ? call_function(frame, method, NULL) : method;
}

static struct value assign(struct frame *frame, const struct node *node) {
  const struct node *targets = node->first;
  const struct value value = value_of(frame, node->last);
  if (targets->kind == NODE_TARGET) {
    frame->variables[frame->variable_count++] = (struct variable){targets->word, value};
    return value;
  }
  if (!is_sequence(value) || value.count != targets->child_count)
    return complain(frame->context, value.span, "a tuple of %d values is needed here", targets->child_count);
  const struct value *item = value.items;
  for (const struct node *target = targets->first; target; target = target->next)
    frame->variables[frame->variable_count++] = (struct variable){target->word, *item++};
  return value;
}

/* ---- Operators ---- */

static bool is_logical(struct value value) {
  return (value.kind == VALUE_ARRAY && class_of(value.array) == GPUPRIM_LOGICAL) ||
         (value.kind == VALUE_NUMBER && value.number.kind == GPUPRIM_LOGICAL);
}

static struct value evaluate_operator(const struct frame *frame, const struct node *node) {
  /* In `mask & q < 24`, NumPy would compare mask & q and say nothing. */
  for (const struct node *side = node->first; side && node_is_comparison(node); side = side->next)
    if (node_is_bare_bitwise(side) &&
        is_logical(value_of(frame, side->first)) != is_logical(value_of(frame, side->last)))
      return complain(frame->context, side->word, BINDS_TIGHTER, SPAN(side->word), SPAN(side->word));
  const struct value operands[] = {value_of(frame, node->first), value_of(frame, node->last)};
  return operate(frame->context, node->fn, operands, node->child_count);
}

static struct value evaluate_node(struct frame *frame, const struct node *node) {
  switch (node->kind) {
  case NODE_NUMBER:
    return number_as_value(node->number);
  case NODE_STRING:
    return (struct value){.kind = VALUE_STRING, .text = node->word};
  case NODE_ELLIPSIS:
    return (struct value){.kind = VALUE_ELLIPSIS};
  case NODE_NAME:
    return evaluate_name(frame, node);
  case NODE_OPERATOR:
    return evaluate_operator(frame, node);
  case NODE_ATTRIBUTE:
    return evaluate_attribute(frame, node);
  case NODE_CALL:
    return evaluate_call(frame, node);
  case NODE_SUBSCRIPT:
    return subscript(frame->context, value_of(frame, node->first), value_of(frame, node->last));
  case NODE_SLICE:
    return values_from(frame, node->first, node->child_count, VALUE_SLICE);
  case NODE_TUPLE:
    return values_from(frame, node->first, node->child_count, VALUE_TUPLE);
  case NODE_LIST:
    return values_from(frame, node->first, node->child_count, VALUE_LIST);
  case NODE_ASSIGN:
    return assign(frame, node);
  default:
    return (struct value){0};
  }
}

static struct value evaluate_nodes(struct frame *frame, const struct node *first, const struct node *last) {
  struct context *context = frame->context;
  struct value value = {0};
  for (const struct node *node = first; node <= last && !context->failed; node++) {
    if (frame->tree->formula == context->formula)
      context->operation = node->kind == NODE_SUBSCRIPT ? node->last->span : node->word.at ? node->word : node->span;
    value = evaluate_node(frame, node);
    if (value.kind == VALUE_ARRAY)
      is_well_after(context, gpuprim_array_status(value.array));
    if (frame->tree->formula == context->formula || node->kind != NODE_NAME) /* a parameter points at its argument */
      value.span = node->span;
    frame->values[node - frame->tree->nodes] = value;
  }
  return value;
}

bool formula_evaluate(struct context *context, const struct tree *tree, const struct variable *inputs, int input_count,
                      struct results *results) {
  context->formula = tree->formula;
  context->operation = tree->nodes[0].span;
  context->random.seed = fresh_seed();
  const gpuprim_scope scope = gpuprim_scope_open(context->graph);
  const struct value value = evaluate_tree(context, tree, inputs, input_count);
  const struct value all = value.kind == VALUE_TUPLE ? value : tuple_value(context, &value, 1);
  *results = (struct results){context_allocate(context, (size_t)all.count, sizeof(gpuprim_array *)), all.count};
  for (int i = 0; i < all.count && !context->failed; i++) {
    if (all.items[i].kind == VALUE_TYPE)
      complain(context, all.items[i].span, "a result is an array or a number, but this is the type %s",
               gpuprim_type_name(all.items[i].type));
    results->arrays[i] = gpuprim_array_retain(as_array(context, all.items[i]));
    is_well_after(context, gpuprim_array_status(results->arrays[i]));
  }
  gpuprim_scope_close(scope); /* so that no pass stores a value for a later use */
  return !context->failed;
}

bool formula_succeeded(const struct tree *tree, gpuprim_status status) {
  if (!status)
    return true;
  const char *message = gpuprim_last_error();
  const struct span name = {message, (int)strcspn(message, ":")};
  const struct node *call = NULL;
  int calls = 0;
  for (const struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++)
    if (node->kind == NODE_CALL && spans_match(node->word, name)) {
      call = node;
      calls++;
    }
  return calls == 1 ? FAILURE_AT(tree->formula, call->word, "%.*s", last_error_length(), message) : succeeded(status);
}
