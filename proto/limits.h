/* The limits that both sides of a connection know. docs/protocol.md and docs/limits.md list them. */
#ifndef GPUPRIM_PROTO_LIMITS_H
#define GPUPRIM_PROTO_LIMITS_H

enum {
  PROTOCOL_VERSION = 2,
  LIMIT_INLINE_BYTES = 256 << 10,                      /* the data of one write or read */
  LIMIT_FRAME_BYTES = LIMIT_INLINE_BYTES + (64 << 10), /* a message, without its length */
  LIMIT_SOURCE_BYTES = 64 << 10,                       /* the text of a kernel's file */
  LIMIT_NAME_BYTES = 255,                              /* the name of a kernel, a parameter, a file or an entry */
  LIMIT_PARAMETERS = 32,                               /* of a kernel */
  LIMIT_LAYOUTS = 33,           /* views with strides in a message: those of an expression, and its length */
  LIMIT_RANK = 6,               /* dimensions of a kernel's array */
  LIMIT_DIMENSIONS = 32,        /* of a published array */
  LIMIT_LISTED = 32,            /* entries or clients in one reply */
  LIMIT_STREAMS = 16384,        /* of a connection */
  LIMIT_OBJECTS = 65536,        /* buffers, pools and kernels of a connection */
  LIMIT_HOST_BUFFERS = 1024,    /* of those objects; each is a mapping in the daemon, which has only so many */
  LIMIT_KERNELS = 1024,         /* of those objects */
  LIMIT_QUEUED_REQUESTS = 4096, /* of a connection; beyond these two, the daemon reads on when some have finished */
  LIMIT_QUEUED_BYTES = 4 << 20, /* inline data and unsent replies of a connection */
};

#endif
