/* The primitives: a message becomes a `struct primitive`, by the rules of its row in proto/primitives.h. */
#include "server/check/check.h"
#include "server/check/primitive_hooks.h"

#include <inttypes.h>

/* Views go by their roles, and refusals name them by their keys. */
struct checking {
  const struct primitive_view *rules;
  struct primitive *primitive;
  struct operand *operands[ROLE_END];
  const struct use *uses[ROLE_END]; /* NULL for one that is absent */
  struct error *error;
};

#define REFUSE(...) FAIL(checking->error, GPUPRIM_INVALID, __VA_ARGS__)
#define KEY(role) (checking->rules[role].quoted_key)

static gpuprim_status check_count(const struct checking *checking, enum role role) {
  const struct primitive_view *rule = &checking->rules[role];
  const uint64_t count = checking->operands[role]->count;
  const uint64_t wanted = role == ROLE_COUNT  ? 1
                          : rule->one_per_row ? checking->primitive->settings.rows
                          : rule->count       ? checking->operands[rule->count]->count
                                              : count;
  if (rule->with && !checking->uses[rule->with] != !checking->uses[role])
    return REFUSE("%s and %s need each other", KEY(role), KEY(rule->with));
  if (rule->few && count > MOST_PLACES)
    return FAIL(checking->error, GPUPRIM_LIMIT, "%s has %" PRIu64 " elements, and the limit is %" PRIu64, KEY(role),
                count, MOST_PLACES);
  if (checking->uses[role] && count != wanted)
    return REFUSE("%s has %" PRIu64 " elements, but must have %" PRIu64, KEY(role), count, wanted);
  return GPUPRIM_OK;
}

static gpuprim_status check_rows(const struct checking *checking) {
  const uint64_t rows = checking->primitive->settings.rows;
  if (rows == 1)
    return GPUPRIM_OK;
  const bool cuts_each_row = checking->primitive->has_axes && checking->primitive->kind == PRIMITIVE_GATHER;
  if ((checking->uses[ROLE_LENGTH] && !cuts_each_row) || checking->uses[ROLE_SIDE_LENGTH])
    return REFUSE("a length and more than one row exclude each other");
  EACH_ROLE (role)
    if (role != ROLE_LENGTH && checking->operands[role]->count % rows)
      return REFUSE("%s has %" PRIu64 " elements, which do not make %" PRIu64 " equal rows", KEY(role),
                    checking->operands[role]->count, rows);
  return GPUPRIM_OK;
}

static gpuprim_status check_type(const struct checking *checking, enum role role) {
  const struct primitive_view *rule = &checking->rules[role];
  const gpuprim_type type = checking->operands[role]->type;
  if (rule->type && type != checking->operands[rule->type]->type)
    return REFUSE("%s is %s and %s is %s: the types must agree", KEY(rule->type),
                  gpuprim_type_name(checking->operands[rule->type]->type), KEY(role), gpuprim_type_name(type));
  const enum role measured = rule->indexes ? rule->indexes : rule->counts;
  if (!measured && !rule->integers)
    return GPUPRIM_OK;
  const struct format format = format_of(type);
  if (format.kind == GPUPRIM_LOGICAL || format.kind == GPUPRIM_FLOATING)
    return REFUSE("%s is %s, but must have an integer type", KEY(role), gpuprim_type_name(type));
  const uint64_t length = measured ? checking->operands[measured]->count / checking->primitive->settings.rows : 0;
  const uint64_t greatest = length - (length && rule->indexes);
  if (greatest > (format.kind == GPUPRIM_SIGNED ? format.sign - 1 : format.ones))
    return REFUSE("%s is %s, but may have to hold %" PRIu64, KEY(role), gpuprim_type_name(type), greatest);
  return GPUPRIM_OK;
}

static gpuprim_status check_overlaps(const struct checking *checking, enum role role) {
  EACH_ROLE (other)
    if (checking->uses[other] && other != role)
      TRY(check_apart(checking->uses[role], KEY(role), checking->uses[other], KEY(other),
                      checking->rules[role].replaces == other ? &checking->primitive->in_place : NULL,
                      checking->error));
  return GPUPRIM_OK;
}

static gpuprim_status check_rules(const struct checking *checking) {
  EACH_ROLE (role)
    TRY(check_count(checking, role));
  TRY(check_rows(checking));
  EACH_ROLE (role)
    if (checking->uses[role])
      TRY(check_type(checking, role));
  EACH_ROLE (role)
    if (checking->uses[role] && role_writes(role))
      TRY(check_overlaps(checking, role));
  return GPUPRIM_OK;
}

