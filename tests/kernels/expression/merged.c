/* Small expressions, which the daemon merges into few launches, or gives to blocks that stay on the GPU. */
#include "tests/kernels/expression/trial.h"
#include "tests/kernels/scan/support.h"
#include "tests/support/clients.h"

enum { CLIENTS = 3, STREAMS = 4, LINKS = 6, MOST_ELEMENTS = 3000 };

static struct program any_program(enum form form, uint64_t seed, uint64_t *dice) {
  return one_in(dice, 3) ? random_program_of(form, seed) : usual_program(form, (unsigned)below(dice, USUAL_PROGRAMS));
}

/* Each link reads what the one before wrote, as far as their types allow. None fails, since a failure is waited for. */
static void make_chain(uint64_t seed, struct trial_options options, struct trial *chain[LINKS]) {
  uint64_t dice = seed;
  struct shape shape;
  do
    shape = random_shape_for(FORM_REDUCE, MOST_ELEMENTS, &dice);
  while (!shape_count(&shape, ~0U));
  const uint32_t axes = shape.axes;
  const bool only_maps = one_in(&dice, 2);
  options.is_whole = true;
  options.is_tidy = one_in(&dice, 2);
  for (unsigned link = 0; link < LINKS; link++) {
    const enum form form = only_maps || one_in(&dice, 3) ? FORM_MAP : (enum form)below(&dice, FORM_COUNT);
    const struct program program = any_program(form, seed + link, &dice);
    shape.axes = has_lines(form) ? axes : 0;
    options.after = chain[link] = trial_make(&program, shape, seed + link, options);
  }
}

static void check_chain(struct trial *chain[LINKS]) {
  for (unsigned link = 0; link < LINKS; link++)
    trial_check(chain[link]);
  for (unsigned link = 0; link < LINKS; link++)
    trial_free(chain[link]);
}

TestSuite(merged, .timeout = 280);

Test(merged, chains_of_several_clients_that_are_in_flight_together_follow_the_definition) {
  struct test_daemon own = daemon_start(NULL);
  struct trial_options tracks[CLIENTS * STREAMS];
  struct trial *chains[CLIENTS * STREAMS][LINKS];
  for (size_t i = 0; i < LENGTH(tracks); i++) {
    tracks[i] = (struct trial_options){.gpu = i % STREAMS ? tracks[i - 1].gpu : daemon_connect(&own)};
    tracks[i].stream = new_stream(tracks[i].gpu);
  }
  uint64_t launches = 0, requests = 0;
  for (uint64_t round = 0; round < scaled_trials(8); round++, requests += LENGTH(tracks) * LINKS) {
    for (size_t i = 0; i < LENGTH(tracks); i++) {
      make_chain(80000 + (round * LENGTH(tracks) + i) * LINKS, tracks[i], chains[i]);
      assert_ok(gpuprim_wait(tracks[i].gpu, tracks[i].stream, GPUPRIM_FOREVER));
    }
    launches -= usage_of(tracks->gpu).launches;
    freeze(&own);
    for (unsigned link = 0; link < LINKS; link++)
      for (size_t i = 0; i < LENGTH(tracks); i++)
        trial_send(chains[i][link], false);
    thaw(&own);
    for (size_t i = 0; i < LENGTH(tracks); i++)
      trial_assert_ok(chains[i][0], gpuprim_wait(tracks[i].gpu, tracks[i].stream, GPUPRIM_FOREVER));
    launches += usage_of(tracks->gpu).launches;
    for (size_t i = 0; i < LENGTH(tracks); i++)
      check_chain(chains[i]);
  }
  cr_expect_lt(launches, requests, "none were merged");
  for (size_t i = 0; i < LENGTH(tracks); i += STREAMS)
    gpuprim_disconnect(tracks[i].gpu);
  daemon_stop(&own);
}

Test(merged, so_do_chains_whose_links_are_waited_for_one_by_one) {
  scan_connect();
  for (uint64_t seed = 90000; seed < 90000 + scaled_trials(60) * LINKS; seed += LINKS) {
    struct trial *chain[LINKS];
    make_chain(seed, (struct trial_options){.gpu = gpu}, chain);
    for (unsigned link = 0; link < LINKS; link++)
      trial_send(chain[link], true);
    check_chain(chain);
  }
  scan_disconnect();
}

