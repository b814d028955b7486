/* A checked kernel. The parser builds the tree with every conversion and every helper's body written out, the analysis
 * fills in the members marked A, and from then on nothing changes. All of it lies in the kernel's arena.
 *
 * The limits bound the tree's height, so every pass may recurse. */
#ifndef GPUPRIM_KERNELS_LANG_TREE_H
#define GPUPRIM_KERNELS_LANG_TREE_H

#include "kernels/lang/launch.h"
#include "kernels/lang/maths.h"
#include "kernels/lang/number.h"

enum {
  MAX_TOKENS = 65536,     /* of a file, with its macros and calls expanded */
  MAX_NESTING = 100,      /* of statements, brackets and macros */
  MAX_HEIGHT = 500,       /* of an expression's tree */
  MAX_VARIABLES = 1024,   /* of a kernel */
  MAX_OPERATIONS = 16384, /* nodes that a kernel's program is made from */
  MAX_DIMENSIONS = LIMIT_RANK,
  MAX_OPERANDS = MAX_DIMENSIONS,
  MAX_LEVELS = 3, /* of parallel loops of one kind in one another */
  MAX_EARLY_LOADS = 16,
  MAX_QUEUED = 8,              /* updates of an iteration; each takes 4 KiB of a block's shared memory */
  MAX_REDUCTIONS = 8,          /* of a nest */
  MAX_TALLIES = 8,             /* likewise; any further arrays keep their plain atomics */
  MAX_ACCUMULATORS = 64,       /* reductions of a kernel, whose lanes lie on the CPU's stack */
  MAX_SHARED_BYTES = 47 << 10, /* of a nest; the rest of CUDA's 48 KiB is the program's own */
  MAX_LOCAL_BYTES = 4 << 10,   /* of a kernel */
  MAX_TABLE_BYTES = 64 << 10,  /* likewise */
  MAX_TEAM_THREADS = 1024,
  MAX_TEAM_DEPTH = 64, /* along z */
  VECTOR_BYTES = 16,   /* the widest access of a GPU's thread */

  /* Times, in simple operations: see node_weight. */
  BARRIER_WEIGHT = 16,
  ATOMIC_WEIGHT = 128,         /* where all threads want one element, and so take turns */
  SHORT_LOOP_WEIGHT = 1 << 12, /* the most for a loop with constant bounds that never looks at the clock */
  POLL_WEIGHT = 1 << 16,       /* between two looks at the clock */
  PROVED_WEIGHT = 1 << 20,     /* the most for a thread's iteration whose counted loops do not look at it */
};

/* What a value depends on, beyond constants. */
enum uses {
  USES_PARAMETER = 1 << 0,
  USES_STATE = 1 << 1, /* a local that lives between phases */
  USES_INDEX = 1 << 2, /* of the levels of a nest that run in parallel */
  USES_LOCAL = 1 << 3, /* any other local, unless it is uniform */
  USES_MEMORY = 1 << 4,
  USES_ASSIGNMENT = 1 << 5,
  USES_UNTRACKED = 1 << 6, /* something whose range bounds.c does not follow */
  NOT_UNIFORM = USES_STATE | USES_INDEX | USES_LOCAL | USES_MEMORY | USES_ASSIGNMENT,
};

/* Where a statement stands. In a helper's definition that is not known. */
enum region { REGION_KERNEL, REGION_FORALL, REGION_TEAM, REGION_THREADS, REGION_UNKNOWN };

enum storage { STORAGE_LOCAL, STORAGE_PARAMETER, STORAGE_SHARED, STORAGE_TABLE };

/* One of an initialiser's values, which come in the order of their places. */
struct item {
  uint32_t place;
  struct node *value;
  struct item *next;
};

/* Parameters come first, so their number is their index in the signature. A shared scalar is an array of rank 0. */
struct variable {
  uint32_t number, rank;
  gpuprim_type type;
  enum storage storage;
  bool outermost;                /* A: declared where nests can see it */
  bool incomplete;               /* its initial value is being read */
  uint32_t level;                /* how many parallel loops hold its declaration; for their index, with its own */
  uint32_t assignments;          /* not counting its initial value */
  struct node *initial;          /* of a local scalar */
  const struct counter *counter; /* whose index it is, or NULL */

