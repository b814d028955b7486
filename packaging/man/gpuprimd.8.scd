# NAME

gpuprimd - own a GPU, and run scans and loop kernels for many processes

# SYNOPSIS

$usage

# DESCRIPTION

*gpuprimd* serves *gpuprim*(1) and programs that link *libgpuprim*(3), at a Unix socket of its own or at one that
*systemd*(1) passes to it. Whoever may write to the socket may use the daemon. It stays in the foreground, and logs to
standard error. A stale socket file is replaced, and a live one is not.

With *--on-demand* it goes into the background instead, as its user's one daemon, and stops when it has been idle for
some minutes. Its socket and its log are then in the folder _gpuprim-UID_ of _$$TMPDIR_ or _/tmp_.

Kernels are compiled at run time: for the GPU by *gpuprim-nvrtc*, which lies beside the daemon, and for the CPU by *cc*.

# OPTIONS

$options

# UNITS

*gpuprim.socket*, *gpuprim.service*
	One daemon for the machine, at _/run/gpuprim/gpuprim.sock_, for members of the group *gpuprim*.

*gpuprim@*_GPU_*.socket*, *gpuprim@*_GPU_*.service*
	One daemon for each GPU, by its number or UUID, at _/run/gpuprim/gpuprim-GPU.sock_.

*gpuprim.socket*, *gpuprim.service*, under *systemctl --user*
	One daemon for one user, at _$$XDG_RUNTIME_DIR/gpuprim.sock_.

# FILES

_/etc/default/gpuprim_, _/etc/default/gpuprim-GPU_, _~/.config/gpuprim/environment_
	The environment of those units. *GPUPRIMD_OPTIONS* holds the daemon's options.

_/var/cache/gpuprim_, _~/.cache/gpuprim_
	Compiled programs. They may be removed at any time.

# SIGNALS

On *SIGTERM* or *SIGINT* the daemon takes no more requests, finishes those that it has accepted, and exits. Buffers do
not outlive it, but published arrays outlast a restart by *systemd*(1).

On *SIGHUP* it reads its *--options-file* again, and takes up the limits there. Under systemd, *systemctl reload* does
that for the unit's options.

# EXIT STATUS

0 after a signal to stop, 1 if it cannot start or the device fails, and 2 for wrong usage.

# SEE ALSO

*gpuprim*(1), *libgpuprim*(3), and _share/doc/gpuprim/docs/service.md_ under the prefix.
