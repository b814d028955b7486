/* Helpers, nests and the kernel round them.
 *
 * What keeps a program free of races: an array is hidden from expressions while a nest, or a step between barriers,
 * writes it, and there an iteration stores only to its own element, combines in a way that order cannot change, or
 * updates an element that data picks. */
#include "tests/kernels/lang/random/generator.h"

#include <stdlib.h>
#include <string.h>

enum { INPUTS = 4, NESTS = 2, MOST_LEVELS = 3 };
_Static_assert(INPUTS + 4 * NESTS <= PROGRAM_MOST_ARRAYS, "a nest adds an output, two kinds of bins and a total");

static const char *const scalar_names[PROGRAM_SCALARS] = {"n", "m", "w"};
static struct program *making;
static const char *parameters, *arguments;
static struct symbol team_helper;
static const char *table_name;

static struct span scalar_span(int index) {
  return (struct span){scalar_names[index], making->scalars[index], making->scalars[index]};
}

/* Only the first scalar is large, and a shape has it once at most. */
static void choose_extents(struct span *extents, int count) {
  const int large = below(count + 1);
  for (int i = 0; i < count; i++) {
    extents[i] = i == large ? scalar_span(0) : one_in(3) ? constant_span(1 + below(9)) : scalar_span(1 + below(2));
    if (one_in(6))
      extents[i] = (struct span){text("%s + 1", extents[i].text), extents[i].most + 1, extents[i].most + 1};
  }
}

static struct symbol add_parameter(const char *prefix, const struct type *type, const struct span *extents, int rank) {
  struct symbol array = fresh(prefix, type, ARRAY);
  size_t count = 1;
  for (; array.rank < rank; array.rank++) {
    array.extents[array.rank] = extents[array.rank];
    count *= (size_t)extents[array.rank].most;
  }
  parameters = text("%s,\n    %s%s %s%s", parameters, strcmp(prefix, "in") ? "" : "const ", type->name, array.name,
                    brackets(&array));
  arguments = text("%s, arrays[%zu]", arguments, making->array_count);
  making->arrays[making->array_count].type = type->view;
  making->arrays[making->array_count++].count = count;
  return array;
}

static void define_helper(const struct type *type, bool takes_row) {
  const int symbols = generator.symbol_count;
  struct symbol helper = fresh("helper", type, takes_row ? ROW_HELPER : HELPER);
  const char *list = takes_row ? text("int length, const %s row[length], ", type->name) : "";
  helper.rank = 1 + below(3);
  generator.first_assignable = symbols;
  for (int i = 0; i < helper.rank; i++)
    list = text("%s%s%s %s", list, i ? ", " : "", type->name, declare(fresh("x", type, VARIABLE))->name);
  line("static %s %s(%s) {", type->name, helper.name, list);
  if (takes_row)
    line("for (int at = 0; at < length && at < 4; at++) %s += row[length - 1 - at];", generator.symbols[symbols].name);
  statements(below(3), 1, false);
  if (one_in(2)) {
    const char *condition = integer_expression(1);
    line("if (%s & 1) return %s;", condition, expression_for(type, 1));
  }
  line("return %s + %s;", generator.symbols[symbols].name, expression_for(type, 2));
  line("}");
  generator.symbol_count = symbols;
  declare(helper);
}

/* It mirrors a row of a shared array, and changes one half. */
static void define_team_helper(void) {
  const int symbols = generator.symbol_count;
  team_helper = fresh("mirror", any_type(), HELPER);
  const char *type = team_helper.type->name;
  line("static void %s(int length, %s row[length]) {", team_helper.name, type);
  line("threads (int at = 0; at < length / 2; at++) {");
  const char *held = declare(fresh("x", team_helper.type, VARIABLE))->name;
  line("%s %s = row[at];", type, held);
  assign(held, team_helper.type);
  line("row[at] = row[length - 1 - at];");
  line("row[length - 1 - at] = %s;", held);
  line("}");
  line("barrier();");
  line("}");
  generator.symbol_count = symbols;
}

/* Float sums take small integers, which they add exactly. */
static void combine(const char *family, const char *target, const struct type *type) {
  const char *how = one_of(*family == 'a' ? "add min max" : "sum sum min max");
  const char *value = *how == 'm' || !is_float(type) ? expression_for(type, 2) : text("%s & 7", integer_expression(2));
  line("%s%s_%s(%s, %s);", one_in(3) ? text("if (%s & 1) ", integer_expression(1)) : "", family, how, target, value);
}

