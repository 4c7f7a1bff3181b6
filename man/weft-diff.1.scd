weft-diff(1)

# NAME

weft-diff - show what got better or worse between two traces

# SYNOPSIS

*weft diff* [_OPTION_...] [_BEFORE_ [_AFTER_]]++
*weft diff* [_OPTION_...] *--save*=_FILE_ [_TRACE_]

# DESCRIPTION

Compares two recordings by the names of their locks and functions, so the program may be rebuilt in
between. Each side is a trace's folder, an archive or a saved summary.

_BEFORE_ defaults to _weft.trace.old_, and _AFTER_ and _TRACE_ to _weft.trace_. So *weft diff* alone
compares the last two recordings.

A figure is called better or worse only if it moved by more than its noise, and by enough to matter
beside the length of the run. If none did, the output says "no change".

# OPTIONS

## What is shown

*--metric*=_METRIC_
	Compare only this; see *weft*(1). The default is all that either side has.

*--inclusive*
	Bill each function for all the functions that it calls. By default it bears its own cost,
	and that of libc and the C++ library under it.

*--top*=_N_
	Show _N_ rows of each kind. By default the text has 5, and the JSON all.

*--json*
	Write JSON.

*--folded*
	Write the stacks of *--metric* for a differential flame graph.

*--save*=_FILE_
	Compare nothing, but write a summary of one trace, to standard output if _FILE_ is *-*. It
	stands in for the trace on any machine, here and in *weft check --baseline*, and needs no
	binaries.

The last three exclude each other, and *--save* takes none of the first three. *--folded* takes no
*--inclusive* or *--top*.

## What is read

*--symbols*=_DIR_, *--host*=_NAME_, *--thread*=_THREAD_, *--from*=_TIME_, *--to*=_TIME_
	As for *weft-report*(1), on both sides. A summary must have been saved with the same
	filters.

# EXIT STATUS

0 whatever changed, 1 for an error, and 2 for wrong usage. *weft-check*(1) enforces limits.

# EXAMPLES

Before and after a change:

```
weft record -- ./app; make; weft record -- ./app; weft diff
```

Against the main branch, some time later:

```
weft diff --save=main.json
weft diff main.json --metric=alloc-bytes --inclusive
```

A differential flame graph:

```
weft diff --folded --metric=cpu | flamegraph.pl >change.svg
```

# SEE ALSO

*weft*(1) for values, the environment and the cache of binaries, *weft-check*(1)

In weft's _docs_ folder: _diff.md_.
