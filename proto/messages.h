/* The one table of messages, from which their structs, their encoding and their decoding derive. docs/protocol.md says
 * what they mean. A message on the wire is [name, {key: value, ...}]. A key that is left out has the value zero.
 *
 * Nothing here ever changes its meaning. A new message or key comes with a new PROTOCOL_VERSION, and the daemon sends
 * it only to clients that agreed on that version. */
#ifndef GPUPRIM_PROTO_MESSAGES_H
#define GPUPRIM_PROTO_MESSAGES_H

#include "proto/layout.h"
#include "proto/limits.h"
#include "proto/primitives.h"

#include <gpuprim/statistics.h>
#include <gpuprim/steps.h>
#include <stdbool.h>
#include <string.h>

/* X(NAME, name, the version that brought it). Its keys are NAME_KEYS. */
#define REQUESTS(X)                                                                                                    \
  X(HELLO, hello, 1)                                                                                                   \
  X(SCAN, scan, 1)                                                                                                     \
  X(LAUNCH, launch, 1)                                                                                                 \
  X(WRITE, write, 1)                                                                                                   \
  X(READ, read, 1)                                                                                                     \
  X(COPY, copy, 1)                                                                                                     \
  X(FILL, fill, 1)                                                                                                     \
  X(REDUCE, reduce, 1)                                                                                                 \
  PRIMITIVES(X)                                                                                                        \
  X(EVALUATE, evaluate, 2)                                                                                             \
  X(GROUP_BY, group_by, 2)                                                                                             \
  X(AFTER, after, 1)                                                                                                   \
  X(CREATE_BUFFER, create_buffer, 1)                                                                                   \
  X(CREATE_POOL, create_pool, 1)                                                                                       \
  X(CREATE_KERNEL, create_kernel, 1)                                                                                   \
  X(CREATE_FUNCTION, create_function, 1)                                                                               \
  X(DESTROY, destroy, 1)                                                                                               \
  X(WAIT, wait, 1)                                                                                                     \
  X(GET_SHAPE, get_shape, 1)                                                                                           \
  X(DESCRIBE, describe, 1)                                                                                             \
  X(GET_FIGURES, get_figures, 1)                                                                                       \
  X(GET_USAGE, get_usage, 1)                                                                                           \
  X(PUBLISH, publish, 1)                                                                                               \
  X(UNPUBLISH, unpublish, 1)                                                                                           \
  X(LEASE, lease, 2)                                                                                                   \
  X(EXPORT, export, 2)                                                                                                 \
  X(ATTACH, attach, 1)                                                                                                 \
  X(GET_ENTRIES, get_entries, 1)                                                                                       \
  X(GET_CLIENTS, get_clients, 1)                                                                                       \
  X(GET_LIMITS, get_limits, 2)                                                                                         \
  X(GET_METRICS, get_metrics, 1)                                                                                       \
  X(SET_TIMING, set_timing, 2)                                                                                         \
  X(REPLAY, replay, 2)

#define EVENTS(X)                                                                                                      \
  X(WELCOME, welcome, 1)                                                                                               \
  X(STARTING, starting, 2)                                                                                             \
  X(WAKE, wake, 1)                                                                                                     \
  X(DATA, data, 1)                                                                                                     \
  X(DONE, done, 1)                                                                                                     \
  X(ERROR, error, 1)                                                                                                   \
  X(MAPPING, mapping, 1)                                                                                               \
  X(SIGNATURE, signature, 1)                                                                                           \
  X(SHAPE, shape, 1)                                                                                                   \
  X(DESCRIPTION, description, 1)                                                                                       \
  X(FIGURES, figures, 1)                                                                                               \
  X(USAGE, usage, 1)                                                                                                   \
  X(EXPORTED, exported, 2)                                                                                             \
  X(ATTACHED, attached, 1)                                                                                             \
  X(ENTRIES, entries, 1)                                                                                               \
  X(CLIENTS, clients, 1)                                                                                               \
  X(LIMITS, limits, 2)                                                                                                 \
  X(METRICS, metrics, 1)                                                                                               \
  X(TIMING, timing, 2)

