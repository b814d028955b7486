#include "tests/server/net/pages.h"

#include "tests/support/raw.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

struct page *find_page(void) {
  char line[512];
  void *address = NULL;
  FILE *maps = fopen("/proc/self/maps", "re");
  while (!address && fgets(line, sizeof line, maps))
    if (strstr(line, "gpuprim-page"))
      sscanf(line, "%p", &address);
  fclose(maps);
  cr_assert(address);
  return address;
}

int ring_greet(const struct test_daemon *daemon, bool replays, struct page **page) {
  const int client = raw_connect(daemon);
  raw_send(client, replays ? "['hello', {'version': 2, 'features': ['page', 'ring', 'replay']}]"
                           : "['hello', {'version': 1, 'features': ['page', 'ring']}]");
  const int descriptor = raw_peek_descriptor(client);
  raw_expect(client, replays ? "'features':['page','ring','replay']" : "'features':['page','ring']");
  *page = mmap(NULL, sizeof **page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  return client;
}

void ring_send(int client, struct ring *ring, const char *message) {
  size_t size;
  char *frame = raw_frame(message, &size);
  ring_put(ring, ring->written, frame, size);
  ring->written += size;
  send(client, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  free(frame);
}
