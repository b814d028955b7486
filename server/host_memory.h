/* The memory of host buffers: a sealed memfd that the daemon maps and pins, and then passes to the client. Making and
 * freeing it take time, so both are jobs. */
#ifndef GPUPRIM_SERVER_HOST_MEMORY_H
#define GPUPRIM_SERVER_HOST_MEMORY_H

#include "server/request.h"

struct host_memory;

/* The start and the finish of the request that makes a host buffer. */
bool host_memory_start(struct request *maker);
void host_memory_finish(struct request *maker);

/* The last step of the start of a request that comes last: gives it a descriptor, which its finish must hand on. */
bool host_memory_open(struct request *request, const struct host_memory *memory, bool writable);

void *host_memory_address(const struct host_memory *memory);
uint64_t host_memory_bytes(const struct host_memory *memory);
void host_memory_release(struct host_memory *memory);

#endif