/* K(record, wire type, key, NEEDED or OPTIONAL). Those of the primitives are in proto/primitives.h. */
// clang-format off
#define REQUEST_KEYS(K, r)       K(r, u32, stream, OPTIONAL) K(r, u32, pool, OPTIONAL) \
                                 K(r, determinism, determinism, OPTIONAL)
#define HELLO_KEYS(K, r)         K(r, u32, version, NEEDED) K(r, features, features, OPTIONAL) K(r, text, name, OPTIONAL) \
                                 K(r, text, stamp, OPTIONAL)
#define SCAN_KEYS(K, r)          K(r, view, in, NEEDED) K(r, view, out, NEEDED) K(r, op, op, OPTIONAL) \
                                 K(r, flag, exclusive, OPTIONAL) K(r, scalar, init, OPTIONAL) \
                                 K(r, flag, reverse, OPTIONAL) K(r, sizes, shape, OPTIONAL) K(r, u32, axis, OPTIONAL) \
                                 K(r, view, keys, OPTIONAL) K(r, view, offsets, OPTIONAL) \
                                 K(r, view, inits, OPTIONAL) K(r, scalar, decay, OPTIONAL) \
                                 K(r, view, decays, OPTIONAL) K(r, transform, transform, OPTIONAL) \
                                 K(r, u32, transform_function, OPTIONAL) K(r, u32, op_function, OPTIONAL) \
                                 K(r, scalar, identity, OPTIONAL) K(r, view, length, OPTIONAL) \
                                 K(r, type, accumulator, OPTIONAL)
#define REDUCE_KEYS(K, r)        SCAN_KEYS(K, r)
#define EVALUATE_KEYS(K, r)      K(r, binary, steps, NEEDED) K(r, dimensions, shape, NEEDED) K(r, u32, axes, OPTIONAL) \
                                 K(r, inputs, inputs, OPTIONAL) K(r, outputs, outputs, NEEDED) \
                                 K(r, scalars, scalars, OPTIONAL) K(r, view, length, OPTIONAL)
#define GROUP_BY_KEYS(K, r)      K(r, columns, keys, NEEDED) K(r, columns, keys_out, OPTIONAL) \
                                 K(r, aggregates, aggregates, OPTIONAL) K(r, view, count, OPTIONAL) \
                                 K(r, view, where, OPTIONAL) K(r, view, length, OPTIONAL) K(r, flag, bins, OPTIONAL) \
                                 K(r, binary, steps, OPTIONAL) K(r, inputs, inputs, OPTIONAL) \
                                 K(r, scalars, scalars, OPTIONAL)
#define POLICY_KEYS(K, r)        K(r, sizes, team_size, OPTIONAL) K(r, policy, policy, OPTIONAL) \
                                 K(r, flag, cache_thread_idx, OPTIONAL) K(r, flag, cache_block_dim, OPTIONAL) \
                                 K(r, flag, cache_block_idx, OPTIONAL) K(r, flag, cache_grid_dim, OPTIONAL)
#define LAUNCH_KEYS(K, r)        K(r, u32, kernel, NEEDED) K(r, arguments, args, NEEDED) \
                                 K(r, u32, time_limit_ms, OPTIONAL) POLICY_KEYS(K, r)
#define DESCRIBE_KEYS(K, r)      K(r, u32, kernel, NEEDED) K(r, code, code, OPTIONAL) POLICY_KEYS(K, r)
#define AFTER_KEYS(K, r)         K(r, u32, other_stream, NEEDED) K(r, u64, sequence, NEEDED)
#define WRITE_KEYS(K, r)         K(r, view, out, NEEDED) K(r, binary, data, NEEDED) K(r, flag, more, OPTIONAL)
#define READ_KEYS(K, r)          K(r, view, in, NEEDED)
#define COPY_KEYS(K, r)          K(r, view, in, NEEDED) K(r, view, out, NEEDED) K(r, view, length, OPTIONAL) \
                                 K(r, flag, more, OPTIONAL)
