/* Locals, shared variables, constants and tables. An array of constants that is const is a table, which takes no memory
 * of a thread's. */
#include "kernels/lang/front/front.h"

enum { MOST_ELEMENTS = 1 << 20 }; /* above every limit, and low enough that sizes cannot overflow */

struct qualifiers {
  gpuprim_type type;
  bool constant, shared, lasting; /* lasting: static, or at the file's level */
};

static void check_count(struct compiler *compiler, uint32_t offset, wide count) {
  if (count > MOST_ELEMENTS)
    refuse_size(compiler, offset, "elements in an array that is no parameter", MOST_ELEMENTS, "make it one");
}

/* The count leaves out a first extent that is not given. */
static void parse_shape(struct compiler *compiler, struct variable *array) {
  for (array->count = 1; take_if(compiler, "["); array->rank++) {
    const uint32_t offset = compiler->front->token.offset;
    if (array->rank == MAX_DIMENSIONS)
      refuse(compiler, offset, "an array has at most %d dimensions; merge some, as in a[n * m]", MAX_DIMENSIONS);
    if (!array->rank && take_if(compiler, "]"))
      continue;
    compiler->front->in_extent = true;
    struct node *extent = array->extents[array->rank] = parse_assignment(compiler);
    compiler->front->in_extent = false;
    if (!is_integer_constant(extent) || constant_value(extent) < 1)
      refuse(compiler, offset, "this extent must be a positive integer constant; only a parameter's may vary");
    check_count(compiler, offset, array->count * constant_value(extent));
    array->count *= (uint32_t)extent->bits;
    expect(compiler, "]");
  }
}

static uint32_t count_from(const struct variable *array, uint32_t dimension) {
  uint32_t count = 1;
  for (; dimension < array->rank; dimension++)
    count *= (uint32_t)array->extents[dimension]->bits;
  return count;
}

/* Reads the braces of the part that starts at `first`, and returns the place after its last value. */
static uint32_t parse_items(struct compiler *compiler, const struct variable *array, uint32_t dimension, uint32_t first,
                            struct item ***end) {
  const uint32_t row = count_from(array, dimension + 1);
  const uint32_t count = array->extents[dimension] ? count_from(array, dimension) : MOST_ELEMENTS;
  uint32_t place = first;
  expect(compiler, "{");
  while (!take_if(compiler, "}")) {
    if (place >= first + count)
      refuse(compiler, compiler->front->token.offset, "the array has no room for this value");
    if (next_is(compiler, "{") && dimension + 1 < array->rank && place % row == 0) {
      parse_items(compiler, array, dimension + 1, place, end);
      place += row;
    } else {
      struct item *item = **end = allocate(compiler, &compiler->kept, sizeof *item);
      *item = (struct item){place++, make_cast(compiler, array->type, parse_assignment(compiler)), NULL};
      *end = &item->next;
    }
    if (!next_is(compiler, "}"))
      expect(compiler, ",");
  }
  return place;
}

static struct item *parse_initialiser(struct compiler *compiler, struct variable *array, uint32_t offset) {
  struct item *items = NULL, **end = &items;
  const uint32_t given = take_if(compiler, "=") ? parse_items(compiler, array, 0, 0, &end) : 0;
  if (array->extents[0])
    return items;
  if (!given)
    refuse(compiler, offset, "an array needs its extent, as in 'float a[4]', or its values");
  const uint32_t rows = (given + array->count - 1) / array->count;
  array->extents[0] = make_integer(compiler, GPUPRIM_I32, rows, offset);
  array->count *= rows;
  return items;
}

static void charge(struct compiler *compiler, struct variable *array, uint32_t offset) {
  struct lang_kernel *kernel = compiler->kernel;
  const uint32_t size_bytes = array_bytes(array);
  if (array->storage == STORAGE_SHARED) {
    array->slot = compiler->front->shared_bytes;
    const uint32_t end = compiler->front->shared_bytes += size_bytes;
    if (end > MAX_SHARED_BYTES)
      refuse_size(compiler, offset, "bytes of shared memory in a nest", MAX_SHARED_BYTES, "use smaller tiles");
    kernel->shared_bytes = end > kernel->shared_bytes ? end : kernel->shared_bytes;
  }
  if (array->storage == STORAGE_LOCAL && (kernel->local_bytes += size_bytes) > MAX_LOCAL_BYTES)
    refuse_size(compiler, offset, "bytes of local arrays in a kernel", MAX_LOCAL_BYTES,
                "use shared memory, or an array parameter");
  if (array->storage == STORAGE_TABLE && (kernel->table_bytes += size_bytes) > MAX_TABLE_BYTES)
    refuse_size(compiler, offset, "bytes of constant arrays in a kernel", MAX_TABLE_BYTES, "use an array parameter");
}

struct variable *use_table(struct compiler *compiler, const struct variable *table, uint32_t offset) {
  for (struct variable *array = compiler->kernel->arrays; array; array = array->next_array)
    if (array->name == table->name)
      return array;
  struct variable *copy = make_variable(compiler, table->type, offset);
  const uint32_t number = copy->number;
  *copy = *table;
  copy->number = number;
  copy->next_array = compiler->kernel->arrays;
  charge(compiler, copy, offset);
  return compiler->kernel->arrays = copy;
}

static struct node **add_declaration(struct compiler *compiler, struct variable *variable, uint32_t offset,
                                     struct node **end) {
  *end = make_statement(compiler, NODE_DECLARE, offset, NULL);
  (*end)->variable = variable;
  return &(*end)->next;
}

