/* faulty-gpuprimd is the daemon round a back end that is as awkward as the table allows: new memory is dirty, and
 * launches start and finish late, in a random order between lanes. A fill of u64 with one of these values does more. */
#ifndef GPUPRIM_TESTS_SUPPORT_FAULTY_H
#define GPUPRIM_TESTS_SUPPORT_FAULTY_H

#include <stdint.h>

#define FAULTY_DAEMON "faulty-gpuprimd"

#define FILL_THAT_HOLDS                                                                                                \
  UINT64_C(0x401d401d401d401d) /* is long work, and blocks its lane until the daemon gets SIGUSR1 */
#define FILL_THAT_BREAKS UINT64_C(0xdeaddeaddeaddead) /* is a sticky error of the device */
#define FILL_THAT_SYNCS UINT64_C(0x5a5c5a5c5a5c5a5c)  /* makes the loop thread wait for the device */

/* With any number in its low 16 bits, this fill gains by a program of its own, and is estimated at 1 s. Once it runs
 * with that program it writes FILL_COMPILED instead. The number picks the compiler, from the top down. */
#define FILL_THAT_GAINS UINT64_C(0x6a156a156a100000)
#define FILL_COMPILED UINT64_C(0xc0de)
enum { COMPILER_THAT_FAILS = 0xffff, COMPILER_THAT_IS_MISSING = 0xfffe, COMPILER_THAT_HANGS = 0xfffd };

/* These may be added to it, and leave its program the same. */
enum {
  SEEMS_SHORT = 1 << 16, /* it is estimated at 1 µs */
  LAGS = 1 << 17,        /* without its program it holds up its launch, and later ones on every lane, for LAG_MS */
};
enum { LAG_MS = 200 };

enum { SIZE_THAT_FAILS = 7777 * 256 }; /* the device has no memory for an allocation of this size */

/* Where this is set, an expression that reduces or scans takes so much more scratch memory, as it would on a GPU. */
#define FOLD_SCRATCH_VARIABLE "GPUPRIM_TEST_FOLD_SCRATCH"
enum { FOLD_SCRATCH_BYTES = 1 << 20 };

/* Where this is set, the back end starts slowly: once the daemon has got SIGUSR1. */
#define SLOW_START_VARIABLE "GPUPRIM_TEST_SLOW_START"

/* One failure, which a test plans in a file that it has mapped, and that this variable names. */
#define FAULT_PLAN_VARIABLE "GPUPRIM_TEST_FAULT_PLAN"

enum fault_kind {
  FAULT_DEVICE, /* `allocate`, `allocate_exportable`, `pin` and `load` */
  FAULT_HEAP,   /* malloc and its like, wherever the daemon's own code calls them */
};

struct fault_plan {
  _Atomic enum fault_kind kind;
  _Atomic int64_t countdown; /* each call of that kind lowers it, and the one that finds 1 fails */
};

#endif
