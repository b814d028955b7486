/* What one daemon tells the next about its published arrays: a stored format, in the machine's byte order.
 *
 * The service manager holds it as a memfd, which the daemon changes in place. So it must be true at every instant: a
 * name counts once its serial is set, and that comes last. A memory counts while a name refers to it.
 *
 * In the manager's store a record is named by a small letter, and the descriptor of its memory number 26 by that letter
 * and "001a". The names are so short since systemd passes them all in one variable, which Linux holds to 128 KiB. Every
 * version must keep to those names, and to `magic` and `version`, so that a daemon can leave alone what it cannot read.
 */
#ifndef GPUPRIM_SERVER_OBJECTS_RECORD_H
#define GPUPRIM_SERVER_OBJECTS_RECORD_H

#include "proto/error.h"

#include <stdatomic.h>

#define RECORD_MAGIC "gpuprim"

enum { RECORD_VERSION = 1, RECORD_SLOTS = 20000, RECORD_DIMENSIONS = 32, RECORD_NAME_BYTES = 256 };

struct record_memory {
  uint64_t size_bytes; /* the buffer's. An empty one on the device has no descriptor */
  uint8_t on_host;
  _Atomic uint8_t is_torn; /* a write has begun and not ended */
  uint8_t reserved[6];
};

struct record_name {
  _Atomic uint64_t serial; /* 0 if the slot is free. It rises in the order of publishing */
  uint64_t identity;
  uint32_t memory, owner, group, mode, type, rank;
  uint64_t shape[RECORD_DIMENSIONS];
  char name[RECORD_NAME_BYTES];
};

/* Only the device that made the memory can take it over. */
struct record_device {
  char backend[16];
  uint8_t uuid[16];
};

struct record {
  char magic[8];
  uint32_t version;
  _Atomic uint32_t slot_count; /* that were ever used */
  struct record_device device;
  struct record_slot { /* two tables that grow together, and are otherwise unrelated */
    struct record_memory memory;
    struct record_name name;
  } slots[];
};

/* Refuses all but a record of this version and device in which every name is one that a client could have published. */
gpuprim_status record_check(const struct record *record, size_t size_bytes, const struct record_device *device,
                            struct error *error);

/* Of a checked record: the slots that have a name, the oldest first. Returns how many, which is at most slot_count. */
uint32_t record_list(const struct record *record, uint32_t *slots);

#endif
