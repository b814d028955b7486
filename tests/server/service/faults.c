/* What clients see when the device or the daemon fails. Every fault is injected, so none reaches a GPU. */
#include "proto/spin.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(faults, .timeout = 120);

enum manner { WAITS, POLLS, FLOODS, MANNERS };
enum { VICTIMS = 2 * MANNERS, ELEMENTS = 1 << 16 };

struct victim {
  gpuprim *gpu;
  gpuprim_view view;
  pthread_t thread;
  enum manner manner;
  gpuprim_status status;
  char message[256];
};

static void *get_stuck(void *context) {
  struct victim *victim = context;
  const gpuprim_view word = {victim->view.buffer, GPUPRIM_U64, 0, 1};
  gpuprim_status status = gpuprim_fill(victim->gpu, gpuprim_uint(FILL_THAT_HOLDS), word, &later);
  while (!status && victim->manner == FLOODS) /* until its queue is full, and the call blocks */
    status = gpuprim_scan(victim->gpu, word, word, NULL, &later);
  if (!status)
    while ((status = gpuprim_wait(victim->gpu, NULL, victim->manner == POLLS ? 0 : GPUPRIM_FOREVER)) == GPUPRIM_TIMEOUT)
      sched_yield();
  victim->status = status;
  snprintf(victim->message, sizeof victim->message, "%s", gpuprim_last_error());
  return NULL;
}

static void count_stuck(const gpuprim_client *client, void *count) { *(int *)count += client->queued_requests > 0; }

/* Clients wait in every manner, with a ring and without, until `strike` or the option ends the daemon. */
static void assert_all_are_told(const char *option, void (*strike)(const struct test_daemon *, gpuprim *),
                                gpuprim_status status, const char *words) {
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, (const char *[]){option, NULL});
  gpuprim *gpu = daemon_connect(&daemon);
  struct victim victims[VICTIMS];
  signal(SIGPIPE, SIG_DFL);
  for (int i = 0; i < VICTIMS; i++) {
    victims[i] = (struct victim){.manner = (enum manner)(i / 2)};
    assert_ok(gpuprim_connect(&victims[i].gpu, &(gpuprim_connect_options){daemon.socket_path, .socket_only = i % 2}));
    victims[i].view = host_view(victims[i].gpu, GPUPRIM_I32, ELEMENTS);
    assert_ok(gpuprim_fill(victims[i].gpu, gpuprim_int(i), victims[i].view, NULL));
  }
  for (int i = 0; i < VICTIMS; i++)
    cr_assert(!pthread_create(&victims[i].thread, NULL, get_stuck, &victims[i]));
  for (int stuck = 0; strike && stuck < VICTIMS; usleep(1000)) {
    stuck = 0;
    assert_ok(gpuprim_list_clients(gpu, count_stuck, &stuck, NULL));
  }
  const uint64_t struck_ns = now_ns();
  if (strike)
    strike(&daemon, gpu);
  for (int i = 0; i < VICTIMS; i++)
    pthread_join(victims[i].thread, NULL);
  cr_log_info("all were told after %.1f ms", (double)(now_ns() - struck_ns) / 1e6);
  const int end = daemon_end(&daemon, 0);
  cr_assert(status == GPUPRIM_DISCONNECTED ? WIFSIGNALED(end) : WIFEXITED(end) && WEXITSTATUS(end) == 1);
  for (int i = 0; i < VICTIMS; i++) {
    cr_expect(victims[i].status == status && strstr(victims[i].message, words), "%d: %s", i, victims[i].message);
    const int32_t *values = gpuprim_buffer_data(victims[i].view.buffer);
    int kept = 0;
    for (int k = 0; k < ELEMENTS; k++)
      kept += values[k] == i;
    cr_expect_eq(kept, ELEMENTS);
    gpuprim_disconnect(victims[i].gpu);
  }
  gpuprim_disconnect(gpu);
}

static void kill_daemon(const struct test_daemon *daemon, gpuprim *gpu) {
  (void)gpu;
  kill(daemon->pid, SIGKILL);
}

