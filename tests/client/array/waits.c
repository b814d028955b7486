/* Tickets of streams, waits that are interrupted, and what a failure leaves usable. */
#include "tests/client/array/fixture.h"

ARRAY_SUITE(waits);

/* Queues target[index] = 7, or with `reads` target[0] = {7}[index]. */
static void move_by_index(gpuprim_array *target, int32_t index, bool reads) {
  gpuprim_loan loans[] = {{.array = I32S(7)}, {.array = I32S(index)}, {.array = target, .writes = true}};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(loans, 3, &env));
  const gpuprim_status status = reads ? gpuprim_gather(gpu, loans[0].view, loans[1].view, loans[2].view, NULL, &env)
                                      : gpuprim_scatter(gpu, loans[0].view, loans[1].view, loans[2].view, NULL, &env);
  assert_ok(gpuprim_array_take_back(loans, 3, "move", status));
}

Test(waits, a_failed_change_is_told_once_and_a_failed_result_every_time) {
  gpuprim_array *x = I32S(1, 2), *result = gpuprim_array_empty(graph, GPUPRIM_I32, SHAPE(1));
  move_by_index(x, 5, false);
  assert_fails(gpuprim_array_wait(x, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "move");
  assert_holds(x, 1, 2);
  move_by_index(result, 5, true);
  for (int i = 0; i < 3; i++)
    assert_fails(gpuprim_array_wait(result, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "move");
}

Test(waits, a_streams_ticket_stands_for_what_was_recorded) {
  gpuprim_ticket ticket;
  gpuprim_array *x = gpuprim_exp(F32S(0, 0));
  assert_ok(gpuprim_graph_ticket(graph, &ticket));
  cr_assert_eq(sent.count, 1);
  assert_ok(gpuprim_graph_wait_ticket(graph, ticket, GPUPRIM_FOREVER));
  assert_holds(x, 1, 1);
  ticket.sequence += 1000;
  assert_fails(gpuprim_graph_wait_ticket(graph, ticket, 0), GPUPRIM_INVALID, "not the graph's");
}

Test(waits, a_wait_behind_the_graphs_back_hides_no_failure) {
  gpuprim_ticket ticket;
  gpuprim_array *result = gpuprim_array_empty(graph, GPUPRIM_I32, SHAPE(1)), *good = I32S(1, 2);
  move_by_index(result, 5, true);
  assert_ok(gpuprim_array_ticket(result, &ticket));
  cr_assert_eq(gpuprim_wait_ticket(gpu, ticket, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX);
  cr_assert(gpuprim_array_wait(gpuprim_square(good), GPUPRIM_FOREVER));
  assert_fails(gpuprim_array_wait(result, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "move");
}

Test(waits, the_room_behind_a_length_is_a_view_and_needs_no_wait) {
  gpuprim_array_info first, second, room;
  gpuprim_array *x = I32S(1, 2, 3), *mask = gpuprim_greater(x, whole(1)), *kept = gpuprim_array_select(x, mask);
  assert_ok(gpuprim_array_describe(kept, &first));
  assert_ok(gpuprim_array_describe(gpuprim_array_select(gpuprim_square(x), mask), &second));
  assert_ok(gpuprim_array_describe(gpuprim_array_padded(kept), &room));
  cr_assert(first.length && first.length == second.length && !room.length && room.shape[0] == 3 && !sent.count);
  assert_ok(gpuprim_array_assign(part(gpuprim_array_padded(kept), 1, END), whole(9)));
  assert_holds(kept, 2, 9);
}
