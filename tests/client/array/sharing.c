/* Memory that others reach, threads, forks, and what bindings need. */
#include "tests/client/array/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

ARRAY_SUITE(sharing);

static gpuprim_operand new_floats(gpuprim_memory memory, uint64_t count) {
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, 4 * count, &(gpuprim_buffer_options){memory}, NULL));
  return gpuprim_operand_of(gpuprim_buffer_view(buffer, GPUPRIM_F32), 1, NULL);
}

Test(sharing, work_on_a_host_buffer_is_done_before_the_call_returns) {
  const gpuprim_operand operand = new_floats(GPUPRIM_HOST_MEMORY, 2);
  float *mapped = gpuprim_buffer_data(operand.buffer);
  gpuprim_array *x = gpuprim_array_wrap(graph, operand, GPUPRIM_WRITABLE);
  mapped[0] = 1;
  gpuprim_array *first = gpuprim_add(x, whole(1)), *copy = gpuprim_array_copy(x);
  mapped[0] = 5;
  gpuprim_array *second = gpuprim_add(x, whole(1));
  assert_ok(gpuprim_array_assign(x, gpuprim_array_flip(x, GPUPRIM_ALL_AXES)));
  cr_assert(mapped[0] == 0 && mapped[1] == 5);
  assert_holds(first, 2, 1);
  assert_holds(copy, 1, 0);
  assert_holds(second, 6, 1);
}

Test(sharing, a_contraction_of_a_host_buffer_stores_no_products) {
  const gpuprim_operand operand = new_floats(GPUPRIM_HOST_MEMORY, 100);
  float *mapped = gpuprim_buffer_data(operand.buffer);
  gpuprim_array *x = gpuprim_array_wrap(graph, operand, GPUPRIM_READ_ONLY);
  mapped[7] = 3;
  gpuprim_array *sum = gpuprim_array_contract(gpuprim_array_expand(x, 1), x, GPUPRIM_ALL_AXES);
  mapped[7] = 4;
  cr_assert(sent.count == 1 && sent.written_bytes == sizeof(float));
  assert_holds(sum, 9);
}

Test(sharing, work_on_a_constant_buffer_fuses_and_leaves_it_alone) {
  const gpuprim_operand operand = new_floats(GPUPRIM_DEVICE_MEMORY, 2);
  assert_ok(gpuprim_fill_strided(gpu, gpuprim_int(3), operand, &(gpuprim_env){.nosync = true}));
  const gpuprim_scope scope = gpuprim_scope_open(graph);
  gpuprim_array *x = gpuprim_array_wrap(graph, operand, GPUPRIM_CONSTANT),
                *y = gpuprim_array_retain(gpuprim_square(gpuprim_add(x, x)));
  assert_fails(gpuprim_array_assign(x, whole(1)), GPUPRIM_FORBIDDEN, "read-only");
  gpuprim_scope_close(scope);
  const struct passes passes = passes_of(y);
  cr_assert(passes.count == 1 && !passes.in_place);
  assert_holds(y, 36, 36);
  assert_fails(gpuprim_array_status(gpuprim_array_wrap(graph, gpuprim_operand_index(operand, 0, 2), GPUPRIM_CONSTANT)),
               GPUPRIM_INVALID, "gpuprim_operand_index");
}

/* An assignment must see that its source lies in the memory that it writes, whatever was wrapped in between. */
Test(sharing, a_buffer_is_recognised_among_many_that_are_wrapped) {
  enum { BUFFERS = 200, COUNT = 64 };
  gpuprim_operand operands[BUFFERS];
  gpuprim_array *arrays[BUFFERS];
  gpuprim_array *indices = gpuprim_array_arange(graph, GPUPRIM_F32, gpuprim_int(0), gpuprim_int(1), COUNT);
  for (size_t i = 0; i < BUFFERS; i++) {
    operands[i] = new_floats(GPUPRIM_DEVICE_MEMORY, COUNT);
    arrays[i] = gpuprim_array_wrap(graph, operands[i], GPUPRIM_WRITABLE);
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    assert_ok(gpuprim_array_status(gpuprim_array_wrap(graph, new_floats(GPUPRIM_DEVICE_MEMORY, 1), GPUPRIM_CONSTANT)));
    gpuprim_scope_close(scope);
  }
  for (size_t i = 0; i < BUFFERS; i++) {
    gpuprim_array *again = gpuprim_array_wrap(graph, operands[i], GPUPRIM_CONSTANT);
    assert_ok(gpuprim_array_assign(arrays[i], indices));
    assert_ok(gpuprim_array_assign(arrays[i], gpuprim_array_flip(again, GPUPRIM_ALL_AXES)));
    assert_holds(part(arrays[i], COUNT - 2, END), 1, 0);
  }
}