static void break_device(const struct test_daemon *daemon, gpuprim *gpu) {
  (void)daemon;
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_BREAKS), device_view(gpu, GPUPRIM_U64, 1, NULL), &later));
}

Test(faults, every_sleeping_client_hears_of_the_daemons_death) {
  assert_all_are_told("--spin=0", kill_daemon, GPUPRIM_DISCONNECTED, "closed");
}

Test(faults, every_spinning_client_hears_of_the_daemons_death) {
  assert_all_are_told("--spin=500000", kill_daemon, GPUPRIM_DISCONNECTED, "closed");
}

Test(faults, every_client_hears_of_a_sticky_error) {
  assert_all_are_told(NULL, break_device, GPUPRIM_DEVICE_ERROR, "sticky");
}

Test(faults, every_client_hears_of_a_launch_that_never_completes) {
  assert_all_are_told("--hang-timeout=2000", NULL, GPUPRIM_DEVICE_ERROR, "--hang-timeout");
}

/* ---- Each allocation in turn ---- */

#define STEP(call)                                                                                                     \
  do {                                                                                                                 \
    const gpuprim_status status = (call);                                                                              \
    if (status)                                                                                                        \
      return status;                                                                                                   \
  } while (0)

static gpuprim_status make(gpuprim *gpu, gpuprim_memory memory, gpuprim_view *view, const gpuprim_env *env) {
  *view = (gpuprim_view){.type = GPUPRIM_I32, .count = ELEMENTS};
  return gpuprim_buffer_create(gpu, &view->buffer, ELEMENTS * sizeof(int32_t), &(gpuprim_buffer_options){memory}, env);
}

static void ignore_entry(const gpuprim_entry *entry, void *context) { (void)entry, (void)context; }

/* Buffers, a pool, two streams, scratch memory, inline data, a name and the daemon's figures. */
static gpuprim_status use_data(gpuprim *gpu) {
  gpuprim_env other = later;
  gpuprim_view host, device, attached;
  STEP(gpuprim_stream_create(gpu, &other.stream));
  STEP(gpuprim_pool_create(gpu, &other.pool, NULL, NULL));
  STEP(make(gpu, GPUPRIM_HOST_MEMORY, &host, NULL));
  STEP(make(gpu, GPUPRIM_DEVICE_MEMORY, &device, &other));
  STEP(gpuprim_fill(gpu, gpuprim_int(1), device, &other));
  STEP(gpuprim_write(gpu, (int32_t[]){5}, part_of(device, 0, 1), &other));
  STEP(gpuprim_scan(gpu, device, device, NULL, &other));
  STEP(gpuprim_wait(gpu, other.stream, GPUPRIM_FOREVER)); /* with work in flight, the daemon would try again */
  if (!strcmp(gpuprim_device(gpu)->backend, "cpu"))       /* whose scans need no scratch memory */
    STEP(gpuprim_sort(gpu, device, device, NULL, &other));
  STEP(gpuprim_after(gpu, gpuprim_last_ticket(gpu, other.stream), &later));
  STEP(gpuprim_scan(gpu, device, host, &(gpuprim_scan_options){.op = GPUPRIM_MAX}, &later));
  STEP(gpuprim_wait(gpu, other.stream, GPUPRIM_FOREVER));
  STEP(gpuprim_publish(gpu, "sums", host.buffer, GPUPRIM_I32, NULL, NULL));
  STEP(gpuprim_attach(gpu, &attached, "sums", NULL, NULL));
  int32_t last;
  STEP(gpuprim_read(gpu, part_of(attached, ELEMENTS - 1, 1), &last, NULL));
  cr_assert_eq(last, ELEMENTS + 4);
  STEP(gpuprim_list_entries(gpu, ignore_entry, NULL, NULL));
  char *metrics;
  STEP(gpuprim_get_metrics(gpu, &metrics, NULL));
  free(metrics);
  return GPUPRIM_OK;
}