/* One block runs these. A warp takes 256 elements or 512, and the block has up to 32 such spans in all. */
static void try_one_short_line(enum form form) {
  scan_connect();
  for (uint64_t seed = 95000; seed < 95000 + 60 + scaled_trials(100); seed++) {
    uint64_t dice = seed;
    const struct program program = any_program(form, seed, &dice);
    const uint64_t most = 8192U >> seed % 7,
                   length = one_in(&dice, 3) ? most - below(&dice, 2) : 1 + below(&dice, most);
    const struct shape flat = {1, has_lines(form), {length}};
    const struct shape shape = one_in(&dice, 5) ? arranged(form, SCATTERED, 1, length, &dice) : flat;
    trial_run(&program, shape, seed, (struct trial_options){gpu, .is_tidy = one_in(&dice, form == FORM_MAP ? 2 : 4)});
  }
  scan_disconnect();
}

Test(merged, a_map_of_one_short_line_follows_the_definition) { try_one_short_line(FORM_MAP); }
Test(merged, so_do_its_reductions) { try_one_short_line(FORM_REDUCE); }
Test(merged, so_do_the_elements_that_need_those) { try_one_short_line(FORM_ROWS); }
Test(merged, so_does_its_scan) { try_one_short_line(FORM_SCAN); }
Test(merged, so_does_a_selection_from_it) { try_one_short_line(FORM_SELECT); }

/* Resident blocks take a map only soon after another request, and on a lane that has been used since the last
 * allocation. So all are made first, and the daemon then finds a few at once. The first of those is too long to merge,
 * and they repeat their programs with other scalars and shapes. */
Test(merged, so_do_lone_maps_that_several_blocks_share) {
  enum { MAPS = 36, AT_ONCE = 3, MERGED_ELEMENTS = 16384 };
  struct test_daemon own = daemon_start((const char *[]){"--spin=1000", NULL});
  gpuprim *client = daemon_connect(&own);
  gpuprim_stream *streams[AT_ONCE];
  for (size_t i = 0; i < AT_ONCE; i++)
    streams[i] = new_stream(client);
  for (uint64_t round = 0; round < scaled_trials(2); round++) {
    struct trial *maps[MAPS];
    for (size_t i = 0; i < MAPS; i++) {
      uint64_t seed = 70000 + round * MAPS + i, dice = seed;
      const struct program program = any_program(FORM_MAP, seed, &dice);
      const uint64_t count = i % AT_ONCE && one_in(&dice, 2) ? 1 + below(&dice, MERGED_ELEMENTS)
                                                             : MERGED_ELEMENTS + 1 + below(&dice, 1000UL << i % 7);
      const uint64_t lines = one_in(&dice, 2) ? 1 : 1 + below(&dice, 200);
      const enum arrangement arrangement = one_in(&dice, 2) ? AS_ROWS : AS_COLUMNS;
      const struct shape shape = arranged(FORM_MAP, arrangement, lines, 1 + count / lines, &dice);
      maps[i] = trial_make(&program, shape, seed,
                           (struct trial_options){client, streams[i % AT_ONCE], .is_tidy = one_in(&dice, 2)});
      assert_ok(gpuprim_wait(client, streams[i % AT_ONCE], GPUPRIM_FOREVER));
    }
    for (size_t first = 0; first < MAPS; first += AT_ONCE) {
      freeze(&own);
      for (size_t i = 0; i < AT_ONCE; i++)
        trial_send(maps[first + i], false);
      thaw(&own);
      for (size_t i = 0; i < AT_ONCE; i++)
        trial_assert_ok(maps[first + i], gpuprim_wait(client, streams[i], GPUPRIM_FOREVER));
    }
    for (size_t i = 0; i < MAPS; i++) {
      trial_check(maps[i]);
      trial_free(maps[i]);
    }
  }
  gpuprim_disconnect(client);
  daemon_stop(&own);
}
