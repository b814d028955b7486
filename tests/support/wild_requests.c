#include "tests/support/wild_requests.h"

#include "proto/schema.h"
#include "proto/steps.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { BUFFERS = 6, KERNEL, FUNCTION, POOL, IDS = 16, BUFFER_BYTES = 64 << 10, WRITTEN_BYTES = 1024 };

/* The first four are the only ones that compile, and none loops for long. */
static const char *const texts[] = {
    "kernel void pick(int n, const int at[n], int out[n]) { forall (int i = 0; i < n; i++) out[i] = at[at[i]]; }",
    "int join(int a, int b) { return b ? b : a; }",
    "kernel void f(int h, const int x[h][h], int y[1]) { forall (int i = 0; i < 4; i++) reduce_sum(y[0], x[i][0]); }",
    "double half(double x) { return x / 2; }",
    "kernel void broken(",
    "a",
    "b",
    "0/a",
    "\x1b[2J\xff",
    ""};

struct chooser {
  const uint8_t *at, *end;
  /* The views of one message agree on these, unless a choice says otherwise. */
  gpuprim_type type;
  uint64_t count;
  uint32_t views;
  struct layout shape; /* or its rank is 0, and they are flat */
  struct layout layouts[LIMIT_PARAMETERS];
  gpuprim_step steps[32];
  uint8_t step_count;
};

static uint8_t take(struct chooser *from) { return from->at < from->end ? *from->at++ : 0; }

/* Sizes are small, or too large for any daemon of a test. */
static uint64_t take_number(struct chooser *from) {
  static const uint64_t edges[] = {1ULL << 31, UINT32_MAX, 1ULL << 32, 1ULL << 61, INT64_MAX, 1ULL << 63, UINT64_MAX};
  const uint8_t choice = take(from);
  if (choice < 192)
    return choice % 32;
  if (choice < 208)
    return from->count;
  return choice < 240 ? (choice - 208U) << 11 | take(from) : edges[choice % COUNT(edges)];
}

static gpuprim_type take_type(struct chooser *from) { return (gpuprim_type)(1 + take(from) % GPUPRIM_F64); }

/* Gives a quarter of the messages a shape, and the count that goes with it. */
static void take_shape(struct chooser *from) {
  const uint8_t choice = take(from);
  from->shape.rank = choice < 192 ? 0 : 1U + choice % (choice & 32 ? LAYOUT_RANK : 2U);
  for (uint32_t i = 0; i < from->shape.rank; i++)
    from->shape.shape[i] = from->shape.rank > 2 ? 1U + take(from) % 3 : take_number(from);
  from->count = from->shape.rank ? layout_count(&from->shape) : take_number(from);
}

/* Mostly those of a slice or a transpose, which the daemon takes. */
static void take_strides(struct chooser *from, wire_view *view, struct layout *layout) {
  *layout = from->shape;
  const uint32_t turn = take(from);
  uint64_t inside = 1;
  for (uint32_t i = layout->rank; i--;) {
    const uint32_t axis = (i + turn) % layout->rank;
    const uint8_t choice = take(from);
    const uint64_t stride = choice >= 224 ? take_number(from) : inside + (choice & 1);
    if (choice % 32 == 31)
      layout->shape[axis] = take_number(from);
    layout->strides[axis] = (int64_t)(choice & 2 ? -stride : stride);
    view->offset += (choice & 2) && choice < 240 ? stride * (layout->shape[axis] - 1) : 0;
    inside = stride * layout->shape[axis];
  }
  view->layout = layout;
}

static wire_view take_view(struct chooser *from) {
  const uint8_t choice = take(from);
  wire_view view = {1 + (from->views++ + choice % 16U) % (choice & 16 ? IDS : BUFFERS), from->type,
                    .count = from->count};
  if (choice & 32)
    view.type = take_type(from);
  if (choice & 64)
    view.count = take_number(from);
  if (choice & 128)
    view.offset = take_number(from);
  if (from->shape.rank && !(choice & 64))
    take_strides(from, &view, &from->layouts[from->views % LIMIT_PARAMETERS]);
  return view;
}

