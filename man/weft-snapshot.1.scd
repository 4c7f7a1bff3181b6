weft-snapshot(1)

# NAME

weft-snapshot - have a flight recorder write the recent past

# SYNOPSIS

*weft snapshot* [*-i* _DIR_]

# DESCRIPTION

Has a running *weft record --flight-recorder* write a snapshot, and prints the snapshot's folder.
The recording goes on.

It fails if the snapshot would hold nothing recent, because LTTng's session has been stopped or no
recorded process is left, and if the disk is nearly full. If some of the program's running processes
are not recorded, it says so on standard error.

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

In weft's _docs_ folder: _production.md_.
