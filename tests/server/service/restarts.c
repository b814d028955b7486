/* Published arrays outlast the daemon, in the service manager's store. */
#include "tests/client/cli/shell.h"
#include "tests/server/service/manager.h"
#include "tests/server/service/people.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

MANAGED_SUITE(restarts);

/* Element i is first + i. */
static gpuprim_view publish_ramp(gpuprim *gpu, const char *name, bool on_host, uint64_t count, int32_t first) {
  const gpuprim_view view = on_host ? host_view(gpu, GPUPRIM_I32, count) : device_view(gpu, GPUPRIM_I32, count, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(1), view, NULL));
  assert_ok(
      gpuprim_scan(gpu, view, view, &(gpuprim_scan_options){.exclusive = true, .init = gpuprim_int(first)}, NULL));
  assert_ok(gpuprim_publish(gpu, name, view.buffer, GPUPRIM_I32, &(gpuprim_publish_options){.replace = true}, NULL));
  return view;
}

static void assert_published_ramp(gpuprim *gpu, const char *name, uint64_t count, int32_t first) {
  gpuprim_view view;
  assert_ok(gpuprim_attach(gpu, &view, name, NULL, NULL));
  cr_assert_eq(view.count, count);
  assert_ramp(gpu, view, first, 1, NULL);
  assert_ok(gpuprim_buffer_destroy(gpu, view.buffer, NULL));
}

static gpuprim *restart(gpuprim *gpu, int signal_number, const char *option) {
  const int status = manager_end(signal_number);
  cr_assert(signal_number != SIGTERM || !status, "wait status %#x: %s", status, read_file("log", NULL));
  gpuprim_disconnect(gpu);
  return manager_start("gpuprimd", option);
}

#define DAMAGED "gpuprim ls | awk '$4 == \"DAMAGED\" { print $NF }'"

Test(restarts, arrays_outlast_a_crash_and_a_restart_with_all_that_describes_them) {
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  const gpuprim_view large = publish_ramp(gpu, "large", false, 3000000, 5);
  publish_ramp(gpu, "on the host", true, 2000, 6);
  publish_ramp(gpu, "empty", false, 0, 0);
  publish_ramp(gpu, "empty host", true, 0, 0);
  const gpuprim_publish_options matrix = {.shape = (uint64_t[]){10, 20}, .rank = 2, .mode = 0640};
  assert_ok(gpuprim_publish(gpu, "same memory", large.buffer, GPUPRIM_F32, &matrix, NULL));
  expect_output("gpuprim ls --json > before; grep -o '\"name\"' before | wc -l", "5");
  const gpuprim_usage before = usage_of(gpu);
  for (int round = 0; round < 2; round++) {
    gpu = restart(gpu, round ? SIGTERM : SIGKILL, NULL);
    cr_expect(usage_of(gpu).device_bytes == before.device_bytes && usage_of(gpu).host_bytes == before.host_bytes);
    expect_output("gpuprim ls --json | cmp - before; grep -o '5 whole, 0 damaged' log", "5 whole, 0 damaged");
    assert_published_ramp(gpu, "large", 3000000, 5);
    assert_published_ramp(gpu, "on the host", 2000, 6);
    assert_published_ramp(gpu, "empty", 0, 0);
    assert_published_ramp(gpu, "empty host", 0, 0);
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
    gpuprim_disconnect(gpu);
    gpu = connect_shared();
  }
  gpuprim_view one, other;
  assert_ok(gpuprim_attach(gpu, &one, "large", &(gpuprim_attach_options){.writable = true}, NULL));
  assert_ok(gpuprim_attach(gpu, &other, "same memory", NULL, NULL));
  cr_expect(gpuprim_buffer_identity(one.buffer) &&
            gpuprim_buffer_identity(one.buffer) == gpuprim_buffer_identity(other.buffer));
  assert_ok(gpuprim_fill(gpu, gpuprim_int(9), one, NULL));
  assert_ramp(gpu, gpuprim_buffer_view(other.buffer, GPUPRIM_I32), 9, 0, NULL);
  gpuprim_disconnect(gpu);
}

