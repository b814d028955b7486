#include "client/link/connection.h"
#include "client/link/patience.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LEAST_READ_BYTES = 4 << 10 };

static struct timespec timespec_of(uint64_t ns) {
  return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static void sleep_on_socket(gpuprim *gpu, short events, uint64_t deadline_ns) {
  const uint64_t now = now_ns();
  if (now >= deadline_ns)
    return;
  const struct timespec timeout = timespec_of(deadline_ns - now);
  pthread_mutex_unlock(&gpu->lock);
  ppoll(&(struct pollfd){gpu->transport.socket, events, 0}, 1, deadline_ns == NO_DEADLINE ? NULL : &timeout, NULL);
  pthread_mutex_lock(&gpu->lock);
}

static gpuprim_status gone(struct error *error) {
  return FAIL(error, GPUPRIM_DISCONNECTED, "the daemon closed the connection, and its device buffers are lost");
}

static void keep_descriptor(struct transport *transport, const struct msghdr *header) {
  const struct cmsghdr *control = CMSG_FIRSTHDR(header);
  int descriptor = -1;
  if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len >= CMSG_LEN(sizeof descriptor))
    memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
  else if (!(header->msg_flags & MSG_CTRUNC))
    return;
  if (transport->descriptor_count < sizeof transport->descriptors / sizeof *transport->descriptors)
    transport->descriptors[transport->descriptor_count++] = descriptor;
  else
    close(descriptor);
}