static wire_scalar take_scalar(struct chooser *from) {
  const uint8_t choice = take(from);
  wire_scalar scalar = {GPUPRIM_SIGNED + choice % 3, .as.u = take_number(from)};
  if (scalar.kind == GPUPRIM_FLOATING)
    scalar.as.f = (double)scalar.as.i / (choice / 3 % 8 - 3); /* infinities and NaN too */
  return scalar;
}

/* Some of the choices that follow, as they are. */
static wire_text take_bytes(struct chooser *from, uint64_t wanted) {
  const size_t left = (size_t)(from->end - from->at);
  return (wire_text){(const char *)from->at, wanted < left ? wanted : left};
}

static void fill(struct chooser *from, const struct schema *schema, void *value);

static void fill_record(struct chooser *from, const struct schema *schema, char *record) {
  for (const struct key *key = schema->keys; key->schema; key++)
    if (key->needed || take(from) >= 224)
      fill(from, key->schema, record + key->offset);
}

static void fill(struct chooser *from, const struct schema *schema, void *value) {
  switch (schema->form) {
  case FORM_U32:
    *(uint32_t *)value = (uint32_t)take_number(from);
    break;
  case FORM_U64:
  case FORM_I64:
    *(uint64_t *)value = take_number(from);
    break;
  case FORM_FLAG:
    *(bool *)value = true;
    break;
  case FORM_TEXT: {
    const uint8_t choice = take(from);
    *(wire_text *)value = choice < 240 ? text_of(texts[choice % COUNT(texts)]) : take_bytes(from, take_number(from));
    break;
  }
  case FORM_BINARY:
    *(wire_binary *)value = take_bytes(from, from->count * gpuprim_type_size(from->type));
    break;
  case FORM_WORD:
    *(uint32_t *)value = take(from) % schema->count;
    break;
  case FORM_SCALAR:
    *(wire_scalar *)value = take_scalar(from);
    break;
  case FORM_ARGUMENT:
    *(wire_argument *)value =
        take(from) & 1 ? (wire_argument){.scalar = take_scalar(from)} : (wire_argument){.view = take_view(from)};
    break;
  case FORM_TUPLE:
    *(wire_view *)value = take_view(from);
    break;
  case FORM_MAP:
    fill_record(from, schema, value);
    break;
  case FORM_LIST:
    *(uint64_t *)value = take(from) % (schema->count + 1);
    for (size_t i = 0; i < *(uint64_t *)value; i++)
      fill(from, schema->item, (char *)value + LIST_ITEMS_OFFSET + i * schema->item->size_bytes);
    break;
  }
}

/* What cannot be encoded is left out. */
static void add(struct bytes *to, struct header header, const void *body) {
  struct error ignored;
  frame_encode(to, &header, body, &ignored);
}

static void add_objects(struct bytes *to) {
  int32_t ramp[WRITTEN_BYTES / sizeof(int32_t)];
  for (uint32_t id = 1; id <= BUFFERS; id++) {
    add(to, (struct header){.kind = MESSAGE_CREATE_BUFFER},
        &(struct create_buffer_body){.id = id, BUFFER_BYTES, id < BUFFERS ? WIRE_DEVICE_MEMORY : WIRE_HOST_MEMORY});
    for (uint32_t i = 0; i < COUNT(ramp); i++)
      ramp[i] = (int32_t)(id == 1 ? i * 2654435761U : i / (id - 1));
    if (id % 2)
      add(to, (struct header){.kind = MESSAGE_WRITE},
          &(struct write_body){
              .out = {id, GPUPRIM_I32, .count = COUNT(ramp)}, {(const char *)ramp, sizeof ramp}, .more = id % 2});
  }
  add(to, (struct header){.kind = MESSAGE_CREATE_KERNEL},
      &(struct create_kernel_body){.id = KERNEL, .source = text_of(texts[0])});
  add(to, (struct header){.kind = MESSAGE_CREATE_FUNCTION},
      &(struct create_function_body){.id = FUNCTION, .source = text_of(texts[1])});
  add(to, (struct header){.kind = MESSAGE_PUBLISH},
      &(struct publish_body){.name = text_of("a"), BUFFERS, GPUPRIM_I32, {1, {COUNT(ramp)}}, .replace = true});
  add(to, (struct header){.kind = MESSAGE_CREATE_POOL}, &(struct create_pool_body){.id = POOL, BUFFER_BYTES});
}

