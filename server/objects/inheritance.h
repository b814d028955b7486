/* Takes over, at the daemon's start, the published arrays that the service manager has kept from the last daemon. */
#ifndef GPUPRIM_SERVER_OBJECTS_INHERITANCE_H
#define GPUPRIM_SERVER_OBJECTS_INHERITANCE_H

#include "server/objects/store.h"
#include "server/system/manager.h"

/* Opens the keeper if the manager has a store, and limits the names to what that holds. It blocks, and it closes and
 * frees all that is stored in the bequest. `*device_bytes` is what those arrays held of the device. After a failure the
 * daemon must end, and has lost nothing. */
gpuprim_status store_inherit(struct store *store, struct bequest *bequest, uint64_t *device_bytes, struct error *error);

#endif