#define FILL_KEYS(K, r)          K(r, view, out, NEEDED) K(r, scalar, value, NEEDED) K(r, view, length, OPTIONAL)
#define CREATE_BUFFER_KEYS(K, r) K(r, u32, id, NEEDED) K(r, u64, size_bytes, NEEDED) K(r, memory, memory, OPTIONAL) \
                                 K(r, flag, exportable, OPTIONAL)
#define CREATE_POOL_KEYS(K, r)   K(r, u32, id, NEEDED) K(r, u64, limit_bytes, OPTIONAL)
#define CREATE_KERNEL_KEYS(K, r) K(r, u32, id, NEEDED) K(r, text, source, NEEDED) K(r, text, name, OPTIONAL) \
                                 K(r, text, file_name, OPTIONAL)
#define CREATE_FUNCTION_KEYS(K, r) CREATE_KERNEL_KEYS(K, r)
#define DESTROY_KEYS(K, r)       K(r, u32, id, NEEDED)
#define WAIT_KEYS(K, r)
#define GET_SHAPE_KEYS(K, r)     K(r, u32, kernel, NEEDED) K(r, u32, parameter, NEEDED) K(r, arguments, args, NEEDED)
#define GET_FIGURES_KEYS(K, r)
#define GET_USAGE_KEYS(K, r)
#define PUBLISH_KEYS(K, r)       K(r, text, name, NEEDED) K(r, u32, buffer, NEEDED) K(r, type, type, NEEDED) \
                                 K(r, dimensions, shape, NEEDED) K(r, u32, mode, OPTIONAL) \
                                 K(r, scalar, group, OPTIONAL) K(r, flag, replace, OPTIONAL) \
                                 K(r, u64, identity, OPTIONAL)
#define UNPUBLISH_KEYS(K, r)     K(r, text, name, NEEDED)
#define LEASE_KEYS(K, r)         K(r, u32, buffer, NEEDED)
#define EXPORT_KEYS(K, r)        LEASE_KEYS(K, r)
#define ATTACH_KEYS(K, r)        K(r, u32, id, NEEDED) K(r, text, name, NEEDED) K(r, flag, writable, OPTIONAL)
#define GET_ENTRIES_KEYS(K, r)   K(r, u64, skip, OPTIONAL)
#define GET_CLIENTS_KEYS(K, r)   K(r, u64, after, OPTIONAL)
#define GET_LIMITS_KEYS(K, r)    K(r, scalar, user, OPTIONAL)
#define GET_METRICS_KEYS(K, r)
#define SET_TIMING_KEYS(K, r)    K(r, flag, on, OPTIONAL)
#define REPLAY_KEYS(K, r)        K(r, u64, count, OPTIONAL) K(r, binary, frames, OPTIONAL)

#define EVENT_KEYS(K, r)         K(r, u32, stream, NEEDED) K(r, u64, sequence, NEEDED)
#define WELCOME_KEYS(K, r)       K(r, u32, version, NEEDED) K(r, features, features, NEEDED) \
                                 K(r, text, daemon_version, NEEDED) K(r, text, backend, NEEDED) \
                                 K(r, text, name, NEEDED) K(r, u64, memory_bytes, NEEDED) \
                                 K(r, u64, host_memory_bytes, NEEDED) K(r, u32, multiprocessors, NEEDED) \
                                 K(r, warp_sizes, warp_sizes, NEEDED) K(r, u32, preferred_warp_size, NEEDED) \
                                 K(r, u32, max_streams, NEEDED) K(r, u32, max_objects, NEEDED) \
                                 K(r, u32, max_source_bytes, NEEDED) K(r, u32, max_inline_bytes, NEEDED) \
                                 K(r, u32, max_kernel_time_ms, NEEDED) K(r, text, notice, OPTIONAL) \
                                 K(r, binary, uuid, OPTIONAL) \
                                 K(r, flag, under_mps, OPTIONAL)