  /* Of an array. Only a parameter has extents that are not constants, and no count. */
  const char *name;
  struct node *extents[MAX_DIMENSIONS];
  uint32_t count;
  uint64_t written;         /* the places that the kernel may assign: see place_bits */
  const struct item *items; /* of a table */
  struct variable *next_array;

  /* A, of what is shared. Unless it is pooled, every access has the indices of its threads nest as its first ones.
   * These are the longest of those loops, the outermost first. */
  bool pooled;
  bool filled; /* the team assigns all of it, and passes a barrier, before it reads any */
  uint32_t owner_count;
  const struct counter *owners[MAX_LEVELS];

  uint8_t uses;          /* A */
  uint32_t phase;        /* A: the one that declares it */
  uint32_t slot;         /* A: its first word in the state; of what is shared, its first byte among its nest's */
  struct variable *next; /* A: in the kernel's uniforms or its state */
};

enum node_kind {
  /* Expressions, which have a type. */
  NODE_CONSTANT,
  NODE_VARIABLE,
  NODE_ELEMENT,  /* variable[operands...] */
  NODE_CAST,     /* (type)0; f16 and bf16 come from f32 or f64, go to f32, and take part in nothing else */
  NODE_NEGATE,   /* -0, of a float */
  NODE_BINARY,   /* 0 operation 1, which have one type */
  NODE_CHOICE,   /* 0 ? 1 : 2; also stands for !, && and || */
  NODE_CALL,     /* function(operands...) */
  NODE_COMMA,    /* 0, 1 */
  NODE_ASSIGN,   /* 0 = 1 */
  NODE_PREVIOUS, /* what the target held, as the first thing that the value of an update evaluates */
  NODE_INLINE,   /* a helper's body: the block 0, and then the value 1, which may be NULL */
  /* Statements. An expression is one too. */
  NODE_BLOCK,    /* 0 and what follows it by `next` */
  NODE_DECLARE,  /* variable = its initial value, or zeros */
  NODE_IF,       /* if (0) 1 else 2, which may be NULL */
  NODE_LOOP,     /* while (0) { 1; 2 }, where `continue` goes on to 2, which may be NULL */
  NODE_PARALLEL, /* runs 1 for each value of its counter */
  NODE_COMBINE,  /* an atomic or a reduction of the value 1 into the element 0; with a type it gives the old value */
  NODE_BARRIER,
  NODE_BREAK,
  NODE_CONTINUE,
  NODE_RETURN, /* ends its phase, and goes on at its label */
  NODE_LEAVE,  /* the innermost NODE_INLINE, with the value 0, which may be NULL */
};

struct reductions {
  const struct node *nodes[MAX_REDUCTIONS];
  uint32_t count;
};

/* Iterations of a parallel loop that a CUDA thread runs together. It issues the early loads of all before it starts the
 * first, which is what keeps the memory system full. */
struct batch {
  const struct node *early_loads[MAX_EARLY_LOADS];
  uint32_t early_load_count, size;
  bool stencil; /* several of them read one array, so most will hit the cache */
};

/* for (variable = start; variable < bound; variable += step), where nothing else assigns the variable. The bound has
 * the type of the comparison. */
struct counter {
  struct variable *variable;
  const struct node *loop;
  struct node *start, *bound, *step;
  bool down, inclusive;
  enum region region;  /* of a parallel loop's body */
  uint32_t most_trips; /* A: whatever the arguments; 0 if that is not known */
  /* A, of a threads loop. */
  bool spread;                  /* over the team; otherwise it runs as a plain loop */
  bool in_order;                /* one thread runs its nest, between two barriers: see updates.h */
  bool spans;                   /* it is its nest's outermost, and takes all the team's dimensions from its own up */
  uint32_t dimension;           /* 0 for x */
  struct reductions reductions; /* those that are complete when it ends */
  struct batch batch;
};

enum pace {
  PACE_SHORT,   /* its bounds are constants, and it is over soon */
  PACE_COUNTED, /* lang_bind can bound it */
  PACE_OPEN,
};

/* A function of <math.h> or <stdlib.h>. */
struct function {
  const char *name;
  gpuprim_type result, parameters[3]; /* no type for the first: any floating type */
  uint16_t weight;                    /* about the longest that a call takes */
  enum maths maths;
  const char *own; /* with no maths: its name in kernels/arithmetic/operators.h, if it is not the C library's */
};

