/* libgpuprim: scans and loop kernels on the GPU that gpuprimd owns. docs/api.md is the manual.
 *
 * Threads   Every call may be made from any thread, but an object must not be in use while it is destroyed.
 * Errors    A call returns a status, and on failure gpuprim_last_error() names the cause.
 * Options   NULL or all zeros means the defaults. The structs grow at their ends: the inline functions pass their sizes
 *           to the exported `_sized` ones, which are also what bindings for other languages call.
 * Process   The library starts no thread or process, prints nothing, never exits and raises no SIGPIPE. Only
 *           the calls of mapping.h load CUDA's driver, which has threads of its own. */
#ifndef GPUPRIM_H
#define GPUPRIM_H

#include <gpuprim/array.h>
#include <gpuprim/buffer.h>
#include <gpuprim/connection.h>
#include <gpuprim/expression.h>
#include <gpuprim/groups.h>
#include <gpuprim/joins.h>
#include <gpuprim/launch.h>
#include <gpuprim/mapping.h>
#include <gpuprim/monitor.h>
#include <gpuprim/operand.h>
#include <gpuprim/primitives.h>
#include <gpuprim/scan.h>
#include <gpuprim/sharing.h>

#endif