/* A view of a primitive that works along the middle of three axes. `in` comes first. */
static gpuprim_status check_axes(const struct checking *checking, struct request *request, const wire_view *view,
                                 enum role role) {
  struct primitive *primitive = checking->primitive;
  struct layout *axes = &primitive->axes[role - ROLE_IN];
  struct operand *operand = checking->operands[role];
  if (!view->layout || view->layout->rank != 3)
    return REFUSE("%s must have three axes", KEY(role));
  *axes = *view->layout;
  TRY(check_borrowed_operand(request, view, role_writes(role), KEY(role), operand, checking->error));
  operand->layout = operand->layout ? axes : NULL;
  const uint64_t *shape = axes->shape, *wanted = primitive->axes->shape;
  if (shape[0] != wanted[0] || shape[2] != wanted[2])
    return REFUSE("%s has the first and last extents %" PRIu64 " and %" PRIu64 ", but %s has %" PRIu64 " and %" PRIu64,
                  KEY(role), shape[0], shape[2], KEY(ROLE_IN), wanted[0], wanted[2]);
  if (role != ROLE_IN)
    return GPUPRIM_OK;
  uint64_t rows;
  if (primitive->settings.rows > 1)
    return REFUSE("`rows` and axes exclude each other");
  if (__builtin_mul_overflow(shape[0], shape[2], &rows) || rows > MOST_ELEMENTS)
    return FAIL(checking->error, GPUPRIM_LIMIT, "%s has more than 2^48 rows", KEY(role));
  primitive->settings.rows = rows + !rows;
  /* Nothing else would bound the time. */
  const struct use *use = checking->uses[role];
  if (checking->rules[ROLE_OUT].one_per_row && operand_bytes(operand) > use->end - use->begin)
    return REFUSE("%s repeats its elements: copy it first", KEY(role));
  return GPUPRIM_OK;
}

static gpuprim_status check_primitive(struct request *request, enum primitive_kind kind,
                                      const wire_view *const views[ROLE_END], struct primitive_settings settings,
                                      struct error *error) {
  struct operation *operation = &request->operation;
  TRY(request_reserve_uses(request, ROLE_END - 1, error));
  TRY(check_block(request, sizeof(struct primitive), error));
  operation->kind = OPERATION_PRIMITIVE;
  operation->primitive = request->block;
  settings.rows += !settings.rows;
  *operation->primitive = (struct primitive){.kind = kind, .settings = settings};

  struct checking checking = {.rules = primitive_views[kind], .primitive = operation->primitive, .error = error};
  const bool has_axes = checking.primitive->has_axes = checking.rules[ROLE_IN].axes && views[ROLE_IN]->layout;
  EACH_ROLE (role) {
    checking.operands[role] = primitive_operand(operation, role);
    if (!views[role] || !views[role]->type)
      continue;
    checking.uses[role] = &request->uses[request->use_count];
    const char *key = checking.rules[role].quoted_key;
    TRY(checking.rules[role].bounds ? check_length(request, views[role], key, checking.operands[role], error)
        : has_axes                  ? check_axes(&checking, request, views[role], role)
                   : check_view(request, views[role], role_writes(role), key, checking.operands[role], error));
  }
  if (primitive_hooks[kind])
    TRY(primitive_hooks[kind](operation, error));
  TRY(check_rules(&checking));
  return check_plan(request, error);
}

#define TAKE_NEEDED(type, key, role, ...) views[ROLE_##role] = &body->key;
#define TAKE_OPTIONAL TAKE_NEEDED
#define TAKE_SETTING(type, key, help) settings.key = body->key;
#define DEFINE_CHECKER(NAME, name, version)                                                                            \
  gpuprim_status check_##name(struct request *request, const struct message *message, struct error *error) {           \
    if (PRIMITIVE_##NAME == PRIMITIVE_CONVERT && !conversion_is_flat(&message->body.convert))                          \
      return check_strided_conversion(request, &message->body.convert, error);                                         \
    const struct name##_body *body = &message->body.name;                                                              \
    const wire_view *views[ROLE_END] = {0};                                                                            \
    struct primitive_settings settings = {0};                                                                          \
    NAME##_KEYS(BY_NEED, TAKE) return check_primitive(request, PRIMITIVE_##NAME, views, settings, error);              \
  }

PRIMITIVES(DEFINE_CHECKER)
