/* Small selections, sorts, scans and reductions that depend on each other, and so form chains. */
#include "tests/support/clients.h"
#include "tests/support/pipeline.h"

enum { CLIENTS = 6 };

TestSuite(pipelines, .timeout = 120);

Test(pipelines, those_of_several_clients_share_a_few_launches) {
  static struct pipeline pipelines[CLIENTS];
  struct test_daemon own = daemon_start(NULL);
  for (unsigned i = 0; i < CLIENTS; i++)
    pipeline_open(&pipelines[i], daemon_connect(&own), i);
  uint64_t fewest = UINT64_MAX; /* the daemon may wake before it has read all */
  for (unsigned round = 1; round <= 5; round++) {
    for (unsigned i = 0; i < CLIENTS; i++) {
      pipeline_renew(&pipelines[i], round * CLIENTS + i);
      pipeline_wait(&pipelines[i]);
    }
    const uint64_t before = usage_of(pipelines->gpu).launches;
    freeze(&own);
    for (unsigned i = 0; i < CLIENTS; i++)
      pipeline_send(&pipelines[i]);
    thaw(&own);
    for (unsigned i = 0; i < CLIENTS; i++)
      pipeline_wait(&pipelines[i]);
    const uint64_t launches = usage_of(pipelines->gpu).launches - before;
    fewest = launches < fewest ? launches : fewest;
    for (unsigned i = 0; i < CLIENTS; i++)
      pipeline_check(&pipelines[i]);
  }
  /* On the CPU a launch's chains run one after another, so it takes fewer. */
  cr_expect_lt(fewest, testing_on_gpu() ? PIPELINE_REQUESTS : CLIENTS * PIPELINE_REQUESTS / 2, "they took %d launches",
               (int)fewest);
  for (unsigned i = 0; i < CLIENTS; i++)
    gpuprim_disconnect(pipelines[i].gpu);
  daemon_stop(&own);
}

/* On a GPU, resident blocks run these, and get only what differs from their last chain. */
Test(pipelines, two_that_are_waited_for_in_turn_see_their_own_numbers) {
  static struct pipeline pipelines[2];
  struct test_daemon own = daemon_start((const char *[]){"--spin=1000", NULL});
  gpuprim *gpu = daemon_connect(&own);
  for (unsigned i = 0; i < 2; i++)
    pipeline_open(&pipelines[i], gpu, i);
  for (unsigned round = 2; round < 100; round++) {
    struct pipeline *pipeline = &pipelines[round % 3 % 2];
    pipeline_renew(pipeline, round);
    for (unsigned again = 0; again <= round % 4; again++) {
      pipeline_send(pipeline);
      pipeline_wait(pipeline);
    }
    pipeline_check(pipeline);
  }
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}
