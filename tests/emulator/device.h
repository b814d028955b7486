/* What the emulated GPU is like. A test makes it another by naming a file that holds one of these. */
#ifndef GPUPRIM_TESTS_EMULATOR_DEVICE_H
#define GPUPRIM_TESTS_EMULATOR_DEVICE_H

#include <stdbool.h>

#define EMULATED_DEVICE_VARIABLE "GPUPRIM_EMULATED_DEVICE"

struct emulated_device {
  int capability;   /* as in 90 */
  int code;         /* the capability that the kernels which were compiled ahead say that they are for */
  int shared_bytes; /* the most for a block */
  int driver_lag;   /* by how much the driver's version is below the toolkit's, where a major version is 1000 */
  bool has_watchdog, lacks_stream_writes, lacks_pools, lacks_green_contexts;
  int confined_launches; /* so far, in a green context */

  /* Each launch lowers the countdown, and the one that finds 1 fails with the error. */
  int countdown, error;
  bool is_sticky;
  bool only_resident; /* only launches of the resident blocks count */
};

#define EMULATED_HOPPER 90, 90, 227 << 10

#endif
