/* What generated programs and the back ends agree on.
 *
 * A kernel is a list of phases, which run in order: each is a forall or teams nest, or the statements between two
 * nests. A program has at least two entry points for each. The checked one is safe under any arguments. The proved one
 * leaves out the checks that lang_bind can do instead, and may run only if lang_bind says so. Either does its share of
 * the phase as one of some blocks, whose number changes no result. A CUDA entry point may need lang_blocks of them to
 * do it all.
 *
 * A phase between nests may jump. A kernel that can jump back, as a loop round a nest does, is a solver. Its CUDA
 * program has just two entry points, a checked and a proved one, each of which runs all phases in one launch. */
#ifndef GPUPRIM_KERNELS_LANG_LAUNCH_H
#define GPUPRIM_KERNELS_LANG_LAUNCH_H

#include "kernels/lang/lang.h"

enum {
  LANG_MAX_NESTS = 16,
  LANG_MAX_PHASES = 63,       /* a word has a bit for each, and for the end */
  LANG_BLOCK_THREADS = 256,   /* of every CUDA block that runs a forall nest */
  LANG_MOST_BLOCKS = 1 << 24, /* once the time is up, those that are left must still start and leave */
  LANG_MOST_PARTS = 4096,
  LANG_MOST_STATE_BYTES = 640 << 10,
};

/* A nest that reduces is cut into parts of this many tiles. That depends on no device, and so neither do the bits. It
 * fills a GPU once, and then keeps blocks short until there are LANG_MOST_PARTS. */
#define LANG_PART_TILES(tiles) ((tiles) <= 4096 ? (tiles) / 1025 + 1 : (tiles) <= 16384 ? 4 : ((tiles) + 4095) / 4096)

/* A macro, so that programs get the same text. lang_bind and lang_place fill `values`, and the back end the rest. */
#define LANG_ARGUMENTS                                                                                                 \
  struct lang_arguments {                                                                                              \
    void *state;            /* state_bytes of scratch memory, for locals between phases, and partial results */        \
    void *control;          /* the back end's own */                                                                   \
    uint64_t *failure;      /* CUDA: gets the first failure word */                                                    \
    uint64_t serial;        /* CUDA: with a phase's number added, it is new, and no client can guess it */             \
    uint64_t time_limit_ns; /* CUDA: 0 if the launch need not watch the clock */                                       \
    union {                                                                                                            \
      uint64_t bits;                                                                                                   \
      void *address;                                                                                                   \
    } values[LIMIT_PARAMETERS];                                                                                        \
  }
LANG_ARGUMENTS;

/* Most CUDA programs have one more entry point, LANG_MERGED_ENTRY, which runs many small launches. Block (x,
 * y) is block y of job x, and runs all its phases, so a job with several phases has one block. Jobs lie `job_words`
 * apart. */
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

/* Scalars that are read from memory when the launch starts. Until then their values are the most that they may be.
 *
 * CUDA runs the variant for that, whose entry point LANG_LENGTHS_ENTRY takes the arguments and the lengths, with a
 * thread for each parameter. It leaves the scalars in the LIMIT_PARAMETERS words before the state. */
#define LANG_LENGTHS_ENTRY "read_lengths"
#define LANG_LENGTHS                                                                                                   \
  struct lang_lengths {                                                                                                \
    struct {                                                                                                           \
      const volatile void *address; /* NULL for any other parameter */                                                 \
      unsigned char size_bytes, is_signed;                                                                             \
      unsigned failure; /* the word for one that is above the most; with 0 that is none */                             \
    } items[LIMIT_PARAMETERS];                                                                                         \
  }
LANG_LENGTHS;

#define LANG_READ_LENGTH(item, bits, fault)                                                                            \
  if ((item).address) {                                                                                                \
    const uint64_t read = (item).size_bytes == 1   ? *(const volatile unsigned char *)(item).address                   \
                          : (item).size_bytes == 2 ? *(const volatile unsigned short *)(item).address                  \
                          : (item).size_bytes == 4 ? *(const volatile unsigned *)(item).address                        \
                                                   : *(const volatile uint64_t *)(item).address;                       \
    const uint64_t length = (item).is_signed && read >> (8 * (item).size_bytes - 1) ? 0 : read;                        \
    (fault) = !(fault) && length > (bits) ? (item).failure : (fault);                                                  \
    (bits) = length < (bits) ? length : (bits);                                                                        \
  }

/* An entry point for the CPU, which returns 0 or a failure word. It stops soon after expired(control) is true, and
 * is_last(control) must be true for the last block to call it. One for CUDA takes the arguments by value and then
 * the address of each array, and a grid along x. */
typedef uint64_t lang_c_entry(const struct lang_arguments *arguments, uint64_t block, uint64_t block_count,
                              bool (*expired)(void *control), bool (*is_last)(void *control));

/* Upper bounds for one iteration. Accesses, bytes and atomics are those of array parameters. */
struct lang_work {
  double operations, accesses, bytes, atomics;
};

struct lang_phase {
  bool nest, runs, proved, reduces;
  bool queues;                        /* one block must run it all, since its updates take effect in order */
  bool sized;                         /* `iterations` is known before the launch */
  bool bounded;                       /* so are `work` and `repeats` */
  uint32_t block[3];                  /* the threads of a CUDA block */
  uint32_t tile_iterations;           /* what a CUDA block runs at a time */
  uint32_t tally_bytes;               /* unless 0, CUDA runs lang_tallying_name with so much dynamic shared memory */
  double iterations;                  /* at most; 1 between nests */
  double repeats;                     /* how often the phase runs at most */
  struct lang_work work, thread_work; /* the second is what one thread of a team does of it */
};

struct lang_launch {
  struct lang_arguments arguments;
  uint32_t state_bytes, phase_count;
  uint64_t variant;
  uint64_t cuda_variant;        /* another, with lengths, or if it is too large for 32 bits */
  struct lang_lengths *lengths; /* NULL if there are none */
  const struct lang_kernel *kernel;
  struct lang_phase phases[];
};

struct lang_entry_name {
  char text[32];
};

uint32_t lang_phase_count(const struct lang_kernel *kernel);
/* Whether a CUDA program has LANG_MERGED_ENTRY, and whether LANG_LENGTHS_ENTRY. */
bool lang_merges(const struct lang_kernel *kernel, uint64_t variant);
bool lang_has_lengths(uint64_t variant);

/* Of a phase that is sized or queues: at least 1, and at most LANG_MOST_BLOCKS. */
uint32_t lang_blocks(const struct lang_phase *phase);

struct lang_entry_name lang_entry_name(uint32_t phase, bool proved);

/* A nest may have a third entry point for CUDA: the proved one, whose blocks gather its atomics in shared memory. */
bool lang_tallies(const struct lang_kernel *kernel, uint32_t phase);
struct lang_entry_name lang_tallying_name(uint32_t phase);

/* Which phase follows one that has just run on `state`. After the last it is their count. */
uint32_t lang_next_phase(const struct lang_kernel *kernel, uint32_t phase, const void *state);

/* How many of a solver's teams, of LANG_BLOCK_THREADS along x, a multiprocessor should get; 0 for any other kernel. Its
 * entry points take a word after the arrays, with a bit for each phase that runs. A grid of any size below 65,535 will
 * do, and blocks with any number of teams along y up to lang_solver_depth. */
uint32_t lang_solver_teams(const struct lang_kernel *kernel);
uint32_t lang_solver_depth(const struct lang_kernel *kernel);
#define LANG_SOLVER_ENTRY(proved) ((proved) ? "solver_proved" : "solver_checked")

#endif