/* A kernel that is new, unless the last one failed: a failure for lack of memory must not be remembered. */
static gpuprim_status use_kernel(gpuprim *gpu) {
  static int number;
  char source[128];
  snprintf(source, sizeof source, "kernel void k(int n, int x[n]) { forall (int i = 0; i < n; i++) x[i] = i + %d; }",
           number);
  gpuprim_kernel *kernel;
  gpuprim_view view;
  int32_t seventh;
  STEP(gpuprim_kernel_create(gpu, &kernel, source, NULL, NULL));
  STEP(make(gpu, GPUPRIM_DEVICE_MEMORY, &view, NULL));
  STEP(gpuprim_launch(gpu, kernel, (gpuprim_arg[]){{.scalar = gpuprim_int(ELEMENTS)}, {.array = view}}, 2, NULL, NULL));
  STEP(gpuprim_read(gpu, part_of(view, 7, 1), &seventh, NULL));
  cr_assert_eq(seventh, 7 + number++);
  return GPUPRIM_OK;
}

/* Steps that are new each time, and more operands than a request has room for in itself. */
static gpuprim_status use_expression(gpuprim *gpu) {
  static uint8_t number;
  gpuprim_step steps[5] = {{GPUPRIM_STEP_CONSTANT, GPUPRIM_I32, {++number}}};
  gpuprim_operand outputs[4];
  gpuprim_view view;
  int32_t last;
  STEP(make(gpu, GPUPRIM_DEVICE_MEMORY, &view, NULL));
  for (uint8_t i = 0; i < 4; i++) {
    steps[i + 1] = (gpuprim_step){GPUPRIM_STEP_STORE, GPUPRIM_I32, {0, i}};
    outputs[i] = gpuprim_operand_of(part_of(view, i, 1), 0, NULL);
  }
  STEP(gpuprim_evaluate(gpu, &(gpuprim_expression){steps, .outputs = outputs, .step_count = 5, .output_count = 4},
                        NULL));
  STEP(gpuprim_read(gpu, part_of(view, 3, 1), &last, NULL));
  cr_assert_eq(last, number);
  return GPUPRIM_OK;
}

/* A buffer that has to move, and keeps its elements if that fails; and one that need not. */
static gpuprim_status use_mapping(gpuprim *gpu) {
  gpuprim_view views[2];
  const gpuprim_mapping *mapping;
  for (int i = 0; i < 2; i++) {
    STEP(make(gpu, i ? GPUPRIM_MAPPABLE_MEMORY : GPUPRIM_DEVICE_MEMORY, &views[i], NULL));
    STEP(gpuprim_fill(gpu, gpuprim_int(7), views[i], NULL));
    const gpuprim_status mapped = gpuprim_buffer_map(gpu, views[i].buffer, &mapping, NULL);
    gpuprim_mapping_release(mapping);
    if (mapped == GPUPRIM_OUT_OF_MEMORY && gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER) == GPUPRIM_OK) {
      int32_t last;
      STEP(gpuprim_read(gpu, part_of(views[i], ELEMENTS - 1, 1), &last, NULL));
      cr_assert_eq(last, 7);
    }
    STEP(mapped);
  }
  return GPUPRIM_OK;
}

/* On a GPU the daemon pins the page of a client that repeats itself, or serves it without. */
static gpuprim_status use_replay(gpuprim *gpu) {
  enum { SCANS = 300 };
  gpuprim_view view;
  int32_t pair[2] = {1, 0};
  STEP(make(gpu, GPUPRIM_DEVICE_MEMORY, &view, NULL));
  view = part_of(view, 0, 2);
  STEP(gpuprim_write(gpu, pair, view, NULL));
  for (int i = 0; i < SCANS; i++)
    STEP(gpuprim_scan(gpu, view, view, NULL, NULL));
  STEP(gpuprim_read(gpu, view, pair, NULL));
  cr_assert_eq(pair[1], SCANS);
  return GPUPRIM_OK;
}

