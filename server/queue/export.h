/* Gives a device buffer memory that other processes can map (server/objects/exports.h).
 *
 * One that has other memory moves, once. The move is a copy that the daemon puts before the request. It counts as the
 * buffer's maker, so that no other stream starts anything on the buffer, and it waits for what they have launched. If
 * it fails or is dropped, the buffer stays where it was. */
#ifndef GPUPRIM_SERVER_QUEUE_EXPORT_H
#define GPUPRIM_SERVER_QUEUE_EXPORT_H

#include "server/queue/request.h"

/* The start of the request that makes a buffer that is exportable from the first. */
bool buffer_start_exportable(struct request *maker);

/* That of any other device buffer. Where publishing would move it, and the limits leave no room for that, it too is
 * exportable from the first. */
bool buffer_start_publishable(struct request *maker);

/* In place of buffers_prepare, for a request that comes last and uses one buffer. It leaves a host buffer and an empty
 * one as they are. */
bool buffer_make_exportable(struct request *request);

#endif
