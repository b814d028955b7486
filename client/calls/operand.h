/* Operands on their way to the wire. */
#ifndef GPUPRIM_CLIENT_CALLS_OPERAND_H
#define GPUPRIM_CLIENT_CALLS_OPERAND_H

#include "client/calls/buffer.h"

#include <gpuprim/operand.h>

/* Refuses what a helper could not make, and too many dimensions. */
gpuprim_status operand_layout(const gpuprim_operand *operand, bool is_output, struct layout *layout);

/* `wire` borrows `layout`. The operand's length, if any, becomes the message's, and must not differ from one that is
 * there already. */
gpuprim_status operand_to_wire(const gpuprim *gpu, const gpuprim_operand *operand, bool is_output, wire_view *wire,
                               struct layout *layout, wire_view *length);

/* Makes a length, unless it is all zeros, the message's, by the same rule. */
gpuprim_status length_to_wire(const gpuprim *gpu, const gpuprim_view *given, wire_view *length);

/* As operand_layout, with the name that starts a refusal. */
gpuprim_status named_operand_layout(const gpuprim_operand *operand, const char *what, struct layout *layout);

static inline bool view_is_given(const gpuprim_view *view) { return view->buffer || view->type || view->count; }

#endif
