/* The structs of DLPack 1.0 (https://dmlc.github.io/dlpack), under this project's names. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_DLPACK_ABI_H
#define GPUPRIM_CLIENT_PYTHON_CORE_DLPACK_ABI_H

#include <stdint.h>

#define PLAIN_CAPSULE "dltensor"
#define VERSIONED_CAPSULE "dltensor_versioned"

enum { DL_CPU = 1, DL_CUDA = 2 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

struct dl_type {
  uint8_t code, bits;
  uint16_t lanes;
};

struct dl_tensor {
  void *data;
  int32_t device_type, device_id, rank;
  struct dl_type type;
  int64_t *shape, *strides; /* in elements; NULL strides mean row-major order */
  uint64_t byte_offset;
};

struct dl_plain {
  struct dl_tensor tensor;
  void *context;
  void (*deleter)(struct dl_plain *self);
};

struct dl_versioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct dl_versioned *self);
  uint64_t flags;
  struct dl_tensor tensor;
};

#endif