static const struct type *wide_integer_type(void) {
  const struct type *type = wide_type();
  return is_float(type) ? wide_integer_type() : type;
}

/* Atomics and reductions on arrays of their own. Those are never read, so they may start with any value. */
static void combine_into_parameters(void) {
  if (one_in(3)) {
    const struct span extent = constant_span(1 + below(20));
    const struct symbol bins = add_parameter("bins", wide_integer_type(), &extent, 1);
    combine("atomic", safe_element(&bins), bins.type);
  }
  if (one_in(3)) {
    const struct span extent = constant_span(2);
    const struct symbol total = add_parameter("total", wide_type(), &extent, 1);
    combine("reduce", text("%s[%d]", total.name, below(2)), total.type);
  }
}

/* Updates that collide, whose order the compiler has to keep unless they commute. */
static void update_through_data(void) {
  const struct span extent = constant_span(1 + below(6));
  const struct symbol bins = add_parameter("bins", any_type(), &extent, 1);
  const char *key = fresh("key", NULL, CONSTANT).name, *element = text("%s[%s]", bins.name, key);
  line("const int %s = (unsigned)%s[(unsigned)(%s) %% 5] %% %du;", key, table_name, integer_expression(2), extent.most);
  for (int count = 1 + one_in(3); count--;) {
    const char *value = fresh("value", NULL, CONSTANT).name;
    const char *sign = one_of(is_float(bins.type) ? "+ + - *" : "+ + - * ^ | &");
    line("const %s %s = %s;", bins.type->name, value, expression_for(bins.type, 2));
    const int form = below(6);
    if (form == 0)
      line("%s = %s %s %s;", element, value, sign, element);
    else if (form == 1)
      line("if (%s %s %s) %s = %s;", value, one_of("< <= > >="), element, element, value);
    else if (form == 2)
      line("%s = %s %s %s ? %s : %s;", element, element, one_of("< >"), value, value, element);
    else
      line("%s %s= %s;", element, sign, value);
  }
}

/* On the iteration's own element, so that their order cannot show. */
static void fetch(const char *element, const struct type *type) {
  const char *how = one_of("add min max and or xor exch cas"), *old = fresh("old", NULL, CONSTANT).name;
  const char *expected = strcmp(how, "cas") ? "" : text("%s + %d, ", element, below(2));
  line("const %s %s = atomic_%s(%s, %s%s);", type->name, old, how, element, expected, expression_for(type, 1));
  line("%s += 3 * %s;", element, old);
}

/* Opens the loops, and returns their counters as subscripts. */
static const char *open_nest(const char *word, const struct span *extents, int levels, bool covers) {
  const char *subscripts = "";
  for (int i = 0; i < levels; i++)
    subscripts = text("%s[%s]", subscripts, open_parallel_loop(word, extents[i], covers)->name);
  return subscripts;
}

static void finish_iteration(const char *element, const struct type *type, int levels) {
  statements(1 + below(3), 2, false);
  combine_into_parameters();
  if (one_in(4))
    update_through_data();
  if (one_in(4))
    line("if (%s & 1) continue;", integer_expression(1));
  assign(element, type);
  if (making->fetches && gpuprim_type_size(type->view) >= 4 && !is_float(type) && !generator.strays)
    fetch(element, type);
  for (int i = generator.first_assignable; i < generator.symbol_count; i++) { /* so that what was computed shows */
    const struct symbol *local = &generator.symbols[i];
    const bool converts = is_float(type) || !is_float(local->type);
    if (local->kind == VARIABLE || local->kind == LOCAL_ARRAY)
      line(converts ? "%s += %s;" : "%s += %s > 1;", element, safe_element(local));
  }
  close_blocks(levels);
}

static struct symbol forall_nest(void) {
  struct span extents[MOST_LEVELS] = {0};
  const int levels = 1 + below(MOST_LEVELS);
  choose_extents(extents, levels);
  const struct symbol out = add_parameter("out", any_type(), extents, levels);
  const char *element = text("%s%s", out.name, open_nest("forall", extents, levels - 1, false));
  const char *last = open_parallel_loop("forall", extents[levels - 1], false)->name;
  if (generator.strays && one_in(4)) { /* the element starts each statement that it is in */
    last = text("%s %s 1", last, one_of("+ -"));
    element = text(ORACLE_START "if (within(%s, %s)) " ORACLE_END "%s", last, extents[levels - 1].text, element);
  }
  finish_iteration(text("%s[%s]", element, last), out.type, levels);
  return out;
}

