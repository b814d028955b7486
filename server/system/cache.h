/* Compiled programs on disk, so that they outlast the daemon. The cache is never needed: whatever goes wrong with it is
 * a miss. Several daemons may share one. All of these block, and any thread may call them. */
#ifndef GPUPRIM_SERVER_SYSTEM_CACHE_H
#define GPUPRIM_SERVER_SYSTEM_CACHE_H

#include "kernels/toolchain.h"

#include <limits.h>
#include <stdbool.h>

struct cache {
  char folder[PATH_MAX]; /* empty if there is no cache; the files lie in a folder of their own within it */
  uint64_t limit_bytes;
};

struct cache_key {
  char name[65];
};

/* Makes the folders, and checks that nobody but the daemon's user can reach the inner one. */
gpuprim_status cache_prepare(const struct cache *cache, struct error *error);

/* Of all that decides what the compiler writes, and of whose it is. False if there is no cache, or the compiler tells
 * no version. */
bool cache_key(const struct cache *cache, uint64_t owner, const struct command *command,
               const struct toolchain_limits *limits, const char *source, size_t source_bytes, struct cache_key *key);

/* Marks the key as that of a program which only makes work quicker. Those take at most a quarter of the limit, and no
 * room that another needs. */
void cache_key_give_way(struct cache_key *key);

/* The image, for free(), or NULL. */
void *cache_find(const struct cache *cache, const struct cache_key *key, size_t *image_bytes);

/* Then removes the longest unused files, until the rest fit the limit. */
gpuprim_status cache_keep(const struct cache *cache, const struct cache_key *key, const void *image, size_t image_bytes,
                          struct error *error);

#endif