Test(sharing, a_published_array_is_shared_both_ways_and_a_part_is_copied) {
  char name[32];
  snprintf(name, sizeof name, "array-%d", getpid());
  gpuprim_array *x = RESHAPE(gpuprim_negative(F32S(1, 2, 3, 4)), 2, 2), *copy = gpuprim_array_copy(x);
  assert_ok(gpuprim_array_publish(name, x, NULL));
  assert_fails(gpuprim_array_publish(name, copy, NULL), GPUPRIM_INVALID, "publish: ");
  gpuprim *other = connect_shared();
  gpuprim_view view;
  assert_ok(gpuprim_attach(other, &view, name, &(gpuprim_attach_options){.writable = true}, NULL));
  gpuprim_array *before = gpuprim_abs(x), *attached = gpuprim_array_attach(graph, name, GPUPRIM_READ_ONLY);
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
  assert_ok(gpuprim_fill(other, gpuprim_int(7), view, NULL));
  assert_ok(
      gpuprim_array_assign(gpuprim_array_index(x, 1, 0), gpuprim_add(gpuprim_array_index(attached, 0, 0), F32S(1, 2))));
  assert_holds(attached, 8, 7, 9, 7);
  assert_holds(before, 1, 2, 3, 4);
  assert_holds(copy, -1, -2, -3, -4);
  assert_ok(gpuprim_array_publish(name, gpuprim_array_index(x, 1, 0), &(gpuprim_publish_options){.replace = true}));
  assert_ok(gpuprim_array_assign(x, whole(0)));
  assert_holds(gpuprim_array_attach(graph, name, GPUPRIM_CONSTANT), 8, 9);
  assert_ok(gpuprim_unpublish(gpu, name, NULL));
  assert_fails(gpuprim_array_status(gpuprim_array_attach(graph, name, GPUPRIM_CONSTANT)), GPUPRIM_UNKNOWN_ID,
               "attach: ");
  gpuprim_disconnect(other);
}

Test(sharing, arrays_are_lent_to_primitives_with_their_lengths) {
  gpuprim_array *x = I32S(5, -1, 3, 3, -2, 1), *positive = gpuprim_array_select(x, gpuprim_greater(x, whole(0)));
  gpuprim_array *out = gpuprim_array_empty(graph, GPUPRIM_I32, SHAPE(6)),
                *count = gpuprim_array_empty(graph, GPUPRIM_I32, 0, NULL);
  gpuprim_loan loans[] = {{positive, .writes = true, .padded = true}, {out, .writes = true}, {count, .writes = true}};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(loans, 3, &env));
  const gpuprim_view length = loans[0].operand.length;
  assert_ok(gpuprim_sort(gpu, loans[0].view, loans[0].view, &(gpuprim_sort_options){.length = length}, &env));
  assert_ok(
      gpuprim_runs(gpu, loans[0].view, loans[1].view, loans[2].view, &(gpuprim_runs_options){.length = length}, &env));
  assert_ok(gpuprim_array_take_back(loans, 3, "unique", GPUPRIM_OK));
  gpuprim_array *unique = gpuprim_array_truncate(out, count),
                *twice = gpuprim_add(unique, gpuprim_array_truncate(out, count));
  gpuprim_array_info info;
  assert_ok(gpuprim_array_describe(twice, &info));
  cr_assert(info.has_length);
  assert_holds(gpuprim_array_length(twice), 3);
  assert_holds(twice, 2, 6, 10);
  assert_holds(positive, 1, 3, 3, 5);
  assert_holds(gpuprim_array_truncate(x, whole(2)), 5, -1);
}

Test(sharing, a_late_failure_of_a_lent_array_has_the_name_that_it_was_given) {
  gpuprim_array *out = gpuprim_array_empty(graph, GPUPRIM_F32, SHAPE(2));
  gpuprim_loan loans[] = {{.array = F32S(1, 2)}, {.array = I32S(0, 5)}, {out, .writes = true}};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(loans, 3, &env));
  assert_ok(gpuprim_array_take_back(loans, 3, "take",
                                    gpuprim_gather(gpu, loans[0].view, loans[1].view, loans[2].view, NULL, &env)));
  assert_fails(gpuprim_array_wait(gpuprim_exp(out), GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "take: ");
}

enum { THREADS = 6, TURNS = 300 };

static void *add_to_own_element(void *element) {
  for (int turn = 0; turn < turns(TURNS); turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    int32_t value = turn + 1;
    if (gpuprim_array_assign(element, gpuprim_add(element, whole(1))) ||
        (turn % 7 == 0 && gpuprim_array_read(element, &value, sizeof value)) || value != turn + 1)
      return element;
    gpuprim_scope_close(scope);
  }
  return NULL;
}

