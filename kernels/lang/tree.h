/* A checked kernel. The parser builds the tree with every conversion written out, analyse.c fills in the members marked
 * A, and from then on nothing changes. All of it lies in the kernel's arena.
 *
 * The limits bound the tree's height, so every pass may recurse. */
#ifndef GPUPRIM_KERNELS_LANG_TREE_H
#define GPUPRIM_KERNELS_LANG_TREE_H

#include "kernels/lang/integer.h"
#include "kernels/lang/launch.h"

enum {
  MAX_TOKENS = 65536,     /* of a file, with its macros expanded */
  MAX_NESTING = 100,      /* of statements, brackets and macros */
  MAX_HEIGHT = 500,       /* of an expression's tree */
  MAX_VARIABLES = 1024,   /* of a kernel */
  MAX_OPERATIONS = 16384, /* nodes that a kernel's program is made from */
  MAX_DIMENSIONS = 3,
  MAX_LEVELS = 3, /* of forall loops in one another */
  MAX_EARLY_LOADS = 16,

  /* Times, in simple operations: see node_weight. */
  SHORT_LOOP_WEIGHT = 1 << 12, /* the most for a loop with constant bounds that never looks at the clock */
  POLL_WEIGHT = 1 << 16,       /* between two looks at the clock */
  PROVED_WEIGHT = 1 << 20,     /* the most for an iteration whose counted loops do not look at it */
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

/* A parameter or a local. Parameters come first, so their number is their index in the signature. */
struct variable {
  uint32_t number, rank;
  gpuprim_type type;
  bool parameter;
  bool outermost;       /* declared directly in the kernel's body */
  uint32_t level;       /* how many forall bodies hold its declaration */
  uint32_t assignments; /* not counting its initial value */
  struct node *initial; /* NULL while that is being read */
  struct node *extents[MAX_DIMENSIONS];
  uint8_t uses;          /* A */
  uint32_t phase;        /* A: the one that declares it */
  struct variable *next; /* A: in the kernel's uniforms or its state */
};

enum node_kind {
  /* Expressions, which have a type. */
  NODE_CONSTANT,
  NODE_VARIABLE,
  NODE_ELEMENT,  /* variable[operands...] */
  NODE_CAST,     /* (type)0 */
  NODE_NEGATE,   /* -0, of a float */
  NODE_BINARY,   /* 0 operation 1, which have one type */
  NODE_CHOICE,   /* 0 ? 1 : 2; also stands for !, && and || */
  NODE_CALL,     /* function(operands...) */
  NODE_COMMA,    /* 0, 1 */
  NODE_ASSIGN,   /* 0 = 1 */
  NODE_PREVIOUS, /* what the target held, as the first thing that the value of an update evaluates */
  NODE_INLINE,   /* a helper's body: the block 0, and then the value 1, which may be NULL */
  /* Statements. An expression is one too. */
  NODE_BLOCK,   /* 0 and what follows it by `next` */
  NODE_DECLARE, /* variable = its initial value */
  NODE_IF,      /* if (0) 1 else 2, which may be NULL */
  NODE_LOOP,    /* while (0) { 1; 2 }, where `continue` goes on to 2, which may be NULL */
  NODE_FORALL,  /* runs 1 for each value of its counter */
  NODE_BREAK,
  NODE_CONTINUE,
  NODE_RETURN,
  NODE_LEAVE, /* the innermost NODE_INLINE, with the value 0, which may be NULL */
};

/* for (variable = start; variable < bound; variable += step), where nothing else assigns the variable. The bound has
 * the type of the comparison. */
struct counter {
  struct variable *variable;
  struct node *start, *bound, *step;
  bool down, inclusive;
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
  bool portable;                      /* its bits are the same on every device */
  bool own;                           /* programs define it themselves, as own_NAME */
};

struct node {
  enum node_kind kind;
  gpuprim_type type;
  uint32_t offset; /* in the source */
  uint16_t height;
  uint8_t uses;  /* A */
  uint8_t early; /* A: for an element that is loaded before its iteration starts, its place in `early_loads`, from 1 */
  bool exact;    /* A: the proved entry point counts on this not to overflow */
  bool updates, postfix; /* of an assignment: it uses, and it gives, the previous value */
  bool read_only;        /* of a variable or an element: it was reached by a const name */
  bool left_early;       /* of a helper's body: it holds a NODE_LEAVE */
  bool body_first;       /* of a loop: do ... while */
  enum pace pace;        /* A: of a loop */
  uint32_t weight;       /* A: of one iteration of a loop, without the inner loops that are not short */
  struct node *operands[3], *next;
  union {
    uint64_t bits; /* of an integer constant, extended by its sign */
    double real;
    enum operation_code operation;
    struct variable *variable;
    const struct function *function;
    struct counter *counter; /* NULL if the loop has none */
  };
};

struct phase {
  struct node *body; /* of the innermost level, or a block of the statements between nests */
  const struct node *levels[MAX_LEVELS], *early_loads[MAX_EARLY_LOADS];
  uint32_t level_count; /* 0 between nests */
  uint32_t early_load_count, offset, weight;
  uint32_t unroll; /* iterations of a CUDA thread in a tile */
  bool has_counted_loop, follows_return;
};

struct chunk;

struct lang_kernel {
  struct lang_signature signature;
  struct variable *parameters[LIMIT_PARAMETERS];
  struct variable *uniforms; /* outermost locals that follow from the scalars: each phase computes them anew */
  struct variable *state;    /* the other outermost locals */
  uint32_t state_count, variable_count, node_count, phase_count;
  uint32_t written;              /* a bit for each array that is assigned somewhere */
  bool returns;                  /* then the word after the state's variables says whether it has */
  const struct node *unportable; /* the first call of a function that is not portable */
  struct phase *phases;
  struct node *result; /* of a function, which has no phases */
  const char *file_name, *source;
  uint32_t source_bytes;
  struct chunk *arena;
};

/* A failure word has 32 bits, so that a program keeps it in one register. */
enum failure_kind { FAILURE_INDEX = 1, FAILURE_RANGE, FAILURE_TIME };

static inline uint32_t failure_word(enum failure_kind kind, uint32_t offset, uint32_t parameter, uint32_t dimension) {
  return offset << 12 | (uint32_t)kind << 8 | dimension << 5 | parameter;
}

/* The time of a node without its operands. */
static inline uint32_t node_weight(const struct node *node) {
  return node->kind == NODE_CALL ? node->function->weight : 1;
}

static inline bool is_tracked(const struct node *node) { return !(node->uses & USES_UNTRACKED); }
static inline wide constant_value(const struct node *node) { return integer_wrap(node->bits, node->type); }

/* Sets an error that starts with the place of `offset` and ends with its line. */
void lang_point_at(const struct lang_kernel *kernel, uint32_t offset, gpuprim_status status, const char *cause,
                   struct error *error);

#endif
