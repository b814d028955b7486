/* Which kernels are refused for a race, and which are not. */
#include "kernels/lang/lang.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(lang_races, .timeout = 60);

#define EACH "forall (int i = 0; i < n; i++) "
#define REST "forall (int i = 1; i < n - 1; i++) "
#define GRID "forall (int y = 0; y < n; y++) forall (int x = 0; x < w; x++) "
#define INTERIOR "forall (int y = 1; y < n - 1; y++) forall (int x = 1; x < w - 1; x++) "
#define TEAMS "teams (int t = 0; t < n; t++) "
#define THREADS "threads (int j = 0; j < 64; j++) "
#define SQUARE "threads (int y = 0; y < 32; y++) threads (int x = 0; x < 32; x++) "

/* The body starts on line 5. */
static struct error compile(const char *body) {
  char *source = NULL;
  cr_assert(asprintf(&source,
                     "static void add(float to[], int at, float v) { to[at] += v; }\n"
                     "static int half(int i) { if (i < 0) return 0; return i / 2; }\n"
                     "kernel void f(int n, int w, int k, bool on, float c, const int key[n], const float v[n],\n"
                     "              float a[4 * n], float m[n][w], float s[32], int flag[1]) {\n%s\n}",
                     body) > 0);
  struct lang_kernel *kernel = NULL;
  struct error error = {0};
  lang_compile(source, strlen(source), NULL, "k.c", &kernel, &error);
  lang_free(kernel);
  free(source);
  return error;
}

static void expect_refused(const char *const *bodies, size_t count, const char *words) {
  for (size_t i = 0; i < count; i++) {
    const struct error error = compile(bodies[i]);
    cr_expect(error.status == GPUPRIM_COMPILE_ERROR && strstr(error.message, "this is a race") &&
                  strstr(error.message, words),
              "%s\n%s", bodies[i], error.message);
  }
}

static void expect_compiled(const char *const *bodies, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const struct error error = compile(bodies[i]);
    cr_expect_eq(error.status, GPUPRIM_OK, "%s\n%s", bodies[i], error.message);
  }
}

#define STEPS "for (int t = 0; t < k; t++) "

Test(lang_races, nests_under_loops_and_conditions_are_searched_like_others) {
  static const char *const racing[] = {
      STEPS REST "a[i] = a[i - 1] + a[i + 1];",
      STEPS REST "m[i][t % 2] = m[i - 1][t % 2];",
      STEPS "if (t > 0) " EACH "s[t % 2] += v[i];",
      "while (s[0] < 1) { s[0] = 0; " EACH "s[0] += v[i]; }",
      STEPS "{ " EACH "a[i] = 0; }" EACH "s[0] = i;",
      "if (flag[0]) " EACH "a[i] = 0; else " EACH "s[0] = i;",
      EACH "switch (i % 3) { case 1: s[0] = i; }",
      EACH "{ atomic_exch(s[0], 1); a[i] = s[0]; }",
      TEAMS "{ shared int p[64]; scan_sum(64, p); " THREADS "p[j] = 1; " THREADS "a[t] = p[63 - j] * 0; }",
  };
  static const char *const sound[] = {
      STEPS REST "m[i][1 - t % 2] = m[i - 1][t % 2];",
      "int old = 0; " STEPS "{ " REST "m[i][1 - old] = m[i - 1][old]; old = 1 - old; }",
      STEPS "forall (int i = t + 1; i < n; i++) a[i] -= a[t];",
      "int from = 0; if (flag[0]) { from = 1; " EACH "a[i] = 0; } " REST "m[i][from] = m[i - 1][1];",
      "if (n < 0) " EACH "s[0] = i;",
      EACH "switch (i) { case 1: s[0] = 1; break; case 2: s[1] = 2; }",
      EACH "a[atomic_add(flag[0], 1)] = v[i];",
      TEAMS "{ shared int p[64]; " THREADS "p[j] = 1; scan_sum(64, p); " THREADS "m[t][j] = p[63 - j]; }",
  };
  expect_refused(racing, COUNT(racing), "");
  expect_compiled(sound, COUNT(sound));
}

