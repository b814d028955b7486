/* Fuzzes the request path. The real daemon runs on a thread of this process, on the CPU back end, and each input is one
 * client. Its first byte says how it talks, and the rest is what it says. The daemon must answer in valid frames, and
 * hold nothing once the client has gone. */
#include "proto/address.h"
#include "proto/page.h"
#include "tests/fuzz/daemon.h"
#include "tests/support/wild_requests.h"

#include <errno.h>
#include <gpuprim/gpuprim.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum manner {
  BY_RING = 1,
  LEAVES_EARLY = 2, /* with its work unfinished */
  SCRIBBLES = 4,    /* on its ring's position, at the end */
  RAW = 0x18,       /* with both bits, the input is sent as it is */
  UNGREETED = 0x20, /* and then even without a greeting */
};

enum { STREAMS = 4 };

/* The daemon's refusal of this request names it, and so shows that a stream has come to its end. */
#define LAST_WORD "last word"

static gpuprim *watcher;

struct client {
  int socket;
  struct page *page;
  struct bytes out, in;
  uint64_t written;
  unsigned ended_streams;
  bool closed;
};

static void append(struct bytes *to, const void *bytes, size_t size_bytes) {
  REQUIRE(bytes_reserve(to, size_bytes + 1));
  memcpy(to->data + to->end, bytes, size_bytes);
  to->end += size_bytes;
}

static void greet(struct client *client, bool by_ring) {
  const struct hello_body hello = {.version = PROTOCOL_VERSION,
                                   .features = {by_ring ? 2 : 0, {text_of(FEATURE_PAGE), text_of(FEATURE_RING)}}};
  struct error error;
  REQUIRE(!frame_encode(&client->out, &(struct header){.kind = MESSAGE_HELLO}, &hello, &error));
  if (!by_ring)
    return;
  REQUIRE(send(client->socket, client->out.data, client->out.end, MSG_NOSIGNAL) == (ssize_t)client->out.end);
  bytes_free(&client->out);
  alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  struct msghdr header = {.msg_iov = &(struct iovec){&(char){0}, 1},
                          .msg_iovlen = 1,
                          .msg_control = control,
                          .msg_controllen = sizeof control};
  REQUIRE(TEMP_FAILURE_RETRY(recvmsg(client->socket, &header, MSG_PEEK)) == 1 && header.msg_controllen);
  int descriptor;
  memcpy(&descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof descriptor);
  client->page = mmap(NULL, sizeof *client->page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  REQUIRE(client->page != MAP_FAILED && !close(descriptor));
}

static void add_last_words(struct bytes *to) {
  char frame[] = "\0\0\0\x14\x92\xa9" LAST_WORD "\x81\xa6stream"; /* its NUL is the stream */
  for (uint32_t stream = 0; stream < STREAMS; stream++) {
    struct error error;
    REQUIRE(!frame_encode(to, &(struct header){.kind = MESSAGE_WAIT, .stream = stream}, NULL, &error));
    frame[sizeof frame - 1] = (char)stream;
    append(to, frame, sizeof frame);
  }
}

static void send_some(struct client *client) {
  struct bytes *out = &client->out;
  if (!client->page) {
    const ssize_t sent = send(client->socket, out->data + out->start, bytes_size(out), MSG_NOSIGNAL | MSG_DONTWAIT);
    bytes_consume(out, sent > 0 ? (size_t)sent : 0);
    return;
  }
  struct ring *ring = &client->page->ring;
  const size_t room = RING_BYTES - (client->written - ring->taken),
               size = room < bytes_size(out) ? room : bytes_size(out);
  ring_put(ring, client->written, out->data + out->start, size);
  bytes_consume(out, size);
  ring->written = client->written += size;
  send(client->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void receive_some(struct client *client) {
  static struct tokens scratch;
  static struct message event;
  struct bytes *in = &client->in;
  struct error error;
  REQUIRE(bytes_reserve(in, 4096));
  const ssize_t got = recv(client->socket, in->data + in->end, in->capacity - in->end, MSG_DONTWAIT);
  client->closed = !got || (got < 0 && errno != EAGAIN);
  in->end += got > 0 ? (size_t)got : 0;
  for (size_t size; REQUIRE(!frame_size(in, &size, &error)), size <= bytes_size(in); bytes_consume(in, size)) {
    REQUIRE(!frame_decode(in->data + in->start, size, TO_CLIENT, &scratch, &event, &error));
    const wire_text *message = &event.body.error.message;
    if (event.header.kind == MESSAGE_ERROR && memmem(message->data, message->size, LAST_WORD, strlen(LAST_WORD)))
      client->ended_streams++;
  }
}

/* Until all is sent and so many streams have ended, or the daemon has closed the connection. */
static void talk(struct client *client, unsigned streams) {
  while (!client->closed && (bytes_size(&client->out) || client->ended_streams < streams)) {
    if (bytes_size(&client->out))
      send_some(client);
    poll(&(struct pollfd){.fd = client->socket, .events = POLLIN}, 1,
         bytes_size(&client->out) || client->ended_streams >= streams ? 0 : -1);
    receive_some(client);
  }
}

static void unpublish(const gpuprim_entry *entry, void *context) {
  (void)context;
  REQUIRE(!gpuprim_unpublish(watcher, entry->name, NULL));
}

/* What stays for ever is a timeout to libFuzzer. */
static void await_empty_daemon(void) {
  for (gpuprim_usage usage;; sched_yield()) {
    REQUIRE(!gpuprim_get_usage(watcher, &usage, NULL));
    if (usage.clients == 1 && !usage.device_bytes && !usage.host_bytes)
      return;
    REQUIRE(!gpuprim_list_entries(watcher, unpublish, NULL, NULL));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  if (!watcher)
    watcher = start_daemon(100);
  if (!size_bytes)
    return 0;
  const unsigned manner = data[0];
  const bool raw = (manner & RAW) == RAW;
  struct client client = {.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  REQUIRE(!connect(client.socket, (const struct sockaddr *)&daemon_address, sizeof daemon_address));
  if (!raw || !(manner & UNGREETED))
    greet(&client, manner & BY_RING);
  if (raw) {
    append(&client.out, data + 1, size_bytes - 1);
  } else {
    wild_requests(&client.out, data + 1, size_bytes - 1, STREAMS);
    add_last_words(&client.out);
  }
  talk(&client, raw || manner & LEAVES_EARLY ? 0 : STREAMS);
  if (client.page && manner & SCRIBBLES)
    client.page->ring.written += (uint64_t)data[size_bytes - 1] << data[size_bytes / 2] % 64;
  shutdown(client.socket, SHUT_WR);
  talk(&client, UINT_MAX);

  close(client.socket);
  if (client.page)
    munmap(client.page, sizeof *client.page);
  bytes_free(&client.out);
  bytes_free(&client.in);
  await_empty_daemon();
  return 0;
}