Test(restarts, the_store_holds_only_what_has_a_name) {
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  const gpuprim_view first = publish_ramp(gpu, "x", false, 10, 1);
  assert_ok(gpuprim_publish(gpu, "y", first.buffer, GPUPRIM_I32, NULL, NULL));
  publish_ramp(gpu, "x", true, 20, 2);
  cr_expect_str_eq(manager_names(), " a a0000 a0001");
  assert_ok(gpuprim_unpublish(gpu, "y", NULL));
  cr_expect_str_eq(manager_names(), " a a0001");
  assert_ok(gpuprim_publish(gpu, "z", first.buffer, GPUPRIM_I32, NULL, NULL));
  manager_put("a0007", memfd_create("orphan", 0));
  gpu = restart(gpu, SIGKILL, NULL);
  cr_expect_str_eq(manager_names(), " a a0001 a0000");
  assert_published_ramp(gpu, "x", 20, 2);
  assert_published_ramp(gpu, "z", 10, 1);
  expect_output("gpuprim ls | awk '{ print $NF }'; gpuprim rm x z", "x z");
  cr_expect_str_eq(manager_names(), " a");
  await_idle(gpu);
  gpuprim_disconnect(gpu);
}

Test(restarts, owners_keep_their_rights_and_their_charges_even_past_a_new_limit) {
  if (geteuid() || !become(OWNER, 0))
    cr_skip_test("only root can become other users");
  become_root();
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  own = managed;
  gpuprim *owner = connect_as(OWNER);
  const gpuprim_view view = publish_ramp(owner, "private", false, 1 << 20, 0);
  const gpuprim_publish_options for_lab = {.mode = 0640, .has_group = true, .group = LAB};
  assert_ok(gpuprim_publish(owner, "shared", view.buffer, GPUPRIM_I32, &for_lab, NULL));
  gpuprim_disconnect(owner);
  gpu = restart(gpu, SIGKILL, "--user-memory=3M");

  gpuprim *colleague = connect_as(COLLEAGUE), *stranger = connect_as(STRANGER);
  gpuprim_view found;
  assert_published_ramp(colleague, OWNERS("shared"), 1 << 20, 0);
  assert_fails(gpuprim_attach(colleague, &found, OWNERS("shared"), &(gpuprim_attach_options){.writable = true}, NULL),
               GPUPRIM_FORBIDDEN, "may not write");
  assert_fails(gpuprim_attach(colleague, &found, OWNERS("private"), NULL, NULL), GPUPRIM_UNKNOWN_ID, "nothing named");
  assert_fails(gpuprim_attach(stranger, &found, OWNERS("shared"), NULL, NULL), GPUPRIM_UNKNOWN_ID, "nothing named");
  owner = connect_as(OWNER);
  assert_fails(gpuprim_buffer_create(owner, &found.buffer, 1, NULL, NULL), GPUPRIM_OUT_OF_MEMORY, "and has 4194304");
  gpuprim *all[] = {gpu, owner, colleague, stranger};
  for (size_t i = 0; i < sizeof all / sizeof(void *); i++)
    gpuprim_disconnect(all[i]);
}

Test(restarts, a_client_of_the_last_daemon_still_shares_a_host_array) {
  gpuprim *old = manager_start("gpuprimd", NULL);
  int32_t *elements = gpuprim_buffer_data(publish_ramp(old, "x", true, 3, 1).buffer);
  cr_assert(!manager_end(SIGTERM));
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  elements[1] = 7;
  expect_output("gpuprim get x; gpuprim rm x", "1 7 3");
  cr_expect(elements[2] == 3 && usage_of(gpu).host_bytes);
  gpuprim_disconnect(old);
  await_idle(gpu);
  gpuprim_disconnect(gpu);
}

