weft-check(1)

# NAME

weft-check - check a trace against limits, as in CI

# SYNOPSIS

*weft check* [_OPTION_...] _LIMIT_...

# DESCRIPTION

Checks whether a trace stays within every limit, and prints the stacks that breach one. A limit
passes only if the trace proves it. If the trace lost events or has only samples, weft may be unable
to tell.

# OPTIONS

## Limits

*--max*=_METRIC_=_AMOUNT_
	Allow at most this much. May be repeated. *weft*(1) lists the metrics. _AMOUNT_ is a
	time with its unit (*20ms*), a size (*64MiB*), or a number (*500*, *10k*, *2M*, *120,315*).

*--max-growth*=_METRIC_=_AMOUNT_
	Allow this much over the figure of the baseline. _AMOUNT_ may also be a percentage, such as
	*10%*, or a percentage with a floor: *10%,5ms* allows whichever is more. May be repeated.

*--baseline*=_PATH_
	For *--max-growth*: a trace's folder, an archive, or a summary from *weft diff --save*.
	*--under* and the filters apply to both sides, and a summary must have been saved with the
	same filters. This cannot be used with *--pid*, or with parameters in the function's name.
	Repeat it for several runs. Their mean is then the baseline, and three standard deviations
	are allowed on top of the growth.

*--each-executable*
	Apply each limit on a metric to each executable alone, as for a test suite. A summary must
	have been saved with this option too. An executable that the baseline lacks passes only if
	its whole figure is within the amount or the floor. The text only counts the limits that pass.

*--no-alloc*
	The same as *--max alloc-count=0*.

*--no-lock-wait*
	The same as *--max lock-wait-count=0*.

*--no-block*
	The same as *--max blocked-time=0*. It passes only if the recorded waits account for all the
	voluntary context switches of the threads in question.

*--no-deadlock*
	Allow no deadlock at the end of the trace.

*--no-inversion*
	Allow no lock orders that could deadlock. It needs *weft record --locks=all*. Inversions
	that cannot deadlock pass.

The last two look at whole processes, so *--thread*, *--under*, *--from* and *--to* do not narrow
them.

## What counts

*--library*=_FILE_
	With *--under*: the function is in this library. A trace names only the libraries that some
	stack passed through, so without this option weft cannot distinguish a function that had no
	cost from a misspelled name. May be repeated.

; reading options

## What is shown

*--top*=_N_
	Show _N_ stacks for each limit. By default the text has 5, and the JSON all.

*--all-frames*
	Also show the frames of libc and of the C++ and Rust libraries.

*--json*
	Write JSON.

# EXIT STATUS

*0*
	The trace proves that every limit was met.

*1*
	The trace proves that at least one limit was breached.

*2*
	weft cannot tell, or there was an error or wrong usage. The output gives the reason, and any
	flag that the recording or the build needs.

# EXAMPLES

A real-time loop must neither allocate nor block:

```
weft record --heap=exact -- ./robot --self-test
weft check --under=control_loop --no-alloc --no-block
```

A budget for memory, and no leak:

```
weft check --max peak-bytes=64MiB --max live-bytes=0
```

Not much worse than the main branch:

```
weft check --baseline=main.json --max-growth alloc-count=5%
```

No test of a suite has grown:

```
weft check --baseline=gate.json --each-executable \
	--max-growth peak-bytes=10%,64KiB
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-diff*(1), *weft-record*(1)

In weft's _docs_ folder: _compare.md_ and _formats.md_.
