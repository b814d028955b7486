#include "tests/support/random_program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STREAMS = 5, BUFFERS = 8, SMALL_ELEMENTS = 6000 };

#define CALL(call) ((call) == GPUPRIM_OK || complain(run, #call, gpuprim_last_error()))

struct buffer {
  gpuprim_view view;
  uint32_t *model;
  gpuprim_ticket written, read[STREAMS];
};

/* What a read must have brought once its stream has been waited for. */
struct reading {
  struct reading *next;
  size_t count;
  uint32_t values[]; /* those that came, and then those that are right */
};

struct run {
  gpuprim *gpu;
  struct random_program program;
  unsigned short random[3];
  unsigned step;
  gpuprim_kernel *mix;
  gpuprim_env envs[STREAMS];
  struct reading *readings[STREAMS];
  struct buffer buffers[BUFFERS];
};

/* A part of a buffer, and the same part of its model. */
struct part {
  struct buffer *buffer;
  gpuprim_view view;
  uint32_t *model;
};

static bool complain(const struct run *run, const char *what, const char *why) {
  fprintf(stderr, "seed %" PRIu64 ", step %u: %s: %s\n", run->program.seed, run->step, what, why);
  return false;
}

static uint32_t below(struct run *run, uint64_t bound) { return (uint32_t)((uint64_t)nrand48(run->random) % bound); }

static bool make_buffer(struct run *run, struct buffer *buffer, unsigned stream) {
  const uint32_t count = 1 + below(run, below(run, 4) ? SMALL_ELEMENTS : run->program.most_elements);
  const gpuprim_buffer_options options = {below(run, 8) ? GPUPRIM_DEVICE_MEMORY : GPUPRIM_HOST_MEMORY};
  *buffer = (struct buffer){{NULL, GPUPRIM_U32, 0, count}, .model = calloc(count, sizeof *buffer->model)};
  return CALL(gpuprim_buffer_create(run->gpu, &buffer->view.buffer, count * sizeof *buffer->model, &options,
                                    &run->envs[stream]));
}

static bool drop_buffer(struct run *run, struct buffer *buffer, unsigned stream) {
  free(buffer->model);
  return CALL(gpuprim_buffer_destroy(run->gpu, buffer->view.buffer, &run->envs[stream]));
}

static struct part part_of(struct run *run, struct buffer *buffer, uint64_t count) {
  const uint64_t offset = below(run, buffer->view.count - count + 1);
  return (struct part){buffer, {buffer->view.buffer, GPUPRIM_U32, offset, count}, buffer->model + offset};
}

static bool follow(struct run *run, unsigned stream, gpuprim_ticket ticket) {
  const gpuprim_env *env = &run->envs[stream];
  return !ticket.sequence || ticket.stream == gpuprim_last_ticket(run->gpu, env->stream).stream ||
         CALL(gpuprim_after(run->gpu, ticket, env));
}

/* Orders the stream after what other streams did to the buffers. Its own order is the daemon's to keep. */
static bool order(struct run *run, unsigned stream, const struct buffer *in, const struct buffer *out) {
  for (unsigned other = 0; out && other < STREAMS; other++)
    if (!follow(run, stream, out->read[other]))
      return false;
  return (!in || follow(run, stream, in->written)) && (!out || follow(run, stream, out->written));
}

static bool note(struct run *run, unsigned stream, struct buffer *in, struct buffer *out) {
  const gpuprim_ticket ticket = gpuprim_last_ticket(run->gpu, run->envs[stream].stream);
  if (in)
    in->read[stream] = ticket;
  if (out)
    *out = (struct buffer){out->view, out->model, .written = ticket};
  return true;
}

static bool read_part(struct run *run, unsigned stream, struct part in) {
  const size_t count = in.view.count;
  struct reading *reading = malloc(sizeof *reading + 2 * count * sizeof *in.model);
  *reading = (struct reading){run->readings[stream], count};
  run->readings[stream] = reading;
  memcpy(reading->values + count, in.model, count * sizeof *in.model);
  return order(run, stream, in.buffer, NULL) &&
         CALL(gpuprim_read(run->gpu, in.view, reading->values, &run->envs[stream])) &&
         note(run, stream, in.buffer, NULL);
}

static bool settle(struct run *run, unsigned stream) {
  bool right = CALL(gpuprim_wait(run->gpu, run->envs[stream].stream, GPUPRIM_FOREVER));
  for (struct reading *reading; (reading = run->readings[stream]); free(reading)) {
    run->readings[stream] = reading->next;
    if (right && memcmp(reading->values, reading->values + reading->count, reading->count * sizeof(uint32_t)) != 0)
      right = complain(run, "a read", "its values are wrong");
  }
  return right;
}