struct combiner {
  gpuprim_op op; /* or SWAP */
  bool reduces;
};

/* An exchange. If its node has an operand 2, which is computed first, the element must hold those bits. */
#define SWAP ((gpuprim_op)(GPUPRIM_XOR + 1))

/* Where a jump between phases leads. */
struct label {
  uint32_t phase;
  bool used;
};

struct node {
  enum node_kind kind;
  gpuprim_type type;
  uint32_t offset; /* in the source */
  uint16_t height;
  uint8_t uses;   /* A */
  uint8_t early;  /* A: for an element that is loaded before its iteration starts, its place in `early_loads`, from 1 */
  uint8_t queued; /* A: for an assignment in its phase's queue, its place there, from 1; `variable` is its operand */
  bool exact;     /* A: the proved entry point counts on this not to overflow */
  bool updates, postfix; /* of an assignment: it uses, and it gives, the previous value */
  bool read_only;        /* of a variable or an element: it was reached by a const name */
  bool left_early;       /* of a helper's body: it holds a NODE_LEAVE */
  bool pure;             /* likewise: it only computes with scalars, and has no loop */
  bool body_first;       /* of a loop: do ... while */
  bool innermost;        /* A: of a loop: it holds only short ones */
  enum pace pace;        /* A: of a loop */
  uint32_t weight;       /* A: of one iteration of a loop, without the inner loops that are not short */
  uint32_t accumulator;  /* A: of a reduction, from 1; 0 if it goes straight to its element */
  struct node *operands[MAX_OPERANDS], *next;
  union {
    union number constant; /* which is one of the next two */
    uint64_t bits;
    double real;
    enum operation_code operation;
    struct variable *variable;
    const struct function *function;
    struct counter *counter; /* NULL if the loop has none */
    struct combiner combiner;
    const struct label *label; /* NULL for the kernel's end */
    uint32_t argument_count;   /* the declarations that a helper's block starts with */
  };
};

/* What the threads loops along one dimension ask for. */
struct demand {
  uint32_t trips; /* the most that constants allow */
  bool open;      /* some loop has no such bound */
};

/* Of a forall nest that one block runs: see updates.h. The statements of one array follow each other. */
struct queue {
  const struct node *updates[MAX_QUEUED];
  uint32_t count;
  uint32_t room; /* for the updates of one iteration */
};

/* The arrays that a nest only combines values into, each by one of its atomics: see analysis/tallies.c. */
struct tallies {
  const struct node *atomics[MAX_TALLIES];
  uint32_t count;
};

/* A plain loop round nests. */
struct outer_loop {
  const struct node *node;
  const struct outer_loop *outer;
  struct label head;
};

struct phase {
  const struct outer_loop *loop; /* the innermost round it, or NULL */
  struct node *body;             /* of the innermost level, or a block of the statements between nests */
  struct node *opening; /* a block that sets the reductions' elements, which runs just before they are combined */
  const struct node *levels[MAX_LEVELS];
  struct batch batch;
  struct reductions reductions;
  struct queue queue;
  struct tallies tallies;
  struct demand inner[MAX_LEVELS], spanning[MAX_LEVELS];
  enum region region;
  uint32_t level_count; /* 0 between nests */
  uint32_t depth;       /* of the deepest threads nest */
  uint32_t offset, weight;
  bool has_counted_loop, follows_return, is_label;
  bool sized; /* the scalars give the ranges of all levels */
};

struct chunk;

struct lang_kernel {
  struct lang_signature signature;
  struct variable *parameters[LIMIT_PARAMETERS];
  struct variable *arrays;
  /* Outermost locals that each phase computes anew. They follow from the scalars, or, with USES_MEMORY, from elements
   * that the kernel never assigns. */
  struct variable *uniforms;
  struct variable *state; /* the other outermost locals */
  uint32_t state_words, variable_count, node_count, phase_count, accumulator_count;
  uint32_t local_bytes, table_bytes, shared_bytes; /* the last is the most of any nest */
  bool returns; /* then the word after the state's variables says which phase is next */
  bool is_solver, has_teams, has_queue, has_tallies;
  bool fetches;                 /* it swaps, or uses what an atomic gives */
  bool has_more_atomics;        /* than the language can spell: see atomics_prelude.c */
  uint64_t maths;               /* a bit for each `enum maths` that it calls */
  const struct node *unordered; /* the first atomic in a nest whose order can show */
  struct phase *phases;
  struct node *result; /* of a function, which has no phases */
  const char *file_name, *source;
  uint32_t source_bytes;
  struct chunk *arena;
};

