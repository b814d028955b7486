/* The steps of the calls that let others reach an array's memory. */
#ifndef GPUPRIM_CLIENT_ARRAY_SHARING_H
#define GPUPRIM_CLIENT_ARRAY_SHARING_H

#include "client/array/value.h"

/* Gives the cell a stored node that nothing else holds, and keeps it there. */
bool cell_pin(struct operation *operation, struct cell *cell);

/* Ends a call that waited with no lock. It may have been skipped for a failure of the graph's own. */
bool operation_come_back(struct operation *operation, gpuprim_status status);

#endif
