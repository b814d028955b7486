#include "server/net/inlet.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct reading {
  struct job job;
  struct inlet *inlet; /* NULL once that is closed */
  inlet_teller *tell;
  int socket;
  size_t wanted;
  ssize_t got;
  char bytes[];
};

/* With no room for control data, any descriptors that a client sends are closed unseen. */
static gpuprim_status receive(struct inlet *inlet, char *to, size_t wanted, size_t *got, struct error *error) {
  const ssize_t result = recv(inlet->socket, to, wanted, MSG_DONTWAIT);
  *got = result > 0 ? (size_t)result : 0;
  inlet->hung_up |= !result || (result < 0 && errno != EAGAIN);
  inlet->readable = *got && (inlet->hung_up || *got == wanted);
  return *got || (result < 0 && errno == EAGAIN) ? GPUPRIM_OK : FAIL(error, GPUPRIM_DISCONNECTED, "%s", "");
}

static gpuprim_status no_memory(struct error *error) {
  return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a frame");
}

static gpuprim_status reserve(struct inlet *inlet, size_t size, struct error *error) {
  return bytes_reserve(&inlet->bytes, size) ? GPUPRIM_OK : no_memory(error);
}

static gpuprim_status read_socket(struct inlet *inlet, size_t wanted, size_t frame_bytes, struct error *error) {
  struct bytes *in = &inlet->bytes;
  size_t got;
  TRY(reserve(inlet, wanted, error));
  const gpuprim_status status = receive(inlet, in->data + in->end, wanted, &got, error);
  in->end += got;
  inlet->taken += got;
  inlet->more = inlet->readable;
  if (status && bytes_size(in))
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "a frame is truncated: the input ends after %zu of its %zu bytes",
                bytes_size(in), frame_bytes);
  return status;
}

static gpuprim_status read_ring(struct inlet *inlet, size_t wanted, struct error *error) {
  struct ring *ring = inlet->ring;
  struct bytes *in = &inlet->bytes;
  const uint64_t there = ring->written - inlet->taken;
  if (there > RING_BYTES)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the ring claims to hold %" PRIu64 " bytes, and has room for %d", there,
                RING_BYTES);
  inlet->more = there > wanted;
  const size_t size = inlet->more ? wanted : there;
  if (!size)
    return GPUPRIM_OK;
  TRY(reserve(inlet, size, error));
  ring_get(ring, inlet->taken, in->data + in->end, size);
  in->end += size;
  ring->taken = inlet->taken += size;
  const uint64_t awaited = ring->wanted;
  if (awaited && awaited <= inlet->taken) {
    ring->wanted = 0;
    inlet->owes_wake = true;
  }
  return GPUPRIM_OK;
}

gpuprim_status inlet_read(struct inlet *inlet, size_t slice_bytes, struct error *error) {
  size_t size;
  if (inlet->lost_bytes)
    return no_memory(error);
  if (inlet->ring && inlet->readable) {
    char wake_ups[64];
    receive(inlet, wake_ups, sizeof wake_ups, &size, error); /* its end leaves what is in the ring to be read */
    inlet->readable &= !inlet->hung_up;
  }
  TRY(frame_size(&inlet->bytes, &size, error));
  const size_t held = bytes_size(&inlet->bytes);
  inlet->more = size <= held;
  if (inlet->more || inlet->reading)
    return GPUPRIM_OK;
  const size_t slice = size - held > slice_bytes ? size - held : slice_bytes, left = inlet->end - inlet->taken;
  const size_t wanted = slice < left ? slice : left;
  if (!wanted) {
    inlet->readable = false;
    return GPUPRIM_OK;
  }
  if (inlet->ring)
    return read_ring(inlet, wanted, error);
  return inlet->readable ? read_socket(inlet, wanted, size, error) : GPUPRIM_OK;
}

static void read_on_worker(struct job *job) {
  struct reading *reading = (struct reading *)job;
  reading->got = recv(reading->socket, reading->bytes, reading->wanted, MSG_DONTWAIT);
}

/* Why a read gave nothing is left for the loop's own to find. */
static void take_reading(struct job *job) {
  const struct reading *reading = (struct reading *)job;
  struct inlet *inlet = reading->inlet;
  if (!inlet) {
    close(reading->socket);
    return;
  }
  const size_t got = reading->got > 0 ? (size_t)reading->got : 0;
  inlet->reading = NULL;
  inlet->readable = inlet->hung_up || !got || got == reading->wanted;
  inlet->lost_bytes = !bytes_reserve(&inlet->bytes, got);
  if (got && !inlet->lost_bytes) {
    memcpy(inlet->bytes.data + inlet->bytes.end, reading->bytes, got);
    inlet->bytes.end += got;
    inlet->taken += got;
  }
  reading->tell(inlet, got);
}

void inlet_read_ahead(struct inlet *inlet, struct jobs *jobs, size_t slice_bytes, inlet_teller *tell) {
  struct reading *reading =
      jobs->running < BUSY_JOBS ? job_new(jobs, sizeof *reading + slice_bytes, read_on_worker, take_reading) : NULL;
  if (!reading)
    return;
  reading->job.unawaited = true;
  reading->inlet = inlet;
  reading->tell = tell;
  reading->socket = inlet->socket;
  reading->wanted = slice_bytes;
  inlet->reading = reading;
  job_start(&reading->job);
}

void inlet_close(struct inlet *inlet) {
  if (inlet->reading)
    inlet->reading->inlet = NULL;
  else
    close(inlet->socket);
  bytes_free(&inlet->bytes);
}

void inlet_seal(struct inlet *inlet) {
  if (inlet->bell) /* first, so that the ring has the "replay" that it counts for */
    inlet->last_bell = *inlet->bell;
  int in_socket = 0;
  ioctl(inlet->socket, FIONREAD, &in_socket);
  const uint64_t there = inlet->ring ? inlet->ring->written - inlet->taken : (uint64_t)in_socket;
  inlet->end = inlet->taken + (inlet->ring && there > RING_BYTES ? 0 : there);
  inlet->readable = true;
}

bool inlet_doze(struct inlet *inlet) {
  if (inlet->ring)
    inlet->ring->daemon_sleeps = true;
  return !inlet_ring_has_news(inlet);
}
