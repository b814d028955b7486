#include "proto/on_demand.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_BYTES = 32, MOST_PARENT_BYTES = PATH_MAX - 3 * NAME_BYTES };

/* The system's folders may seem to be anybody's, from within a user namespace. */
static bool is_safe_parent(const char *path, bool is_systems) {
  struct stat file;
  return path && *path == '/' && strlen(path) < MOST_PARENT_BYTES && !stat(path, &file) && S_ISDIR(file.st_mode) &&
         (is_systems || !file.st_uid || file.st_uid == geteuid()) &&
         (file.st_mode & S_ISVTX || !(file.st_mode & (S_IWGRP | S_IWOTH))) &&
         !faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS);
}

const char *on_demand_parent(void) {
  const char *const candidates[] = {secure_getenv("TMPDIR"), P_tmpdir, "/dev/shm"};
  for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
    if (is_safe_parent(candidates[i], i > 0))
      return candidates[i];
  return NULL;
}

static bool is_own(int parent, const char *name) {
  struct stat file;
  return !fstatat(parent, name, &file, AT_SYMLINK_NOFOLLOW) && S_ISDIR(file.st_mode) && file.st_uid == geteuid() &&
         (file.st_mode & ACCESSPERMS) == S_IRWXU;
}

/* Another user can take the usual name first, and the folder then has a number after it. It must still be found once
 * that user has let go. */
static bool find_numbered(int parent, const char *usual, char name[NAME_BYTES]) {
  const int listed = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *entries = listed < 0 ? NULL : fdopendir(listed);
  const size_t length = strlen(usual);
  *name = '\0';
  for (const struct dirent *entry; entries && (entry = readdir(entries));) {
    const char *found = entry->d_name;
    const size_t size_bytes = strlen(found) + 1;
    if (!strncmp(found, usual, length) && found[length] == '.' && size_bytes <= NAME_BYTES &&
        (!*name || strverscmp(found, name) < 0) && is_own(parent, found))
      memcpy(name, found, size_bytes);
  }
  if (entries)
    closedir(entries);
  else if (listed >= 0)
    close(listed);
  return *name;
}

/* Returns 0, or the cause as errno has it. */
static int choose_name(int parent, bool makes, char name[NAME_BYTES]) {
  char usual[sizeof "gpuprim-4294967295"];
  snprintf(usual, sizeof usual, "gpuprim-%u", geteuid());
  if (!is_own(parent, usual) && find_numbered(parent, usual, name))
    return 0;
  memcpy(name, usual, sizeof usual);
  for (unsigned number = 1;; number++) {
    const bool is_new = makes && !mkdirat(parent, name, S_IRWXU);
    const int cause = makes && !is_new ? errno : 0;
    if (is_own(parent, name))
      return 0;
    if (is_new) { /* the file system keeps no owners or modes */
      unlinkat(parent, name, AT_REMOVEDIR);
      return EPERM;
    }
    if (faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW))
      return cause ? cause : errno;
    snprintf(name, NAME_BYTES, "%s.%u", usual, number);
  }
}

/* The variable may be a long list of UUIDs, so the name has its FNV-1a hash. */
static void name_files(char stem[NAME_BYTES]) {
  const char *devices = secure_getenv(VISIBLE_DEVICES_VARIABLE);
  uint32_t hash = 2166136261;
  for (const char *at = devices; at && *at; at++)
    hash = (hash ^ (unsigned char)*at) * 16777619;
  snprintf(stem, NAME_BYTES, devices ? "daemon-%08x" : "daemon", hash);
}

gpuprim_status on_demand_open(const char *parent, bool makes, struct on_demand_place *place, struct error *error) {
  const gpuprim_status failure = makes ? GPUPRIM_SYSTEM_ERROR : GPUPRIM_NO_DAEMON;
  if (!parent)
    return FAIL(error, failure, "none of $TMPDIR, /tmp and /dev/shm is both writable and safe from other users");
  char name[NAME_BYTES], stem[NAME_BYTES];
  const int above = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
  int cause = above < 0 ? errno : choose_name(above, makes, name);
  if (!cause && (place->folder = openat(above, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
    cause = errno;
  if (above >= 0)
    close(above);
  if (cause)
    return FAIL(error, failure, "cannot have a folder of this user's alone in %s: %s", parent, strerror(cause));
  name_files(stem);
  snprintf(place->lock_path, sizeof place->lock_path, "%s/%s/%s.lock", parent, name, stem);
  snprintf(place->log_path, sizeof place->log_path, "%s/%s/%s.log", parent, name, stem);
  if (snprintf(place->socket_path, sizeof place->socket_path, "%s/%s/%s.sock", parent, name, stem) >=
      (int)sizeof place->socket_path)
    snprintf(place->socket_path, sizeof place->socket_path, "/proc/self/fd/%d/%s.sock", place->folder, stem);
  return GPUPRIM_OK;
}