static struct fault_plan *map_plan(char *path) {
  const int file = mkstemp(path);
  cr_assert(file >= 0 && !ftruncate(file, sizeof(struct fault_plan)) && !setenv(FAULT_PLAN_VARIABLE, path, true));
  struct fault_plan *plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  cr_assert(plan != MAP_FAILED && !close(file));
  return plan;
}

static gpuprim_status visit(const struct test_daemon *daemon, gpuprim_status (*use)(gpuprim *)) {
  gpuprim *gpu;
  gpuprim_status status = gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = daemon->socket_path});
  status = status ? status : use(gpu);
  gpuprim_disconnect(gpu);
  return status;
}

static void await_empty(gpuprim *gpu) {
  const gpuprim_status status = gpuprim_unpublish(gpu, "sums", NULL);
  cr_assert(!status || status == GPUPRIM_UNKNOWN_ID);
  await_idle(gpu);
}

/* Fails the first allocation of a client's visit, then the second of the next visit, and so on until none is left. */
static void fail_each_in_turn(enum fault_kind kind, gpuprim_status (*use)(gpuprim *), int least_failures) {
  char path[] = "/tmp/gpuprim-faults-XXXXXX";
  struct fault_plan *plan = map_plan(path);
  /* The CUDA runtime is linked in, so its allocations would fail too. A client that spins sees its ticket done
   * before it reads the socket, and must still notice a reply that was lost. */
  struct test_daemon daemon = daemon_start_program(
      FAULTY_DAEMON, (const char *[]){"--spin=5000", kind == FAULT_HEAP ? "--backend=cpu" : NULL, NULL});
  unlink(path);
  gpuprim *bystander;
  assert_ok(gpuprim_connect(&bystander, &(gpuprim_connect_options){.socket_path = daemon.socket_path}));
  plan->kind = kind;
  int failures = 0;
  for (int64_t turn = 1, left = 0; left <= 0; turn++) {
    plan->countdown = turn;
    const gpuprim_status status = visit(&daemon, use);
    left = atomic_exchange(&plan->countdown, 0);
    /* With no memory for an answer, all that the daemon can do is to close the connection. */
    const bool fits = status == GPUPRIM_OUT_OF_MEMORY || (kind == FAULT_HEAP && status == GPUPRIM_DISCONNECTED);
    cr_assert(!status || (left <= 0 && fits), "allocation %d: %s: %s", (int)turn, gpuprim_status_name(status),
              gpuprim_last_error());
    failures += status != GPUPRIM_OK;
    await_empty(bystander);
    if (status)
      assert_ok(visit(&daemon, use));
    await_empty(bystander);
  }
  cr_log_info("%d allocations failed in turn", failures);
  cr_assert_geq(failures, least_failures);
  gpuprim_disconnect(bystander);
  daemon_stop(&daemon);
}

Test(faults, each_allocation_and_pin_may_fail) { fail_each_in_turn(FAULT_DEVICE, use_data, testing_on_gpu() ? 2 : 3); }
Test(faults, the_load_of_a_program_may_fail) { fail_each_in_turn(FAULT_DEVICE, use_kernel, 2); }
Test(faults, each_malloc_for_data_may_fail) { fail_each_in_turn(FAULT_HEAP, use_data, 20); }
Test(faults, each_malloc_for_a_kernel_may_fail) { fail_each_in_turn(FAULT_HEAP, use_kernel, 20); }
Test(faults, each_malloc_for_an_expression_may_fail) { fail_each_in_turn(FAULT_HEAP, use_expression, 10); }
Test(faults, the_pin_for_a_replay_may_fail) { fail_each_in_turn(FAULT_DEVICE, use_replay, 1); }
Test(faults, each_malloc_for_a_replay_may_fail) { fail_each_in_turn(FAULT_HEAP, use_replay, 5); }
Test(faults, each_allocation_for_a_mapping_may_fail) { fail_each_in_turn(FAULT_DEVICE, use_mapping, 3); }
Test(faults, each_malloc_for_a_mapping_may_fail) { fail_each_in_turn(FAULT_HEAP, use_mapping, 15); }
