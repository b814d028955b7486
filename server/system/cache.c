/* A file is named by its key, and holds an image and then a digest of the key and the image. So one that is torn,
 * changed or moved is a miss, and needs neither a lock nor fsync. The digest is no defence against a forger, and the
 * daemon runs what it loads: that is why the folder must be the user's alone. */
#include "server/system/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  HASH_BYTES = crypto_generichash_BYTES,
  KEY_LETTERS = 2 * HASH_BYTES,
  DRAFT_LETTERS = KEY_LETTERS + 8,
  GIVES_WAY = 'x',    /* in place of a name's first digit */
  BLOCK_BYTES = 4096, /* a file counts as whole blocks, which bounds their number too */
};
_Static_assert(sizeof(struct cache_key) == KEY_LETTERS + 1, "a key is a digest in hexadecimal");

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  mkdir(path, 0700);
}

/* Anew for each use, since a user may delete the cache at any time. */
static gpuprim_status open_folder(const struct cache *cache, bool makes, int *folder, struct error *error) {
  char path[sizeof cache->folder + sizeof "/programs"];
  snprintf(path, sizeof path, "%s/programs", cache->folder);
  if (makes)
    make_folders(path);
  if ((*folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot make or open the cache %s: %m", path);
  struct stat status;
  if (!fstat(*folder, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)))
    return GPUPRIM_OK;
  close(*folder);
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the cache %s must belong to the daemon's user, and have mode 700", path);
}

gpuprim_status cache_prepare(const struct cache *cache, struct error *error) {
  int folder;
  TRY(open_folder(cache, true, &folder, error));
  close(folder);
  return GPUPRIM_OK;
}

static void absorb(crypto_generichash_state *state, const void *bytes, size_t size_bytes) {
  crypto_generichash_update(state, (const unsigned char *)&size_bytes, sizeof size_bytes);
  crypto_generichash_update(state, bytes, size_bytes);
}

/* The C compiler writes for this processor, and machines may share a home folder. */
static void absorb_processor(crypto_generichash_state *state) {
  FILE *file = fopen("/proc/cpuinfo", "re");
  char *line = NULL;
  for (size_t capacity = 0; file && getline(&line, &capacity, file) > 1;)
    if (!strncmp(line, "flags", strlen("flags")) || !strncmp(line, "Features", strlen("Features")))
      absorb(state, line, strlen(line));
  free(line);
  if (file)
    fclose(file);
}

bool cache_key(const struct cache *cache, uint64_t owner, const struct command *command,
               const struct toolchain_limits *limits, const char *source, size_t source_bytes, struct cache_key *key) {
  const struct command ask = {{"sh", "-c", "exec \"$0\" --version >" COMMAND_OUTPUT, command->arguments[0]}};
  void *version;
  size_t version_bytes;
  if (!*cache->folder || toolchain_run(&ask, limits, "", 0, &version, &version_bytes, &(struct error){0}))
    return false;
  crypto_generichash_state state;
  crypto_generichash_init(&state, NULL, 0, HASH_BYTES);
  absorb(&state, GPUPRIM_VERSION, strlen(GPUPRIM_VERSION));
  absorb(&state, version, version_bytes);
  free(version);
  absorb_processor(&state);
  absorb(&state, &owner, sizeof owner);
  for (const char *const *argument = command->arguments; *argument; argument++)
    absorb(&state, *argument, strlen(*argument));
  absorb(&state, source, source_bytes);
  unsigned char digest[HASH_BYTES];
  crypto_generichash_final(&state, digest, sizeof digest);
  sodium_bin2hex(key->name, sizeof key->name, digest, sizeof digest);
  return true;
}

void cache_key_give_way(struct cache_key *key) { key->name[0] = GIVES_WAY; }

static void seal(const struct cache_key *key, const void *image, size_t image_bytes, unsigned char *digest) {
  crypto_generichash(digest, HASH_BYTES, image, image_bytes, (const unsigned char *)key->name, KEY_LETTERS);
}

static void *read_image(const struct cache *cache, const struct cache_key *key, int file, size_t *image_bytes) {
  struct stat status;
  if (fstat(file, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_size <= HASH_BYTES ||
      (uint64_t)status.st_size > cache->limit_bytes)
    return NULL;
  *image_bytes = (size_t)status.st_size - HASH_BYTES;
  unsigned char *image = malloc((size_t)status.st_size), digest[HASH_BYTES];
  if (image && read(file, image, (size_t)status.st_size) == status.st_size) {
    seal(key, image, *image_bytes, digest);
    if (!memcmp(digest, image + *image_bytes, HASH_BYTES))
      return image;
  }
  free(image);
  return NULL;
}

void *cache_find(const struct cache *cache, const struct cache_key *key, size_t *image_bytes) {
  int folder;
  if (open_folder(cache, false, &folder, &(struct error){0}))
    return NULL;
  const int file = openat(folder, key->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(folder);
  if (file < 0)
    return NULL;
  void *image = read_image(cache, key, file, image_bytes);
  if (image)
    futimens(file, NULL); /* its time is that of its last use */
  close(file);
  return image;
}

static gpuprim_status write_image(const struct cache *cache, int folder, const struct cache_key *key, const void *image,
                                  size_t image_bytes, struct error *error) {
  char draft[DRAFT_LETTERS + 1];
  snprintf(draft, sizeof draft, "%s%08x", key->name, randombytes_random());
  unsigned char digest[HASH_BYTES];
  seal(key, image, image_bytes, digest);
  const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC; /* a short write sets none */
  const bool kept = file >= 0 && write(file, image, image_bytes) == (ssize_t)image_bytes &&
                    write(file, digest, HASH_BYTES) == HASH_BYTES && !renameat(folder, draft, folder, key->name);
  const gpuprim_status status =
      kept ? GPUPRIM_OK : FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot write to the cache %s: %m", cache->folder);
  unlinkat(folder, draft, 0);
  if (file >= 0)
    close(file);
  return status;
}

struct entry {
  const char *name;
  double time_s;
  uint64_t size_bytes;
};

/* A draft that a crash has left ages and goes as any other file does. What others have put there stays. */
static int is_ours(const struct dirent *entry) {
  const size_t mark = entry->d_name[0] == GIVES_WAY, letters = mark + strspn(entry->d_name + mark, "0123456789abcdef");
  return !entry->d_name[letters] && (letters == KEY_LETTERS || letters == DRAFT_LETTERS);
}

static bool gives_way(const struct entry *entry) { return entry->name[0] == GIVES_WAY; }

static int dearest_first(const void *first, const void *second) {
  const struct entry *a = first, *b = second;
  return gives_way(a) != gives_way(b) ? gives_way(a) - gives_way(b) : (a->time_s < b->time_s) - (a->time_s > b->time_s);
}

static uint64_t in_blocks(uint64_t size_bytes) { return (size_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES; }

static void evict(const struct cache *cache, int folder) {
  struct dirent **names;
  const int found = scandirat(folder, ".", &names, is_ours, NULL);
  if (found < 0)
    return;
  struct entry *entries = calloc((size_t)found + 1, sizeof *entries);
  size_t count = 0;
  struct stat status;
  for (int i = 0; entries && i < found; i++)
    if (!fstatat(folder, names[i]->d_name, &status, AT_SYMLINK_NOFOLLOW))
      entries[count++] =
          (struct entry){names[i]->d_name, (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec,
                         in_blocks((uint64_t)status.st_size)};
  if (entries)
    qsort(entries, count, sizeof *entries, dearest_first);
  for (uint64_t i = 0, total_bytes = 0, giving_bytes = 0; i < count; i++) {
    total_bytes += entries[i].size_bytes;
    giving_bytes += gives_way(&entries[i]) ? entries[i].size_bytes : 0;
    if (total_bytes > cache->limit_bytes || giving_bytes > cache->limit_bytes / 4)
      unlinkat(folder, entries[i].name, 0);
  }
  for (int i = 0; i < found; i++)
    free(names[i]);
  free((void *)names);
  free(entries);
}

gpuprim_status cache_keep(const struct cache *cache, const struct cache_key *key, const void *image, size_t image_bytes,
                          struct error *error) {
  if (in_blocks(image_bytes + HASH_BYTES) > cache->limit_bytes / (key->name[0] == GIVES_WAY ? 4 : 1))
    return GPUPRIM_OK; /* it would push out all the others, and then go too */
  int folder;
  TRY(open_folder(cache, true, &folder, error));
  const gpuprim_status status = write_image(cache, folder, key, image, image_bytes, error);
  evict(cache, folder);
  close(folder);
  return status;
}
