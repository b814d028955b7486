#include "client/python/core/pages.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
  PIECE_BYTES = 2 << 20,   /* a huge page, which two threads would both clear */
  BYTES_EACH = 4 << 20,    /* repay a thread's start */
  POPULATE_FOR_WRITE = 23, /* MADV_POPULATE_WRITE, which older C libraries do not name */
};

static void *get_pages(void *context) {
  struct pages *pages = context;
  for (size_t at; (at = atomic_fetch_add(&pages->taken_bytes, PIECE_BYTES)) < pages->size_bytes;)
    if (madvise(pages->first + at, PIECE_BYTES, POPULATE_FOR_WRITE))
      break;
  return NULL;
}

void pages_start(struct pages *pages, void *memory, size_t size_bytes) {
  cpu_set_t cores;
  pages->thread_count = 0;
  if (size_bytes < (size_t)2 * BYTES_EACH || sched_getaffinity(0, sizeof cores, &cores))
    return;
  const size_t skipped_bytes = -(uintptr_t)memory % PIECE_BYTES;
  pages->first = (char *)memory + skipped_bytes;
  pages->size_bytes = (size_bytes - skipped_bytes) / PIECE_BYTES * PIECE_BYTES;
  pages->taken_bytes = 0;
  const size_t wanted = MIN(MIN(size_bytes / BYTES_EACH, (size_t)CPU_COUNT(&cores) / 2), MOST_PAGE_THREADS);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (pages->thread_count < wanted && !pthread_create(&pages->threads[pages->thread_count], NULL, get_pages, pages))
    pages->thread_count++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pages_stop(struct pages *pages) {
  if (pages->thread_count)
    pages->taken_bytes = pages->size_bytes;
  while (pages->thread_count)
    pthread_join(pages->threads[--pages->thread_count], NULL);
}