#define STARTING_KEYS(K, r)
#define WAKE_KEYS(K, r)
#define DATA_KEYS(K, r)          K(r, binary, data, NEEDED)
#define DONE_KEYS(K, r)
#define ERROR_KEYS(K, r)         K(r, status, status, NEEDED) K(r, text, message, NEEDED)
#define MAPPING_KEYS(K, r)       K(r, u64, size_bytes, NEEDED)
#define SIGNATURE_KEYS(K, r)     K(r, text, name, NEEDED) K(r, parameters, parameters, NEEDED) \
                                 K(r, type, result, OPTIONAL)
#define DESCRIPTION_KEYS(K, r)   K(r, u32, registers, NEEDED) K(r, u32, shared_bytes, NEEDED) \
                                 K(r, u32, local_bytes, NEEDED) K(r, text, code, OPTIONAL)
#define SHAPE_KEYS(K, r)         K(r, sizes, extents, NEEDED)
#define FIGURES_KEYS(K, r)       K(r, u64, used_bytes, NEEDED) K(r, u64, peak_bytes, NEEDED) \
                                 K(r, u64, limit_bytes, NEEDED)
#define USAGE_KEYS(K, r)         K(r, u64, clients, NEEDED) K(r, u64, device_bytes, NEEDED) \
                                 K(r, u64, host_bytes, NEEDED) K(r, u64, requests, NEEDED) \
                                 K(r, u64, launches, NEEDED) K(r, u64, compiles, NEEDED) \
                                 K(r, u64, other_clients, OPTIONAL) K(r, u64, other_device_bytes, OPTIONAL) \
                                 K(r, u64, other_host_bytes, OPTIONAL) K(r, u64, other_objects, OPTIONAL) \
                                 K(r, u64, other_queued_requests, OPTIONAL) K(r, u64, other_requests, OPTIONAL) \
                                 K(r, u64, other_failures, OPTIONAL) K(r, u64, other_busy_ns, OPTIONAL)
#define EXPORTED_KEYS(K, r)      K(r, u64, size_bytes, NEEDED) K(r, flag, writable, NEEDED)
#define ATTACHED_KEYS(K, r)      K(r, entry, entry, NEEDED) K(r, u64, mapping_bytes, OPTIONAL) \
                                 K(r, u64, identity, OPTIONAL)
#define ENTRIES_KEYS(K, r)       K(r, entries, entries, NEEDED)
#define CLIENTS_KEYS(K, r)       K(r, clients, clients, NEEDED)
#define LIMITS_KEYS(K, r)        K(r, limits, limits, NEEDED)
#define METRICS_KEYS(K, r)       K(r, text, text, NEEDED)
#define TIMING_KEYS(K, r)        K(r, text, kind, NEEDED) K(r, u64, start_ns, NEEDED) K(r, u64, duration_ns, NEEDED)

/* Records within messages. A view is the array of its values, and the others are maps. From version 2 a view may have
 * two arrays in place of its count: a shape and strides. */
#define VIEW_KEYS(K, r)          K(r, u32, buffer, NEEDED) K(r, type, type, NEEDED) K(r, u64, offset, NEEDED) \
                                 K(r, u64, count, NEEDED)
#define AGGREGATE_KEYS(K, r)     K(r, statistic, statistic, NEEDED) K(r, u32, ddof, OPTIONAL) K(r, view, in, OPTIONAL) \
                                 K(r, view, out, NEEDED)
#define EXTENT_KEYS(K, r)        K(r, text, text, NEEDED) K(r, i64, parameter, NEEDED) K(r, i64, scale, NEEDED) \
                                 K(r, i64, offset, NEEDED)
