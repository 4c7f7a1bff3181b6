weft-replay(1)

# NAME

weft-replay - print each thread's calls, waits and allocations

# SYNOPSIS

*weft replay* [_OPTION_...]

# DESCRIPTION

Prints what each thread did: its calls with their durations, and its waits, allocations, spans and
marks, in the order that they happened.

The calls need a recording made with *--trace*, a program that was built with
*-finstrument-functions* and recorded with *--calls=trace*, or a trace of the classic function events.

# OPTIONS

## What is shown

*--function*=_NAME_
	Show only the calls of this function, and what happens in them. A C++ signature chooses one
	overload.

*--depth*=_N_
	Show only this many levels of calls, counted from *--function* if that is given. The waits
	and allocations of deeper calls appear in the deepest call that is shown.

*--min-duration*=_TIME_
	Show only the calls, waits and spans that took at least this long, and no allocations or
	marks.

*--no-calls*
	Leave out the calls. This works for any trace.

*--wall-clock*
	Print times of day in place of times into the trace. A wall-clock *--from* or *--to* implies
	this.

*--no-heap*
	Leave out allocations and frees.

## What is read

; reading options

# EXIT STATUS

0 for success, 1 for an error, and 2 for wrong usage. Without *--no-calls*, a trace that has no
timeline of calls is an error.

# EXAMPLES

Everything, in order:

```
cc -g -O2 -finstrument-functions -pthread server.c -o server
weft record --calls=trace -- ./server
weft replay | less
```

What was slow in each request:

```
weft replay --function=handle_request --min-duration=1ms
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-record*(1), *weft-export*(1)

In weft's _docs_ folder: _views.md_.
