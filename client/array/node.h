/* A node is a flat sequence of elements whose values never change: an assignment makes a new one. It is pending, with
 * older nodes as its sources, until a pass stores it. Then it is data, and lets its sources go. One that
 * found no memory is refused: it stays pending, with the cause as its `failure`, until a plan takes it up again. */
#ifndef GPUPRIM_CLIENT_ARRAY_NODE_H
#define GPUPRIM_CLIENT_ARRAY_NODE_H

#include "client/array/storage.h"
#include "client/array/window.h"

enum node_kind {
  NODE_DATA,    /* in `storage` */
  NODE_FAILED,  /* for `failure` */
  NODE_EMPTY,   /* unspecified elements */
  NODE_SCALAR,  /* each element is `scalar` */
  NODE_INDEX,   /* element i is the i64 scalar + i */
  NODE_VIEW,    /* its source through `window` */
  NODE_MAP,     /* the step `code` on sources with its own count; a conversion to the source's type is a copy */
  NODE_REDUCE,  /* the operator `code` along `axes` of the window's shape, in which kept and folded axes alternate */
  NODE_SCAN,    /* likewise */
  NODE_PRODUCT, /* of floats, as a reduction or, if `runs`, a scan, along axis 1 of three */
  NODE_EXTREME, /* where the operator `code` finds its result along axis 1 of `window`, a view of the source */
  NODE_SELECT,  /* the first source where the second is true, and then anything */
  NODE_KEPT,    /* how many of its source are true */
  NODE_COUNT,   /* the bins of the first source, where the second is true or absent */
  NODE_UPDATE,  /* the first source, with the second in the places of `window`; if `in_place`, where it lies */
};

enum { SOURCE_LENGTH = 3, SOURCES };

/* What the planner knows of a node. It is valid while `plan` is the current plan's number. */
struct mark {
  uint64_t plan;
  size_t holders[2];            /* the references that are left: see `enum holders` */
  size_t place, last_use;       /* in the plan's order */
  size_t segment, counted_in;   /* see choose.c */
  uint64_t demand, frame;       /* how many elements its users take of it, and a hash of how they do */
  uint32_t cost, traffic, size; /* of computing an element from stored nodes: instructions, bytes and steps */
  struct node *anchor;          /* a reduction that it follows from by maps alone */
  uint16_t visit;               /* its last in the pass that is being built, from 1 */
  uint8_t computed;
  bool root, needed, stored, done, deferred;
  bool asked;   /* it has to be stored by this plan, and is not only wanted */
  bool carried; /* over a cut, with no memory */
};

struct node {
  uint8_t kind, code, type, axes;
  bool exclusive, runs, in_place;
  bool foreign;     /* it is data whose memory a pass may not take over */
  bool known;       /* it is a length, and has been read into `scalar` */
  bool stranded;    /* it is data that no array holds any more */
  uint8_t computed; /* in how many passes it has been, without being stored */
  uint8_t formula;  /* the kind that it had before it was stored, if that was NODE_SCALAR or NODE_INDEX */
  uint32_t sound;   /* the order's `mishaps`, when it was last found to follow from no failure */
  size_t references, arrays, wanting;
  uint64_t count, serial;
  uint64_t origin; /* the order's when it was recorded; 0 once it has been refused */
  /* The last is absent, or an i64 from 0 to `room`. The sources' elements then form `room` equal parts, of which only
   * so many count. */
  struct node *sources[SOURCES];
  uint64_t room;
  uint64_t limit; /* if it is a length, the room that it is for */
  gpuprim_scalar scalar;
  struct storage *storage;
  struct failure *failure;
  struct window *window;
  struct node *twin; /* a length and what it was made from point at each other, so that it is made once */
  struct node *next; /* for walks */
  const char *name;
  uint64_t tag;
  struct link wanted, as_view, *views; /* the pending views of it */
  struct mark mark;
};

struct nodes {
  struct storages *storages;
  struct slab records, windows;
  struct link *wanted; /* the pending nodes that the program is likely to ask for */
  uint64_t serial, stranded_bytes;
};

static inline uint32_t element_bytes(const struct node *node) {
#define SIZE(enumerator, name, size_bytes, class) size_bytes,
  static const uint8_t sizes[] = {0, GPUPRIM_TYPES(SIZE)};
#undef SIZE
  return sizes[node->type];
}

static inline bool node_is_pending(const struct node *node) { return node->kind > NODE_FAILED; }
static inline bool node_is_request(const struct node *node) { /* of its own, and no step of an expression */
  return node->kind == NODE_PRODUCT || node->kind == NODE_EXTREME;
}
static inline bool node_is_refused(const struct node *node) { return node->failure && node_is_pending(node); }
static inline uint64_t node_bytes(const struct node *node) { return node->count * element_bytes(node); }

static inline struct node *node_retain(struct node *node) {
  node->references++;
  return node;
}

/* With one reference, and a copy of `window` unless that is NULL. It gives NULL if memory ran out. */
struct node *node_new(struct nodes *nodes, enum node_kind kind, gpuprim_type type, uint64_t count,
                      const struct window *window);

/* `source` may be NULL. */
static inline void node_set_source(struct node *node, unsigned place, struct node *source) {
  if (!source)
    return;
  node->sources[place] = node_retain(source);
  if (node->kind == NODE_VIEW && !place)
    link_add(&source->views, &node->as_view);
}

void node_free(struct nodes *nodes, struct node *node);

/* It takes NULL. */
static inline void node_release(struct nodes *nodes, struct node *node) {
  if (node && !--node->references)
    node_free(nodes, node);
}

static inline void node_set_stranded(struct nodes *nodes, struct node *node, bool stranded) {
  if (stranded != node->stranded)
    nodes->stranded_bytes += stranded ? node_bytes(node) : 0 - node_bytes(node);
  node->stranded = stranded;
}

/* An array starts or ceases to hold it, or to want it. */
static inline void node_count_holder(struct nodes *nodes, struct node *node, int arrays, int wanting) {
  node->arrays += (size_t)arrays;
  node->wanting += (size_t)wanting;
  if (node->storage)
    node_set_stranded(nodes, node, !node->arrays && !node->foreign);
  if (!node->wanting || node->failure)
    link_remove(&node->wanted);
  else if (!node->wanted.back && node->kind > NODE_INDEX) /* the others cost nothing where they are used */
    link_add(&nodes->wanted, &node->wanted);
}

/* It has got its storage or its failure. */
void node_settle(struct nodes *nodes, struct node *node);

void node_part_twins(struct node *node);

#endif
