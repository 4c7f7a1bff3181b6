weft-report(1)

# NAME

weft-report - show who waited, who allocated and where the time went

# SYNOPSIS

*weft report* [_OPTION_...] [_REPORT_]

# DESCRIPTION

Reads a trace from *weft record*, from the drop-in or from LTTng's own helpers. With no subject, it
says what to fix first, in at most 45 lines of 100 columns. Each finding has its source line, and a
command that shows more.

*locks*
	Ranks locks by the time that threads waited for them, and shows the holders and waiters of
	each.

*deadlocks*
	Shows the threads that were stuck when the trace ended. After *weft record --locks=all*, it
	also shows the lock orders that could deadlock.

*memory*
	Explains the resident size that *top*(1) shows, at its peak and at the end: the heap, what the
	allocator keeps, mappings, stacks and files. It shows the largest process, or that of *--pid*.

*heap*
	Shows who allocated, what made the peak, what keeps growing, and what was never freed.

*calls*
	Shows the counts and times of functions that were built with *-finstrument-functions*, or
	named with *weft record --trace*. If the trace has single calls, it also shows their
	median, p99 and maximum, and explains the slowest.

*patches*
	Lists the functions that weft patched, those that it could not, with the reason, and the
	places where they were inlined.

*cpu*
	Shows where the CPU time went, after *weft record --cpu*.

*path*
	Shows what held up the main thread, the threads of *--thread* or the time of *--under*, by
	replacing each wait with what its holder or waker did meanwhile.

*spans*
	Shows the count, median, p99 and maximum of each span of *--span*, and of each ROS 2 callback.
	It explains the slowest, and says what they have that the usual ones lack. With no span, it
	lists the application's events.

*hosts*
	Compares the hosts by rate and by the length of their holds, and says what an outlier does
	differently.

*threads*
	Splits each pool's time into running, runnable, blocked, idle and unexplained, and shows the
	stacks of each. With *--under*, it explains the latency of one function.

The first line says whether anything was lost, and notes at the end say what is missing.

# OPTIONS

## What is read

; reading options

*--idle*=_FUNCTION_, *--not-idle*=_FUNCTION_
	Count the waits under this function as idle, or never as idle, which wins if both apply. By
	default a thread is idle if it holds no lock and is in the shallowest recurring wait of its
	pool. Both may be repeated.

## What is shown

*--all*
	Show every row, unless *--top* is given. With no subject, show every finding, subject and note.

*--lock*=_NAME_
	With *locks*, show one lock or condition in full, with a histogram and its worst waits.
	_NAME_ may be a part of its name, or its rank, such as 2 or w2.

*--top*=_N_
	Show _N_ rows of each kind. By default the text has a screenful of each section, and the
	JSON has everything. With *--html*, it limits the locks, other waits, deadlocks and
	inversions.

*--all-frames*
	Also show the frames of libc and of the C++ and Rust libraries. With *cpu*, also keep long
	template arguments, frames beyond the 24th, and the frames that start a thread. With
	*--html*, also include those libraries' source.

*--wall-clock*
	Print the date and time that the report covers, and times of day in place of times into the
	trace. A wall-clock *--from* or *--to* implies this. *TZ* chooses the zone.

*--brief*
	With *deadlocks*: print the stuck threads and nothing else.

*--no-pager*
	Do not use a pager on a terminal. See *WEFT_PAGER* in *weft*(1).

*--json*
	Write one JSON object, with every subject.

*--html*=_FILE_
	Write a self-contained web page, to standard output if _FILE_ is *-*. The subject chooses
	the view that opens first. The page contains source code.

*--source-map*=_OLD_=_NEW_
	With *--html*: as for *weft-annotate*(1).

## Calls and CPU samples

Each of these implies the subject *calls*, or *cpu* if the trace has samples and no calls. Samples
have no *--per-thread* and no *--sort=calls*. A _NAME_ must match the whole function name, with or
without its parameters, and may contain the wildcards \* and ?. Overloads are separate functions,
and are shown with their parameters. *--html* accepts only *--depth*, *--include* and *--exclude*.

*--flat*, *--tree*
	Show only the list of functions, or only the tree.

*--function*=_NAME_
	Show this function's callers and callees, line by line.

*--per-thread*
	Show each thread separately.

*--sort*=_KEY_
	Order the list by *self* time, which is the default, by *inclusive* time or by *calls*.

*--depth*=_N_
	Count calls below this level of the tree as part of their callers. The tree folds recursion,
	so deeper turns stay in the rows of the first.

*--include*=_NAME_
	Show only this function and what it calls. May be repeated.

*--exclude*=_NAME_
	Count this function, and what it calls, as part of its callers. May be repeated.

# EXIT STATUS

0 whatever the report finds, 1 for an error, and 2 for wrong usage.

# EXAMPLES

The three worst locks of the threads named worker, after a warm-up:

```
weft report locks --thread=worker --from=2s --top=3
```

The call tree without the C++ library:

```
weft report calls --tree --exclude='std::*'
```

A page to send to somebody:

```
weft report --html=report.html
```

The holder that caused the most waiting for the worst lock:

```
weft report --json | jq -r '.locks[0].holders[0].stack[0].label'
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-record*(1), *weft-annotate*(1), *weft-export*(1)

In weft's _docs_ folder: _report.md_, _views.md_ and _formats.md_.
