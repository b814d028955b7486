/* gpuprim-bench: measures gpuprim and its peers in one run, and checks every result. docs/performance.md has the
 * method. */
#include "bench/bench.h"

#include <argp.h>
#include <string.h>

enum { MOST_ROWS = 256 };
static const struct row *rows[MOST_ROWS];
static size_t row_count;

static void gather_rows(void) {
  static const struct row *const lists[] = {start_rows, scan_rows, loop_rows};
  for (size_t i = 0; i < LENGTH(lists); i++)
    for (const struct row *row = lists[i]; row->name; row++) {
      if (row_count == MOST_ROWS)
        die("there are more than %d rows", MOST_ROWS);
      rows[row_count++] = row;
    }
}

static const struct {
  const char *name;
  void (*play)(void);
} roles[] = {
    {"first-result", role_first_result},
    {"first-result-in-context", role_first_result_in_context},
};

struct choices {
  bool json, list, chosen[MOST_ROWS];
  const char *role;
};

static void choose(struct choices *choices, const char *prefix, const struct argp_state *state) {
  bool found = false;
  for (size_t i = 0; i < row_count; i++)
    if (!strncmp(rows[i]->name, prefix, strlen(prefix)))
      found = choices->chosen[i] = true;
  if (!found)
    argp_error(state, "no row starts with \"%s\"; --list shows them", prefix);
}

enum { JSON = 256, LIST, ROLE };

static error_t take(int key, char *text, struct argp_state *state) {
  struct choices *choices = state->input;
  if (key == JSON)
    choices->json = true;
  else if (key == LIST)
    choices->list = true;
  else if (key == ROLE)
    choices->role = text;
  else if (key == ARGP_KEY_ARG)
    choose(choices, text, state);
  else if (key == ARGP_KEY_NO_ARGS)
    choose(choices, "", state);
  else
    return ARGP_ERR_UNKNOWN;
  return 0;
}

int main(int argc, char **argv) {
  static const struct argp_option options[] = {{"json", JSON, NULL, 0, "Print one JSON object a line", 0},
                                               {"list", LIST, NULL, 0, "Only name the rows", 0},
                                               {"role", ROLE, "NAME", OPTION_HIDDEN, NULL, 0},
                                               {0}};
  const struct argp parser = {
      options, take, "[ROW-PREFIX...]",
      .doc = "Measures gpuprim beside its peers, on a daemon of its own. All rows but cpu/ need a GPU."};
  struct choices choices = {0};
  gather_rows();
  argp_err_exit_status = 2;
  argp_parse(&parser, argc, argv, 0, NULL, &choices);
  if (choices.role) {
    for (size_t i = 0; i < LENGTH(roles); i++)
      if (!strcmp(roles[i].name, choices.role)) {
        roles[i].play();
        return 0;
      }
    die("there is no role \"%s\"", choices.role);
  }
  if (!choices.list)
    report_begin(choices.json);
  for (size_t i = 0; i < row_count; i++)
    if (choices.chosen[i])
      choices.list ? (void)puts(rows[i]->name) : rows[i]->run(rows[i]);
  return 0;
}