static struct node **assign_items(struct compiler *compiler, struct variable *array, const struct item *items,
                                  struct node **end) {
  for (const struct item *item = items; item; item = item->next, end = &(*end)->next) {
    const uint32_t offset = item->value->offset;
    struct node *indices[MAX_DIMENSIONS];
    for (uint32_t i = 0; i < array->rank; i++)
      indices[i] =
          make_integer(compiler, GPUPRIM_I32, item->place / count_from(array, i + 1) % array->extents[i]->bits, offset);
    *end = make_assignment(compiler, make_element(compiler, array, indices, offset), item->value, offset);
  }
  return end;
}

static const char *const not_constant = "what is static or outside a function must be made of constants and operators";

static struct node **parse_array(struct compiler *compiler, const struct qualifiers *qualifiers, struct variable *array,
                                 const struct token *name, struct node **end) {
  parse_shape(compiler, array);
  name_array(compiler, array, name);
  if (qualifiers->shared && next_is(compiler, "="))
    refuse(compiler, compiler->front->token.offset,
           "what is shared starts at zero; assign it in a statement of its own");
  const struct item *items = array->rank ? parse_initialiser(compiler, array, name->offset) : NULL, *varying = items;
  while (varying && varying->value->kind == NODE_CONSTANT)
    varying = varying->next;
  if (varying && qualifiers->lasting)
    refuse(compiler, varying->value->offset, "%s", not_constant);
  if (qualifiers->constant && !qualifiers->shared && !varying) {
    array->storage = STORAGE_TABLE;
    array->items = items;
  }
  charge(compiler, array, name->offset);
  if (array->storage == STORAGE_TABLE)
    return end;
  end = add_declaration(compiler, array, name->offset, end);
  compiler->bulky = compiler->bulky ? compiler->bulky : make_statement(compiler, NODE_BLOCK, name->offset, NULL);
  return assign_items(compiler, array, items, end);
}

static struct node **parse_declarator(struct compiler *compiler, const struct qualifiers *qualifiers,
                                      const struct token *name, struct node **end) {
  struct variable *variable = make_variable(compiler, qualifiers->type, name->offset);
  variable->storage = qualifiers->shared ? STORAGE_SHARED : STORAGE_LOCAL;
  variable->incomplete = true;
  struct binding *binding = declare(compiler, name);
  binding->variable = variable;
  binding->read_only = qualifiers->constant;
  if (next_is(compiler, "("))
    refuse(compiler, name->offset, "a function is defined outside all others; move it above this one");
  if (qualifiers->shared || next_is(compiler, "[")) {
    end = parse_array(compiler, qualifiers, variable, name, end);
  } else {
    variable->initial = make_cast(compiler, qualifiers->type,
                                  take_if(compiler, "=") ? parse_assignment(compiler)
                                                         : make_integer(compiler, GPUPRIM_I32, 0, name->offset));
    if (!qualifiers->lasting) {
      end = add_declaration(compiler, variable, name->offset, end);
    } else if (variable->initial->kind == NODE_CONSTANT) {
      binding->constant = variable->initial;
      binding->variable = NULL;
    } else {
      refuse(compiler, variable->initial->offset, "%s", not_constant);
    }
  }
  variable->incomplete = false;
  return end;
}

static struct node **parse_declarators(struct compiler *compiler, const struct qualifiers *qualifiers,
                                       struct token name, struct node **end) {
  for (;; name = take_name(compiler)) {
    end = parse_declarator(compiler, qualifiers, &name, end);
    if (!take_if(compiler, ","))
      break;
  }
  expect(compiler, ";");
  return end;
}

bool next_is_declaration(const struct compiler *compiler) {
  return next_is_type(compiler) || next_is(compiler, "shared") || next_is(compiler, "static");
}

struct node **parse_declaration(struct compiler *compiler, struct node **end) {
  const uint32_t offset = compiler->front->token.offset;
  struct qualifiers qualifiers = {.shared = take_if(compiler, "shared")};
  qualifiers.lasting = !qualifiers.shared && take_if(compiler, "static");
  qualifiers.type = parse_type(compiler, &qualifiers.constant);
  if (qualifiers.shared && compiler->front->region != REGION_TEAM && compiler->front->region != REGION_UNKNOWN)
    refuse(compiler, offset, "what is shared belongs to a team; declare it in a teams loop, outside its threads loops");
  if (qualifiers.lasting && !qualifiers.constant)
    refuse(compiler, offset, "nothing lasts from one launch to the next; add const, or use an array parameter");
  return parse_declarators(compiler, &qualifiers, take_name(compiler), end);
}

static void parse_typedef(struct compiler *compiler) {
  bool constant = false;
  const gpuprim_type type = take_if(compiler, "enum") ? parse_enum(compiler) : parse_type(compiler, &constant);
  do {
    struct binding *binding = parse_new_name(compiler);
    binding->type = type;
    binding->read_only = constant;
    if (next_is(compiler, "[") || next_is(compiler, "("))
      refuse(compiler, compiler->front->token.offset, "a typedef names a scalar type; give each array its own extents");
  } while (take_if(compiler, ","));
}

bool parse_names(struct compiler *compiler) {
  if (take_if(compiler, "enum"))
    parse_enum(compiler);
  else if (take_if(compiler, "typedef"))
    parse_typedef(compiler);
  else
    return false;
  expect(compiler, ";");
  return true;
}

void parse_constants(struct compiler *compiler, gpuprim_type type, struct token name) {
  parse_declarators(compiler, &(struct qualifiers){.type = type, .constant = true, .lasting = true}, name,
                    &(struct node *){0});
}