/* ---- variant.c ---- */

union variant {
  uint64_t bits;
  struct {
    unsigned portable : 1, wide : 1, has_lengths : 1, policy : 2;
    unsigned cache_thread_idx : 1, cache_block_dim : 1, cache_block_idx : 1, cache_grid_dim : 1;
    unsigned x : 12, y : 12, z : 12; /* the team's size, or 0 */
  };
};

struct team {
  uint32_t size[3], threads;
};

/* Of any phase: a forall nest has teams too, as blocks on a GPU and as the lanes of its reductions. */
struct team team_of(const struct lang_kernel *kernel, const struct phase *phase, union variant variant);
/* How many threads share a threads loop. */
uint32_t team_width(const struct team *team, const struct counter *counter);

/* ---- tree.c ---- */

/* Calls `see` for a node that may be NULL and, unless that returns false, for all that it holds. */
void visit(const struct node *node, bool (*see)(const struct node *node, void *context), void *context);

/* Whether two small integer expressions are made of the same constants, variables and operations. */
bool is_same(const struct node *a, const struct node *b);

/* What an integer is, behind a few conversions and locals that are never assigned again. */
const struct node *look_through(const struct node *node);

/* Whether a loop's bound is an element of an array parameter, as it stands. */
bool is_count(const struct node *bound);

/* The statement that some braces hold, if it is the only one. */
struct node *without_braces(struct node *node);

static inline uint64_t mix_bits(uint64_t a, uint64_t b) {
  a = (a ^ a >> 31) * 0x9e3779b97f4a7c15 + b + 1;
  a = (a ^ a >> 29) * 0xbf58476d1ce4e5b9;
  return a ^ a >> 32;
}

/* The places that an element may be: a bit for each of a flat array's first 64. */
uint64_t place_bits(const struct node *element);

/* A failure word has 32 bits, so that a program keeps it in one register. */
enum failure_kind { FAILURE_INDEX = 1, FAILURE_RANGE, FAILURE_TIME };

/* In place of an index's dimension: a length is too great for that parameter's view, or for its type. */
enum { NO_ROOM = 7 };
_Static_assert((int)MAX_DIMENSIONS <= NO_ROOM, "it is no dimension");

static inline uint32_t failure_word(enum failure_kind kind, uint32_t offset, uint32_t array, uint32_t dimension) {
  return offset << 15 | (uint32_t)kind << 13 | dimension << 10 | array;
}

static inline bool is_array(const struct variable *variable) {
  return variable->rank || variable->storage == STORAGE_SHARED;
}

/* Whether other threads can change it. */
static inline bool is_common(const struct variable *array) {
  return array->storage == STORAGE_PARAMETER || array->storage == STORAGE_SHARED;
}

