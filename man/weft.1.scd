weft(1)

# NAME

weft - trace a program's locks, heap and calls, and report on them

# SYNOPSIS

*weft* _COMMAND_ [_OPTION_...]++
*weft help* [_COMMAND_]++
*weft --version*

# DESCRIPTION

weft is a profiler for C and C++ programs. It shows who waited for a lock and who held it, who
allocated memory, and where the time went, by function and source line. The program needs no change
and no rebuild. Names and lines come from its debug information (*-g*). The trace is ordinary CTF,
written by LTTng.

There are two ways to record. *weft record* runs a program and sets everything up. The drop-in,
described in *weft-wrappers*(7), replaces LTTng-UST's helper libraries in a session of your own.

Results go to standard output, and weft's own messages to standard error. On a terminal, weft fits
its output to the width, uses colour, and shows its progress through a long trace.

# COMMANDS

*weft-record*(1)
	Run a program and record a trace of it.

*weft-report*(1)
	Show who waited, who allocated and where the time went.

*weft-annotate*(1)
	Print a source file with the cost of each line.

*weft-replay*(1)
	Print each thread's calls, waits and allocations.

*weft-diff*(1)
	Show what got better or worse between two traces.

*weft-check*(1)
	Check a trace against limits, as in CI.

*weft-export*(1)
	Write a trace for Perfetto, pprof or a flame graph.

*weft-top*(1)
	Watch a program's locks, heap and functions as it runs.

*weft-snapshot*(1)
	Make a flight recorder write its recent events to disk.

*weft-archive*(1)
	Pack a trace with the binaries that it needs.

*weft-env*(1)
	Print the shell line that selects weft's drop-in.

# OPTIONS

*-h*, *--help*
	List the commands. After a command, list its options, as *weft help* _COMMAND_ does.

*-V*, *--version*
	Print the version.

# VALUES

A value follows its option after *=* or as the next word. An optional value needs the *=*.
Unless an option may be repeated, giving it two different values is an error.

In every output, *~* before a figure marks an estimate.

_TIME_
	A number and one of *ns*, *us*, *ms*, *s*, *min* (or *m*) and *h*, such as *1.5s*. Without a
	unit it is in seconds.

_SIZE_
	A number of bytes, or a number and one of *k*, *M*, *G* and *T*, such as *512k*. Case does
	not matter, *B* or *iB* may follow, and all are powers of 1,024.

# METRICS

A metric assigns a cost to each stack. These costs add up to the total that *weft report* shows.

*lock-wait*
	Nanoseconds waited for locks, by the waiter's stack.

*lock-blame*
	The same time, by the holder's stack. Time without a holder goes to the one-frame
	stacks [wake-up], [weft] and [unknown].

*other-wait*, *other-blame*
	Nanoseconds waited for conditions, semaphores, barriers, joins and the like, by the waiter's
	stack and by the stack that ended the wait.

*alloc-count*, *alloc-bytes*
	The number of allocations, and the bytes that they requested. These and the next two are
	estimates if the heap was sampled. Use *weft record --heap=exact* for exact values.

*peak-bytes*, *live-bytes*
	The bytes that were live at the heap's peak, and at exit.

*mapped-bytes*
	The bytes that the program's own calls of *mmap*(2), *mremap*(2) and *brk*(2) had mapped when
	that was highest, whether they were touched or not. The allocator's calls do not count.

*critical-time*
	Elapsed time on the critical path of the main thread, of *--thread* or of *--under*.

*call-time*, *call-count*
	Nanoseconds in functions that were instrumented or patched, and the number of
	calls.

*cpu*
	Nanoseconds of CPU time, estimated from the samples of *weft record --cpu*.

*wall-time*, *blocked-time*, *runnable-time*
	Nanoseconds of the threads' lives: all of them, those off the CPU (idle ones included), and
	those spent waiting for a CPU. Unless the thread was running, the innermost frame says what
	it was doing, as in [pipe], [runnable] or [unexplained].

*weft diff* and *weft check* have two more:

*lock-wait-count*
	The number of waits for locks. Taking a free lock does not count.

*other-wait-count*
	The number of waits for condition variables, semaphores, barriers and joins.

*typical-hold-time*
	For each place that takes a pthread lock, its median hold times its number of holds. A busy
	machine hardly moves this, and nor does a rare long hold. It needs *--locks=all*.

# EXIT STATUS

0 for success, 1 for an error, and 2 for wrong usage. *weft record*, *weft top* and *weft check*
have statuses of their own.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	Servers to ask for the binaries and debug files that are not on this machine. weft sends
	their build ids, and checks the id of each file that it receives. Reading a trace uses the
	network only if this is set and libdebuginfod (Debian's libdebuginfod1) is installed. That
	library's other settings apply, such as *DEBUGINFOD_TIMEOUT*, *DEBUGINFOD_CACHE_PATH* and
	*DEBUGINFOD_PROGRESS*.

*NO_COLOR*
	If not empty, there is no colour.

*TERM*
	If *dumb*, there is no colour or pager, and *weft top* prints plain text.

*TMPDIR*
	The folder for temporary files: the threads' times while a trace is read, unpacked archives,
	repaired copies of damaged traces, traces that root reads as another user, and the files of
	*weft top*. The default is _/tmp_.

*WEFT_CACHE*
	The folder of weft's cache, which has the subfolders _binaries_ and _reading_. An empty
	value turns the cache off. The default is _weft_ in *XDG_CACHE_HOME*, or else
	_~/.cache/weft_.

*WEFT_PAGER*
	The shell command that shows *weft report* on a terminal. The default is *PAGER*, or else
	*less*, with *LESS* set to *FRX* unless it is set. An empty value or *cat*
	turns the pager off.

*WEFT_USER*
	When root reads a trace of another user's processes, it does so as that user. This variable
	names another user or id to read as, such as *root* for a trace that is trusted. See
	_record.md_ in weft's _docs_ folder.

*weft-record*(1) has the variables that choose LTTng's daemon.

# FILES

_weft.trace_, _weft.trace.old_
	In the current folder: the last recording, and the one before it.

_~/.cache/weft/binaries_
	Copies of recorded programs and libraries, so that a trace keeps its function names after a
	rebuild. Root keeps other users' binaries in _users_, beside this folder. You can delete
	both at any time.

_~/.cache/weft/reading_
	The text of recent reports, and decompressed debug information, so that the next report is
	quick. It keeps the latest 128 files, up to 512 MiB. You can delete it at any time.

_/usr/lib/debug_
	Searched for separate debug files.

_@pkglibdir@_
	The libraries that are loaded into a traced program.

_@pkglibexecdir@/weft-collector_
	The process that *weft record* starts to pass the program's records on to LTTng.

# EXAMPLES

Find the lock that is waited for most, and its holder:

```
weft record -- ./server --port 8080
weft report
```

See whether a change helped:

```
make && weft record -- ./server --port 8080
weft diff
```

# SEE ALSO

*weft-wrappers*(7), *weft-events*(7), *lttng*(1), *babeltrace2*(1)

weft's _docs_ folder explains the output, the methods and the limits. Start with _tutorial.md_.