static void check_torn_by(uint64_t fill, int signal_number) {
  gpuprim *gpu = manager_start(FAULTY_DAEMON, NULL);
  const gpuprim_view torn = publish_ramp(gpu, "torn", false, 1000, 1), read = publish_ramp(gpu, "read", false, 1000, 2);
  assert_ok(gpuprim_publish(gpu, "alias", torn.buffer, GPUPRIM_I32, &(gpuprim_publish_options){.mode = 0644}, NULL));
  const gpuprim_env other = {.stream = new_stream(gpu)};
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(fill), gpuprim_buffer_view(torn.buffer, GPUPRIM_U64), &later));
  if (signal_number) {
    assert_ok(gpuprim_copy(gpu, read, torn, &later));
    assert_ok(gpuprim_get_usage(gpu, &(gpuprim_usage){0}, &other));
  }
  for (int round = 0; round < 2; round++) {
    gpu = restart(gpu, round ? SIGTERM : signal_number, NULL);
    cr_expect_str_eq(manager_names(), " a a0001");
    expect_output(DAMAGED "; grep -c 'is damaged: it was being written' log", "torn alias 1");
    expect_error("gpuprim get torn", 1, "torn\" is damaged");
    assert_published_ramp(gpu, "read", 1000, 2);
  }
  expect_output("seq 2 | gpuprim put alias; gpuprim rm torn; gpuprim ls | awk '{ print $1, $4, $NF }'",
                "0600 device read 0644 device alias");
  gpuprim_disconnect(restart(gpu, SIGKILL, NULL));
  expect_output(DAMAGED "; gpuprim get alias", "1 2");
}

Test(restarts, an_array_that_was_being_written_is_damaged_until_it_is_published_again) {
  check_torn_by(FILL_THAT_HOLDS, SIGKILL);
}

Test(restarts, so_is_one_whose_write_a_failing_device_cut_short) { check_torn_by(FILL_THAT_BREAKS, 0); }

/* Sends the first piece of an upload, and waits until that is written. */
static int begin_upload(const char *name) {
  const int socket = raw_connect(&managed);
  char attach[128];
  snprintf(attach, sizeof attach, "['attach', {'id': 1, 'name': '%s', 'writable': true}]", name);
  raw_send(socket, "['hello', {'version': 2}]");
  raw_send(socket, attach);
  raw_send(socket, "['copy', {'in': [1, 'i32', 1, 1], 'out': [1, 'i32', 0, 1], 'more': true}]");
  raw_send(socket, "['wait', {}]");
  const char *const events[] = {"welcome", "attached", "done"};
  for (size_t i = 0; i < sizeof events / sizeof *events; i++)
    raw_expect(socket, events[i]);
  return socket;
}

Test(restarts, an_upload_is_one_write_however_many_pieces_it_has) {
  enum { COUNT = 1000000 };
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  int32_t *ramp = malloc(COUNT * sizeof *ramp);
  for (int32_t i = 0; i < COUNT; i++)
    ramp[i] = i + 4;
  assert_ok(gpuprim_write(gpu, ramp, publish_ramp(gpu, "whole", false, COUNT, 0), NULL));
  free(ramp);
  publish_ramp(gpu, "cut", false, 2, 0);
  publish_ramp(gpu, "given up", false, 2, 0);
  close(begin_upload("given up"));
  while (usage_of(gpu).clients > 1)
    usleep(1000);
  const int uploader = begin_upload("cut");
  gpu = restart(gpu, SIGTERM, NULL);
  close(uploader);
  expect_output(DAMAGED, "cut");
  assert_published_ramp(gpu, "whole", COUNT, 4);
  gpuprim_disconnect(gpu);
}

Test(restarts, a_failing_device_cuts_an_upload_short_too) {
  gpuprim *gpu = manager_start(FAULTY_DAEMON, NULL);
  publish_ramp(gpu, "cut", false, 2, 0);
  const int uploader = begin_upload("cut");
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_BREAKS), device_view(gpu, GPUPRIM_U64, 500, NULL), &later));
  gpu = restart(gpu, 0, NULL);
  close(uploader);
  expect_output(DAMAGED, "cut");
  gpuprim_disconnect(gpu);
}