/* A step of a team that writes a shared array: all of it the first time. */
static void fill_shared(struct symbol *array, bool first) {
  const int symbols = generator.symbol_count;
  array->hidden = true;
  const char *element = text("%s%s", array->name, open_nest("threads", array->extents, array->rank, first));
  statements(below(3), 1, false);
  if (first)
    line("%s = %s;", element, expression_for(array->type, 3));
  else
    assign(element, array->type);
  close_blocks(array->rank);
  line("barrier();");
  array->hidden = false;
  generator.symbol_count = symbols;
}

static struct symbol *declare_shared(void) {
  struct symbol array = fresh("tile", one_in(4) ? team_helper.type : any_type(), ARRAY);
  array.rank = 1 + below(MOST_LEVELS);
  for (int i = 0; i < array.rank; i++)
    array.extents[i] = constant_span(1 + below(9));
  if (array.rank == 1 && making->options.policy != GPUPRIM_DIRECT && one_in(2))
    array.extents[0] = constant_span(1 + below(1500));
  line("shared %s %s%s;", array.type->name, array.name, brackets(&array));
  struct symbol *declared = declare(array);
  fill_shared(declared, true);
  const char *row = array.name;
  const struct span length = array.extents[array.rank - 1];
  for (int i = 0; i < array.rank - 1; i++)
    row = text("%s[%d]", row, below(array.extents[i].most));
  if (array.type == team_helper.type && making->options.policy != GPUPRIM_DIRECT)
    line("%s(%s, %s);", team_helper.name, length.text, row);
  if (one_in(3) && making->options.policy != GPUPRIM_DIRECT)
    line("scan_sum(%d, %s);", below(length.most + 1), row);
  return declared;
}

static void reduce_in_team(void) {
  const int symbols = generator.symbol_count;
  const struct symbol total = fresh("part", wide_type(), CONSTANT);
  const struct span extent = constant_span(1 + below(9));
  line("shared %s %s;", total.type->name, total.name);
  line("%s = 1;", total.name);
  line("barrier();");
  open_nest("threads", &extent, 1, false);
  combine("reduce", total.name, total.type);
  line("}");
  line("barrier();");
  generator.symbol_count = symbols;
  declare(total);
}

static struct symbol teams_nest(void) {
  struct span extents[MOST_RANK] = {0};
  const int team_levels = 1 + below(2), thread_levels = 1 + below(MOST_LEVELS);
  for (int i = 0; i < team_levels + thread_levels; i++) {
    const bool varies = i < team_levels || (making->options.policy != GPUPRIM_DIRECT && one_in(3));
    extents[i] = varies ? scalar_span(1 + below(2)) : constant_span(1 + below(7));
  }
  const struct symbol out = add_parameter("out", any_type(), extents, team_levels + thread_levels);
  const char *element = text("%s%s", out.name, open_nest("teams", extents, team_levels, false));
  statements(below(3), 1, false);
  struct symbol *tiles[] = {declare_shared(), NULL};
  tiles[1] = one_in(2) ? declare_shared() : tiles[0];
  if (one_in(2)) {
    const int symbols = generator.symbol_count;
    if (one_in(3))
      line("if (%s & 1) {", integer_expression(-1));
    else
      line("for (int pass = 0; pass < %s; pass++) {", one_of("2 3 w"));
    fill_shared(tiles[0], false);
    fill_shared(tiles[1], false);
    line("}");
    generator.symbol_count = symbols;
  }
  if (one_in(2))
    reduce_in_team();
  element = text("%s%s", element, open_nest("threads", extents + team_levels, thread_levels, false));
  finish_iteration(element, out.type, thread_levels + team_levels);
  return out;
}

/* Puts the next nest under some loops and conditions, and returns how many. */
static int open_control(bool *looping) {
  const int count = one_in(2) ? 0 : 1 + below(2);
  for (int i = 0; i < count; i++) {
    const bool loops = making->options.policy != GPUPRIM_DIRECT && !one_in(3); /* whose teams may be too large */
    if (loops)
      open_counted_loop();
    else
      line("if (%s & 3) {", integer_expression(1));
    *looping |= loops;
    statements(below(3), 1, *looping);
  }
  return count;
}

