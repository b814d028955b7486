/* Device buffers in a client's own address space: their rights, their charges, and what is left after a kill. */
#include "tests/client/mapping/own_side.h"
#include "tests/server/service/people.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(buffers, .timeout = 90);

enum { COUNT = 1000 };

static gpuprim *start_faulty(const char *option) {
  own = daemon_start_program(FAULTY_DAEMON, (const char *[]){option, NULL});
  return daemon_connect(&own);
}

static void end(gpuprim *one, gpuprim *other) {
  gpuprim_disconnect(one);
  gpuprim_disconnect(other);
  daemon_stop(&own);
}

static const gpuprim_mapping *map(gpuprim *gpu, gpuprim_view view) {
  const gpuprim_mapping *mapping;
  assert_ok(gpuprim_buffer_map(gpu, view.buffer, &mapping, NULL));
  return mapping;
}

static gpuprim_view filled(gpuprim *gpu, int32_t value, uint64_t count) {
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, count, &later);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(value), view, &later));
  return view;
}

static gpuprim_view attach(gpuprim *gpu, const char *name, bool writable) {
  gpuprim_view view;
  assert_ok(gpuprim_attach(gpu, &view, name, &(gpuprim_attach_options){.writable = writable}, NULL));
  return view;
}

Test(buffers, both_sides_see_what_the_other_wrote) {
  gpuprim *gpu = start_faulty(NULL);
  const gpuprim_view view = filled(gpu, 3, COUNT);
  assert_ok(gpuprim_scan(gpu, view, view, NULL, &later));
  const gpuprim_mapping *mapping = map(gpu, view);
  cr_assert(mapping->writable && mapping->size_bytes == COUNT * sizeof(int32_t));
  assert_own_ramp(mapping->address, COUNT, 3, 3);
  own_copy(mapping->address, (int32_t[]){7, 7, 7}, 3 * sizeof(int32_t));
  assert_ramp(gpu, part_of(view, 0, 3), 7, 0, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(9), view, &later));
  const gpuprim_mapping *again = map(gpu, view);
  cr_assert_eq(again->address, mapping->address);
  assert_own_ramp(mapping->address, COUNT, 9, 0);
  gpuprim_mapping_release(again);
  gpuprim_mapping_release(mapping);
  end(gpu, NULL);
}

Test(buffers, no_other_bytes_come_with_it) {
  gpuprim *gpu = start_faulty(NULL), *neighbour = daemon_connect(&own);
  const size_t count = granule_bytes() / sizeof(int32_t);
  for (int way = 0; way < 3; way++) {
    const gpuprim_view gone = filled(neighbour, 0x5ec2e7, count);
    gpuprim_mapping_release(map(neighbour, gone));
    assert_ok(gpuprim_buffer_destroy(neighbour, gone.buffer, NULL));
    filled(neighbour, 0x5ec2e7, 5);
    gpuprim_buffer *buffer;
    assert_ok(gpuprim_buffer_create(
        gpu, &buffer, 20, &(gpuprim_buffer_options){way == 2 ? GPUPRIM_MAPPABLE_MEMORY : GPUPRIM_DEVICE_MEMORY}, NULL));
    assert_ok(gpuprim_fill(neighbour, gpuprim_int(0x5ec2e7), filled(neighbour, 0, 5), NULL));
    const gpuprim_view view = gpuprim_buffer_view(buffer, GPUPRIM_I32);
    if (way == 1)
      assert_ok(gpuprim_fill(gpu, gpuprim_int(0), view, NULL)); /* which leaves the dirt behind its end */
    const gpuprim_mapping *mapping = map(gpu, view);
    assert_own_ramp(mapping->address, count, 0, 0);
    gpuprim_mapping_release(mapping);
  }
  end(gpu, neighbour);
}

Test(buffers, a_mapping_outlives_the_buffer_the_connection_and_the_daemon) {
  for (int killed = 0; killed < 2; killed++) {
    gpuprim *gpu = start_faulty(NULL);
    const gpuprim_view view = filled(gpu, 5, COUNT);
    const gpuprim_mapping *mapping = map(gpu, view);
    assert_ok(gpuprim_buffer_destroy(gpu, view.buffer, NULL));
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
    gpuprim_mapping_release(map(gpu, filled(gpu, 6, COUNT)));
    gpuprim_disconnect(gpu);
    if (killed)
      daemon_end(&own, SIGKILL);
    else
      daemon_stop(&own);
    assert_own_ramp(mapping->address, COUNT, 5, 0);
    gpuprim_mapping_release(mapping);
  }
}

