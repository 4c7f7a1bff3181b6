weft-record(1)

# NAME

weft-record - run a program and record a trace of it

# SYNOPSIS

*weft record* [_OPTION_...] [*--*] _PROGRAM_ [_ARG_...]++
*weft record* [_OPTION_...] *-p* _PID_,... [*--duration*=_TIME_]

# DESCRIPTION

Runs the program and records its waits, with the stacks of the waiting threads and of the threads
that kept them waiting. By default it also records the heap, and the calls of functions that were
built with *-finstrument-functions*. Options go before the program: everything after its name is
passed to it.

Threads, forks and execs are followed. When the program has ended, weft waits for the processes that
it left behind, such as a daemon.

*weft record* forwards each signal that it receives to the program once, except SIGKILL and SIGSTOP.
After the program has ended, signals go to each process that it left behind, but not to their
children, so SIGHUP still reloads a daemon. At that stage Ctrl-C, SIGINT, SIGTERM, SIGQUIT and a
hang-up of the terminal end the recording instead, and leave the processes running.

If threads deadlock, weft prints the cycle on standard error after about two seconds, and the
program stays hung until you end it. weft also prints any problem with the recording when it
happens. If the disk is nearly full or the output folder is removed, the recording ends early and
the program keeps running. If the relay dies, the recording resumes when it is back. If a trace with
no limit on its size grows by 32 MiB within 32 s, weft says how fast, why, and what would help.

*weft*(1) says how _TIME_ and _SIZE_ are written.

# OPTIONS

## What is recorded

*--locks*=_MODE_
	*contended*, the default
		Record every wait, and count failed try-locks. An uncontended lock leaves nothing in
		the trace.

	*all*
		Also record acquisitions, hold times and lock orders. They are summed inside the
		process, so the trace does not grow with their number.

	*off*
		Do not record locks.

*--waits*=_MODE_
	*on*, the default
		Account for all of each thread's time: futexes, I/O, sleeps and other blocks, and time
		spent waiting for a CPU.

	*off*
		Record only the waits of pthreads.

*--min-wait*=_TIME_
	Keep only sums, by thread and stack, of the waits that are shorter than _TIME_, which is at
	most 1 s. 100us suits a heavily contended program. Totals, counts and blame stay the same,
	and longer waits keep their events. A timeline lacks the short waits and holds.

	This applies to locks, conditions, semaphores, barriers and futexes. It does not apply to
	those that are shared between processes, nor to joins, once flags and file locks. It cannot
	be used with *--locks=off*.

*--heap*=_MODE_
	*auto*, the default
		Record each process's first 200,000 allocations, and sample from then on.

	*sample*[:_SIZE_]
		Record one allocation for every _SIZE_ bytes, on average. The default is 512 KiB,
		and the maximum is 1 TiB.

	*exact*
		Record every allocation and free.

	*off*
		Do not record the heap.

*--alloc-fn*=_FUNCTION_:_SIZE_
	Record the blocks that this function of a pool returns, by patching it in memory. May be
	repeated. _FUNCTION_ is written as for *--trace*. _SIZE_ is an argument from *arg1* to *arg6*,
	a product such as *arg2\*arg3*, or a fixed size under 2 MiB. Only integers and pointers count
	as arguments, and a method's first is _this_. Allocations inside the function are not recorded.

	The standard functions of an allocator inside the executable are patched without this option.
	Both work only on x86-64.

*--free-fn*=_FUNCTION_:_BLOCK_
	The function that frees those blocks. _BLOCK_ is an argument from *arg1* to *arg6*. May be
	repeated. Give a function that reallocates to both options.

*--memory*=_MODE_
	*on*, the default
		Record each process's resident size, whose its pages are, and the calls that map
		memory.

	*off*
		Do not record those.

*--calls*=_MODE_
	Counts are exact in every mode. A program that has no instrumented code records nothing.

	*profile*, the default
		Measure elapsed time, including sleeping and waiting, by reading the clock at each
		entry and exit. The trace grows with the number of call paths in use and with the
		length of the run. A function that proves too small to time is counted only; see
		*--time-all*.

	*tick*
		Sample CPU time at the kernel's tick, or at the rate of *--cpu* if that is given.
		This is cheaper, because calls do not read the clock.

	*trace*
		As *profile*, and also record when each call began and ended, in about 5 bytes a
		call. *weft replay* and the Perfetto export need this to show calls.

	*off*
		Do not record calls.

