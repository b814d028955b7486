#include "server/net/lobby.h"

#include "proto/frame.h"
#include "proto/spin.h"
#include "server/net/admission.h"
#include "server/system/log.h"
#include "server/system/manager.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  PERIOD_MS = 5000,
  FIRST_LOOK_MS = 100, /* by when a new client has said hello */
  EXTENSION_US = 60000000,
  MOST_SECONDS = 3600, /* after which the driver is taken to hang, and the timeouts run out */
  MOST_GUESTS = 4096,
  HELLO_BYTES = 4096,
  STARTING_VERSION = 2,
};

static const int stops[] = {SIGTERM, SIGINT};

struct lobby {
  pthread_t thread;
  int listening, closing;
  struct sigaction handlers[sizeof stops / sizeof *stops];
  struct tokens tokens;
  unsigned count;
  int guests[MOST_GUESTS];
};

static bool understands(struct lobby *lobby, int guest) {
  char frame[HELLO_BYTES];
  const ssize_t got = recv(guest, frame, sizeof frame, MSG_PEEK);
  const struct bytes sent = {.data = frame, .end = (size_t)MAX(got, 0)};
  size_t size_bytes;
  struct message hello;
  struct error error;
  return !frame_size(&sent, &size_bytes, &error) && size_bytes <= sent.end &&
         !frame_decode(frame, size_bytes, TO_DAEMON, &lobby->tokens, &hello, &error) &&
         hello.header.kind == MESSAGE_HELLO && hello.body.hello.version >= STARTING_VERSION;
}

/* So short a frame is sent whole or not at all. */
static void reassure(struct lobby *lobby) {
  struct bytes frame = {0};
  manager_notify("EXTEND_TIMEOUT_USEC=%d", EXTENSION_US);
  if (!frame_encode(&frame, &(struct header){.kind = MESSAGE_STARTING}, NULL, &(struct error){0}))
    for (unsigned i = 0; i < lobby->count; i++)
      if (understands(lobby, lobby->guests[i]))
        send(lobby->guests[i], frame.data + frame.start, bytes_size(&frame), MSG_NOSIGNAL);
  bytes_free(&frame);
}

static void *attend(void *argument) {
  struct lobby *lobby = argument;
  pthread_setname_np(pthread_self(), "gpuprim-lobby");
  const long most = MIN(sysconf(_SC_OPEN_MAX) / 4, MOST_GUESTS); /* the driver and their pages need descriptors too */
  bool admits = true;
  for (uint64_t now = now_ns(), due_ns = now, end_ns = now + MOST_SECONDS * NS_PER_SECOND; now < end_ns;
       now = now_ns()) {
    if (now >= due_ns) {
      reassure(lobby);
      due_ns = now + PERIOD_MS * NS_PER_MS;
      admits = true;
    }
    struct pollfd events[] = {{lobby->closing, POLLIN, 0}, {lobby->listening, POLLIN, 0}};
    poll(events, admits && lobby->count < most ? 2 : 1, (int)((due_ns - now) / NS_PER_MS) + 1);
    if (events[0].revents)
      break;
    if (!events[1].revents)
      continue;
    const int guest = accept4(lobby->listening, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if ((admits = guest >= 0))
      lobby->guests[lobby->count++] = guest;
    const uint64_t look_ns = now_ns() + FIRST_LOOK_MS * NS_PER_MS;
    due_ns = MIN(due_ns, look_ns);
  }
  return NULL;
}

struct lobby *lobby_open(int listening, const char *doing) {
  log_line(LOG_WARNING, "%s", doing);
  manager_notify("STATUS=Starting: %s", doing);
  struct lobby *lobby = calloc(1, sizeof *lobby);
  if (!lobby)
    return NULL;
  lobby->listening = listening;
  lobby->closing = eventfd(0, EFD_CLOEXEC);
  /* The loop would see them only after the start, and there is no work to finish yet. */
  for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
    sigaction(stops[i], &(struct sigaction){.sa_handler = SIG_DFL}, &lobby->handlers[i]);
  if (lobby->closing < 0 || pthread_create(&lobby->thread, NULL, attend, lobby))
    lobby->listening = -1;
  return lobby;
}

void lobby_close(struct lobby *lobby, struct connections *connections) {
  if (!lobby)
    return;
  for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
    sigaction(stops[i], &lobby->handlers[i], NULL);
  if (lobby->listening >= 0) {
    eventfd_write(lobby->closing, 1);
    pthread_join(lobby->thread, NULL);
  }
  for (unsigned i = 0; i < lobby->count; i++)
    connections_add(connections, lobby->guests[i], -1, false);
  if (lobby->closing >= 0)
    close(lobby->closing);
  free(lobby);
}