Test(lang_races, an_update_that_iterations_share_is_refused_and_names_reduce_sum) {
  static const char *const bodies[] = {
      EACH "s[0] += v[i];",
      EACH "s[0] = s[0] + v[i];",
      EACH "flag[0]++;",
      EACH "a[k] *= v[i];",
      EACH "a[n / 2] = fmaxf(a[n / 2], v[i]);",
      EACH "s[i % 16] += v[i];",
      EACH "a[i / w] += v[i];",
      EACH "a[half(i)] += v[i];",
      EACH "add(s, 3, v[i]);",
      EACH "if (i % 2) s[0] += v[i];",
      EACH "if (i > n / 2) s[0] += v[i];",
      EACH "if (on) s[0] += v[i];",
      EACH "{ if (i < 3) continue; int at = 1; at++; s[at] += v[i]; }",
      EACH "{ float sum = 0; for (int j = 0; j < key[i]; j++) sum += v[j]; s[0] += sum; }",
      EACH "for (int j = 0; j < w; j++) a[j] += m[i][j];",
      EACH "for (int j = 0; j < w; j++) a[i + j] += v[i];",
      "if (n == 0) return; s[0] = 0;" EACH "s[0] += v[i];",
      "forall (int i = k; i < n; i += 2) s[0] += v[i];",
      "forall (int i = 0; i < 2; i++) s[0] += v[i];",
      GRID "a[y] += m[y][x];",
      GRID "a[x] += m[y][x];",
      GRID "a[y + x] += m[y][x];",
      GRID "add(m[y], 0, v[x]);",
      TEAMS "s[0] += v[t];",
      TEAMS THREADS "a[j] += m[t][j];",
      TEAMS THREADS "a[t] += m[t][j];",
      TEAMS "{ shared float sum; " THREADS "sum += m[t][j]; barrier(); a[t] = sum; }",
      TEAMS "{ shared float rows[32]; " SQUARE "rows[y] += v[x]; }",
  };
  expect_refused(bodies, COUNT(bodies), "reduce_sum(element, value)");
}

Test(lang_races, different_stores_to_one_element_are_refused) {
  static const char *const bodies[] = {
      EACH "s[0] = v[i];",
      EACH "flag[0] = i;",
      EACH "a[i / 2] = v[i];",
      EACH "a[i & ~1] = i;",
      EACH "{ a[i] = 1; a[i + 1] = 2; }",
      EACH "{ if (i == 0) s[0] = 1; if (i == n - 1) s[0] = 2; }",
      EACH "{ atomic_add(s[0], v[i]); if (i == 0) s[0] = 0; }",
      "forall (int i = 0; i < key[0]; i++) s[0] = v[i];",
      GRID "a[y] = m[y][x];",
      TEAMS "s[0] = t;",
      TEAMS THREADS "if (j == 0) s[0] = v[t];",
      TEAMS "{ shared float last; " THREADS "last = v[j]; }",
  };
  expect_refused(bodies, COUNT(bodies), "give each its own element");
}

Test(lang_races, a_dependence_between_iterations_is_refused) {
  static const char *const bodies[] = {
      REST "a[i] = a[i - 1] + 1;",
      EACH "a[i] = a[i - 1] + 1;",
      EACH "a[i] = i ? a[i - 1] + v[i] : 0;",
      EACH "a[i] = a[i + 1];",
      EACH "a[i + 100] += a[i];",
      EACH "a[k + i + 1] = a[k + i];",
      EACH "a[2 * i] = a[i];",
      EACH "a[i] = a[n - 1 - i];",
      EACH "a[i] /= a[0];",
      EACH "a[i] /= a[n - 1];",
      EACH "{ a[i] = v[i]; m[i][0] = a[i + 1]; }",
      INTERIOR "m[y][x] = (m[y - 1][x] + m[y + 1][x] + m[y][x - 1] + m[y][x + 1]) / 4;",
      INTERIOR "a[y * w + x] = a[(y - 1) * w + x - 1];",
      GRID "if (y > 1 && x > 1 && y < n - 2) m[y][x] = m[y - 2][x];",
      GRID "m[y][x] = m[x][y];",
      TEAMS "a[t + 1] = a[t];",
      TEAMS "{ shared float row[65]; " THREADS "row[j + 1] += row[j]; }",
  };
  expect_refused(bodies, COUNT(bodies), "a second array");
}