static void kernel_body(void) {
  const int first_local = generator.symbol_count;
  for (int i = 0; i < NESTS; i++) {
    generator.first_assignable = first_local;
    statements(below(3), 1, false);
    const int symbols = generator.symbol_count;
    bool looping = false;
    const int blocks = open_control(&looping);
    const int first_inner = generator.symbol_count;
    const struct symbol out = one_in(2) ? forall_nest() : teams_nest();
    generator.symbol_count = first_inner;
    generator.first_assignable = first_local;
    declare(out);
    statements(blocks ? below(3) : 0, 1, looping);
    close_blocks(blocks);
    generator.symbol_count = symbols;
    declare(out);
    if (one_in(4))
      assign(safe_element(&out), out.type);
  }
}

static void choose_launch(struct program *program) {
  program->scalars[0] = one_in(2) ? 1 + below(40) : 250 + below(900);
  program->scalars[1] = 1 + below(12);
  program->scalars[2] = 1 + below(5);
  gpuprim_launch_options *options = &program->options;
  options->policy = (gpuprim_policy)below(4);
  for (int axis = 0, sized = options->policy != GPUPRIM_DIRECT && one_in(2); sized && axis < 3; axis++)
    options->team_size[axis] = 1 + (uint32_t)below(axis ? 4 : 40);
  while (options->team_size[0] * options->team_size[1] * options->team_size[2] > 256) /* the most in a solver */
    options->team_size[0] /= 2;
  options->cache_thread_idx = options->policy == GPUPRIM_CACHED || one_in(2);
  options->cache_block_dim = options->policy == GPUPRIM_CACHED || one_in(2);
  options->cache_block_idx = one_in(2);
  options->cache_grid_dim = one_in(2);
}

static const char *capture(void (*write)(void)) {
  char *written;
  size_t size;
  generator.out = open_memstream(&written, &size);
  write();
  fclose(generator.out);
  const char *held = text("%s", written);
  free(written);
  return held;
}

static void preamble(void) {
  struct symbol inputs[INPUTS];
  for (int i = 0; i < INPUTS; i++) {
    struct span extents[MOST_LEVELS] = {0};
    const int rank = 1 + below(MOST_LEVELS);
    choose_extents(extents, rank);
    inputs[i] = add_parameter("in", any_type(), extents, rank);
  }
  line("#define %s (%d + 1)", declare(fresh("MACRO", NULL, CONSTANT))->name, below(100));
  line("#define SAME(x) x");
  line("#define SET(target, value) target = SAME(value)");
  const char *enumerator = declare(fresh("ENUMERATOR", NULL, CONSTANT))->name;
  line("enum { %s = %d };", enumerator, below(100) - 50);
  struct symbol table = fresh("table", NULL, ARRAY);
  table.extents[table.rank++] = constant_span(5);
  line("static const int %s[5] = {3, -%d, %s};", table.name, below(1000), enumerator);
  table_name = declare(table)->name;
  define_helper(any_type(), false);
  define_helper(inputs[0].type, true);
  define_team_helper();
  for (int i = 0; i < INPUTS; i++)
    declare(inputs[i]);
  for (int i = 0; i < PROGRAM_SCALARS; i++)
    declare((struct symbol){scalar_names[i], table.type, SCALAR, .span = scalar_span(i)});
  generator.depth = 1;
}

static char *version(const char *marked, bool for_oracle) {
  char *kept = strdup(marked), *to = kept;
  int depth = 0;
  for (; *marked; marked++)
    if (*marked == *ORACLE_START || *marked == *ORACLE_END)
      depth += *marked == *ORACLE_START ? 1 : -1;
    else if (for_oracle || !depth)
      *to++ = *marked;
  *to = 0;
  return kept;
}

void program_make(struct program *program, uint64_t seed, bool may_fetch) {
  *(making = program) = (struct program){0};
  generator = (struct generator){.random = random_next(&seed)};
  generator.strays = one_in(3);
  program->fetches = one_in(3) && may_fetch;
  parameters = arguments = "";
  choose_launch(program);
  const char *before = capture(preamble), *body = capture(kernel_body);
  const char *marked = text(
      ORACLE_START "static bool strayed;\n"
                   "static bool within(long i, long n) { return (i >= 0 && i < n) || !(strayed = true); }\n" ORACLE_END
                   "%s\nkernel void program(int n, int m, int w%s) {\n%s}\n" ORACLE_START
                   "bool oracle(void **arrays) { program(%d, %d, %d%s); return strayed; }\n" ORACLE_END,
      before, parameters, body, program->scalars[0], program->scalars[1], program->scalars[2], arguments);
  program->source = version(marked, false);
  program->oracle = version(marked, true);
  free_texts();
}

void program_free(struct program *program) {
  free(program->source);
  free(program->oracle);
}
