#include "bench/crowd.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WARM_UP_US = 30000 };

static FILE *members[CROWDS][MOST_MEMBERS];

static void tell(FILE *member, const void *message, size_t size_bytes) {
  if (send(fileno(member), message, size_bytes, MSG_NOSIGNAL) != (ssize_t)size_bytes)
    die("a member of the crowd has gone");
}

static void hear(FILE *member, void *message, size_t size_bytes) {
  if (fread(message, size_bytes, 1, member) != 1)
    die("a member of the crowd has failed");
}

static void cue_all(enum crowd crowd, size_t count, char cue) {
  for (size_t i = 0; i < count; i++)
    tell(members[crowd][i], &cue, 1);
}

void crowd_gather(const bool wanted[CROWDS]) {
  FILE *newcomers[CROWDS * MOST_MEMBERS];
  size_t count = 0;
  for (enum crowd crowd = 0; crowd < CROWDS; crowd++) {
    if (!wanted[crowd] || members[crowd][0] || (rehearsing && crowd != THROUGH_DAEMON))
      continue;
    if (crowd == UNDER_MPS || crowd == POLITE_UNDER_MPS)
      mps_start();
    for (size_t i = 0; i < (crowd == POLITE_UNDER_MPS ? 1 : MOST_MEMBERS); i++) {
      newcomers[count++] = members[crowd][i] = role_start("member", &(pid_t){0});
      tell(members[crowd][i], &crowd, sizeof crowd);
    }
  }
  for (size_t i = 0; i < count; i++)
    hear(newcomers[i], &(char){0}, 1);
}

void crowd_start(enum crowd crowd, const struct order *orders, size_t count) {
  for (uint32_t i = 0; i < count; i++) {
    struct order order = orders[i];
    order.seed = i;
    order.rehearsing = rehearsing;
    tell(members[crowd][i], &order, sizeof order);
  }
  for (size_t i = 0; i < count; i++)
    hear(members[crowd][i], &(char){0}, 1);
  cue_all(crowd, count, GO);
  usleep(WARM_UP_US);
  cue_all(crowd, count, COUNT);
}

void crowd_stop(enum crowd crowd, struct tally *tallies, size_t count) {
  cue_all(crowd, count, STOP);
  for (size_t i = 0; i < count; i++)
    hear(members[crowd][i], &tallies[i], sizeof *tallies);
}

union bucket {
  float ns;
  uint32_t bits;
};

void tally_wait(struct tally *tally, double wait_us) {
  tally->waits[(union bucket){(float)(wait_us * 1000)}.bits >> BUCKET_SHIFT]++;
  tally->longest_us = fmax(tally->longest_us, wait_us);
}

void tally_add(struct tally *sum, const struct tally *tally) {
  sum->per_s += tally->per_s;
  sum->longest_us = fmax(sum->longest_us, tally->longest_us);
  for (size_t i = 0; i < BUCKETS; i++)
    sum->waits[i] += tally->waits[i];
}

double tally_quantile_us(const struct tally *tally, double fraction) {
  double all = 0, seen = 0;
  for (size_t i = 0; i < BUCKETS; i++)
    all += tally->waits[i];
  for (uint32_t i = 0; i < BUCKETS; i++)
    if ((seen += tally->waits[i]) > fraction * all)
      return fmin((union bucket){.bits = (2 * i + 1) << (BUCKET_SHIFT - 1)}.ns / 1000, tally->longest_us);
  return 0;
}
