/* How long a small job waits for the device. It is measured, since a client may see neither the GPU nor the processes
 * on it, and since one that is idle there takes no turns. */
#ifndef GPUPRIM_CLI_DEVICE_WAIT_H
#define GPUPRIM_CLI_DEVICE_WAIT_H

#include <gpuprim/gpuprim.h>

struct device_wait {
  double median_us; /* more than a request takes that needs no device */
  bool has_company; /* other clients had work meanwhile */
};

gpuprim_status device_wait_measure(gpuprim *gpu, struct device_wait *wait);

#endif
