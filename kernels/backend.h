/* A back end is one table of functions. The server sees nothing else of CUDA or of the CPU's threads, and tests wrap
 * the table to delay work and to fail.
 *
 * Work runs on lanes. A lane runs its launches in the order of their submission, and lanes run side by side. None waits
 * for another's results: the server holds an operation back until what it needs from another lane has finished.
 *
 * Functions marked W may block, and run on worker threads, several at once. The others run on the loop thread and never
 * wait for the device. */
#ifndef GPUPRIM_KERNELS_BACKEND_H
#define GPUPRIM_KERNELS_BACKEND_H

#include "kernels/operation.h"
#include "proto/error.h"

#include <stdio.h>

struct expression;
struct lang_kernel;
struct command;

enum {
  SMALL_LANES = 4, /* lanes 0 to 3 take short work, and come first on the device */
  LARGE_LANES = 4,
  LANES = SMALL_LANES + LARGE_LANES,
  LANE_DEPTH = 8,               /* the most launches that are unfinished on a lane */
  LAUNCH_OPERATIONS = 512,      /* the most in one launch */
  LAUNCH_JOB_BYTES = 128 << 10, /* for describing those of a merged one */
  CHAIN_OPERATIONS = 32,        /* the most in one chain */
  MEMORY_ALIGNMENT = 256,       /* of the addresses and sizes of all allocated and pinned memory */
};

enum scan_engine { SCAN_ENGINE_AUTO, SCAN_ENGINE_CUB };

struct backend_options {
  int device;
  enum scan_engine scan_engine;
  bool no_bulk_copy;           /* use the kernels for GPUs before Hopper on any GPU */
  const char *nvrtc_helper;    /* the path of gpuprim-nvrtc */
  void (*wake)(void *context); /* see `arm`; called on any thread */
  void *wake_context;
  /* `open` calls it at most once, with `wake_context`, before a step that may take minutes. */
  void (*starts_slowly)(void *context, const char *doing);
};

struct device {
  char name[256];
  uint64_t memory_bytes;
  bool shares_host_memory;      /* it has none of its own */
  bool under_mps;               /* its context runs beside other processes', and takes no turns with them */
  uint32_t most_kernel_time_ms; /* what is safe under a watchdog that would fail the device, or 0 if there is none */
  uint32_t multiprocessors;
  uint32_t side_by_side; /* about how many chains of a merged launch run at once */
  uint32_t warp_sizes[4], warp_size_count, preferred_warp_size;
  uint64_t granule_bytes; /* the unit of exportable memory, or 0 if it has none */
  uint8_t uuid[16];       /* by which another process knows a GPU; zeros for the CPU */
};

/* Device memory that another process can map from a descriptor. It lasts while any process has either. */
struct exportable {
  void *address;
  uint64_t size_bytes; /* whole granules */
  int descriptor;
  bool is_memfd; /* otherwise it is the CUDA driver's */
};

/* Names a program that is compiled at run time. */
struct recipe {
  const struct lang_kernel *kernel;       /* NULL for a specialisation of one of the back end's own kernels */
  const struct lang_kernel *functions[2]; /* of such a scan: its transform and its operator, or NULL */
  const struct expression *expression;    /* or NULL */
  uint64_t variant; /* the kernel's variant, or whatever the back end needs to tell its own apart */
};

struct plan {
  uint64_t cost_ns;       /* an estimate of the time on the device, or COST_UNKNOWN */
  uint64_t merged_ns;     /* its time as one of many in a merged launch, or 0 if it cannot be merged */
  uint64_t scratch_bytes; /* the server allocates them and charges the request's pool */
  uint32_t merged_bytes;  /* what it takes of LAUNCH_JOB_BYTES there */
  bool needs_program;
  /* It runs without one, with the same bits and scratch, and the server compiles those that repay it. Its recipe has no
   * client's text, and is known by its variant and the operation's expression. One that is merged gets none. */
  bool gains_by_program;
  struct recipe recipe;
};

#define COST_UNKNOWN UINT64_MAX

/* Operations that go to a lane together, and finish together. They run as if in order.
 *
 * Those of a merged launch all have a merged_ns and the same program, or none. They form chains, which are numbered
 * from 0 in the order of their first operations, and which touch nothing that another writes, so they may run side by
 * side. A chain of loop kernels has only one. Each scan of a burst is a chain of its own.
 *
 * The inline_bytes of a launch add up to at most LIMIT_INLINE_BYTES. */
struct launch {
  struct operation *const *operations;
  uint32_t count;
  uint32_t chains;       /* 0 unless it is merged */
  uint16_t chain_length; /* then the most operations in a chain, */
  uint32_t chain_bytes;  /* and the most merged_bytes */
  bool hurried;          /* the loop thread is busy and a core is free, so another thread may do the launching */
  bool confined;      /* it has only loop kernels, on a large lane, and is to leave part of the device to short work */
  uint32_t more_jobs; /* what its bursts have beyond one scan each; with `count`, at most LAUNCH_OPERATIONS */
  /* NULL, or where its time on the device is once it has finished. It is then neither hurried nor posted. */
  uint64_t *took_ns;
};