Test(restarts, an_array_with_no_room_to_move_is_published_all_the_same) {
  enum { COUNT = 9000000 };
  gpuprim *gpu = manager_start("gpuprimd", "--user-memory=60M");
  publish_ramp(gpu, "x", false, COUNT, 1);
  gpu = restart(gpu, SIGKILL, NULL);
  assert_published_ramp(gpu, "x", COUNT, 1);
  gpuprim_disconnect(gpu);
}

/* The writer's arrays always hold one number throughout, so any mixture shows. */
static _Noreturn void churn(void) {
  enum { COUNT = 700000 };
  static int32_t values[COUNT];
  gpuprim *gpu;
  if (gpuprim_connect(&gpu, NULL))
    _exit(1);
  for (int32_t turn = 1;; turn++) {
    const char name[] = {(char)('p' + turn % 3), '\0'};
    gpuprim_view view = {.type = GPUPRIM_I32, .count = COUNT};
    const gpuprim_buffer_options memory = {.memory = turn % 2 ? GPUPRIM_HOST_MEMORY : GPUPRIM_DEVICE_MEMORY};
    for (size_t i = 0; i < COUNT; i++)
      values[i] = turn;
    if (gpuprim_buffer_create(gpu, &view.buffer, sizeof values, &memory, NULL) ||
        gpuprim_publish(gpu, name, view.buffer, GPUPRIM_I32, &(gpuprim_publish_options){.replace = true}, NULL) ||
        gpuprim_write(gpu, values, view, NULL) || gpuprim_buffer_destroy(gpu, view.buffer, NULL))
      _exit(0);
  }
}

Test(restarts, whenever_it_is_killed_each_array_is_whole_or_damaged_and_nothing_leaks) {
  unsigned seed = 16;
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  for (int round = 0; round < (testing_on_gpu() ? 3 : 10); round++) {
    const uint64_t requests = usage_of(gpu).requests;
    const pid_t writer = fork();
    if (!writer)
      churn();
    while (usage_of(gpu).clients < 2 || usage_of(gpu).requests < requests + 20)
      usleep(1000);
    usleep(20000 + (useconds_t)rand_r(&seed) % 30000);
    gpu = restart(gpu, SIGKILL, NULL);
    waitpid(writer, NULL, 0);
    expect_output("for name in $(gpuprim ls | awk '$4 != \"DAMAGED\" { print $NF }'); do"
                  "  gpuprim eval 'max(x) - min(x)' x=@$name; done | grep -v '^0$' || true",
                  "");
  }
  expect_output("gpuprim ls | awk '{ print $NF }' | xargs -r gpuprim rm", "");
  cr_expect_str_eq(manager_names(), " a");
  await_idle(gpu);
  gpuprim_disconnect(gpu);
}

Test(restarts, memory_that_is_missing_or_wrong_is_damage_too) {
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  publish_ramp(gpu, "missing", false, 10, 1);
  publish_ramp(gpu, "device", false, 10, 1);
  publish_ramp(gpu, "host", true, 10, 1);
  const int device = dup(manager_find("a0001"));
  for (char name[] = "a0000"; name[4] < '3'; name[4]++) {
    manager_drop(name);
    if (name[4] > '0')
      manager_put(name, memfd_create("short", 0));
  }
  gpu = restart(gpu, SIGKILL, NULL);
  expect_output(DAMAGED, "missing device host");
  await_idle(gpu);
  manager_drop("a0001");
  manager_put("a0001", device);
  gpu = restart(gpu, SIGTERM, NULL);
  expect_output(DAMAGED, "missing host");
  assert_published_ramp(gpu, "device", 10, 1);
  gpuprim_disconnect(gpu);
}

