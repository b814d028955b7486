/* gpuprim-bench: measures gpuprim and its peers in one run, and checks every result.
 * docs/internals/benchmark.md has the method. */
#include "bench/bench.h"

#include <argp.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 256, DEFAULT_TIMEOUT_S = 60 };

bool rehearsing;

/* In the order in which they run. The crowds of the small rows stay to the end, with all their contexts. */
static const struct {
  const char *topic;
  const struct row *rows;
} lists[] = {
    {"start", start_rows},      {"scans", scan_rows},
    {"scans", cpu_scan_rows},   {"loops", loop_rows},
    {"loops", index_list_rows}, {"toolbox", toolbox_rows},
    {"toolbox", stride_rows},   {"expressions", expression_rows},
    {"operations", group_rows}, {"batching", host_rows},
    {"batching", small_rows},   {"expressions", small_expression_rows},
};

static const struct {
  const char *name;
  void (*play)(void);
} roles[] = {
    {"first-result", role_first_result},
    {"first-result-in-context", role_first_result_in_context},
    {"first-result-under-mps", role_first_result_under_mps},
    {"member", role_member},
};

struct choices {
  bool json, list, narrowed;
  unsigned timeout_s;
  const char *role;
  struct entry {
    const struct row *row;
    const char *topic;
    bool chosen;
  } entries[MOST_ROWS];
  size_t count;
};

static void gather_rows(struct choices *choices) {
  for (size_t i = 0; i < LENGTH(lists); i++)
    for (const struct row *row = lists[i].rows; row->name; row++) {
      if (choices->count == MOST_ROWS)
        die("there are more than %d rows", MOST_ROWS);
      choices->entries[choices->count++] = (struct entry){row, lists[i].topic, false};
    }
}

static void choose(const struct argp_state *state, const char *text, bool by_topic) {
  struct choices *choices = state->input;
  bool found = false;
  for (struct entry *entry = choices->entries; entry < choices->entries + choices->count; entry++)
    if (by_topic ? !strcmp(entry->topic, text) : !strncmp(entry->row->name, text, strlen(text)))
      found = choices->narrowed = entry->chosen = true;
  if (!found)
    argp_error(state, "no row %s \"%s\"; --list shows them", by_topic ? "has the topic" : "starts with", text);
}

static unsigned seconds(const struct argp_state *state, const char *text) {
  char *end;
  const long value = strtol(text, &end, 10);
  if (*end || value < 1 || value > 86400)
    argp_error(state, "--timeout must be a whole number from 1 to 86400, not \"%s\"", text);
  return (unsigned)value;
}

enum { JSON = 256, LIST, TOPIC, TIMEOUT, REHEARSE, ROLE };

static error_t take(int key, char *text, struct argp_state *state) {
  struct choices *choices = state->input;
  if (key == JSON)
    choices->json = true;
  else if (key == LIST)
    choices->list = true;
  else if (key == TIMEOUT)
    choices->timeout_s = seconds(state, text);
  else if (key == REHEARSE)
    rehearsing = true;
  else if (key == ROLE)
    choices->role = text;
  else if (key == TOPIC || key == ARGP_KEY_ARG)
    choose(state, text, key == TOPIC);
  else
    return ARGP_ERR_UNKNOWN;
  return 0;
}

static int play(const char *role) {
  for (size_t i = 0; i < LENGTH(roles); i++)
    if (!strcmp(roles[i].name, role)) {
      roles[i].play();
      return 0;
    }
  die("there is no role \"%s\"", role);
}

int main(int argc, char **argv) {
  static const struct argp_option options[] = {
      {"json", JSON, NULL, 0, "Print one JSON object a line", 0},
      {"list", LIST, NULL, 0, "Only name the rows and their topics", 0},
      {"topic", TOPIC, "start|scans|loops|toolbox|expressions|operations|batching", 0, "Add the rows of a topic", 0},
      {"timeout", TIMEOUT, "SECONDS", 0, "Give up on a row after this long (default 60)", 0},
      {"rehearse", REHEARSE, NULL, 0, "Run only gpuprim's side, small and on the CPU, to test the benchmark", 0},
      {"role", ROLE, "NAME", OPTION_HIDDEN, NULL, 0},
      {0}};
  const struct argp parser = {options, take, "[ROW-PREFIX...]",
                              .doc = "Measures gpuprim beside its peers, on a daemon of its own. All rows but cpu/ "
                                     "need a GPU. A row that fails does not stop the others."};
  static struct choices choices = {.timeout_s = DEFAULT_TIMEOUT_S};
  gather_rows(&choices);
  argp_err_exit_status = 2;
  argp_parse(&parser, argc, argv, 0, NULL, &choices);
  if (choices.role)
    return play(choices.role);

  const struct row *rows[MOST_ROWS];
  size_t count = 0;
  for (const struct entry *entry = choices.entries; entry < choices.entries + choices.count; entry++)
    if (entry->chosen || !choices.narrowed) {
      rows[count++] = entry->row;
      if (choices.list)
        printf("%-28s %s\n", entry->row->name, entry->topic);
    }
  if (choices.list)
    return 0;
  report_begin(choices.json);
  return supervise(rows, count, choices.timeout_s);
}