/* GPUPRIM_TRY_AGAIN means that nothing has come. */
static gpuprim_status read_socket(struct transport *transport, size_t wanted, struct error *error) {
  struct bytes *in = &transport->in;
  if (!bytes_reserve(in, wanted + LEAST_READ_BYTES))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for a message from the daemon");
  alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
  struct msghdr header = {.msg_iov = &(struct iovec){in->data + in->end, in->capacity - in->end},
                          .msg_iovlen = 1,
                          .msg_control = control,
                          .msg_controllen = sizeof control};
  const ssize_t got = recvmsg(transport->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (got <= 0)
    return got < 0 && errno == EAGAIN ? GPUPRIM_TRY_AGAIN : gone(error);
  in->end += (size_t)got;
  keep_descriptor(transport, &header);
  return GPUPRIM_OK;
}

/* Takes what one read brings, or more if that completes no frame. */
static gpuprim_status take_events(gpuprim *gpu, struct error *error) {
  struct transport *transport = &gpu->transport;
  struct bytes *in = &transport->in;
  for (const uint64_t before = transport->events;;) {
    size_t size;
    TRY(frame_size(in, &size, error));
    if (size > bytes_size(in)) {
      if (transport->events > before)
        return GPUPRIM_OK;
      const gpuprim_status status = read_socket(transport, size - bytes_size(in), error);
      if (status)
        return status == GPUPRIM_TRY_AGAIN ? GPUPRIM_OK : status;
      continue;
    }
    struct message event;
    TRY(frame_decode(in->data + in->start, size, TO_CLIENT, transport->tokens, &event, error));
    TRY(transport->take_event(gpu, &event, error));
    bytes_consume(in, size);
    transport->events++;
  }
}

static void read_for_all(gpuprim *gpu, short events, uint64_t deadline_ns) {
  struct transport *transport = &gpu->transport;
  transport->reading = true;
  sleep_on_socket(gpu, events, deadline_ns);
  transport->reading = false;
  /* Shutting down frees the daemon's side, and wakes a sender. */
  if (!transport->broken.status && take_events(gpu, &transport->broken))
    shutdown(transport->socket, SHUT_RDWR);
  pthread_cond_broadcast(&transport->changed);
}

void transport_receive(gpuprim *gpu, uint64_t deadline_ns) {
  if (!gpu->transport.reading) {
    read_for_all(gpu, POLLIN, deadline_ns);
  } else if (deadline_ns) {
    const struct timespec deadline = timespec_of(deadline_ns);
    pthread_cond_clockwait(&gpu->transport.changed, &gpu->lock, CLOCK_MONOTONIC, &deadline);
  }
}

gpuprim_status transport_status(const gpuprim *gpu) {
  if (gpu->transport.broken.status)
    last_error = gpu->transport.broken;
  return gpu->transport.broken.status;
}

static gpuprim_status queue_is_full(void) {
  return FAIL(&last_error, GPUPRIM_TRY_AGAIN,
              "the connection's queue is full, or its user's (gpuprimd --user-requests)");
}

gpuprim_status transport_begin(gpuprim *gpu, bool try_again) {
  while (gpu->transport.sending) {
    if (try_again)
      return queue_is_full();
    pthread_cond_wait(&gpu->transport.changed, &gpu->lock);
  }
  return transport_status(gpu);
}

/* Sleeps until the socket has `events` or an event comes, while no other thread may send. */
static void await_room(gpuprim *gpu, short events) {
  struct transport *transport = &gpu->transport;
  if (transport->reading && events) /* that thread may leave at any time, and then this one must read */
    sleep_on_socket(gpu, events, now_ns() + 10 * NS_PER_MS);
  else if (transport->reading)
    transport_receive(gpu, NO_DEADLINE);
  else
    read_for_all(gpu, (short)(POLLIN | events), NO_DEADLINE);
}

static gpuprim_status send_by_socket(gpuprim *gpu, bool try_again) {
  struct transport *transport = &gpu->transport;
  for (struct bytes *out = &transport->out; bytes_size(out);) {
    const ssize_t sent = send(transport->socket, out->data + out->start, bytes_size(out), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
      bytes_consume(out, (size_t)sent);
      try_again = false;
    } else if (errno == EAGAIN && try_again) {
      return queue_is_full();
    } else { /* if the daemon has gone, reading finds out why */
      transport->sending = true;
      await_room(gpu, POLLOUT);
      TRY(transport_status(gpu));
    }
  }
  return GPUPRIM_OK;
}

/* It looks at the daemon's position, which costs a cache miss, only if it must. */
static size_t ring_room(struct transport *transport, size_t wanted) {
  if (RING_BYTES - (transport->written - transport->taken) < wanted)
    transport->taken = transport->ring->taken;
  const uint64_t held = transport->written - transport->taken;
  return held < RING_BYTES ? RING_BYTES - held : 0;
}

/* Waits until half the ring is free, so that a wake-up is worth its cost. */
static gpuprim_status await_ring(gpuprim *gpu) {
  struct transport *transport = &gpu->transport;
  struct ring *ring = transport->ring;
  const uint64_t position = transport->written - RING_BYTES / 2;
  transport->sending = true;
  pthread_mutex_unlock(&gpu->lock);
  await_counter(gpu->page, &ring->taken, position, gpu->page->spin_ns, true);
  pthread_mutex_lock(&gpu->lock);
  while (ring->taken < position) {
    ring->wanted = position;
    if (ring->taken < position)
      await_room(gpu, 0);
    TRY(transport_status(gpu));
  }
  return GPUPRIM_OK;
}

/* If the socket is full the daemon has its wake-up, and if it is broken the next wait finds out. */
void transport_rouse(const struct transport *transport) {
  struct ring *ring = transport->ring;
  if (ring->daemon_sleeps && atomic_exchange(&ring->daemon_sleeps, false))
    send(transport->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static gpuprim_status send_by_ring(gpuprim *gpu, bool try_again) {
  struct transport *transport = &gpu->transport;
  struct ring *ring = transport->ring;
  for (struct bytes *out = &transport->out; bytes_size(out); try_again = false) {
    const size_t left = bytes_size(out), room = ring_room(transport, left), size = left < room ? left : room;
    if (try_again && size < left && room < RING_BYTES) {
      transport_receive(gpu, 0); /* the daemon may be waiting for its replies to be taken, or be gone */
      TRY(transport_status(gpu));
      return queue_is_full();
    }
    if (!size) {
      TRY(await_ring(gpu));
      continue;
    }
    ring_put(ring, transport->written, out->data + out->start, size);
    bytes_consume(out, size);
    ring->written = transport->written += size;
    transport_rouse(transport);
  }
  return GPUPRIM_OK;
}

gpuprim_status transport_send(gpuprim *gpu, bool try_again) {
  struct transport *transport = &gpu->transport;
  const gpuprim_status status = (transport->ring ? send_by_ring : send_by_socket)(gpu, try_again);
  if (status)
    bytes_consume(&transport->out, bytes_size(&transport->out));
  if (transport->sending)
    pthread_cond_broadcast(&transport->changed);
  transport->sending = false;
  return status;
}

gpuprim_status transport_take_descriptor(gpuprim *gpu, int *descriptor, struct error *error) {
  struct transport *transport = &gpu->transport;
  *descriptor = transport->descriptor_count ? transport->descriptors[0] : -1;
  if (transport->descriptor_count)
    memmove(transport->descriptors, transport->descriptors + 1, --transport->descriptor_count * sizeof *descriptor);
  if (*descriptor < 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot receive shared memory: this process has too many open files");
  return GPUPRIM_OK;
}

gpuprim_status transport_map(gpuprim *gpu, uint64_t size_bytes, bool writable, void **mapping, struct error *error) {
  int descriptor;
  TRY(transport_take_descriptor(gpu, &descriptor, error));
  void *memory = mmap(NULL, size_bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  if (memory == MAP_FAILED)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot map %zu bytes of shared memory: %s", size_bytes, strerror(cause));
  *mapping = memory;
  return GPUPRIM_OK;
}

void transport_close(struct transport *transport) {
  if (transport->socket >= 0)
    close(transport->socket);
  transport->socket = -1;
  while (transport->descriptor_count)
    close(transport->descriptors[--transport->descriptor_count]);
}
