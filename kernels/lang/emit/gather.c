/* Loops that only read arrays and assign scalars, such as the product of a sparse row, in a solver. That has too few
 * threads to hide the waits of such a loop, so each thread must have the loads of many trips in flight.
 *
 * A check holds a predicate until its load is back, and a thread has only seven. So a group of trips runs with its
 * indices clamped instead. If one had to be, the group is undone, and the loop goes on with its checks. Trips past the
 * end read first elements, and assign nothing. */
#include "kernels/lang/emit/emit.h"

enum { GROUP_TRIPS = 6 };

struct gathering {
  struct emitter *emitter;
  bool does_more;
  const struct variable *carried[MAX_VARIABLES]; /* by number: what the loop assigns, and has not declared */
  bool declared[MAX_VARIABLES];
};

static bool see_statement(const struct node *node, void *context) {
  struct gathering *gathering = context;
  if (node->kind == NODE_DECLARE) {
    gathering->does_more |= is_array(node->variable);
    gathering->declared[node->variable->number] = true;
  } else if (node->kind == NODE_ASSIGN) {
    const struct variable *target = node->operands[0]->variable;
    gathering->does_more |= is_array(target);
    gathering->carried[target->number] = gathering->declared[target->number] ? NULL : target;
  } else {
    gathering->does_more |= node->kind > NODE_PREVIOUS && node->kind != NODE_BLOCK;
  }
  return true;
}

static bool see_extents(const struct node *node, void *out) {
  if (node->kind == NODE_ELEMENT && node->variable->storage == STORAGE_PARAMETER)
    for (uint32_t i = 0; i < node->variable->rank; i++)
      fprintf(out, " && e%u_%u", node->variable->number, i);
  return true;
}

/* The format gets each one's type and number. */
static void emit_carried(const struct gathering *gathering, const char *format) {
  for (uint32_t i = 0; i < gathering->emitter->kernel->variable_count; i++)
    if (gathering->carried[i])
      line(gathering->emitter, format, gpuprim_type_name(gathering->carried[i]->type), i);
}

bool emit_groups(struct emitter *emitter, const struct node *loop, struct value end) {
  const struct variable *index = loop->counter->variable;
  /* A proof that rests on the index would not hold past the end. */
  struct gathering gathering = {emitter, .does_more = !(index->uses & USES_UNTRACKED)};
  visit(loop->operands[1], see_statement, &gathering);
  if (gathering.does_more)
    return false;
  const char *type = gpuprim_type_name(index->type);
  fprintf(emitter->out, "%*s_Pragma(\"unroll 1\") while (v%u < %s", 2 * (int)emitter->indent, "", index->number,
          end.text);
  visit(loop->operands[1], see_extents, emitter->out);
  line(emitter, ") {");
  const struct value first = define(emitter, index->type, "v%u", index->number);
  const struct value left = define(emitter, GPUPRIM_I32, "(i32)(%s - %s)", end.text, first.text);
  emit_carried(&gathering, "const %1$s before%2$u = v%2$u;");
  line(emitter, "u64 strayed = 0;");
  line(emitter, "_Pragma(\"unroll\") for (i32 trip = 0; trip < %d; trip++) {", GROUP_TRIPS);
  line(emitter, "v%u = sum_%s(%s, trip);", index->number, type, first.text);
  emitter->live = define(emitter, GPUPRIM_BOOL, "!trip || trip < %s", left.text);
  emit_loop_body(emitter, loop, false);
  emitter->live = (struct value){""};
  line(emitter, "}");
  line(emitter, "v%u = %s;", index->number, first.text);
  line(emitter, "if (strayed) {");
  emit_carried(&gathering, "v%2$u = (%1$s)before%2$u;");
  line(emitter, "break;");
  line(emitter, "}");
  line(emitter, "v%u += min_i32(%s, %d);", index->number, left.text, GROUP_TRIPS);
  line(emitter, "}");
  return true;
}
