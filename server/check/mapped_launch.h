/* Turns a small launch of an elementwise kernel into the map that says the same (kernels/lang/map.h). */
#ifndef GPUPRIM_SERVER_CHECK_MAPPED_LAUNCH_H
#define GPUPRIM_SERVER_CHECK_MAPPED_LAUNCH_H

#include "server/queue/request.h"

/* The most uses that it may need for the kernel. */
size_t mapped_launch_uses(const struct kernel *kernel);

/* For a launch that has passed all its checks. It is then planned, or else left as it was. The choice follows from the
 * kernel and its arguments alone, so the bits repeat. */
bool launch_becomes_map(struct request *request);

#endif
