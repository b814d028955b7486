#include "client/link/mapping.h"

#include "client/link/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

gpuprim_status mapping_new(const gpuprim *gpu, struct mapping **mapping) {
  struct cuda_device *device;
  TRY(cuda_find(gpu, &device));
  if (!(*mapping = malloc(sizeof **mapping)))
    return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a mapping");
  **mapping = (struct mapping){
      .shown.device = device ? cuda_ordinal(device) : -1, .references = 1, .device = device, .maker = getpid()};
  return GPUPRIM_OK;
}

gpuprim_status mapping_open(struct mapping *mapping, int descriptor) {
  const bool writable = mapping->shown.writable;
  madvise(mapping->lease, mapping->lease_bytes, MADV_DONTFORK);
  if (mapping->device)
    return cuda_map(mapping->device, descriptor, mapping->mapped_bytes, writable, &mapping->shown.address);
  void *address = mmap(NULL, mapping->mapped_bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED)
    return FAIL(&last_error, GPUPRIM_SYSTEM_ERROR, "cannot map the daemon's memory: %s", strerror(errno));
  mapping->shown.address = address;
  return GPUPRIM_OK;
}

/* A context that has failed runs nothing any more, and tells its own callers so. */
void mapping_await(const struct mapping *mapping) {
  const struct error kept = last_error;
  if (mapping->device && mapping->maker == getpid() && cuda_await(mapping->device))
    last_error = kept;
}

void mapping_release(struct mapping *mapping) {
  if (!mapping || --mapping->references)
    return;
  const bool is_own = mapping->maker == getpid();
  if (mapping->shown.address && !mapping->device)
    munmap(mapping->shown.address, mapping->mapped_bytes);
  else if (mapping->shown.address && is_own)
    cuda_unmap(mapping->device, mapping->shown.address, mapping->mapped_bytes);
  if (mapping->lease && is_own)
    munmap(mapping->lease, mapping->lease_bytes);
  free(mapping);
}
