weft-diff(1)

# NAME

weft-diff - show what got better or worse between two traces

# SYNOPSIS

*weft diff* [_OPTION_...] [_BEFORE_ [_AFTER_]]++
*weft diff* [_OPTION_...] *--save*=_FILE_ [_TRACE_...]

# DESCRIPTION

Compares two recordings by the names of their locks and functions, so the program may be rebuilt in
between. Each side is a trace's folder, an archive or a saved summary.

_BEFORE_ defaults to _weft.trace.old_, and _AFTER_ and _TRACE_ to _weft.trace_. So *weft diff* alone
compares the last two recordings.

A figure is called better or worse only if it moved by more than its noise, and by enough to matter
for a run of that length. If none did, the output says "no change".

# OPTIONS

## What is shown

*--metric*=_METRIC_
	Compare only this metric; see *weft*(1). The default is all that either side has.

*--inclusive*
	Include the cost of everything that a function calls. By default a function has only its own
	cost, and that of its calls into libc and the C++ library.

*--top*=_N_
	Show _N_ rows of each kind. By default the text has 5, and the JSON all.

*--json*
	Write JSON.

*--folded*
	Write the stacks of *--metric* for a differential flame graph.

*--html*=_FILE_
	Write a self-contained web page, with flame graphs in red and blue, to standard output if
	_FILE_ is *-*.

*--save*=_FILE_
	Write a summary of a trace instead of comparing, to standard output if _FILE_ is *-*. The
	summary has the locks and each metric's stacks by function name. It can replace the trace on
	any machine, here and in *weft check --baseline*, and needs no binaries. Several traces or
	summaries count as runs of the same thing: the summary has their mean, and their spread for
	*weft check*.

*--each-executable*
	With *--save*: keep each executable's totals, for *weft check --each-executable*. The file
	has no stacks, so it is small, and *--under* must be given when it is saved.

Give at most one of *--json*, *--folded*, *--html* and *--save*. *--folded* and *--save* cannot be
used with *--inclusive* or *--top*, and *--save* cannot be used with *--metric*.

## What is read

*--symbols*=_DIR_, *--recording*=_NAME_, *--label*=_KEY_=_VALUE_, *--host*=_NAME_, *--executable*=_NAME_, *--thread*=_THREAD_, *--from*=_TIME_, *--to*=_TIME_
	As for *weft-report*(1), on both sides. A summary must have been saved with the same
	filters, apart from the first three.

*--under*=_FUNCTION_
	As for *weft-report*(1). It also narrows a summary. Locks are then compared by function only.
	For a span, the summary must have been saved with the same *--span* and *--under*.

*--span*=_NAME_=_BEGIN_,_END_[,_FIELD_]
	As for *weft-report*(1).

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

In weft's _docs_ folder: _compare.md_ and _formats.md_.
