#include <gpuprim/types.h>

#define NAME(enumerator, name) [GPUPRIM_##enumerator] = (name),
#define TYPE(enumerator, name, size, class) [GPUPRIM_##enumerator] = {name, size, GPUPRIM_##class},
#define STATUS(enumerator, name, text) [GPUPRIM_##enumerator] = {name, text},
#define HOLDS(table, index) ((size_t)(index) < sizeof(table) / sizeof *(table))

static const struct {
  const char *name;
  size_t size;
  gpuprim_class class;
} types[] = {GPUPRIM_TYPES(TYPE)};
static const struct { const char *name, *text; } statuses[] = {GPUPRIM_STATUSES(STATUS)};
static const char *const ops[] = {GPUPRIM_OPS(NAME)};
static const char *const transforms[] = {GPUPRIM_TRANSFORMS(NAME)};
static const char *const policies[] = {GPUPRIM_POLICIES(NAME)};
static const char *const codes[] = {GPUPRIM_CODES(NAME)};
static const char *const determinisms[] = {GPUPRIM_DETERMINISMS(NAME)};

const char *gpuprim_type_name(gpuprim_type type) { return HOLDS(types, type) ? types[type].name : NULL; }
size_t gpuprim_type_size(gpuprim_type type) { return HOLDS(types, type) ? types[type].size : 0; }
gpuprim_class gpuprim_type_class(gpuprim_type type) {
  return HOLDS(types, type) ? types[type].class : GPUPRIM_NO_CLASS;
}
const char *gpuprim_op_name(gpuprim_op op) { return HOLDS(ops, op) ? ops[op] : NULL; }
const char *gpuprim_status_name(gpuprim_status status) {
  return HOLDS(statuses, status) ? statuses[status].name : NULL;
}
const char *gpuprim_status_text(gpuprim_status status) {
  return HOLDS(statuses, status) ? statuses[status].text : NULL;
}

const char *gpuprim_determinism_name(gpuprim_determinism determinism) {
  return HOLDS(determinisms, determinism) ? determinisms[determinism] : NULL;
}

const char *gpuprim_transform_name(gpuprim_transform transform) {
  return HOLDS(transforms, transform) ? transforms[transform] : NULL;
}

const char *gpuprim_policy_name(gpuprim_policy policy) { return HOLDS(policies, policy) ? policies[policy] : NULL; }
const char *gpuprim_code_name(gpuprim_code code) { return HOLDS(codes, code) ? codes[code] : NULL; }
