# NAME

gpuprim - expressions, scans and loop kernels on a shared GPU

# SYNOPSIS

$usage

# DESCRIPTION

*gpuprim* sends arrays to *gpuprimd*(8), and writes the results. If no daemon was named and none is running, a command
that only computes on files starts a private one for itself, and says so.

# OPTIONS

$options

# COMMANDS

$commands

# ENVIRONMENT

*GPUPRIM_SOCKET*
	The daemon's socket, if there is no *--socket*. Without either, the command tries
	_$$XDG_RUNTIME_DIR/gpuprim.sock_, _/run/gpuprim/gpuprim.sock_ and then the user's daemon on demand.

*GPUPRIM_DAEMON*
	The path of a *gpuprimd*(8) to start on demand, in place of a private one. It stays, for later commands too.

# EXIT STATUS

0 on success, 1 for a failure, and 2 for wrong usage. After an error, output files are as they were.

# SEE ALSO

*gpuprimd*(8), *libgpuprim*(3), and _share/doc/gpuprim/docs/cli.md_ under the prefix.
