#include "server/system/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

gpuprim_status shared_memory_create(const char *name, uint64_t size_bytes, bool reserve, struct shared_memory *memory,
                                    struct error *error) {
  const int descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  *memory = (struct shared_memory){NULL, size_bytes, descriptor};
  void *address = MAP_FAILED;
  if (descriptor >= 0 && !fchmod(descriptor, S_IRUSR) && !ftruncate(descriptor, (off_t)size_bytes) &&
      !fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) &&
      !(reserve && TEMP_FAILURE_RETRY(fallocate(descriptor, 0, 0, (off_t)size_bytes))))
    address = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED)
    return FAIL(error, errno == ENOMEM || errno == ENOSPC ? GPUPRIM_OUT_OF_MEMORY : GPUPRIM_SYSTEM_ERROR,
                "the daemon cannot make %" PRIu64 " bytes of shared memory: %s", size_bytes, strerror(errno));
  memory->address = address;
  return GPUPRIM_OK;
}

gpuprim_status shared_memory_adopt(int descriptor, uint64_t least_bytes, struct shared_memory *memory,
                                   struct error *error) {
  struct stat file;
  *memory = (struct shared_memory){.descriptor = descriptor};
  if (fstat(descriptor, &file) || (uint64_t)file.st_size < least_bytes)
    return FAIL(error, GPUPRIM_INVALID, "the descriptor has no memory of %" PRIu64 " bytes", least_bytes);
  memory->size_bytes = (uint64_t)file.st_size;
  void *address = mmap(NULL, memory->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the daemon cannot map %" PRIu64 " bytes of shared memory: %s",
                memory->size_bytes, strerror(errno));
  memory->address = address;
  return GPUPRIM_OK;
}

gpuprim_status shared_memory_open(const struct shared_memory *memory, bool writable, int *descriptor,
                                  struct error *error) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", memory->descriptor);
  if (writable)
    fchmod(memory->descriptor, S_IRUSR | S_IWUSR);
  *descriptor = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
  const int cause = errno;
  if (writable)
    fchmod(memory->descriptor, S_IRUSR);
  if (*descriptor < 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the daemon cannot open shared memory for a client: %s", strerror(cause));
  flock(*descriptor, LOCK_SH | LOCK_NB);
  return GPUPRIM_OK;
}

/* A lock belongs to the open file, which lives as long as a descriptor or a mapping of it does, in any process. */
bool shared_memory_is_held(const struct shared_memory *memory) {
  return flock(memory->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

void shared_memory_close(struct shared_memory *memory) {
  if (memory->descriptor >= 0)
    close(memory->descriptor);
  memory->descriptor = -1;
}

void shared_memory_free(struct shared_memory *memory) {
  shared_memory_close(memory);
  if (memory->address)
    munmap(memory->address, memory->size_bytes);
  memory->address = NULL;
}