Test(buffers, whole_granules_stay_charged_for_as_long_as_they_are_mapped) {
  char limit[64];
  snprintf(limit, sizeof limit, "--user-memory=%zu", granule_bytes() * 3 / 2);
  gpuprim *gpu = start_faulty(limit), *other = daemon_connect(&own);
  const size_t descriptors = count_descriptors(own.pid);
  const gpuprim_mapping *mapping = map(gpu, filled(gpu, 5, 10)), *refused;
  gpuprim_disconnect(gpu);
  while (usage_of(other).clients > 1)
    usleep(1000);
  usleep(200000); /* several looks for leases */
  cr_assert_eq(usage_of(other).device_bytes, granule_bytes());
  const gpuprim_view view = filled(other, 6, 10);
  assert_fails(gpuprim_buffer_map(other, view.buffer, &refused, NULL), GPUPRIM_OUT_OF_MEMORY, "--user-memory");
  assert_ramp(other, view, 6, 0, NULL);
  gpuprim_mapping_release(mapping);
  gpuprim_mapping_release(map(other, view)); /* the room is there at once */
  assert_ok(gpuprim_buffer_destroy(other, view.buffer, NULL));
  assert_ok(gpuprim_buffer_destroy(other, device_view(other, GPUPRIM_U8, granule_bytes(), NULL).buffer, NULL));
  await_idle(other);
  cr_assert_lt(count_descriptors(own.pid), descriptors);
  end(other, NULL);
}

Test(buffers, a_move_waits_for_the_work_of_others_and_holds_back_their_next) {
  gpuprim *gpu = start_faulty(NULL), *writer = daemon_connect(&own);
  for (int round = 0; round < 30; round++) {
    const gpuprim_view view = filled(gpu, 0, COUNT);
    gpuprim_env envs[3];
    gpuprim_view theirs = view;
    gpuprim *other = round % 2 ? writer : gpu;
    if (other == writer) {
      assert_ok(gpuprim_publish(gpu, "x", view.buffer, GPUPRIM_I32, &(gpuprim_publish_options){.replace = true}, NULL));
      theirs = attach(writer, "x", true);
    }
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
    for (int i = 0; i < 3; i++)
      envs[i] = (gpuprim_env){.stream = new_stream(other), .nosync = true};
    for (int i = 0; i < COUNT; i++)
      assert_ok(gpuprim_fill(other, gpuprim_int(i), part_of(theirs, (uint64_t)i, 1), &envs[i % 3]));
    const gpuprim_mapping *mapping = map(gpu, view);
    for (int i = 0; i < 3; i++)
      assert_ok(gpuprim_wait(other, envs[i].stream, GPUPRIM_FOREVER));
    assert_own_ramp(mapping->address, COUNT, 0, 1);
    gpuprim_mapping_release(mapping);
  }
  end(gpu, writer);
}

Test(buffers, a_move_comes_after_a_write_that_is_stuck_on_another_stream) {
  gpuprim *gpu = start_faulty(NULL);
  const int socket = raw_greet(&own);
  raw_send(socket, "['create_buffer', {'id': 1, 'size_bytes': 16}]");
  raw_send(socket, "['fill', {'out': [1, 'u64', 0, 2], 'value': 1}]");
  raw_send(socket, "['wait', {}]");
  raw_expect(socket, "['done'");
  char holds[128];
  snprintf(holds, sizeof holds, "['fill', {'stream': 1, 'out': [1, 'u64', 1, 1], 'value': %lu}]", FILL_THAT_HOLDS);
  raw_send(socket, holds);
  raw_send(socket, "['lease', {'buffer': 1}]");
  raw_send(socket, "['read', {'in': [1, 'u64', 1, 1]}]");
  while (usage_of(gpu).device_bytes < granule_bytes())
    usleep(1000);
  usleep(100000); /* a move that did not wait would be over */
  release_streams(&own);
  raw_expect(socket, "['mapping'");
  raw_expect(socket, "'hex:1d401d401d401d40'");
  close(socket);
  end(gpu, NULL);
}

