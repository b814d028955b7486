#include "bench/peer.h"
#include "bench/side.h"

#include <stdlib.h>

static struct CUevent_st *marks[MOST_GROUPS];

/* A polite process has a low priority, and leaves as much of an H200 free as the daemon's partition does. */
void peer_side_start(enum crowd crowd) {
  const bool under_mps = crowd != IN_CONTEXTS;
  if (under_mps)
    mps_join();
  if (crowd == POLITE_UNDER_MPS) {
    setenv("CUDA_MPS_CLIENT_PRIORITY", "1", true);
    setenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "94", true);
  }
  for (size_t i = 0; i < MOST_GROUPS; i++)
    marks[i] = peer_event();
  if (peer_is_under_mps() != under_mps)
    die("a peer is %s", under_mps ? "not under MPS, though that has been started" : "under an MPS of someone else's");
}

static void open_side(const struct order *order) { (void)order; }

static void close_side(const struct job *jobs, size_t count) {
  for (size_t i = 0; i < count; i++) {
    peer_free(jobs[i].in.address);
    peer_free(jobs[i].out.address);
  }
}

static struct array allocate(gpuprim_type type, uint64_t count) {
  return (struct array){{.type = type, .count = count}, peer_allocate(count * gpuprim_type_size(type))};
}

static void write_array(const void *from, const struct array *to, uint64_t first, uint64_t count) {
  const size_t size = gpuprim_type_size(to->view.type);
  peer_transfer(from, to->address + first * size, count * size);
}

static void read_array(const struct array *from, uint64_t first, uint64_t count, void *to) {
  const size_t size = gpuprim_type_size(from->view.type);
  peer_transfer(from->address + first * size, to, count * size);
}

static void scan(const struct job *job) {
  peer_scan(job->in.view.type, job->op, job->in.address, job->out.address, job->in.view.count);
}

static void pipeline(const struct job *job) {
  peer_number_positives((int32_t *)job->in.address, (int32_t *)job->out.address, job->in.view.count);
}

static void triad(const struct job *job) {
  const float *in = (float *)job->in.address;
  const size_t count = job->in.view.count / 2;
  peer_triad(in, 3, in + count, (float *)job->out.address, count);
}

static void mark(unsigned group) { peer_record(marks[group]); }
static void wait_for_mark(unsigned group) { peer_wait_for_event(marks[group]); }
static void wait_for_all(void) { peer_wait(NULL); }

const struct side peer_side = {"the peer", 1e-4,     open_side, close_side, allocate,      write_array, read_array,
                               scan,       pipeline, triad,     mark,       wait_for_mark, wait_for_all};
