weft-top(1)

# NAME

weft-top - watch a program's locks, heap and functions as it runs

# SYNOPSIS

*weft top* [_OPTION_...] [*--*] _PROGRAM_ [_ARG_...]++
*weft top* [_OPTION_...] [*-i* _DIR_]++
*weft top* [_OPTION_...] *-p* _PID_,...

# DESCRIPTION

Shows the hottest locks with their holders, allocation rates, the busiest functions, what else
threads are blocked on and who wakes them, and any deadlock, for the last few seconds.

It can run a program under *weft record*, watch a recording in progress, or watch running
processes. When it runs a program, the trace is written as usual, so *weft report* has
the whole run afterwards.

If standard output is not a terminal, or *TERM* is *dumb*, the first page is printed at each
refresh, with up to 16 lines on each subject. The program's standard output then goes to standard
error, and its other streams are unchanged.

On a terminal, the program reads from _/dev/null_ unless its input is a pipe or a file. Its output,
and its errors unless they are redirected, are saved in a file in *TMPDIR*, shown on page 6, and
printed when the view closes. Beyond 256 KiB, weft prints only the end, and names and keeps the
file. If that disk fills, the view closes and the program continues. If the program needs the
terminal, run *weft record* in one terminal and *weft top* in another.

# OPTIONS

## The view

*-i*, *--input*=_DIR_
	Watch the recording that is writing to this folder. With no program and no *-p*, the default
	is _weft.trace_.

*-p*, *--pid*=_PID_,...
	Watch running processes. weft attaches to them as *weft-record*(1) does, and detaches when the
	view closes. No trace is kept. Those that have the drop-in of *weft-wrappers*(7) need no
	attaching, and have no CPU samples.

*-d*, *--interval*=_TIME_
	Refresh this often: 1 s by default, and at least 100 ms.

*--window*=_TIME_
	Show the figures for this much recent time, from 100 ms to 15 intervals. The default is 3 s,
	adjusted to lie between 1 and 15 intervals.

*-n*, *--iterations*=_N_
	Quit after _N_ refreshes, as *q* does.

*--no-cpu*
	Take no CPU samples. A program is recorded with *--cpu* otherwise.

*--under*=_FUNCTION_, *--idle*=_FUNCTION_, *--not-idle*=_FUNCTION_
	As for *weft-report*(1). With *--under*, the tables of locks and of the heap are left out.

## The recording

These are as for *weft-record*(1).

*--locks*=_MODE_, *--waits*=_MODE_, *--heap*=_MODE_, *--calls*=_MODE_
	For a program, or with *-p*.

*--trace*=_PATTERN_, *--no-trace*=_PATTERN_
	For a program, or with *-p*: also show the calls of these functions.

*--include*=_NAME_, *--exclude*=_NAME_, *--time-all*
	For a program, or with *-p*: choose which calls are recorded and timed.

*--memory*=_MODE_, *--depth*=_N_, *--min-duration*=_TIME_, *--min-wait*=_TIME_, *--cpu*[=_HZ_], *-o*, *--output*=_DIR_
	For a program.

*--on-snapshot*=_COMMAND_
	For a program: run this after each snapshot.

*--label*=_KEY_=_VALUE_
	For a program: label its recording.

*--flight-recorder*[=_SIZE_], *--snapshot-on-wait*=_TIME_, *--snapshot-on-call*=_FUNCTION_:_TIME_
	For a program: keep only recent events.

*--alloc-fn*=_FUNCTION_:_SIZE_, *--free-fn*=_FUNCTION_:_BLOCK_
	Also show the blocks of a pool.

*--rotate-size*=_SIZE_, *--rotate-time*=_TIME_, *--max-size*=_SIZE_
	For a program: limit the size of the trace.

# KEYS

*q*
	Quits. A program that *weft top* started gets SIGTERM; anything else keeps running.

*p*, *Space*
	Pauses the screen. The program keeps running.

*1* to *6*, *Tab*, *Shift-Tab*
	Chooses a page: all, locks and threads in full, heap, functions, notes, the program's output.

*Arrows*, *h*, *j*, *k*, *l*, *Page Up*, *Page Down*
	Scrolls.

*Home*, *End*, *g*, *G*
	Goes to the top or the bottom.

*Ctrl-C*, *Ctrl-Z*
	Signal the whole job, as they do without weft.

# EXIT STATUS

With a program, the status is as for *weft-record*(1), or 0 if the program died of the SIGTERM that
quitting sent. Otherwise it is 0 for success, 1 for an error, and 2 for wrong usage.

Signals are passed on to the program. SIGINT, SIGTERM, SIGHUP and SIGQUIT also close the view.

# EXAMPLES

Run a server and watch it, with at most 1 GiB of trace:

```
weft top --max-size=1G -- ./server --port 8080
```

Save one view of a running service to a file:

```
weft top -p "$(pidof server)" -n 1 >now.txt
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-record*(1)

In weft's _docs_ folder: _views.md_.
