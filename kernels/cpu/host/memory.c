#include "kernels/cpu/host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  MAPPED_FROM_BYTES = 1 << 20, /* below this, page faults cost more than zeroing memory that is reused */
  PIECE_BYTES = 1 << 20,
  PATTERN_BYTES = 256,
  SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL, /* so that no client can make the daemon's mapping fault */
};

gpuprim_status cpu_allocate(struct backend *backend, uint64_t size_bytes, void **address, bool *zeroed,
                            struct error *error) {
  (void)backend;
  *zeroed = size_bytes >= MAPPED_FROM_BYTES;
  void *memory = *zeroed ? mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                         : aligned_alloc(MEMORY_ALIGNMENT, size_bytes);
  if (!memory || memory == MAP_FAILED)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "cannot allocate %" PRIu64 " bytes of memory: %s", size_bytes,
                strerror(errno));
  if (*zeroed)
    madvise(memory, size_bytes, MADV_HUGEPAGE); /* above all for munmap, which runs on the loop thread */
  *address = memory;
  return GPUPRIM_OK;
}

void cpu_release(struct backend *backend, void *address, uint64_t size_bytes) {
  (void)backend;
  if (size_bytes >= MAPPED_FROM_BYTES)
    munmap(address, size_bytes);
  else
    free(address);
}

static gpuprim_status give_up(int descriptor, uint64_t size_bytes, struct error *error) {
  const int cause = errno;
  if (descriptor >= 0)
    close(descriptor);
  return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "cannot map %" PRIu64 " bytes of exportable memory: %s", size_bytes,
              strerror(cause));
}

gpuprim_status cpu_adopt(struct backend *backend, int descriptor, uint64_t size_bytes, struct exportable *memory,
                         struct error *error) {
  (void)backend;
  const int seals = fcntl(descriptor, F_GET_SEALS);
  struct stat file;
  if (fstat(descriptor, &file) || (uint64_t)file.st_size != size_bytes || seals < 0 || (seals & SEALS) != SEALS) {
    close(descriptor);
    return FAIL(error, GPUPRIM_INVALID, "the descriptor is not that of %" PRIu64 " bytes of the CPU back end's memory",
                size_bytes);
  }
  void *address = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED)
    return give_up(descriptor, size_bytes, error);
  *memory = (struct exportable){address, size_bytes, descriptor, .is_memfd = true};
  return GPUPRIM_OK;
}

gpuprim_status cpu_allocate_exportable(struct backend *backend, uint64_t size_bytes, struct exportable *memory,
                                       struct error *error) {
  const int descriptor = memfd_create("gpuprim-exportable", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0 || fchmod(descriptor, S_IRUSR) || ftruncate(descriptor, (off_t)size_bytes) ||
      fcntl(descriptor, F_ADD_SEALS, SEALS))
    return give_up(descriptor, size_bytes, error);
  return cpu_adopt(backend, descriptor, size_bytes, memory, error);
}

void cpu_release_exportable(struct backend *backend, const struct exportable *memory) {
  (void)backend;
  munmap(memory->address, memory->size_bytes);
  close(memory->descriptor);
}

/* Its small buffers lie in the heap, which the server trims. */
void cpu_trim(struct backend *backend) { (void)backend; }

struct transfer {
  const char *from; /* for a fill, PATTERN_BYTES of its value */
  char *to;
  uint64_t size_bytes;
};

static size_t piece_bytes(const struct transfer *transfer, uint64_t piece) {
  const uint64_t left = transfer->size_bytes - piece * PIECE_BYTES;
  return left < PIECE_BYTES ? left : PIECE_BYTES;
}

static void copy_piece(void *context, uint64_t piece) {
  const struct transfer *copy = context;
  memcpy(copy->to + piece * PIECE_BYTES, copy->from + piece * PIECE_BYTES, piece_bytes(copy, piece));
}

static void fill_piece(void *context, uint64_t piece) {
  const struct transfer *fill = context;
  char *to = fill->to + piece * PIECE_BYTES;
  size_t left = piece_bytes(fill, piece);
  for (; left >= PATTERN_BYTES; left -= PATTERN_BYTES, to += PATTERN_BYTES)
    memcpy(to, fill->from, PATTERN_BYTES);
  memcpy(to, fill->from, left);
}

static void share_out(struct workers *workers, void (*task)(void *, uint64_t), struct transfer transfer) {
  workers_run(workers, (transfer.size_bytes + PIECE_BYTES - 1) / PIECE_BYTES, task, &transfer);
}

void cpu_fill(struct workers *workers, const struct operand *to, uint64_t bits) {
  char pattern[PATTERN_BYTES];
  memcpy(pattern, &bits, sizeof bits);
  for (size_t done = gpuprim_type_size(to->type); done < PATTERN_BYTES; done *= 2)
    memcpy(pattern + done, pattern, done);
  share_out(workers, fill_piece, (struct transfer){pattern, to->address, operand_bytes(to)});
}

void cpu_copy(struct workers *workers, const void *from, void *to, uint64_t size_bytes) {
  if (from != to)
    share_out(workers, copy_piece, (struct transfer){from, to, size_bytes});
}
