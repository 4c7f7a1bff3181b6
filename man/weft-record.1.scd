weft-record(1)

# NAME

weft-record - run a program and record a trace of it

# SYNOPSIS

*weft record* [_OPTION_...] [*--*] _PROGRAM_ [_ARG_...]++
*weft record* [_OPTION_...] *-p* _PID_,... [*--duration*=_TIME_]

# DESCRIPTION

Runs the program and records its waits, with the stacks of those who waited and of those who kept
them waiting. By default it also records the heap, and the calls of functions that were built with
*-finstrument-functions*. Options go before the program: whatever follows its name is its own.

Threads, forks and execs are followed. When the program has ended, weft waits for the processes that
it left behind, such as a daemon.

Signals sent to *weft record* are passed on, once; SIGKILL and SIGSTOP cannot be. After the program
has ended, they go to each process that it left behind, but not to those processes' children. So
SIGHUP still reloads a daemon. Ctrl-C, SIGINT, SIGTERM, SIGQUIT and a hang-up of the terminal then
end the recording instead, and leave the processes running.

If threads deadlock, weft prints the cycle on standard error after about two seconds, and the
program goes on hanging until you end it. Trouble with the recording is also printed when it
happens, and the last line says what the trace lacks. The recording ends early, and the program runs
on, if the disk is nearly full, the output folder is removed or the relay has gone.

*weft*(1) says how _TIME_ and _SIZE_ are written.

# OPTIONS

## What is recorded

*--locks*=_MODE_
	*contended*, the default
		Every wait, and the count of failed try-locks. An uncontended lock leaves nothing in
		the trace.

	*all*
		Also acquisitions, hold times and lock orders. They are counted in the process, so
		the trace does not grow with them.

	*off*
		Nothing.

*--heap*=_MODE_
	*auto*, the default
		A process's first 200,000 allocations, and samples from then on.

	*sample*[:_SIZE_]
		One allocation for every _SIZE_ bytes, on average. The default is 512 KiB, and the
		most 1 TiB.

	*exact*
		Every allocation and free.

	*off*
		Nothing.

*--calls*=_MODE_
	Counts are exact in every mode. A program that has no instrumented code records nothing.

	*profile*, the default
		Elapsed time, from the clock in each hook, so sleeping and waiting count. The trace
		grows with the call paths in use and with the time.

	*tick*
		CPU time, sampled at the kernel's tick, or at the rate of *--cpu* if that is given.
		The hooks read no clock.

	*trace*
		As *profile*, and when each call began and ended, at about 5 bytes a call. *weft
		replay* and the Perfetto export need this.

	*off*
		Nothing.

*--depth*=_N_
	Record calls only down to this depth. Deeper ones count as part of their callers. It
	cannot go with *--calls=off*.

*--min-duration*=_TIME_
	With *--calls=trace*: leave out shorter calls. They count as part of their callers.

*--cpu*[=_HZ_]
	Sample each thread's stack _HZ_ times in a second of its CPU time: 250 by default, and at
	most 10,000. A rate above that of the kernel's tick is lowered to it. This needs no root and
	no perf permission.

## Where it goes

*-o*, *--output*=_DIR_
	Write the trace to this folder, readable by its owner alone. The default is _weft.trace_.
	The trace that was there becomes _DIR.old_, and the one before that is removed. A flight
	recorder leaves the earlier snapshots of crashes and deadlocks in _DIR_. For root, _DIR_ must
	belong to root, and be closed to other writers.

*--flight-recorder*[=_SIZE_]
	Keep the recent past in memory, and write a snapshot of it only on a crash, on a deadlock or
	for *weft-snapshot*(1). It takes _SIZE_ of _/dev/shm_ for each CPU: 8 MiB by default, at
	least 2 MiB, and rounded up to a power of two.

*--snapshot-on-wait*=_TIME_
	With *--flight-recorder*: also write a snapshot when a wait for a lock passes this time.
	Waits for one lock that overlap share a snapshot. It cannot go with *--locks=off*.

*--rotate-size*=_SIZE_, *--rotate-time*=_TIME_
	Begin a new chunk of the trace at this size, or this often, whichever comes first. The least
	are 64 KiB and 100 ms, or 1 s with *-p*. A flight recorder has no chunks.

*--max-size*=_SIZE_
	Remove the oldest chunks or snapshots to stay within this size. It has to be at least 128
	KiB, and to hold two chunks, which are an eighth of it by default. A flight recorder needs
	a little over 2 MiB for each CPU, and its _SIZE_ is lowered until a snapshot fits.

*--url*=net://_HOST_
	Stream the trace to *lttng-relayd*(8). It takes the addresses of *lttng-create*(1), and
	net:// may be left out.

*--session*=_NAME_
	Feed an LTTng session that you have set up.

Neither of the last two goes with any other option of this group.

## Running processes

*-p*, *--pid*=_PID_,...
	Record running processes that were started with the drop-in of *weft-wrappers*(7), and all
	their descendants. Commas or spaces separate the ids, and the option may be repeated. The
	recording ends on Ctrl-C, or with the last of the named processes.

	It cannot go with *--cpu*, *--depth*, *--min-duration*, a sample size, *--snapshot-on-wait*
	or *--session*.

*--duration*=_TIME_
	With *-p*: end the recording after this time.

# EXIT STATUS

The program's. If a signal killed the program, weft dies of the same signal. With *-p* it is 0. If
the recording never began, it is:

*2*
	Wrong usage.

*125*
	weft could not record: a static or setuid program, an unwritable folder, a full disk,
	too low a *ulimit*, no *lttng-sessiond*.

*126*
	The program cannot be executed.

*127*
	The program was not found.

# ENVIRONMENT

*LTTNG_HOME*, *HOME*
	The first that is set holds the sockets of the user's session daemon. It has to be writable,
	and at most 77 bytes long. Root's daemon ignores them.

*LTTNG_SESSIOND_PATH*
	The session daemon to start if none runs. The default is *lttng-sessiond* in *PATH*.

*WEFT_CACHE*
	See *weft*(1).

The program's environment gains:

*LD_PRELOAD*
	weft's library comes first. If its path has a space, its folder is put first in
	*LD_LIBRARY_PATH* instead of being spelled out here.

*WEFT_RECORDING*
	Tells the library what to record and how to reach the collector. Its form is weft's own. A
	program that is started without these two is not traced.

*ASAN_OPTIONS*
	An entry that lets AddressSanitizer start after another library.

# FILES

_DIR/.weft-recording_
	Marks a trace as weft's. weft removes or renames only a folder that holds this and nothing
	but the trace. Anything else in the way is an error, as is a trace at a mount point, which
	cannot be renamed.

_DIR/archives/_
	The finished chunks.

_DIR/snapshots/TIME-REASON-NUMBER_
	A flight recorder's snapshot.

# EXAMPLES

Record every allocation, and where the CPU time goes:

```
weft record --heap=exact --cpu -- ./parser big.json
```

Record a whole build, to a folder of its own:

```
weft record -o build.trace -- make -j8
```

Look at a running service for ten seconds:

```
weft record -p "$(pidof server)" --duration=10s
```

Catch a rare stall:

```
weft record --flight-recorder --snapshot-on-wait=500ms -- ./server
```

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-top*(1), *weft-wrappers*(7), *lttng-sessiond*(8)

In weft's _docs_ folder: _record.md_, _production.md_ and _hosts.md_.
