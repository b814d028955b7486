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

enum { SIZE_THAT_FAILS = 7777 * 256 }; /* the device has no memory for an allocation of this size */

#endif
