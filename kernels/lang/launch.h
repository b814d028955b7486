/* What generated programs and the back ends agree on.
 *
 * A kernel is a list of phases, which run in order: each is a forall nest, or the statements between two nests. A
 * program has two entry points for each phase. The checked one is safe under any arguments. The proved one leaves out
 * the checks that lang_bind can do instead, and may run only if lang_bind says so. Either does its share of the phase
 * as one of any number of blocks, so a wrong number of blocks costs time and never safety. */
#ifndef GPUPRIM_KERNELS_LANG_LAUNCH_H
#define GPUPRIM_KERNELS_LANG_LAUNCH_H

#include "kernels/lang/lang.h"

enum {
  LANG_MAX_NESTS = 16,
  LANG_MAX_PHASES = 2 * LANG_MAX_NESTS + 1,
  LANG_BLOCK_THREADS = 256, /* of every CUDA block that runs a nest */
};

/* A macro, so that programs get the same text. lang_bind and lang_place fill `values`, and the back end the rest. */
#define LANG_ARGUMENTS                                                                                                 \
  struct lang_arguments {                                                                                              \
    void *state;            /* state_bytes of scratch memory, for the locals that one phase leaves to the next */      \
    void *control;          /* the back end's own */                                                                   \
    uint64_t *failure;      /* CUDA: gets the first failure word */                                                    \
    uint64_t serial;        /* CUDA: tells this launch's marks in `control` from those of earlier ones */              \
    uint64_t time_limit_ns; /* CUDA: 0 if the launch need not watch the clock */                                       \
    union {                                                                                                            \
      uint64_t bits;                                                                                                   \
      void *address;                                                                                                   \
    } values[LIMIT_PARAMETERS];                                                                                        \
  }
LANG_ARGUMENTS;

/* CUDA programs have one more entry point, LANG_MERGED_ENTRY, which runs many small launches. Block (x, y) is block y
 * of job x, and runs all its phases, so a job with several phases has one block. Jobs lie `job_words` apart. */
#define LANG_MERGED_ENTRY "merged_loops"
#define LANG_MERGED                                                                                                    \
  struct lang_job {                                                                                                    \
    uint64_t blocks, running_phases, proved_phases; /* the last two have a bit for each phase */                       \
    struct lang_arguments arguments;                                                                                   \
  };                                                                                                                   \
  struct lang_merged {                                                                                                 \
    uint64_t *outside;      /* the jobs, in mapped host memory; NULL if they are inside */                             \
    unsigned *ended_blocks; /* 0 before and after the launch */                                                        \
    uint64_t *finished;     /* gets `number` when all blocks have ended */                                             \
    uint64_t number;                                                                                                   \
    unsigned job_words, writes_to_host;                                                                                \
    uint64_t inside[160];                                                                                              \
  }
LANG_MERGED;

/* The last step of every block of a merged launch, after a barrier. Only results that the host itself will read need
 * the slow fence that reaches it. */
#define LANG_END_MERGED(merged)                                                                                        \
  if (threadIdx.x == 0) {                                                                                              \
    const unsigned others = gridDim.x * gridDim.y - 1;                                                                 \
    (merged).writes_to_host ? __threadfence_system() : __threadfence();                                                \
    if (!others || atomicInc((merged).ended_blocks, others) == others) {                                               \
      if (others && (merged).writes_to_host)                                                                           \
        __threadfence_system();                                                                                        \
      *(volatile uint64_t *)(merged).finished = (merged).number;                                                       \
    }                                                                                                                  \
  }

/* An entry point for the CPU, which returns 0 or a failure word. It stops soon after expired(control) is true.
 * One for CUDA takes the arguments by value, and a grid along x. */
typedef uint64_t lang_c_entry(const struct lang_arguments *arguments, uint64_t block, uint64_t block_count,
                              bool (*expired)(void *control));

/* Upper bounds for one iteration. */
struct lang_work {
  double operations, accesses, bytes;
};

struct lang_phase {
  bool nest, proved;
  bool sized;               /* `iterations` is known before the launch */
  bool bounded;             /* so is `work` */
  uint32_t tile_iterations; /* what a CUDA block runs at a time */
  double iterations;        /* 1 between nests. With 0 the phase need not run. */
  struct lang_work work;
};

struct lang_launch {
  struct lang_arguments arguments;
  uint32_t state_bytes, phase_count;
  uint64_t variant;
  const struct lang_kernel *kernel;
  struct lang_phase phases[];
};

struct lang_entry_name {
  char text[32];
};

uint32_t lang_phase_count(const struct lang_kernel *kernel);
struct lang_entry_name lang_entry_name(uint32_t phase, bool proved);

#endif
