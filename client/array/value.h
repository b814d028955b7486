/* Values: what an array holds at one moment, with its shape. An operation makes them from one another, and holds their
 * nodes. After its failure they are all NO_VALUE. */
#ifndef GPUPRIM_CLIENT_ARRAY_VALUE_H
#define GPUPRIM_CLIENT_ARRAY_VALUE_H

#include "client/array/graph.h"

struct value {
  struct node *node;
  struct node *length; /* NULL, or what counts of the first axis, whose extent is then at least 2 */
  gpuprim_type type;
  uint32_t rank;
  bool is_number; /* it has no type of its own, and is the node's scalar */
  uint64_t shape[GPUPRIM_MAX_RANK];
};

#define NO_VALUE ((struct value){.type = GPUPRIM_BOOL})

static inline uint64_t value_count(const struct value *value) { return shape_count(value->rank, value->shape); }
static inline bool is_float(gpuprim_type type) { return type >= GPUPRIM_F16 && type <= GPUPRIM_F64; }
static inline bool is_half(gpuprim_type type) { return type == GPUPRIM_F16 || type == GPUPRIM_BF16; }

/* ---- Checks of arguments, which fail the operation ---- */

bool check_type(struct operation *operation, gpuprim_type type);
bool check_shape(struct operation *operation, uint32_t rank, const uint64_t *shape);
bool check_axis(struct operation *operation, int64_t given, uint32_t rank, uint32_t *axis);
bool check_axes(struct operation *operation, gpuprim_axes given, uint32_t rank, uint32_t *axes);

/* Whether a whole number is one of an integer type's. */
bool whole_fits(gpuprim_scalar whole, gpuprim_type type);

/* The daemon rounds a scalar, but refuses one that would become infinite. So this makes that infinite. */
gpuprim_scalar for_floats(gpuprim_scalar number, gpuprim_type type);

/* ---- Between arrays and values ---- */

struct value value_of(struct operation *operation, gpuprim_array *array);

/* The node that the array's window looks at. */
struct node *array_base(struct operation *operation, gpuprim_array *array);

/* Waits for the length, if the device computes it, and takes it into the shape. */
bool array_resolve(struct operation *operation, gpuprim_array *array);
struct value value_resolved(struct operation *operation, struct value value);

/* Ends the operation with an array that holds the value. */
gpuprim_array *value_return(struct operation *operation, struct value value);

/* With the array's type and shape. */
bool array_write(struct operation *operation, gpuprim_array *array, struct value value);

/* Queues a write of a stored node's elements, or with no `from` a read, after order_open. */
gpuprim_ticket node_transfer(struct operation *operation, struct node *node, gpuprim_view view, const void *from,
                             void *to);

/* Stores a node, reads some of its elements, and waits. */
bool node_read(struct operation *operation, struct node *node, uint64_t first, uint64_t count, void *to);

/* ---- Making values ---- */

/* A node with no sources yet, but the length of `over`. With no elements it is NODE_EMPTY, and takes none. */
struct node *operation_node(struct operation *operation, enum node_kind kind, gpuprim_type type, uint64_t count,
                            const struct window *window, const struct value *over);
void operation_link(struct node *node, unsigned place, struct node *source);

/* Only a shape. */
struct value value_shaped(struct operation *operation, uint32_t rank, const uint64_t *shape);

/* `like` with another node. */
struct value value_with(const struct operation *operation, const struct value *like, struct node *node);

struct value value_number(struct operation *operation, gpuprim_scalar number);
struct value value_full(struct operation *operation, const struct value *like, gpuprim_type type,
                        gpuprim_scalar number);

/* Element i, in row-major order, is the i64 first + i. */
struct value value_indices(struct operation *operation, const struct value *like, uint64_t first);

struct value value_view(struct operation *operation, struct node *node, const struct window *window);

/* It takes the shape and the length of `like`, and is converted. */
struct value value_fit(struct operation *operation, const struct value *value, const struct value *like,
                       gpuprim_type type);
struct value value_convert(struct operation *operation, struct value value, gpuprim_type type);

/* One step on arguments that have one shape and the types that it takes. The last two may be NULL. */
struct value value_step(struct operation *operation, unsigned code, gpuprim_type type, const struct value *a,
                        const struct value *b, const struct value *c);

/* The same elements in a node that gets memory of its own. */
struct value value_copy(struct operation *operation, struct value value);

/* ---- apply.c ---- */

/* As gpuprim_array_apply, with as many arguments as the function takes. */
struct value value_apply(struct operation *operation, gpuprim_fn function, struct value *values);
#define APPLY(operation, FUNCTION, ...) value_apply(operation, GPUPRIM_FN_##FUNCTION, (struct value[3]){__VA_ARGS__})

/* ---- folds.c ---- */

/* The axes stay, with an extent of 1. It computes in the value's type, or for f16 and bf16 gives f32. */
struct value value_reduce(struct operation *operation, struct value value, uint32_t axes, gpuprim_op op);

#endif
