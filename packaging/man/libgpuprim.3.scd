# NAME

libgpuprim - scans and loop kernels on the GPU that gpuprimd owns

# SYNOPSIS

```
#include <gpuprim/gpuprim.h>

cc program.c $$(pkg-config --cflags --libs gpuprim)
```

# DESCRIPTION

The library is a client of *gpuprimd*(8). It needs no CUDA, starts no thread or process, prints nothing, never exits and
raises no SIGPIPE.

Every call may be made from any thread, but an object must not be in use while it is destroyed. A forked child connects
anew.

The last argument of a call that makes a request is a *gpuprim_env*, which picks the stream, the pool, the determinism,
and whether to wait. For it and for options, NULL or all zeros means the defaults. These structs grow at their ends: the
inline functions pass their sizes to exported ones whose names end in *\_sized*, which bindings also call.

# CALLS

$index

# RETURN VALUE

A *gpuprim_status* is 0 on success. After a failure *gpuprim_last_error*(3) names the cause. A refused request changes
nothing, and later ones on its stream are skipped until a wait has reported it.

# ENVIRONMENT

*GPUPRIM_SOCKET*
	The daemon's socket. Without it the library tries _$$XDG_RUNTIME_DIR/gpuprim.sock_,
	_/run/gpuprim/gpuprim.sock_ and then the user's daemon on demand.

*GPUPRIM_DAEMON*
	The path of a *gpuprimd*(8) to start on demand, if no daemon is named or running.

# EXAMPLE

$example

# SEE ALSO

*gpuprim*(1), *gpuprimd*(8), and _share/doc/gpuprim/docs/api.md_ under the prefix.
