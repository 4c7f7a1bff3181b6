weft-export(1)

# NAME

weft-export - write a trace for Perfetto, pprof or a flame graph

# SYNOPSIS

*weft export* *--format*=_FORMAT_ [_OPTION_...]

# DESCRIPTION

Writes a trace in another viewer's format. If the trace is incomplete, weft says so on standard
error.

# OPTIONS

## What is written

*--format*=_FORMAT_
	*folded*
		One metric by stack, as text, for flamegraph.pl and for viewers of its format such
		as speedscope.

	*pprof*
		Metrics by stack, with inlined frames and lines, for *go tool pprof*.

	*perfetto*
		A timeline of calls, waits, holds and the heap, for the Perfetto UI ("Open trace
		file") and its trace processor.

	The last two are binary, and are refused on a terminal.

*--metric*=_METRIC_
	Export this metric; see *weft*(1). The default is *lock-wait* for *folded*, and all that the
	trace has for *pprof*.

*--all-frames*
	For *folded* and *pprof*: keep the frames of standard libraries and lock wrappers at the
	inner end of each stack. Without it, a stack ends in the program's own function.

*--depth*=_N_
	For *perfetto*: export only this many levels of calls, and count the rest. The default and
	maximum is 250, because Perfetto cannot nest more than 255 slices.

*--min-duration*=_TIME_
	For *perfetto*: export only the calls, waits and holds that took at least this long.

*-o*, *--output*=_FILE_
	Write to this file. The default, or *-*, is standard output.

## What is read

; reading options

# EXIT STATUS

0 for success, 1 for an error, and 2 for wrong usage.

# EXAMPLES

A flame graph of the holders:

```
weft export --format=folded --metric=lock-blame |
    flamegraph.pl >blame.svg
```

Every metric, in pprof:

```
weft export --format=pprof -o weft.pb.gz
go tool pprof -http=localhost:8080 weft.pb.gz
```

A timeline without the shortest calls:

```
weft export --format=perfetto --min-duration=10us -o weft.pftrace
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-report*(1)

In weft's _docs_ folder: _views.md_.