Test(restarts, a_record_of_an_unknown_version_is_left_alone_for_the_daemon_that_knows_it) {
  enum { VERSION_OFFSET = 8 };
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  publish_ramp(gpu, "old", false, 10, 1);
  cr_assert_eq(pwrite(manager_find("a"), &(uint32_t){2}, 4, VERSION_OFFSET), 4);
  gpu = restart(gpu, SIGKILL, NULL);
  expect_output("gpuprim ls; grep -o 'left alone.*has version 2' log | wc -l", "1");
  publish_ramp(gpu, "new", false, 10, 2);
  gpu = restart(gpu, SIGKILL, NULL);
  assert_published_ramp(gpu, "new", 10, 2);
  cr_expect_str_eq(manager_names(), " a a0000 b b0000");
  cr_assert_eq(pwrite(manager_find("a"), &(uint32_t){1}, 4, VERSION_OFFSET), 4);
  gpu = restart(gpu, SIGKILL, NULL);
  assert_published_ramp(gpu, "old", 10, 1);
  gpuprim_disconnect(gpu);
}

/* record-1.inc has, in hexadecimal, what the daemon that first had version 1 stored. It never changes. */
Test(restarts, version_1_of_the_record_is_still_read) {
  static const char digits[] =
#include "tests/server/service/record-1.inc"
      ;
  unsigned char record[sizeof digits / 2];
  for (size_t i = 0; i < sizeof record; i++)
    record[i] = (unsigned char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
  const int32_t elements[1024] = {1, 2, 3, 4, 5, 6};
  const char *const names[] = {"a", "a0000", "a0001", "a0002"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const int descriptor = memfd_create("sample", MFD_ALLOW_SEALING);
    cr_assert_gt(i ? write(descriptor, elements, sizeof elements) : write(descriptor, record, sizeof record), 0);
    cr_assert(!i || (!ftruncate(descriptor, getpagesize()) &&
                     !fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)));
    manager_put(names[i], descriptor);
  }
  gpuprim_disconnect(manager_start("gpuprimd", NULL));
  if (testing_on_gpu())
    expect_output("gpuprim ls; grep -c 'left alone.*another GPU or back end' log", "1");
  else
    expect_output("gpuprim ls | awk '{ print $1, $4, $(NF - 1), $NF }'; gpuprim get 0/host; gpuprim get 0/matrix",
                  "0644 device 3) matrix 0664 host (4,) host 0644 DAMAGED (6,) torn 1 2 3 4 1 2 3 4 5 6");
}

Test(restarts, names_are_limited_to_what_the_store_holds) {
  setenv("FDSTORE", "4", true);
  gpuprim_disconnect(manager_start("gpuprimd", NULL));
  expect_error("for name in a b b c; do seq 2 | gpuprim put $name --replace; done", 1,
               "may have 2 published names, all that other users leave of the daemon's limit of 2 "
               "(FileDescriptorStoreMax)");
}

Test(restarts, without_a_store_nothing_is_kept) {
  unsetenv("FDSTORE");
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  publish_ramp(gpu, "x", false, 10, 1);
  cr_expect_str_eq(manager_names(), "");
  cr_expect_eq(usage_of(gpu).device_bytes, 256);
  gpuprim_disconnect(gpu);
}

Test(restarts, a_daemon_that_cannot_start_stays_so_that_the_manager_keeps_the_arrays) {
  gpuprim *gpu = manager_start("gpuprimd", NULL);
  publish_ramp(gpu, "x", false, 10, 1);
  cr_assert(!manager_end(SIGTERM));
  manager_spawn("gpuprimd", "--memory-limit=much");
  expect_output("await grep -q 'arrays are kept' log; grep -c 'must be a size' log", "1");
  cr_assert_eq(manager_end(SIGTERM), SIGTERM);
  gpuprim_disconnect(gpu);
  gpu = manager_start("gpuprimd", NULL);
  assert_published_ramp(gpu, "x", 10, 1);
  gpuprim_disconnect(gpu);
}
