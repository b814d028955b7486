/* The compiler of loop kernels: text in, text out, with no I/O of its own. docs/kernels.md describes the language.
 *
 * lang_compile, lang_shape and lang_bind run on the loop thread, so limits bound their time. A kernel never changes
 * once it is compiled, and any thread may read it. */
#ifndef GPUPRIM_KERNELS_LANG_LANG_H
#define GPUPRIM_KERNELS_LANG_LANG_H

#include "proto/error.h"
#include "proto/limits.h"

#include <stdbool.h>
#include <stdio.h>

struct lang_kernel;
struct lang_memo;
struct lang_launch; /* kernels/lang/launch.h has what the back ends need of it */

struct lang_extent {
  const char *text;
  int32_t parameter; /* as in gpuprim_extent */
  int64_t scale, offset;
};

struct lang_parameter {
  const char *name;
  gpuprim_type type;
  uint32_t rank;           /* 0 for a scalar */
  bool writable;           /* an array that the kernel assigns to */
  bool needed;             /* an array for which zeros are no start */
  bool has_narrow_atomics; /* on elements of 8 or 16 bits */
  struct lang_extent extents[LIMIT_RANK];
};

struct lang_signature {
  const char *name;
  gpuprim_type result; /* of a function */
  uint32_t parameter_count;
  struct lang_parameter parameters[LIMIT_PARAMETERS];
};

/* A view if `view_type` is set, else a scalar if that is present, else nothing. A view for a scalar is a length. */
struct lang_argument {
  gpuprim_scalar scalar;
  gpuprim_type view_type;
  uint64_t view_count;
};

enum lang_target { LANG_C, LANG_CUDA };

/* Parses and checks `source`, which may hold any bytes, and picks the kernel `name`, or with NULL the only one. The
 * kernel keeps copies of what it needs. A message starts with "file_name:line:column: " and shows the line. */
gpuprim_status lang_compile(const char *source, size_t source_bytes, const char *name, const char *file_name,
                            struct lang_kernel **kernel, struct error *error);
/* Likewise for a function of one or two scalars that has no loops or arrays, nor have those that it calls. NULL picks
 * the file's last function. Besides the functions here that name it, only lang_free and lang_signature take one. */
gpuprim_status lang_compile_function(const char *source, size_t source_bytes, const char *name, const char *file_name,
                                     struct lang_kernel **function, struct error *error);
void lang_free(struct lang_kernel *kernel);

/* What a kernel or a function takes of the heap. */
size_t lang_size_bytes(const struct lang_kernel *kernel);

const struct lang_signature *lang_signature(const struct lang_kernel *kernel);

/* Write `static RESULT symbol(PARAMETERS)`, once the prelude and then the maths have been written. It is defined for
 * all arguments, and the compiler must be told not to contract. The prelude is kernels/arithmetic, and the names own_*
 * and OWN_*. The maths is what either of two functions calls; both may be NULL. */
void lang_emit_prelude(enum lang_target target, FILE *out);
void lang_emit_maths(const struct lang_kernel *first, const struct lang_kernel *second, FILE *out);
void lang_emit_function(const struct lang_kernel *function, enum lang_target target, const char *symbol, FILE *out);

/* How teams run, as in gpuprim_launch_options. All zeros is the default. */
struct lang_policy {
  uint64_t team_size[3]; /* all 0, or none */
  gpuprim_policy threads;
  bool cache_thread_idx, cache_block_dim, cache_block_idx, cache_grid_dim;
};

/* The variant that meets `determinism` and `policy`, which may be the default and NULL, or a refusal. Each variant is
 * one program, which depends only on the source, the kernel's name, the variant and the target. */
gpuprim_status lang_variant(const struct lang_kernel *kernel, gpuprim_determinism determinism,
                            const struct lang_policy *policy, uint64_t *variant, struct error *error);

/* Whether a compiler may contract the variant's products and sums into fused multiply-adds. */
bool lang_contracts(uint64_t variant);

gpuprim_status lang_emit(const struct lang_kernel *kernel, uint64_t variant, enum lang_target target, FILE *out,
                         struct error *error);

/* The extents of the array `parameter`. Only the scalars that they use need to be present. */
gpuprim_status lang_shape(const struct lang_kernel *kernel, const struct lang_argument *arguments, size_t count,
                          size_t parameter, uint64_t shape[LIMIT_RANK], struct error *error);

/* Checks the arguments' number, kinds, types, values and extents, and that the policy can run them, and proves what
 * index checks it can. The caller has
 * to check that no writable view overlaps another. The launch is one block for free(), and borrows the kernel. */
gpuprim_status lang_bind(const struct lang_kernel *kernel, uint64_t variant, const struct lang_argument *arguments,
                         size_t count, struct lang_launch **launch, struct error *error);

/* The same, but quick if the arguments are those of the last call with this kernel and `*memo`, which is NULL at first
 * and one block for free(). */
gpuprim_status lang_rebind(struct lang_memo **memo, const struct lang_kernel *kernel, uint64_t variant,
                           const struct lang_argument *arguments, size_t count, struct lang_launch **launch,
                           struct error *error);

/* Tells a launch where an array or a length is, once that is known. An array with no elements may be at NULL. */
void lang_place(struct lang_launch *launch, size_t parameter, void *address);

/* Turns the failure word of a finished launch into a status and a message. */
gpuprim_status lang_explain(const struct lang_kernel *kernel, uint64_t failure, uint32_t time_limit_ms,
                            struct error *error);

#endif
