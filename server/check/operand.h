/* The one place that checks an operand: its shape, its extent, its overlaps and a length. `what` and the other names
 * start refusals. Each operand gives its request a use, for which `uses` must have room, and gets its address when the
 * request starts. */
#ifndef GPUPRIM_SERVER_CHECK_OPERAND_H
#define GPUPRIM_SERVER_CHECK_OPERAND_H

#include "proto/messages.h"
#include "server/queue/request.h"

/* Only a broadcast has more elements than its buffer. With this many, sizes and estimates cannot overflow. */
#define MOST_ELEMENTS (UINT64_C(1) << 48)

/* For what needs contiguous memory. It takes a shape with those strides too, as its count. */
gpuprim_status check_view(struct request *request, const wire_view *view, bool writes, const char *what,
                          struct operand *operand, struct error *error);

/* With any strides, for a request's first two uses. Their layouts lie in its block. */
gpuprim_status check_operand(struct request *request, const wire_view *view, bool writes, const char *what,
                             struct operand *operand, struct error *error);

/* With any strides, for any use. The operand borrows the view's layout, unless that is contiguous. */
gpuprim_status check_borrowed_operand(struct request *request, const wire_view *view, bool writes, const char *what,
                                      struct operand *operand, struct error *error);

/* Gives the strides with which a view has the shape `wanted`, whose own are those of row-major order. A flat view has
 * any shape of its count. An input repeats by NumPy's rule, and an output may only differ in axes of extent 1. */
gpuprim_status check_strides(const wire_view *view, const struct layout *wanted, bool repeats, const char *what,
                             int64_t strides[LAYOUT_RANK], struct error *error);

/* One integer that is read on the device, if the view is present. */
gpuprim_status check_length(struct request *request, const wire_view *view, const char *what, struct operand *length,
                            struct error *error);

/* Refuses two shapes that differ. A flat view has any shape of its count. */
gpuprim_status check_same_shape(const wire_view *in, const wire_view *out, struct error *error);

/* Refuses an output whose shape differs from `wanted` in more than axes of extent 1. */
gpuprim_status check_reduced_shape(const struct layout *wanted, const struct layout *out, struct error *error);

/* Whether each element of one lies exactly on the same element of the other. They have one shape. */
bool uses_coincide(const struct use *one, const struct use *other);

gpuprim_status refuse_undecided(const char *one_name, const char *other_name, struct error *error);

/* As check_apart, for uses whose bounds overlap. */
gpuprim_status check_interleaved(const struct use *one, const char *one_name, const struct use *other,
                                 const char *other_name, bool *in_place, struct error *error);

/* Refuses two uses that share a byte. Unless `in_place` is NULL they may coincide, which sets it. */
static inline gpuprim_status check_apart(const struct use *one, const char *one_name, const struct use *other,
                                         const char *other_name, bool *in_place, struct error *error) {
  return uses_overlap(one, other) ? check_interleaved(one, one_name, other, other_name, in_place, error) : GPUPRIM_OK;
}

/* As check_view for an input and an output that have no layouts. */
gpuprim_status check_flat_pair(struct request *request, const wire_view *in, const wire_view *out,
                               struct operand *input, struct operand *output, struct error *error);

/* The first two uses of an operation that goes element by element, with any strides. They may coincide. */
gpuprim_status check_in_and_out(struct request *request, const wire_view *in, const wire_view *out,
                                struct error *error);

#endif