static inline uint32_t array_bytes(const struct variable *array) {
  const uint32_t size_bytes = array->count * (uint32_t)gpuprim_type_size(array->type);
  return array->storage == STORAGE_SHARED ? (size_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES : size_bytes;
}

/* Whether a CUDA thread's batch may lie along the last level but one. A reduction's order forbids that. */
static inline bool runs_in_columns(const struct phase *phase) {
  return phase->batch.stencil && phase->batch.size > 1 && phase->level_count > 1 && phase->sized &&
         !phase->reductions.count;
}

static inline uint32_t tile_iterations(const struct phase *phase) {
  return phase->region == REGION_FORALL ? phase->batch.size * LANG_BLOCK_THREADS : 1;
}

/* A solver's short nests take as long as one thread does, so they get smaller batches. The count alone decides, since a
 * compiler may fuse other products there. */
enum { SHORT_NEST = 1 << 18, SHORT_BATCH = 2 }; /* a step of 256 x 256 on an H200: 1.51, 1.33 and 1.46 us for 1, 2, 4 */
static inline bool may_run_short(const struct lang_kernel *kernel, const struct phase *phase) {
  return kernel->is_solver && phase->batch.size > SHORT_BATCH && !phase->reductions.count && !phase->queue.count;
}

/* Of an atomic, or another update of an element. */
static inline const struct variable *array_of(const struct node *update) { return update->operands[0]->variable; }

/* Whether an atomic on shared memory is a loop of swaps. */
static inline bool is_swapped(gpuprim_type type, gpuprim_op op) {
  return is_floating(type) || gpuprim_type_size(type) < 4 || op == GPUPRIM_PROD;
}

/* Whether it gives the old value of a sum of f32 in an array parameter. A GPU needs a loop of swaps for tiny terms. */
static inline bool may_retry(const struct node *atomic) {
  return atomic->type == GPUPRIM_F32 && atomic->combiner.op == GPUPRIM_SUM &&
         array_of(atomic)->storage == STORAGE_PARAMETER;
}

/* The time of a node without its operands. */
static inline uint32_t node_weight(const struct node *node) {
  if (node->kind == NODE_COMBINE && !node->combiner.reduces && node->operands[0]->variable->storage == STORAGE_SHARED)
    return is_swapped(node->operands[0]->type, node->combiner.op) ? ATOMIC_WEIGHT : BARRIER_WEIGHT;
  if (node->kind == NODE_DECLARE)
    return 1 + array_bytes(node->variable) / 16;
  return node->kind == NODE_CALL ? node->function->weight : node->kind == NODE_BARRIER ? BARRIER_WEIGHT : 1;
}

static inline bool is_tracked(const struct node *node) { return !(node->uses & USES_UNTRACKED); }
static inline wide constant_value(const struct node *node) { return integer_wrap(node->bits, node->type); }

static inline bool is_integer_constant(const struct node *node) {
  return node->kind == NODE_CONSTANT && !is_floating(node->type);
}

/* Whether a loop runs exactly `most_trips` times, or not at all where that is 1. */
static inline bool has_fixed_trips(const struct counter *counter) {
  return counter && counter->most_trips && counter->start->kind == NODE_CONSTANT &&
         counter->bound->kind == NODE_CONSTANT;
}

static inline bool is_loop_of(const struct node *node, enum region region) {
  return node->kind == NODE_PARALLEL && node->counter && node->counter->region == region;
}

/* A local that nests can see, and whose range bounds.c follows: the counter of a loop round them, or what comes of it.
 */
static inline bool is_tracked_state(const struct variable *variable) { return variable->uses == USES_STATE; }

static inline uint32_t destination_of(const struct lang_kernel *kernel, const struct node *jump) {
  return jump->label ? jump->label->phase : kernel->phase_count;
}

/* For a phase between nests that is stopped before it starts. */
static inline uint32_t stop_offset(const struct phase *phase) {
  return phase->loop ? phase->loop->node->offset : phase->offset;
}

/* Counts from 1. */
uint32_t line_of(const struct lang_kernel *kernel, uint32_t offset);

/* Sets an error that starts with the place of `offset` and ends with its line. */
void lang_point_at(const struct lang_kernel *kernel, uint32_t offset, gpuprim_status status, const char *cause,
                   struct error *error);

/* After its variables the state has what a solver's leader tells the other blocks, the copies of their count of
 * arrivals, and then the results of a reducing nest's parts. Each word of an order or a result has room for a tag, and
 * is aligned. */
enum { RESULT_WORDS = 2, ORDER_HEADS = 2, COUNT_COPIES = 4, COUNT_WORDS = 128 };
static inline uint32_t first_order_word(const struct lang_kernel *kernel) {
  return (kernel->state_words + kernel->returns + RESULT_WORDS - 1) / RESULT_WORDS * RESULT_WORDS;
}

static inline uint32_t first_count_word(const struct lang_kernel *kernel) {
  return first_order_word(kernel) + RESULT_WORDS * (ORDER_HEADS + kernel->state_words) + COUNT_WORDS;
}

static inline uint32_t first_result_word(const struct lang_kernel *kernel) {
  return kernel->is_solver ? first_count_word(kernel) + COUNT_COPIES * COUNT_WORDS : first_order_word(kernel);
}

#endif