static bool overwrite(struct run *run, unsigned stream, struct part out) {
  const uint32_t first = below(run, UINT32_MAX), step = below(run, 2) * 2654435761U;
  for (uint32_t i = 0; i < out.view.count; i++)
    out.model[i] = first + i * step;
  return order(run, stream, NULL, out.buffer) &&
         (step ? CALL(gpuprim_write(run->gpu, out.model, out.view, &run->envs[stream]))
               : CALL(gpuprim_fill(run->gpu, gpuprim_uint(first), out.view, &run->envs[stream]))) &&
         note(run, stream, NULL, out.buffer);
}

static bool scan(struct run *run, const gpuprim_env *env, struct part in, struct part out) {
  const gpuprim_scan_options options = {.op = below(run, 3) ? GPUPRIM_SUM : GPUPRIM_XOR, .exclusive = below(run, 2)};
  for (uint32_t i = 0, before = 0; i < in.view.count; i++) {
    const uint32_t after = options.op == GPUPRIM_SUM ? before + in.model[i] : before ^ in.model[i];
    out.model[i] = options.exclusive ? before : after;
    before = after;
  }
  return CALL(gpuprim_scan(run->gpu, in.view, out.view, &options, env));
}

static bool mix(struct run *run, const gpuprim_env *env, struct part in, struct part out) {
  for (uint32_t i = 0; i < in.view.count; i++)
    out.model[i] = 3 * out.model[i] + in.model[i] + 1;
  const gpuprim_arg args[] = {{.scalar = gpuprim_uint(in.view.count)}, {.array = in.view}, {.array = out.view}};
  return CALL(gpuprim_launch(run->gpu, run->mix, args, 3, NULL, env));
}

static bool compute(struct run *run, unsigned stream, struct part in, struct part out) {
  const gpuprim_env *env = &run->envs[stream];
  if (in.buffer == out.buffer)
    return scan(run, env, out, out);
  const uint32_t kind = below(run, 3);
  if (kind)
    return (kind == 1 ? scan : mix)(run, env, in, out);
  memcpy(out.model, in.model, in.view.count * sizeof *in.model);
  return CALL(gpuprim_copy(run->gpu, in.view, out.view, env));
}

static bool take_step(struct run *run, unsigned stream) {
  struct buffer *from = &run->buffers[below(run, BUFFERS)], *to = &run->buffers[below(run, BUFFERS)];
  const uint64_t most = from->view.count < to->view.count ? from->view.count : to->view.count;
  const uint64_t count = below(run, 4) ? 1 + below(run, 1 + (most - 1) / (1U << below(run, 6))) : most;
  const struct part in = part_of(run, from, count), out = part_of(run, to, count);
  const uint32_t kind = below(run, 100);
  if (kind < 2)
    return settle(run, stream);
  if (kind < 6)
    return drop_buffer(run, to, stream) && make_buffer(run, to, stream);
  if (kind < 20)
    return read_part(run, stream, in);
  if (kind < 40)
    return overwrite(run, stream, out);
  return order(run, stream, from, to) && compute(run, stream, in, out) && note(run, stream, from, to);
}

static bool begin(struct run *run) {
  static const char source[] = "kernel void mix(long n, const unsigned in[n], unsigned out[n]) {"
                               "  forall (long i = 0; i < n; i++) out[i] = 3 * out[i] + in[i] + 1; }";
  bool right = CALL(gpuprim_kernel_create(run->gpu, &run->mix, source, NULL, NULL));
  for (unsigned i = 0; right && i < STREAMS; i++) {
    run->envs[i].nosync = true;
    right = CALL(gpuprim_stream_create(run->gpu, &run->envs[i].stream));
  }
  for (unsigned i = 0; right && i < BUFFERS; i++)
    right = make_buffer(run, &run->buffers[i], i % STREAMS);
  return right;
}

static bool end(struct run *run) {
  bool right = true;
  for (struct buffer *buffer = run->buffers; right && buffer < run->buffers + BUFFERS; buffer++)
    right = read_part(run, 0, part_of(run, buffer, buffer->view.count)) && drop_buffer(run, buffer, 0);
  for (unsigned i = 0; right && i < STREAMS; i++) {
    right = settle(run, i);
    gpuprim_stream_destroy(run->gpu, run->envs[i].stream);
  }
  return right && CALL(gpuprim_kernel_destroy(run->gpu, run->mix, NULL));
}

bool random_program_runs_right(gpuprim *gpu, struct random_program program) {
  struct run run = {gpu, program,
                    .random = {0x330e, (unsigned short)program.seed, (unsigned short)(program.seed >> 16)}};
  bool right = begin(&run);
  for (unsigned stream = 0; right && run.step < program.steps; run.step++) {
    stream = below(&run, 4) ? stream : below(&run, STREAMS);
    right = take_step(&run, stream);
  }
  return right && end(&run); // NOLINT(clang-analyzer-unix.Malloc): after a failure, reads may still land in its memory
}