#define PARAMETER_KEYS(K, r)     K(r, text, name, NEEDED) K(r, type, type, NEEDED) K(r, flag, writable, NEEDED) \
                                 K(r, extents, extents, NEEDED) K(r, flag, needed, OPTIONAL)
#define ENTRY_KEYS(K, r)         K(r, text, name, NEEDED) K(r, type, type, NEEDED) K(r, dimensions, shape, NEEDED) \
                                 K(r, memory, memory, NEEDED) K(r, u64, size_bytes, NEEDED) K(r, u32, owner, NEEDED) \
                                 K(r, u32, group, NEEDED) K(r, u32, mode, NEEDED) K(r, flag, damaged, OPTIONAL)
#define CLIENT_KEYS(K, r)        K(r, u64, id, NEEDED) K(r, text, name, NEEDED) K(r, u32, pid, NEEDED) \
                                 K(r, u32, user, NEEDED) K(r, u64, device_bytes, NEEDED) K(r, u64, host_bytes, NEEDED) \
                                 K(r, u64, objects, NEEDED) K(r, u64, queued_requests, NEEDED) \
                                 K(r, u64, requests, NEEDED) K(r, u64, failures, NEEDED) K(r, u64, busy_ns, NEEDED) \
                                 K(r, u64, age_ns, NEEDED) K(r, flag, is_caller, OPTIONAL) \
                                 K(r, flag, has_left, OPTIONAL)
#define LIMIT_KEYS(K, r)         K(r, text, name, NEEDED) K(r, text, what, NEEDED) K(r, text, set_by, OPTIONAL) \
                                 K(r, u64, used, NEEDED) K(r, u64, most, NEEDED) K(r, u64, total, OPTIONAL) \
                                 K(r, u64, others, OPTIONAL) K(r, flag, is_share, OPTIONAL) \
                                 K(r, u64, in_clients, OPTIONAL) K(r, u64, in_published, OPTIONAL) \
                                 K(r, u64, in_removed, OPTIONAL) K(r, u64, in_departed, OPTIONAL)
// clang-format on

/* X(enumerator, name), in the order of gpuprim_memory. */
#define MEMORIES(X) X(DEVICE_MEMORY, "device") X(HOST_MEMORY, "host")
#define WIRE_ENUMERATOR(enumerator, name) WIRE_##enumerator,
typedef enum { MEMORIES(WIRE_ENUMERATOR) } wire_memory;

#define FEATURE_PAGE "page"
#define FEATURE_RING "ring"
#define FEATURE_MONITOR "monitor"

#define WIRE_MEMBER(record, type, key, ...) wire_##type key;
#define WIRE_LIST(item, capacity)                                                                                      \
  struct {                                                                                                             \
    uint64_t count;                                                                                                    \
    wire_##item items[capacity];                                                                                       \
  }