*--trace*=_PATTERN_
	Record the calls of these functions with no rebuild, by patching them in memory. May be
	repeated. The default of *--calls* is then *trace*. This works only on x86-64.

	_PATTERN_ is a demangled name, with the wildcards \* and ?. Without wildcards it may leave out
	scopes and template arguments, or be the linker's name. It applies to every executable and
	library of the recording, also to those that are loaded later. _PATTERN_@_FILE_ applies only
	to files of that name, as in *'\*@libsqlite3'*. A wildcard without a file leaves out the C and
	C++ runtime libraries.

	*weft report patches* lists the functions that could not be patched, and the places where
	they were inlined. A pattern that has matched nothing by the end is an error.

*--no-trace*=_PATTERN_
	Leave these functions out of *--trace*. May be repeated.

*--include*=_NAME_
	Record only the calls of this function, and those inside it. May be repeated. A _NAME_ that
	has matched nothing by the end is an error. *--depth* then counts from this function,
	in levels of the report's tree. That tree folds recursion, so recursive calls may be
	recorded beyond the limit.

*--exclude*=_NAME_
	Record this function, and what it calls, as part of its callers. May be repeated.

	For both options, _NAME_ is as in *weft-report*(1). It applies to instrumented and traced
	functions in every executable and library of the recording, also in those that are loaded
	later. They work only on x86-64.

*--time-all*
	With *--calls=profile*: time every call. Otherwise a function that has proved tiny in some
	16,000 calls is counted only, and its time goes to its caller. *--calls=trace* always times
	every call.

*--depth*=_N_
	Record calls only down to this depth. Deeper ones count as part of their callers. This
	cannot be used with *--calls=off*.

*--min-duration*=_TIME_
	With *--calls=trace*: leave out shorter calls. They count as part of their callers.

*--cpu*[=_HZ_]
	Sample each thread's stack _HZ_ times per second of its CPU time: 250 by default, and at
	most 10,000. A rate above that of the kernel's tick is lowered to it. This needs no root and
	no perf permission.

	Samples are taken without this option too, except with the drop-in and on a kernel where
	they could make a call fail with EINTR: Linux before 5.10, or before 5.16 on aarch64.

*--no-cpu*
	Take no CPU samples.

*--events*=_PATTERN_,...
	Also record these LTTng events of the program and its descendants, such as 'shop:\*'. A
	provider's name stands for all of its events. May be repeated. *--span* pairs them when the
	trace is read; see *weft-report*(1). The program never waits for room in their buffers, and
	the reports count what LTTng had to discard. They take half of a flight recorder, which then
	needs at least 4 MiB, and *--rotate-time* must be at least 1 s.

## Where it goes

*-o*, *--output*=_DIR_
	Write the trace to this folder, readable by its owner alone. The default is _weft.trace_.
	The trace that was there becomes _DIR.old_, and the one before that is removed. A flight
	recorder leaves the earlier snapshots of crashes and deadlocks in _DIR_. For root, _DIR_
	must belong to root, and be closed to other writers.

*--flight-recorder*[=_SIZE_]
	Keep recent events in memory, and write a snapshot of them only on a crash, on a deadlock or
	for *weft-snapshot*(1). This takes _SIZE_ of _/dev/shm_ for each CPU: 8 MiB by default, at
	least 2 MiB, and rounded up to a power of two.

*--snapshot-on-wait*=_TIME_
	With *--flight-recorder*: also write a snapshot when a wait for a lock passes this time.
	Waits for one lock that overlap share a snapshot. This cannot be used with *--locks=off*.

*--snapshot-on-call*=_FUNCTION_:_TIME_
	With *--flight-recorder*: trace the function as *--trace* does, and write a snapshot when a
	call that took longer than this returns, or is a second overdue. May be repeated.

*--on-snapshot*=_COMMAND_
	With *--flight-recorder*: run this shell command for each finished snapshot, with the
	snapshot's folder as its last argument. Its output goes to standard error. Up to 16 run at
	once, and at the end weft waits up to 10 s for them. *--max-size* may remove the folder later.

*--rotate-size*=_SIZE_, *--rotate-time*=_TIME_
	Begin a new chunk of the trace at this size, or this often, whichever comes first. The
	minimums are 64 KiB and 100 ms, or 1 s for the drop-in. A flight recorder has no chunks.

*--max-size*=_SIZE_
	Remove the oldest chunks, or the oldest snapshots before a new one is written, to stay
	within this size. It must be at least 128 KiB and large enough for two chunks. By default, a
	chunk is an eighth of it. A flight recorder needs a little over 2 MiB for each CPU, and its
	_SIZE_ is lowered until a snapshot fits.

*--label*=_KEY_=_VALUE_
	Label the recording, as in *service=shop*, so that the reading commands can choose it. May
	be repeated. Labels are kept in the name of the LTTng session, and take at most 200 bytes in
	all. With *--session*, put them in its name yourself: *mine,service=shop*.