Test(lang_races, a_missing_barrier_is_refused) {
  static const char *const bodies[] = {
      TEAMS "{ shared float row[64]; " THREADS "row[j] = m[t][j]; " THREADS "m[t][j] = row[63 - j]; }",
      TEAMS "{ shared float tile[32][33]; " SQUARE "tile[y][x] = v[x]; " SQUARE
            "if (y < n && x < w) a[t * 1024 + y * 32 + x] = tile[x][y]; }",
      TEAMS "{ shared float row[64]; for (int d = 32; d > 0; d /= 2) " THREADS "if (j < d) row[j] += row[j + d]; }",
      TEAMS "{ shared float row[64]; for (int r = 0; r < w; r++) { " THREADS "row[j] = v[r + j]; barrier(); " THREADS
            "m[t][j] += row[j ^ 1]; } }",
      TEAMS "{ " THREADS "m[t][j] = v[j]; " THREADS "a[64 * t + j] = m[t][0]; }",
  };
  expect_refused(bodies, COUNT(bodies), "put barrier() between");
}

Test(lang_races, the_refusal_points_at_the_read_and_names_the_lines_of_the_loop_and_the_store) {
  cr_expect_str_eq(compile(REST "{\nfloat left = a[i - 1];\na[i] = left; }").message,
                   "k.c:6:14: this is a race: one iteration of the loop on line 5 reads an element of 'a' here that "
                   "another writes on line 7; write the results to a second array, or if each needs the one before, "
                   "use a scan or a plain for\nfloat left = a[i - 1];\n             ^");
}

Test(lang_races, a_nest_that_has_no_race_compiles) {
  static const char *const bodies[] = {
      EACH "if (i == 0) a[0] = v[i];",
      EACH "if (i == n - 1) s[0] += v[i];",
      EACH "{ if (i != 3) continue; s[0] += v[i]; }",
      EACH "a[2 * i] = a[2 * i + 1];",
      EACH "a[i] = a[i + n];",
      EACH "if (i % 2 == 0) a[i / 2] = v[i];",
      EACH "if (i % w == 0) a[i / w] = v[i];",
      EACH "m[i / w][i % w] += v[i];",
      EACH "{ int at = 0; at += i; a[at] += 1; }",
      EACH "{ int at = 0; for (int j = 0; j < i; j++) at++; a[at] += 1; }",
      EACH "{ int at = 0; while (1) { if (at == i) break; at++; } a[at] += 1; }",
      EACH "for (int j = 1; j < w; j++) m[i][j] += m[i][j - 1];",
      EACH "{ const int j = i ^ k; if (j > i) { float held = a[i]; a[i] = a[j]; a[j] = held; } }",
      EACH "{ a[i] = 0; forall (int j = 0; j < w; j++) a[i] += m[i][j]; }",
      EACH "{ atomic_add(s[0], v[i]); atomic_max(s[1], v[i]); reduce_sum(s[2], v[i]); }",
      EACH "a[i] = v[i];" REST "m[i][0] = a[i - 1];",
      "forall (int i = 0; i < n / 2; i++) { float held = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = held; }",
      "forall (int i = 1; i < n; i += 2) a[i] += a[i - 1];",
      "forall (int i = 1; i < n; i++) a[i] /= a[0];",
      "forall (int i = 0; i < 16; i++) s[i] = s[i + 16];",
      "forall (int i = 0; i < 1; i++) s[0] += v[i];",
      "forall (int i = k; i <= k; i++) s[0] += v[i];",
      "forall (int i = 0; i < (n < 1 ? n : 1); i++) s[0] += v[i];",
      "forall (int i = 0; i < n; i += n) s[0] += v[i];",
      "if (n > 1) return;" EACH "s[0] += v[i];",
      INTERIOR "if ((x + y) % 2 == k % 2) m[y][x] = m[y - 1][x] + m[y + 1][x] + m[y][x - 1] + m[y][x + 1];",
      GRID "if (x == 0) a[y] += m[y][x];",
      GRID "if (x < y) { float held = m[y][x]; m[y][x] = m[x][y]; m[x][y] = held; }",
      GRID "a[y * w + x] += 1;",
      TEAMS "{ shared float sum; sum = v[t]; sum += 1; " THREADS "m[t][j] = sum; sum = 0; }",
      TEAMS "{ shared float row[64]; " THREADS "row[j] = v[j]; " THREADS "m[t][j] = row[j]; }",
      TEAMS "{ shared float row[64]; " THREADS "row[j] = v[j]; a[t] = 1; " THREADS "m[t][j] = row[63 - j]; }",
      TEAMS "{ shared float row[64]; " THREADS "row[j] = v[j]; if (key[t]) barrier(); " THREADS
            "m[t][j] = row[63 - j]; }",
      TEAMS "{ shared float row[64]; for (int d = 32; d > 0; d /= 2) { " THREADS
            "if (j < d) row[j] += row[j + d]; barrier(); } }",
      TEAMS "{ shared float sum; " THREADS "reduce_sum(sum, v[j]); " THREADS "m[t][j] = sum; }",
  };
  expect_compiled(bodies, COUNT(bodies));
}