/* Chance seldom gives a kernel the arguments that it takes. */
static void suit_kernel(struct chooser *from, wire_u32 *kernel, wire_arguments *args) {
  *kernel = KERNEL;
  from->type = GPUPRIM_I32;
  args->count = 3;
  args->items[0] = (wire_argument){.scalar = {GPUPRIM_UNSIGNED, .as.u = from->count}};
  for (size_t i = 1; i < args->count; i++)
    args->items[i] = (wire_argument){.view = take_view(from)};
}

static uint8_t add_step(struct chooser *from, unsigned code, gpuprim_type type, unsigned first, unsigned second) {
  from->steps[from->step_count] = (gpuprim_step){(uint8_t)code, (uint8_t)type, {(uint8_t)first, (uint8_t)second}};
  return from->step_count++;
}

static uint8_t add_conversion(struct chooser *from, gpuprim_type type) {
  return add_step(from, GPUPRIM_STEP_CONVERT, type, from->step_count - 1U, 0);
}

/* Of the last step and earlier ones of its type, if it takes that. */
static void add_function(struct chooser *from) {
  const uint8_t last = (uint8_t)(from->step_count - 1);
  const gpuprim_fn fn = GPUPRIM_FN_ADD + take(from) % (GPUPRIM_FN_RANDOM_NORMAL - GPUPRIM_FN_WHERE);
  const gpuprim_type type = from->steps[last].type, result = gpuprim_fn_result(fn, type);
  if (!result) {
    add_conversion(from, take_type(from));
    return;
  }
  gpuprim_step *step = &from->steps[add_step(from, fn, result, last, 0)];
  for (unsigned i = 1; i < gpuprim_fn_arity(fn); i++) {
    const uint8_t other = (uint8_t)(take(from) % (last + 1));
    step->arguments[i] =
        from->steps[other].type == type && step_rule(from->steps[other].code)->has_result ? other : last;
  }
}

static void add_output(struct chooser *from, struct evaluate_body *body, unsigned code, unsigned source,
                       gpuprim_type type, uint64_t flat_count) {
  add_step(from, code, type, source, (unsigned)body->outputs.count);
  wire_view *view = &body->outputs.items[body->outputs.count++];
  *view = take_view(from);
  *view = code == GPUPRIM_STEP_STORE ? *view : (wire_view){view->buffer, .count = flat_count};
  view->type = type;
}

static void add_ending(struct chooser *from, struct evaluate_body *body) {
  static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_I32, GPUPRIM_U64, GPUPRIM_I8};
  enum { MAP, REDUCE, ROWS, SCAN, SELECT, HISTOGRAM, FORMS };
  const unsigned form = take(from) % FORMS;
  const gpuprim_type type = form == HISTOGRAM ? GPUPRIM_U8 : form ? types[take(from) % COUNT(types)] : take_type(from);
  uint8_t value = add_conversion(from, type);
  if (form >= SELECT) {
    add_step(from, GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, add_conversion(from, GPUPRIM_BOOL), 0);
    add_output(from, body, form == SELECT ? GPUPRIM_STEP_SELECT : GPUPRIM_STEP_COUNT, value,
               form == SELECT ? type : GPUPRIM_U32, take_number(from));
    if (form == SELECT)
      add_output(from, body, GPUPRIM_STEP_STORE_KEPT, 0, GPUPRIM_I64, 1);
    return;
  }
  uint64_t lines = 1;
  if (form != MAP) {
    body->axes = take(from) % (1U << body->shape.count);
    value = add_step(from, form == SCAN ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE, type, value, take(from) % 4U);
  }
  for (uint32_t axis = 0; axis < body->shape.count; axis++)
    lines *= body->axes >> axis & 1 ? 1 : body->shape.items[axis];
  add_output(from, body, form == REDUCE ? GPUPRIM_STEP_LINE_STORE : GPUPRIM_STEP_STORE, value, type, lines);
}

