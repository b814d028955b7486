#include "proto/patterns.h"

#include "proto/schema.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static unsigned short seed[3] = {4, 5, 6};

/* Of every width that msgpack has, and mostly of two. */
static uint64_t any_number(void) {
  const uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint64_t)jrand48(seed);
  return nrand48(seed) % 16 ? 256 + bits % 60000 : bits >> nrand48(seed) % 64;
}

static wire_view any_view(void) {
  return (wire_view){1 + (uint32_t)nrand48(seed) % 100, nrand48(seed) % 16 ? GPUPRIM_I32 : GPUPRIM_F32, any_number(),
                     any_number(), NULL};
}

static void encode_any(struct bytes *frame) {
  static const enum message_kind kinds[] = {MESSAGE_SCAN, MESSAGE_LAUNCH, MESSAGE_WRITE, MESSAGE_FILL};
  const struct header header = {kinds[nrand48(seed) % 4], .stream = 1 + (uint32_t)nrand48(seed) % 130};
  const union body bodies[] = {
      {.scan = {any_view(), any_view(), .init = {GPUPRIM_SIGNED, {(int64_t)any_number() - 300}}}},
      {.launch = {.kernel = 7,
                  .args = {3,
                           {{.scalar = {GPUPRIM_UNSIGNED, .as.u = any_number()}},
                            {.scalar = {GPUPRIM_FLOATING, .as.f = erand48(seed) - 0.5}},
                            {.view = any_view()}}}}},
      {.write = {.out = any_view(), .data = {"data", 4}}},
      {.fill = {.out = any_view(), .value = {GPUPRIM_UNSIGNED, .as.u = any_number()}}}};
  size_t i = 0;
  while (kinds[i] != header.kind)
    i++;
  cr_assert_eq(frame_encode(frame, &header, &bodies[i], &(struct error){0}), GPUPRIM_OK);
}

Test(patterns, the_short_cut_is_taken_and_gives_what_the_decoder_gives_for_whole_and_damaged_frames) {
  enum { FRAMES = 200000 };
  static struct patterns patterns;
  static struct tokens tokens;
  static struct message right;
  struct bytes frame = {0};
  size_t hits = 0;
  for (size_t i = 0; i < FRAMES; i++, bytes_consume(&frame, frame.end)) {
    encode_any(&frame);
    if (i % 4 == 0)
      ((unsigned char *)frame.data)[FRAME_PREFIX_BYTES + (size_t)nrand48(seed) % (frame.end - FRAME_PREFIX_BYTES)] ^=
          (unsigned char)(1 << i / 4 % 8);
    const struct message *got;
    struct error error;
    const gpuprim_status status = frame_decode(frame.data, frame.end, TO_DAEMON, &tokens, &right, &error);
    if (patterns_decode(&patterns, frame.data, frame.end, &got, &error) != status ||
        (!status && (got->header.kind != right.header.kind || got->header.stream != right.header.stream ||
                     memcmp(&got->body, &right.body, message_schemas[right.header.kind].body.size_bytes) != 0)))
      cr_assert_fail("frame %zu decodes differently", i);
    hits += got != &patterns.message;
  }
  cr_assert_gt(hits, FRAMES / 4);
  bytes_free(&frame);
}

Test(patterns, frames_of_one_size_that_take_turns_are_all_kept) {
  static const gpuprim_type types[] = {GPUPRIM_I32, GPUPRIM_F32, GPUPRIM_I64, GPUPRIM_U64};
  static struct patterns patterns;
  struct bytes frame = {0};
  for (size_t i = 0; i < 10000; i++, bytes_consume(&frame, frame.end)) {
    const wire_view view = {1, types[i % 4], .count = 9};
    const struct message *got;
    struct error error;
    const struct scan_body body = {.in = view, .out = view};
    cr_assert_eq(frame_encode(&frame, &(struct header){.kind = MESSAGE_SCAN}, &body, &error), GPUPRIM_OK);
    cr_assert_eq(patterns_decode(&patterns, frame.data, frame.end, &got, &error), GPUPRIM_OK);
    cr_assert_eq(got->body.scan.out.type, view.type);
    cr_assert(i < 9000 || got != &patterns.message, "frame %zu was decoded", i);
  }
  bytes_free(&frame);
}

Test(patterns, an_expression_is_kept_whatever_its_scalars_are_and_its_steps_are_its_own) {
  static struct patterns patterns;
  struct bytes frame = {0};
  for (size_t i = 0; i < 10000; i++, bytes_consume(&frame, frame.end)) {
    const char *steps = i % 2 ? "first" : "other";
    const wire_view view = {1, GPUPRIM_F32, .count = 9};
    const struct evaluate_body body = {.steps = text_of(steps),
                                       .shape = {1, {9}},
                                       .inputs = {1, {view}},
                                       .outputs = {1, {view}},
                                       .scalars = {1, {{GPUPRIM_FLOATING, .as.f = erand48(seed)}}}};
    const struct message *got;
    struct error error;
    cr_assert_eq(frame_encode(&frame, &(struct header){.kind = MESSAGE_EVALUATE}, &body, &error), GPUPRIM_OK);
    cr_assert_eq(patterns_decode(&patterns, frame.data, frame.end, &got, &error), GPUPRIM_OK);
    cr_assert(!memcmp(got->body.evaluate.steps.data, steps, 5));
    cr_assert_eq(got->body.evaluate.scalars.items[0].as.u, body.scalars.items[0].as.u);
    cr_assert(i < 9000 || got != &patterns.message, "frame %zu was decoded", i);
  }
  bytes_free(&frame);
}
