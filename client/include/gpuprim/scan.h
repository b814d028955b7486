/* Scans and reductions, which docs/scans.md describes. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_SCAN_H
#define GPUPRIM_SCAN_H

#include <gpuprim/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_scan_options {
  gpuprim_op op;  /* the default is GPUPRIM_SUM */
  bool exclusive; /* output i leaves input i out */
  uint8_t reserved[3];
  gpuprim_scalar init; /* combined on the left of every output, if present */
} gpuprim_scan_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_scan_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                  const gpuprim_scan_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_scan_array_sized(gpuprim *gpu, gpuprim_type type, const void *in, void *out,
                                                        uint64_t count, const gpuprim_scan_options *options,
                                                        size_t options_size, const gpuprim_env *env, size_t env_size);

/* The views have one count. Inputs are converted to the type of `out`, which may lie exactly on `in`. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scan(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                          const gpuprim_scan_options *options, const gpuprim_env *env) {
  return gpuprim_scan_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* Scans plain memory. `in` follows the rule of gpuprim_write and `out` that of gpuprim_read; they may be the same. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scan_array(gpuprim *gpu, gpuprim_type type, const void *in,
                                                                void *out, uint64_t count,
                                                                const gpuprim_scan_options *options,
                                                                const gpuprim_env *env) {
  return gpuprim_scan_array_sized(gpu, type, in, out, count, options, sizeof *options, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