/* Nor does it write steps that the daemon takes. One in eight has a wrong byte, and none runs for long. */
static void suit_expression(struct chooser *from, struct evaluate_body *body) {
  if (from->count > BUFFER_BYTES && from->count < UINT64_C(1) << 49) {
    from->shape.rank = 0;
    from->count %= BUFFER_BYTES;
  }
  *body = (struct evaluate_body){.shape = {1, {from->count}}, .scalars = {1, {take_scalar(from)}}};
  for (uint32_t axis = 0; axis < from->shape.rank; body->shape.count = ++axis)
    body->shape.items[axis] = from->shape.shape[axis];
  from->step_count = 0;
  if (take(from) & 1)
    add_step(from, GPUPRIM_STEP_SCALAR, from->type, 0, 0);
  body->inputs.count = 1U + take(from) % 3;
  for (unsigned i = 0; i < body->inputs.count; i++) {
    wire_view *view = &body->inputs.items[i];
    *view = take_view(from);
    view->type = view->buffer == BUFFERS - 1 ? GPUPRIM_I64 : view->type;
    view->buffer *= view->buffer != BUFFERS - 1;
    add_step(from, view->buffer ? GPUPRIM_STEP_INPUT : GPUPRIM_STEP_INDEX, view->type, i, 0);
  }
  for (unsigned functions = take(from) % 16U; functions--;)
    add_function(from);
  add_ending(from, body);
  if (take(from) < 48)
    body->length = (wire_view){1U + take(from) % BUFFERS, GPUPRIM_I32, take_number(from), 1, NULL};
  body->steps = (wire_binary){(const char *)from->steps, from->step_count * sizeof *from->steps};
  if (take(from) >= 224) {
    uint8_t *byte = (uint8_t *)from->steps + take(from) % body->steps.size;
    *byte = take(from);
  }
}

/* The first key, or the first values, become a function of that key and of itself or a scalar. */
static void suit_formula(struct chooser *from, struct group_by_body *body) {
  const wire_view key = body->keys.items[0];
  const uint8_t type = (uint8_t)key.type, function = GPUPRIM_FN_ADD + take(from) % 3;
  const gpuprim_step steps[] = {{GPUPRIM_STEP_INPUT, type, {0}},
                                {GPUPRIM_STEP_SCALAR, type, {0}},
                                {function, type, {take(from) & 1, take(from) & 1}},
                                {GPUPRIM_STEP_STORE, type, {2, 0}}};
  body->steps = (wire_binary){memcpy(from->steps, steps, sizeof steps), sizeof steps};
  if (take(from) >= 192) {
    uint8_t *byte = (uint8_t *)from->steps + take(from) % sizeof steps;
    *byte = take(from);
  }
  body->inputs.count = body->scalars.count = 1;
  body->inputs.items[0] = key;
  body->scalars.items[0] = (gpuprim_scalar){GPUPRIM_SIGNED, .as.i = take(from)};
  *(take(from) & 1 ? &body->keys.items[0] : &body->aggregates.items[0].in) =
      (wire_view){0, key.type, take(from) >= 240, key.count, NULL};
}