Test(lang_races, iterations_may_all_store_one_value) {
  static const char *const bodies[] = {
      EACH "if (v[i] < 0) flag[0] = 1;", EACH "flag[0] = 1;", EACH "s[0] = 2 * c;",
      EACH "a[i / 2] = 0.5f;",           GRID "a[y] = v[y];", TEAMS THREADS "flag[0] = n;",
  };
  expect_compiled(bodies, COUNT(bodies));
}

Test(lang_races, what_is_a_race_only_for_some_arguments_or_data_compiles) {
  static const char *const bodies[] = {
      EACH "a[i * k] = v[i];",
      EACH "a[i] = a[i + k];",
      EACH "a[i & k] = v[i];",
      EACH "a[i * w / k] = v[i];",
      EACH "s[i] = s[i + 16];",
      EACH "a[key[i]] = v[i];",
      EACH "if (key[i] == k) flag[0] = i;",
      EACH "{ if (key[i] != k) continue; flag[0] = i; }",
      EACH "{ int at = 0; if (v[i] > 0) at = i; a[at] = v[i]; }",
      EACH "for (int j = 0; j < w; j++) a[4 * i + j] = v[i];",
      EACH "for (int j = key[i]; j < key[i + 1]; j++) a[j] = v[i];",
      GRID "a[y * k + x] = m[y][x];",
      GRID "a[3 * y + x] = m[y][x];",
      GRID "a[y << 6 | x] = m[y][x];",
      GRID "a[y << 7 | x] = m[y][x];",
      GRID "a[y << 8 | x] = m[y][x];",
      REST "m[k & 1][i] = m[w & 1][i - 1];",
      REST "m[k % 2][i] = m[n % 2][i - 1];",
  };
  expect_compiled(bodies, COUNT(bodies));
}

Test(lang_races, the_search_gives_up_on_loops_that_would_take_years) {
  char body[4096] = EACH "{ int x = 0; ";
  for (int depth = 0; depth < 20; depth++)
    snprintf(body + strlen(body), sizeof body - strlen(body), "for (int j%d = 0; j%d < 15; j%d++) ", depth, depth,
             depth);
  snprintf(body + strlen(body), sizeof body - strlen(body), "m[i][x++] = 1; }");
  cr_expect_eq(compile(body).status, GPUPRIM_OK);
}

Test(lang_races, a_race_in_another_kernel_of_the_file_is_no_obstacle) {
  static const char source[] = "kernel void bad(int n, int s[1]) { " EACH "s[0] += i; }"
                               "kernel void good(int n, int s[1]) { " EACH "reduce_sum(s[0], i); }";
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_expect_eq(lang_compile(source, strlen(source), "bad", NULL, &kernel, &error), GPUPRIM_COMPILE_ERROR);
  cr_expect_eq(lang_compile(source, strlen(source), "good", NULL, &kernel, &error), GPUPRIM_OK);
  lang_free(kernel);
}