Test(buffers, only_a_user_who_may_write_gets_it) {
  start("gpuprimd", NULL, NULL);
  gpuprim *owner = connect_as(OWNER), *colleague = connect_as(COLLEAGUE), *stranger = connect_as(STRANGER);
  const gpuprim_publish_options options = {.mode = 0664, .group = LAB, .has_group = true};
  assert_ok(gpuprim_publish(owner, "x", filled(owner, 5, COUNT).buffer, GPUPRIM_I32, &options, NULL));
  const gpuprim_mapping *reading = map(colleague, attach(colleague, OWNERS("x"), false)),
                        *writing = map(colleague, attach(colleague, OWNERS("x"), true)), *refused;
  cr_assert(!reading->writable && writing->writable);
  if (!testing_on_gpu())
    cr_assert(mprotect(reading->address, 1, PROT_WRITE));
  own_copy(writing->address, &(int32_t){6}, sizeof(int32_t));
  assert_own_ramp(reading->address, 1, 6, 0);
  cr_assert_eq(usage_of(owner).device_bytes, granule_bytes());
  assert_fails(gpuprim_buffer_map(stranger, attach(stranger, OWNERS("x"), false).buffer, &refused, NULL),
               GPUPRIM_FORBIDDEN, "may not write");
  const int socket = greet_as(STRANGER);
  raw_send(socket, "['attach', {'id': 1, 'name': '" OWNERS("x") "'}]");
  raw_expect(socket, "['attached'");
  raw_send(socket, "['export', {'buffer': 1}]");
  raw_expect(socket, "'forbidden'");
  close(socket);
  gpuprim_mapping_release(reading);
  gpuprim_mapping_release(writing);
  gpuprim_disconnect(stranger);
  stop(owner, colleague);
}

Test(buffers, only_a_client_that_knows_the_key_is_told_of_a_gpu) {
  for (int version = 1; version <= 2; version++) {
    const int socket = raw_connect(NULL);
    raw_send(socket, version == 1 ? "['hello', {'version': 1}]" : "['hello', {'version': 2}]");
    cr_assert_eq(strstr(raw_receive(socket), "uuid") != NULL, version == 2 && testing_on_gpu());
    close(socket);
  }
}

Test(buffers, what_has_no_device_memory_is_refused) {
  gpuprim *gpu = connect_shared();
  const gpuprim_mapping *mapping;
  assert_fails(gpuprim_buffer_map(gpu, host_view(gpu, GPUPRIM_I32, 1).buffer, &mapping, NULL), GPUPRIM_INVALID,
               "a host buffer");
  assert_fails(gpuprim_buffer_map(gpu, device_view(gpu, GPUPRIM_I32, 0, NULL).buffer, &mapping, NULL), GPUPRIM_INVALID,
               "empty");
  assert_fails(gpuprim_buffer_map(gpu, NULL, &mapping, NULL), GPUPRIM_INVALID, "NULL");
  gpuprim_buffer *huge;
  assert_fails(gpuprim_buffer_create(gpu, &huge, INT64_MAX, &(gpuprim_buffer_options){GPUPRIM_MAPPABLE_MEMORY}, NULL),
               GPUPRIM_OUT_OF_MEMORY, "");
  gpuprim_disconnect(gpu);
}

/* A hang-up is all that the daemon sees of a kill. It comes at every step: with the memory on its way, during the move,
 * and with the descriptors unread or read. */
Test(buffers, a_client_that_vanishes_at_any_step_leaves_nothing) {
  gpuprim *gpu = start_faulty(NULL);
  size_t descriptors = 0;
  for (unsigned pause_us = 0; pause_us < 3000; pause_us += 50) {
    const int socket = raw_greet(&own);
    raw_send(socket, "['create_buffer', {'id': 1, 'size_bytes': 1000000}]");
    raw_send(socket, "['create_buffer', {'stream': 1, 'id': 2, 'size_bytes': 9, 'exportable': true}]");
    raw_send(socket, "['lease', {'buffer': 1}]");
    raw_send(socket, "['export', {'stream': 2, 'buffer': 1}]");
    raw_send(socket, "['export', {'stream': 3, 'buffer': 2}]");
    if (pause_us % 1000 == 0)
      raw_expect(socket, "'size_bytes'");
    usleep(pause_us);
    close(socket);
    await_idle(gpu);
    descriptors = descriptors ? descriptors : count_descriptors(own.pid); /* the driver keeps some from its first use */
  }
  while (count_descriptors(own.pid) > descriptors)
    usleep(1000);
  end(gpu, NULL);
}

Test(buffers, a_killed_process_gives_back_what_it_had_mapped) {
  gpuprim *gpu = start_faulty(NULL);
  int ready[2];
  cr_assert(!pipe(ready));
  const pid_t child = fork();
  if (!child) {
    gpuprim *its = daemon_connect(&own);
    const gpuprim_view view = filled(its, 1, COUNT);
    map(its, view);
    if (!gpuprim_buffer_destroy(its, view.buffer, NULL) && write(ready[1], "", 1) == 1)
      pause();
    _exit(1);
  }
  close(ready[1]);
  cr_assert_eq(read(ready[0], &(char){0}, 1), 1);
  cr_assert_eq(usage_of(gpu).device_bytes, granule_bytes());
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  await_idle(gpu);
  close(ready[0]);
  end(gpu, NULL);
}
