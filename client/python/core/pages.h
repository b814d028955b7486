/* A new array's memory has no pages yet, and getting them takes a core twice as long as filling them. So while a large
 * array is read, a few threads get its pages ahead of the copy. They never touch its bytes, and need no GIL. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_PAGES_H
#define GPUPRIM_CLIENT_PYTHON_CORE_PAGES_H

#include <pthread.h>
#include <stddef.h>

enum { MOST_PAGE_THREADS = 6 };

struct pages {
  char *first;
  size_t size_bytes;
  _Atomic size_t taken_bytes;
  unsigned thread_count;
  pthread_t threads[MOST_PAGE_THREADS];
};

/* It cannot fail: a page that they do not get comes with its first write. */
void pages_start(struct pages *pages, void *memory, size_t size_bytes);

/* No thread is left afterwards. */
void pages_stop(struct pages *pages);

#endif