*--url*=net://_HOST_
	Stream the trace to *lttng-relayd*(8). It takes the addresses of *lttng-create*(1), and
	net:// may be left out. With *--max-size*, the relay writes over the oldest events. With
	*--flight-recorder*, each snapshot is written to _DIR_ and also sent, until the relay has
	*--max-size* of them. Otherwise there is no _DIR_. It cannot be used with *--rotate-size* or
	*--rotate-time*.

*--session*=_NAME_
	Write to an LTTng session that you have set up.

*--session* cannot be used with any other option of this group.

## Running processes

*-p*, *--pid*=_PID_,...
	Record running processes and all their descendants. Commas or spaces separate the ids, and
	the option may be repeated. The recording ends on Ctrl-C, or when all the named processes
	have ended. They go on running, and can be recorded again.

	weft attaches with *ptrace*(2), and borrows one thread for a moment to load its library. This
	works on x86-64, for programs that are dynamically linked with glibc. If no thread can be
	borrowed safely, weft says so and records only what it can see from outside. A stopped
	process stays stopped.

	A process that was started with the drop-in of *weft-wrappers*(7) needs no attaching. It
	cannot be recorded together with one that does, or with *--cpu*, *--depth*,
	*--include*, *--exclude*, *--min-duration*, *--min-wait*, a sample size,
	*--snapshot-on-wait* or *--session*.

*--duration*=_TIME_
	With *-p*: end the recording after this time.

## Messages

*-q*, *--quiet*
	Print only warnings and errors.

# EXIT STATUS

weft exits with the program's status. If a signal killed the program, weft dies of the same signal.
With *-p* the status is 0. If the recording never began, it is:

*2*
	Wrong usage.

*125*
	weft could not record. For example, the program is static or setuid, the process may not be
	traced, the folder is not
	writable, the disk is full, a *ulimit* is too low, or *lttng-sessiond* or the relay is
	missing. It is also 125 if the program succeeded, but a function to patch was not found.

*126*
	The program cannot be executed.

*127*
	The program was not found.

# ENVIRONMENT

*LTTNG_HOME*, *HOME*
	The first that is set names the folder for the sockets of the user's session daemon. It has
	to be writable, and at most 77 bytes long. Root's daemon ignores them.

*LTTNG_SESSIOND_PATH*
	The session daemon to start if none runs. The default is *lttng-sessiond* in *PATH*.

*ROS_VERSION*
	If it is 2, as after ROS 2's setup script, the default of *--events* is the three events that
	time and name ROS 2's callbacks. That does not apply with *--session*, or where *--events*
	would be refused.

*WEFT_CACHE*
	See *weft*(1).

The program's environment gains:

*LD_PRELOAD*
	weft's library comes first. If its path has a space, its folder is put first in
	*LD_LIBRARY_PATH* instead of being spelled out here.

*WEFT_RECORDING*
	Tells the library what to record and how to reach the collector. Its format is internal. A
	program that is started without this variable and *LD_PRELOAD* is not traced.

*ASAN_OPTIONS*
	An entry that lets AddressSanitizer start after another library.

A process that weft has attached to gains none of these. The programs that it starts get
*LD_PRELOAD* and this variable, and the library removes both before they run:

*WEFT_ATTACHED*
	Takes the place of *WEFT_RECORDING*.

# FILES

_DIR/.weft-recording_
	Marks a trace as weft's. weft removes or renames a folder only if it has this file and
	contains nothing but the trace. It is an error if anything else is in the way, or if the old
	trace is a mount point, which cannot be renamed.

_DIR/archives/_
	The finished chunks.

_DIR/snapshots/TIME-REASON-NUMBER_
	A flight recorder's snapshot.

_/tmp/perf-PID.map_
	The names of a process's generated code, which weft copies into the trace. Python 3.12 writes
	it with *-X perf*, Node.js with *--perf-basic-prof*, and the JVM with *-XX:+DumpPerfMapAtExit*.
	It is read from the process's own _/tmp_, and must belong to the process's user or to root.

# EXAMPLES

Record every allocation:

```
weft record --heap=exact -- ./parser big.json
```

Record a whole build, to a folder of its own:

```
weft record -o build.trace -- make -j8
```

Look at a running service for ten seconds:

```
weft record -p "$(pidof server)" --duration=10s
```

Time a server's handlers, with no rebuild:

```
weft record --trace='handle_*' -- ./server
```

Catch a rare stall:

```
weft record --flight-recorder --snapshot-on-wait=500ms -- ./server
```

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-top*(1), *weft-wrappers*(7), *lttng-sessiond*(8)

In weft's _docs_ folder: _record.md_ and _limits.md_.
