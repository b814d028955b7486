/* Fuzzes the reader of the record in which one daemon leaves its published arrays to the next. An input is a record. Of
 * one that passes, a daemon must be able to serve every name within its memory. */
#include "server/objects/record.h"

#include "tests/fuzz/daemon.h"

#include <string.h>

static void use(const struct record *record, const struct record_name *name) {
  const struct record_memory *memory = &record->slots[name->memory].memory;
  long double size_bytes = gpuprim_type_size((gpuprim_type)name->type);
  REQUIRE(size_bytes > 0 && name->rank <= RECORD_DIMENSIONS && name->mode <= 0666);
  for (uint32_t axis = 0; axis < name->rank; axis++)
    size_bytes *= name->shape[axis];
  REQUIRE(size_bytes <= memory->size_bytes);
  REQUIRE(strlen(name->name) < sizeof name->name && !strpbrk(name->name, "/\n\033"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  static uint32_t slots[RECORD_SLOTS];
  struct record *record = memcpy(calloc(size_bytes + !size_bytes, 1), data, size_bytes);
  struct error error = {0};
  if (record_check(record, size_bytes, &(struct record_device){.backend = "cpu"}, &error)) {
    REQUIRE(*error.message);
  } else {
    const uint32_t count = record_list(record, slots);
    for (uint32_t i = 0; i < count; i++) {
      REQUIRE(!i || record->slots[slots[i - 1]].name.serial <= record->slots[slots[i]].name.serial);
      use(record, &record->slots[slots[i]].name);
    }
  }
  free(record);
  return 0;
}
