/* Turns a small launch of an elementwise kernel into the map that says the same (kernels/lang/map.h). */
#ifndef GPUPRIM_SERVER_CHECK_MAPPED_LAUNCH_H
#define GPUPRIM_SERVER_CHECK_MAPPED_LAUNCH_H

#include "server/queue/request.h"

/* The most uses that it may need for the kernel. */
size_t mapped_launch_uses(const struct kernel *kernel);

/* Plans a launch that has passed all its checks, as a map or as it is. A program may fuse what a map does not, so the
 * choice follows from the kernel and its arguments alone: a lack of memory is a failure, and no reason to choose. */
gpuprim_status launch_plan(struct request *request, struct error *error);

#endif