/* Operations that the device runs round and round by itself, one for each count of a bell (proto/replay.h). */
struct replay_order {
  struct launch launch; /* one chain, with no program, scratch or inline data, of which each has run before */
  bool touches_host;
  const void *bell; /* two pinned words, which a client may change */
  void *done;
  uint64_t rung, ticket; /* what they hold for the work that has been done so far */
};

/* The most that any nest of a loop kernel needs once its indices are proved: for a thread, a team and a thread. */
struct program_needs {
  uint32_t registers, shared_bytes, local_bytes;
};

/* The head of every back end's own state. */
struct backend {
  const struct backend_table *table;
  struct device device;
};

struct backend_table {
  const char *name;
  bool leaves_cores_free; /* its launches take none of the host's, so the loop may spin while they run */

  /* W. GPUPRIM_UNSUPPORTED means that the machine has no such device at all. */
  gpuprim_status (*open)(const struct backend_options *options, struct backend **backend, struct error *error);
  /* W. Nothing is unfinished, allocated, pinned or loaded any more. */
  void (*close)(struct backend *backend);

  /* Device memory, which any later launch may use. `*zeroed` tells whether it is known to hold zeros. */
  gpuprim_status (*allocate)(struct backend *backend, uint64_t size_bytes, void **address, bool *zeroed,
                             struct error *error);
  /* No unfinished launch uses the memory. */
  void (*release)(struct backend *backend, void *address, uint64_t size_bytes);

  /* W. It holds zeros, and shares its granules with nothing. */
  gpuprim_status (*allocate_exportable)(struct backend *backend, uint64_t size_bytes, struct exportable *memory,
                                        struct error *error);
  /* W. Maps what an earlier daemon allocated on this device. It takes over the descriptor, even if it fails. */
  gpuprim_status (*adopt)(struct backend *backend, int descriptor, uint64_t size_bytes, struct exportable *memory,
                          struct error *error);
  /* W. No unfinished launch uses the memory. */
  void (*release_exportable)(struct backend *backend, const struct exportable *memory);

  /* W. Lets the device use a page-aligned mapping of the daemon's, at the same address. */
  gpuprim_status (*pin)(struct backend *backend, void *mapping, uint64_t size_bytes, struct error *error);
  void (*unpin)(struct backend *backend, void *mapping, uint64_t size_bytes);
  /* W. Gives released memory back to the system. */
  void (*trim)(struct backend *backend);

  /* Fills a zeroed plan, or refuses the operation. */
  gpuprim_status (*plan)(struct backend *backend, const struct operation *operation, struct plan *plan,
                         struct error *error);

  /* W. Writes a program's source, and fills in the command that compiles it (kernels/toolchain.h). */
  gpuprim_status (*emit)(struct backend *backend, const struct recipe *recipe, FILE *source, struct command *command,
                         struct error *error);
  /* W. `image` is what the compiler wrote. The program keeps nothing of it or of the recipe. */
  gpuprim_status (*load)(struct backend *backend, const struct recipe *recipe, const void *image, size_t image_bytes,
                         void **program, struct error *error);
  void (*unload)(struct backend *backend, void *program);
  /* Of a loop kernel's program. */
  struct program_needs (*describe)(const void *program);

  /* The operations and their array stay until the launch has finished. A lane's launches count from 1. A failure is
   * fatal. One that the device outlives is instead OPERATION_REFUSED in the operations that it struck. */
  gpuprim_status (*submit)(struct backend *backend, unsigned lane, struct launch launch, struct error *error);
  /* May be NULL if it refuses none. */
  void (*explain_refusal)(uint32_t cause, struct error *error);
  /* Offers a merged launch with no burst, or one operation, for an empty small lane. True means that it is submitted,
   * by a quicker way, and that the lane takes nothing more until it has finished. `arm` may be slow to notice that. May
   * be NULL. */
  bool (*post)(struct backend *backend, unsigned lane, struct launch launch);
  /* Whether the thread of a hurried launch is still at it, and no small lane may get a launch. May be NULL. */
  bool (*is_launching)(struct backend *backend);
  /* A loop kernel in the lane's oldest unfinished launch has had its `stopped` set. NULL if that is enough. */
  void (*stop)(struct backend *backend, unsigned lane, const struct operation *operation);
  /* Sets how many launches each lane has finished, with their results in their operations. A failure is fatal. */
  gpuprim_status (*poll)(struct backend *backend, uint64_t finished[LANES], struct error *error);
  /* Asks for a call of `wake` once a launch has finished that the last `poll` did not count, or the device has failed.
   * If that is so already the call still comes. Spare calls do no harm. */
  void (*arm)(struct backend *backend);

  /* These three may be NULL. The first gives the order a seat, unless there is none to be had now. It keeps nothing of
   * the operations, but uses their memory. */
  bool (*begin_replay)(struct backend *backend, const struct replay_order *order, unsigned *seat);
  void (*end_replay)(struct backend *backend, unsigned seat);
  /* Sets how far the bell has been served, and whether that is final: the seat is then free, and the memory left alone.
   * That comes soon after `end_replay`, or unasked. The work stalls without frequent calls. A failure is fatal. */
  gpuprim_status (*poll_replay)(struct backend *backend, unsigned seat, uint64_t *rung, bool *has_ended,
                                struct error *error);
};

extern const struct backend_table cpu_backend;
extern const struct backend_table cuda_backend; /* only where GPUPRIM_HAVE_CUDA is defined */

#endif