typedef uint32_t wire_u32;
typedef uint64_t wire_u64;
typedef int64_t wire_i64;
typedef bool wire_flag;
typedef gpuprim_type wire_type;
typedef gpuprim_op wire_op;
typedef gpuprim_join_kind wire_join_kind;
typedef gpuprim_transform wire_transform;
typedef gpuprim_policy wire_policy;
typedef gpuprim_code wire_code;
typedef gpuprim_determinism wire_determinism;
typedef gpuprim_statistic wire_statistic;
typedef gpuprim_status wire_status;
typedef gpuprim_scalar wire_scalar; /* nil, a boolean, an integer or a float */
typedef struct {
  const char *data; /* borrowed: after decoding it points into the frame, and no NUL follows */
  size_t size;
} wire_text, wire_binary;
typedef struct {
  VIEW_KEYS(WIRE_MEMBER, )
  const struct layout *layout; /* NULL if it is flat; otherwise `count` is its layout_count. Borrowed, as text is. */
} wire_view;
typedef struct {
  wire_view view; /* if it has a type */
  wire_scalar scalar;
} wire_argument;
typedef struct {
  EXTENT_KEYS(WIRE_MEMBER, )
} wire_extent;
typedef WIRE_LIST(extent, LIMIT_RANK) wire_extents;
typedef struct {
  PARAMETER_KEYS(WIRE_MEMBER, )
} wire_parameter;
typedef WIRE_LIST(parameter, LIMIT_PARAMETERS) wire_parameters;
typedef WIRE_LIST(argument, LIMIT_PARAMETERS) wire_arguments;
typedef WIRE_LIST(view, GPUPRIM_MAX_INPUTS) wire_inputs;
typedef WIRE_LIST(view, GPUPRIM_MAX_OUTPUTS) wire_outputs;
typedef WIRE_LIST(scalar, GPUPRIM_MAX_SCALARS) wire_scalars;
typedef WIRE_LIST(view, GPUPRIM_MAX_GROUP_KEYS) wire_columns;
typedef struct {
  AGGREGATE_KEYS(WIRE_MEMBER, )
} wire_aggregate;
typedef WIRE_LIST(aggregate, GPUPRIM_MAX_AGGREGATES) wire_aggregates;
typedef WIRE_LIST(text, 32) wire_features;
typedef WIRE_LIST(u32, 4) wire_warp_sizes;
typedef WIRE_LIST(u64, LIMIT_RANK) wire_sizes;
typedef WIRE_LIST(u64, LIMIT_DIMENSIONS) wire_dimensions;
typedef struct {
  ENTRY_KEYS(WIRE_MEMBER, )
} wire_entry;
typedef struct {
  CLIENT_KEYS(WIRE_MEMBER, )
} wire_client;
typedef struct {
  LIMIT_KEYS(WIRE_MEMBER, )
} wire_limit;
typedef WIRE_LIST(limit, LIMIT_LISTED) wire_limits;
typedef WIRE_LIST(entry, LIMIT_LISTED) wire_entries;
typedef WIRE_LIST(client, LIMIT_LISTED) wire_clients;

/* C has no empty structs, hence the last member. */
#define MESSAGE_BODY(NAME, name, version)                                                                              \
  struct name##_body {                                                                                                 \
    NAME##_KEYS(WIRE_MEMBER, ) char end;                                                                               \
  };
REQUESTS(MESSAGE_BODY)
EVENTS(MESSAGE_BODY)

#define MESSAGE_KIND(NAME, name, version) MESSAGE_##NAME,
enum message_kind { MESSAGE_UNKNOWN, REQUESTS(MESSAGE_KIND) EVENTS(MESSAGE_KIND) MESSAGE_KINDS };

/* What a message is, and the keys that all requests or all events have. */
struct header {
  enum message_kind kind;
  wire_u32 stream, pool;
  wire_determinism determinism;
  wire_u64 sequence;
};

#define MESSAGE_ALTERNATIVE(NAME, name, version) struct name##_body name;
struct message {
  struct header header;
  uint64_t keys; /* of a decoded one: a bit for each of its body's that it has, in the table's order */
  union body {
    REQUESTS(MESSAGE_ALTERNATIVE) EVENTS(MESSAGE_ALTERNATIVE)
  } body;
};

static inline wire_text text_of(const char *string) { return (wire_text){string, string ? strlen(string) : 0}; }

/* Whether it is a request that only has the device work on buffers. The table has those before "after". */
static inline bool message_is_device_work(enum message_kind kind) {
  return kind > MESSAGE_HELLO && kind < MESSAGE_AFTER && kind != MESSAGE_WRITE && kind != MESSAGE_READ;
}

static inline bool has_feature(const wire_features *features, const char *name) {
  for (const wire_text *feature = features->items; feature < features->items + features->count; feature++)
    if (feature->size == strlen(name) && !memcmp(feature->data, name, feature->size))
      return true;
  return false;
}

const char *message_name(enum message_kind kind);

#endif