/* Nor do the many views of a group-by agree. Its outputs follow each other in one buffer. */
static void suit_group_by(struct chooser *from, struct group_by_body *body) {
  const uint64_t rows = take(from) % 128U, room = take(from) % 32U;
  wire_view out = {2, GPUPRIM_I64, 0, 1, NULL};
  *body = (struct group_by_body){.keys.count = 1U + take(from) % 2, .aggregates.count = take(from) % 4U};
  body->bins = take(from) < 64;
  body->count = body->bins ? (wire_view){0} : out;
  body->keys_out.count = body->bins ? 0 : body->keys.count;
  for (uint64_t i = 0; i < body->keys.count + body->aggregates.count; i++) {
    const wire_view in = {take(from) & 1 ? BUFFERS : 1, take_type(from), take(from) % 8U, rows, NULL};
    const gpuprim_statistic statistic = take(from) % (GPUPRIM_GROUP_VAR + 1U);
    const bool is_key = i < body->keys.count, counts = statistic == GPUPRIM_GROUP_COUNT;
    out.type = is_key || take(from) & 1 ? in.type : counts ? GPUPRIM_I64 : GPUPRIM_F64;
    out.offset = (1 + i * room) * sizeof(uint64_t) / gpuprim_type_size(out.type);
    out.count = room;
    if (is_key)
      body->keys.items[i] = in, body->keys_out.items[i] = out;
    else
      body->aggregates.items[i - body->keys.count] = (wire_aggregate){statistic, 0, counts ? (wire_view){0} : in, out};
  }
  if (take(from) < 64)
    body->where = (wire_view){BUFFERS, GPUPRIM_BOOL, take(from), rows, NULL};
  if (take(from) < 64)
    body->length = (wire_view){BUFFERS, GPUPRIM_I8, take(from), 1, NULL};
  if (take(from) < 96)
    suit_formula(from, body);
}

static void add_request(struct bytes *to, struct chooser *from, uint32_t streams) {
  enum { FLIPS = 0xf0, NO_WAIT = 8, OWN_KEYS = 4 };
  const uint8_t manner = take(from);
  const uint8_t kind = take(from);
  const bool suits_expression = kind >= 224;
  struct message message = {.header.kind = suits_expression
                                               ? MESSAGE_EVALUATE
                                               : MESSAGE_HELLO + 1 + kind % (MESSAGE_WELCOME - MESSAGE_HELLO - 1)};
  from->type = take_type(from);
  take_shape(from);
  from->views = 0;
  if (manner & OWN_KEYS)
    fill_record(from, &schema_request_header, (char *)&message.header);
  message.header.stream = manner % 4U % streams;
  if (suits_expression)
    suit_expression(from, &message.body.evaluate);
  else
    fill_record(from, &message_schemas[message.header.kind].body, (char *)&message.body);
  if (message.header.kind == MESSAGE_GROUP_BY && take(from) < 192)
    suit_group_by(from, &message.body.group_by);
  if (message.header.kind == MESSAGE_LAUNCH && take(from) < 192)
    suit_kernel(from, &message.body.launch.kernel, &message.body.launch.args);
  if (message.header.kind == MESSAGE_GET_SHAPE && take(from) < 192)
    suit_kernel(from, &message.body.get_shape.kernel, &message.body.get_shape.args);

  const size_t start = to->end + FRAME_PREFIX_BYTES;
  add(to, message.header, &message.body);
  if ((manner & FLIPS) == FLIPS && to->end > start) {
    uint8_t *byte = (uint8_t *)to->data + start + take(from) % (to->end - start);
    *byte ^= (uint8_t)(1 << take(from) % 8);
  }
  if (!(manner & NO_WAIT)) /* or what follows a failure is skipped */
    add(to, (struct header){.kind = MESSAGE_WAIT, .stream = message.header.stream}, NULL);
}

void wild_requests(struct bytes *to, const uint8_t *choices, size_t size_bytes, uint32_t streams) {
  add_objects(to);
  for (struct chooser from = {.at = choices, .end = choices + size_bytes}; from.at < from.end;)
    add_request(to, &from, streams);
}