Test(sharing, threads_on_their_own_streams_update_parts_of_one_array) {
  gpuprim_array *x = gpuprim_array_full(graph, GPUPRIM_I32, SHAPE(THREADS), gpuprim_int(0));
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, add_to_own_element, gpuprim_array_index(x, 0, i)), 0);
  for (int i = 0; i < THREADS; i++) {
    void *failed;
    cr_assert(!pthread_join(threads[i], &failed) && !failed);
  }
  const int each = turns(TURNS);
  assert_holds(x, each, each, each, each, each, each);
}

Test(sharing, a_forked_child_is_refused_and_disturbs_nothing) {
  gpuprim_array *x = gpuprim_array_retain(gpuprim_negative(F32S(1, 2)));
  const pid_t child = fork();
  if (!child) {
    const bool refused =
        gpuprim_array_wait(gpuprim_exp(x), 0) == GPUPRIM_FORKED && gpuprim_graph_send(graph) == GPUPRIM_FORKED;
    gpuprim_array_release(x);
    gpuprim_graph_destroy(graph);
    _exit(!refused);
  }
  int status;
  cr_assert(waitpid(child, &status, 0) == child && status == 0);
  assert_holds(x, -1, -2);
}

Test(sharing, a_lost_connection_fails_every_result) {
  gpuprim_array *x = F32S(1, 2);
  assert_ok(gpuprim_finish(gpu));
  cr_assert_eq(gpuprim_array_wait(gpuprim_exp(x), GPUPRIM_FOREVER), GPUPRIM_DISCONNECTED);
  cr_assert_eq(gpuprim_array_status(F32S(1, 2, 3)), GPUPRIM_DISCONNECTED);
}

struct binding {
  uint64_t line, lines, pauses, resumes;
};

static uint64_t current_line(void *binding) { return ((struct binding *)binding)->line; }

static void *count_pause(void *context) {
  struct binding *binding = context;
  binding->pauses++;
  return &binding->resumes;
}

static void count_resume(void *binding, void *paused) { (void)binding, ++*(uint64_t *)paused; }

static void note_lines(const gpuprim_pass *pass, void *binding) {
  cr_assert_str_eq(pass->operations, "exp, sum");
  assert_ok(gpuprim_wait_ticket(gpu, pass->ticket, GPUPRIM_FOREVER));
  for (uint64_t i = 0; i < pass->tag_count; i++)
    ((struct binding *)binding)->lines += pass->tags[i];
}

Test(sharing, a_binding_sees_the_lines_of_a_pass_and_is_told_when_a_call_may_block) {
  struct binding binding = {0};
  gpuprim_graph_destroy(graph);
  assert_ok(gpuprim_graph_create(
      gpu, &graph, &(gpuprim_graph_options){&binding, current_line, count_pause, count_resume, .counted = true}));
  assert_ok(gpuprim_graph_observe(graph, note_lines, &binding));
  gpuprim_array *x = F32S(0, 0);
  binding.line = 10;
  gpuprim_array *y = gpuprim_exp(x);
  binding.line = 200;
  gpuprim_array *sum = gpuprim_sum(y, GPUPRIM_ALL_AXES);
  gpuprim_array_release(y);
  cr_assert_eq(binding.pauses, 1);
  gpuprim_ticket ticket;
  assert_ok(gpuprim_array_ticket(sum, &ticket));
  cr_assert(ticket.sequence && binding.lines == 210 && binding.pauses == 2 && binding.resumes == 2);
}

Test(sharing, a_wait_gives_up_free_memory_unless_a_loop_needs_it_again) {
  const uint64_t count = 5 << 20, size_bytes = count * sizeof(float);
  for (int turn = 0; turn < 3; turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    gpuprim_array *result = gpuprim_array_full(graph, GPUPRIM_F32, 1, &count, gpuprim_int(turn));
    assert_ok(gpuprim_array_evaluate(&result, 1));
    gpuprim_scope_close(scope);
    gpuprim_ticket ticket;
    assert_ok(gpuprim_graph_ticket(graph, &ticket));
    assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
    cr_assert_eq(memory_figures().used_bytes, turn ? size_bytes : 0, "in turn %d", turn);
  }
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
  cr_assert_eq(memory_figures().used_bytes, 0);
}

Test(sharing, a_destroyed_graph_leaves_no_buffer) {
  assert_ok(gpuprim_array_wait(gpuprim_exp(random_data(SHAPE(1000))), GPUPRIM_FOREVER));
  gpuprim_graph_destroy(graph);
  graph = NULL;
  cr_assert_eq(memory_figures().used_bytes, 0);
}
