/* A primitive's command line. */
#include "client/cli/commands/command.h"
#include "client/cli/commands/primitive_job.h"
#include "client/cli/common/message.h"
#include "client/cli/common/number.h"

enum { MOST_SETTINGS = 8, DOC_BYTES = 1024 };
enum { KEY_OUT = 'o', KEY_TYPE = 0x100, KEY_OUT_TYPE, KEY_OF_ROLE, KEY_OF_SETTING = KEY_OF_ROLE + ROLE_END };

struct setting {
  const char *key, *help; /* without help there is no option */
  enum { AS_flag, AS_u64, AS_op, AS_join_kind, AS_scalar } form;
  size_t offset;
};

#define SETTING_NEEDED(...)
#define SETTING_OPTIONAL(...)
#define SETTING_SETTING(type, key, help) {#key, help, AS_##type, offsetof(struct primitive_settings, key)},
#define SETTINGS_ROW(NAME, name, version) {NAME##_KEYS(BY_NEED, SETTING){0}},
static const struct setting settings[PRIMITIVE_KINDS][MOST_SETTINGS] = {PRIMITIVES(SETTINGS_ROW)};

#define COMMAND_ROW(NAME, name, version) {.summary = NAME##_COMMAND},
const struct primitive_command primitive_commands[PRIMITIVE_KINDS] = {PRIMITIVES(COMMAND_ROW)};

/* Their number comes from the file. */
static bool is_rows(const struct setting *setting) {
  return setting->offset == offsetof(struct primitive_settings, rows);
}

uint64_t parse_count(const struct argp_state *state, const char *option, const char *text) {
  uint32_t count;
  if (!number_is_integer(text, strlen(text)) || number_parse(text, GPUPRIM_U32, &count) != NUMBER_OK)
    USAGE_ERROR(state, "--%s is '%s', but must be a whole number from 0 to %u", option, text, UINT32_MAX);
  return count;
}

static void take_setting(const struct argp_state *state, const struct setting *setting, const char *text) {
  struct job *job = state->input;
  void *to = (char *)&job->settings + setting->offset;
  if (is_rows(setting))
    job->by_rows = true;
  else if (setting->form == AS_flag)
    *(bool *)to = true;
  else if (setting->form == AS_u64)
    *(uint64_t *)to = parse_count(state, setting->key, text);
  else if (setting->form == AS_op)
    *(gpuprim_op *)to = parse_op(state, text);
  else if (setting->form == AS_join_kind)
    *(gpuprim_join_kind *)to = parse_join_kind(state, text);
  else if (!number_parse_unrounded(setting->key, text, GPUPRIM_F64, to))
    exit_with_usage(state);
}

static bool is_standard(const char *path) { return path && !strcmp(path, "-"); }

static void check_together(const struct argp_state *state, const struct job *job) {
  const char *const *paths = job->paths;
  EACH_ROLE (role) {
    const struct primitive_view *view = &job->rules[role];
    if (view->help && view->needed && !paths[role])
      USAGE_ERROR(state, "give --%s", option_name(view));
    if (view->with && !paths[role] != !paths[view->with])
      USAGE_ERROR(state, "--%s and --%s need each other", option_name(view), option_name(&job->rules[view->with]));
  }
  if (is_standard(paths[ROLE_OUT]) && is_standard(paths[ROLE_SIDE_OUT]))
    USAGE_ERROR(state, "only one result can go to standard output: give -o, or --%s a file",
                option_name(&job->rules[ROLE_SIDE_OUT]));
  if (is_standard(paths[ROLE_IN]) + is_standard(paths[ROLE_SIDE]) + is_standard(job->into_path) > 1)
    USAGE_ERROR(state, "only one file can be standard input");
}

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct job *job = state->input;
  if (key == ARGP_KEY_INIT) {
    if (primitive_hooks[job->kind].options)
      state->child_inputs[0] = job;
  } else if (key == ARGP_KEY_ARG && state->arg_num)
    USAGE_ERROR(state, "there is only one input; to write to '%s', put -o before it", value);
  else if (key == ARGP_KEY_ARG || key == KEY_OUT)
    job->paths[key == KEY_OUT ? ROLE_OUT : ROLE_IN] = value;
  else if (key == ARGP_KEY_END)
    check_together(state, job);
  else if (key == KEY_TYPE || key == KEY_OUT_TYPE)
    *(key == KEY_TYPE ? &job->in_type : &job->out_type) = parse_type(state, value);
  else if (key >= KEY_OF_ROLE && key < KEY_OF_SETTING)
    job->paths[key - KEY_OF_ROLE] = value;
  else if (key >= KEY_OF_SETTING && key < KEY_OF_SETTING + MOST_SETTINGS)
    take_setting(state, &settings[job->kind][key - KEY_OF_SETTING], value);
  else
    return ARGP_ERR_UNKNOWN;
  return 0;
}

void job_parse(struct job *job, int argc, char **argv) {
  static const char *const arguments[] = {
      [AS_u64] = "N", [AS_op] = "OP", [AS_join_kind] = "KIND", [AS_scalar] = "NUMBER"};
  struct argp_option options[3 + ROLE_END + MOST_SETTINGS] = {
      {"output", KEY_OUT, "OUT", 0, "Write to this file, not to standard output", 0},
      {"type", KEY_TYPE, "TYPE", 0, "The type of IN, if it is text or raw:" NAMES_IN(GPUPRIM_TYPES), 0}};
  struct argp_option *next = options + 2;
  if (!job->rules[ROLE_OUT].type && job->kind != PRIMITIVE_ISIN)
    *next++ = (struct argp_option){"out-type", KEY_OUT_TYPE, "TYPE", .doc = "The type of the output"};
  EACH_ROLE (role)
    if (job->rules[role].help)
      *next++ = (struct argp_option){option_name(&job->rules[role]), KEY_OF_ROLE + (int)role, "FILE",
                                     .doc = job->rules[role].help};
  for (int i = 0; i < MOST_SETTINGS; i++) {
    const struct setting *setting = &settings[job->kind][i];
    if (setting->help)
      *next++ = (struct argp_option){setting->key, KEY_OF_SETTING + i,
                                     is_rows(setting) ? NULL : arguments[setting->form], .doc = setting->help};
  }
  char doc[DOC_BYTES];
  snprintf(doc, sizeof doc,
           "%s\vFiles are as for 'gpuprim scan'. No IN, or -, is text or .npy on standard input.\n\nExample: %s",
           primitive_commands[job->kind].purpose, primitive_commands[job->kind].example);
  const struct argp_child children[] = {{.argp = primitive_hooks[job->kind].options}, {0}};
  const struct argp parser = {options, parse_option, "[IN]", doc, .children = children};
  job->paths[ROLE_IN] = job->paths[ROLE_OUT] = "-";
  command_parse(parser, 0, argc, argv, job, job->connection);
}
