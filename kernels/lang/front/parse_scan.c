/* scan_sum(n, a) becomes threads nests, so it is checked, proved and searched for races like any others, and its order
 * depends on no team. For each width w, a power of two below the extent N:
 *
 *   barrier();
 *   threads (int k = w; k < N; k++)
 *     if (k & w && k < n)
 *       a[k] += a[k / w * w - 1];
 *
 * After it, each aligned run of 2 w elements holds its own prefix sums. <gpuprim/kernel.h> adds in the same order. */
#include "kernels/lang/front/front.h"

struct scan {
  struct compiler *compiler;
  uint32_t offset;
  struct variable *array, *count, *picks[MAX_DIMENSIONS];
};

static struct node *use(const struct scan *scan, struct variable *variable) {
  return make_use(scan->compiler, variable, scan->offset);
}

static struct node *constant(const struct scan *scan, uint32_t value) {
  return make_integer(scan->compiler, GPUPRIM_I32, value, scan->offset);
}

static struct node *apply(const struct scan *scan, enum operation_code operation, struct node *left,
                          struct node *right) {
  return make_binary(scan->compiler, operation, left, right, scan->offset);
}

static struct node *element(const struct scan *scan, struct node *index) {
  struct node *indices[MAX_DIMENSIONS] = {0};
  for (uint32_t i = 0; i < scan->array->rank; i++)
    indices[i] = scan->picks[i] ? use(scan, scan->picks[i]) : index;
  return make_element(scan->compiler, scan->array, indices, scan->offset);
}

static struct node *only_if(const struct scan *scan, struct node *condition, struct node *statement) {
  condition = make_cast(scan->compiler, GPUPRIM_BOOL, condition);
  return make_node(scan->compiler, NODE_IF, GPUPRIM_NO_TYPE, scan->offset, condition, statement, NULL);
}

static struct node *make_round(const struct scan *scan, uint32_t width, uint32_t extent) {
  struct compiler *compiler = scan->compiler;
  struct variable *k = make_declaration(compiler, constant(scan, width))->variable;
  struct node *test = make_cast(compiler, GPUPRIM_BOOL, apply(scan, LESS, use(scan, k), constant(scan, extent)));
  struct node *step = make_update(compiler, ADD, use(scan, k), constant(scan, 1), scan->offset);
  struct node *run =
      apply(scan, MULTIPLY, apply(scan, DIVIDE, use(scan, k), constant(scan, width)), constant(scan, width));
  struct node *before = element(scan, apply(scan, SUBTRACT, run, constant(scan, 1)));
  struct node *takes = apply(scan, LOGICAL_AND, apply(scan, BIT_AND, use(scan, k), constant(scan, width)),
                             apply(scan, LESS, use(scan, k), use(scan, scan->count)));
  struct node *body =
      only_if(scan, takes, make_update(compiler, ADD, element(scan, use(scan, k)), before, scan->offset));
  struct node *loop = make_node(compiler, NODE_PARALLEL, GPUPRIM_NO_TYPE, scan->offset, test, body, step);
  loop->counter = find_counter(compiler, k, loop);
  loop->counter->region = REGION_THREADS;
  k->level++;
  return loop;
}

static struct node **add(struct node **end, struct node *statement) {
  *end = statement;
  return &statement->next;
}

struct node *parse_scan(struct compiler *compiler, uint32_t offset) {
  if (!in_team(compiler))
    refuse(compiler, offset, "a whole team does a scan_sum; put it in a teams loop, between two threads loops");
  expect(compiler, "(");
  struct node *count = make_declaration(compiler, make_cast(compiler, GPUPRIM_I64, parse_assignment(compiler)));
  expect(compiler, ",");
  struct node *row = parse_argument(compiler, 1), **end = &count->next;
  expect(compiler, ")");
  expect(compiler, ";");
  struct scan scan = {compiler, offset, row->variable, count->variable, {0}};
  struct node *block = make_statement(compiler, NODE_BLOCK, offset, count);
  /* A helper's definition does not know what it will be given. */
  const bool stands_in = compiler->front->region == REGION_UNKNOWN && scan.array->storage == STORAGE_PARAMETER;
  if (row->read_only || (scan.array->storage != STORAGE_SHARED && !stands_in))
    refuse(compiler, row->offset, "scan_sum needs a shared array that is not const, or a row of one");
  const uint32_t last = scan.array->rank - 1, extent = stands_in ? 1 : (uint32_t)scan.array->extents[last]->bits;
  for (uint32_t i = 0; i < last; i++) {
    struct node *pick = make_declaration(compiler, row->operands[i]);
    scan.picks[i] = pick->variable;
    end = add(end, pick);
  }
  /* A count that is too great fails here. */
  struct node *past = element(&scan, apply(&scan, SUBTRACT, use(&scan, scan.count), constant(&scan, 1)));
  end = add(end, only_if(&scan, apply(&scan, GREATER, use(&scan, scan.count), constant(&scan, extent)), past));
  for (uint32_t width = 1; width < extent; width *= 2) {
    end = add(end, make_statement(compiler, NODE_BARRIER, offset, NULL));
    end = add(end, make_round(&scan, width, extent));
  }
  add(end, make_statement(compiler, NODE_BARRIER, offset, NULL));
  return block;
}
