/* Statements that touch only what belongs to one iteration, and the heads of loops. */
#include "tests/kernels/lang/random/generator.h"

void assign(const char *target, const struct type *type) {
  const char *value = expression_for(type, 1 + below(3));
  line("%s %s %s;", target, one_of(is_float(type) ? "= += += -= *=" : "= += += -= ^= ^= *= |="), value);
}

void close_blocks(int count) {
  for (int i = 0; i < count; i++)
    line("}");
}

static struct symbol *declare_counter(struct symbol counter, int least, int most) {
  counter.span = (struct span){counter.name, least, most};
  return declare(counter);
}

void open_counted_loop(void) {
  const struct symbol counter = fresh("k", NULL, COUNTER), *outer = any_symbol(1 << COUNTER, 0);
  const char *k = counter.name;
  const int trips = 1 + below(5), form = below(4);
  if (form == 0 && outer) {
    line("for (long %s = %s; %s < %s + %d; %s++) {", k, outer->name, k, outer->name, trips, k);
    declare_counter(counter, outer->span.least, outer->span.most + trips - 1);
    return;
  }
  if (form == 1)
    line("for (int %s = %d; %s >= 0; %s--) {", k, trips, k, k);
  else if (form == 2)
    line("for (int %s = 0; %s < (int)(%s & %d); ++%s) {", k, k, integer_expression(-1), trips, k);
  else
    line("for (int %s = 0; %s <= %d; %s += %d) {", k, k, trips, k, 1 + below(2));
  declare_counter(counter, 0, trips);
}

struct symbol *open_parallel_loop(const char *word, struct span extent, bool covers) {
  const struct symbol counter = fresh("i", NULL, COUNTER);
  const char *i = counter.name, *type = one_of("int int long");
  const int start = !covers && one_in(4), step = !covers && one_in(4) ? 2 + below(2) : 1;
  const char *bound = one_in(4) ? text("<= %s - 1", extent.text) : text("< %s", extent.text);
  line("%s (%s %s = %d; %s %s; %s%s) {", word, type, i, start, i, bound, i, step > 1 ? text(" += %d", step) : "++");
  generator.first_assignable = generator.symbol_count;
  return declare_counter(counter, start, extent.most > start ? extent.most - 1 : start);
}

static void declare_local_array(void) {
  struct symbol array = fresh("local", any_type(), LOCAL_ARRAY);
  array.rank = 1 + one_in(3);
  for (int i = 0; i < array.rank; i++)
    array.extents[i] = constant_span(2 + below(4));
  const char *first = expression_for(array.type, 1), *second = expression_for(array.type, 1);
  line(array.rank == 1 ? "%s %s%s = {%s, %s};" : "%s %s%s = {{%s}, {%s}};", array.type->name, array.name,
       brackets(&array), first, second);
  declare(array);
}

static void declare_scalar(void) {
  const struct type *type = any_type();
  const struct symbol scalar = fresh("v", type, one_in(4) ? CONSTANT : VARIABLE);
  const char *name = one_in(6) ? fresh("type", NULL, CONSTANT).name : type->name;
  if (name != type->name)
    line("typedef %s %s;", type->name, name);
  const char *value = expression_for(type, 2);
  line(one_in(6) ? "%sSET(%s %s, SAME(SAME((%s))));" : "%s%s %s = %s;", scalar.kind == CONSTANT ? "const " : "", name,
       scalar.name, value);
  declare(scalar);
}

static void block(int depth, bool in_loop, int outer_symbols) {
  statements(1 + below(3), depth - 1, in_loop);
  generator.symbol_count = outer_symbols;
}

static void uncounted_loop(int depth) {
  const char *left = fresh("left", NULL, VARIABLE).name;
  line("int %s = %s & 3;", left, integer_expression(1));
  const bool tests_first = one_in(2);
  line("%s {", tests_first ? text("while (%s-- > 0)", left) : "do");
  block(depth, true, generator.symbol_count);
  line("}%s", tests_first ? "" : text(" while (--%s > 0);", left));
}

/* Its parts may fall through, and be left early. */
static void choose_by_switch(int depth, bool in_loop) {
  const int parts = 1 + below(4), default_part = below(parts + 1), symbols = generator.symbol_count;
  line("switch (%s & 7) {", integer_expression(2));
  for (int part = 0, value = below(8); part < parts; part++, value += 3) {
    line("%s: {", part == default_part ? "default" : text("case %d", value % 8));
    statements(1 + below(2), depth - 1, in_loop);
    if (one_in(3))
      line("if (%s & 1) break;", integer_expression(1));
    block(depth - 1, in_loop, symbols);
    line("}%s", one_in(3) ? "" : " break;");
  }
  line("}");
}

static void statement(int depth, bool in_loop) {
  const int symbols = generator.symbol_count, form = below(depth > 0 ? 13 : 7);
  const struct symbol *target = any_symbol(1 << VARIABLE | 1 << LOCAL_ARRAY, generator.first_assignable);
  if (form == 0 && one_in(2)) {
    declare_local_array();
  } else if (form <= 1 || !target) {
    declare_scalar();
  } else if (form == 2 && in_loop) {
    const char *condition = integer_expression(2);
    line("if (%s & 1) %s;", condition, one_of("break continue"));
  } else if (form == 3 && target->type->view != GPUPRIM_BOOL) {
    const char *element = safe_element(target);
    line("%s%s;", element, one_of("++ --"));
  } else if (form < 7) {
    assign(safe_element(target), target->type);
  } else if (form < 9) {
    line("if (%s & 1) {", integer_expression(2));
    block(depth, in_loop, symbols);
    if (one_in(2)) {
      line("} else {");
      block(depth, in_loop, symbols);
    }
    line("}");
  } else if (form < 11) {
    open_counted_loop();
    block(depth, true, symbols);
    line("}");
  } else if (form == 11) {
    choose_by_switch(depth, in_loop);
  } else {
    uncounted_loop(depth);
  }
}

void statements(int count, int depth, bool in_loop) {
  for (int i = 0; i < count; i++)
    statement(depth, in_loop);
}
