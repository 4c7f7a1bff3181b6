weft-snapshot(1)

# NAME

weft-snapshot - make a flight recorder write its recent events to disk

# SYNOPSIS

*weft snapshot* [*-i* _DIR_]

# DESCRIPTION

Asks a running *weft record --flight-recorder* to write a snapshot, and prints the snapshot's
folder. The recording continues.

The command fails if the disk is nearly full, if LTTng's session has been stopped, or if no recorded
process is left. If some of the program's running processes are not recorded, it says so on standard
error.

Given the recording's folder, *weft report* and the other commands read the latest snapshot.

# OPTIONS

*-i*, *--input*=_DIR_
	The folder that the flight recorder records to. The default is _weft.trace_.

# EXIT STATUS

0 for success, 1 for an error, as when nothing is recording there, and 2 for wrong usage.

# EXAMPLES

```
weft record --flight-recorder -o server.trace -- ./server &
```

Later, when the server seems slow:

```
weft report -i "$(weft snapshot -i server.trace)"
```

# SEE ALSO

*weft*(1), *weft-record*(1)

In weft's _docs_ folder: _record.md_.
