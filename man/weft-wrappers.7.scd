weft-wrappers(7)

# NAME

weft-wrappers - drop-in replacements for LTTng-UST's pthread, libc and function helpers

# SYNOPSIS

*LD_PRELOAD=liblttng-ust-pthread-wrapper.so* _PROGRAM_++
*LD_PRELOAD=liblttng-ust-libc-wrapper.so* _PROGRAM_++
*LD_PRELOAD=liblttng-ust-cyg-profile.so* _PROGRAM_++
*LD_PRELOAD=liblttng-ust-cyg-profile-fast.so* _PROGRAM_

# DESCRIPTION

These four libraries are called the drop-in. They have the file names, sonames and events of
LTTng-UST's helpers; weft calls those events classic. They add the events of the *weft* provider,
which have stacks and holders, and cost far less. *weft-events*(7) lists both kinds.

A distribution's liblttng-ust owns those file names, so weft's are in a folder of their own. Preload
them by their full paths, or put the folder first in *LD_LIBRARY_PATH*, as *weft-env*(1) does. Any
subset works, in any order. Another allocator must come after them.

An LTTng session decides what is recorded, and may start or stop while the program runs. *weft
record -p* and *weft top -p* make such a session for you.

LTTng's fork, fd and dl helpers may be loaded as well, though the first two are not needed. Its
pthread, libc and function helpers should not be: their events would be recorded twice, and weft
warns of it.

# LIBRARIES

*liblttng-ust-pthread-wrapper.so*
	Wraps pthread mutexes, rwlocks, spinlocks, conditions, barriers and joins, POSIX semaphores,
	C11's mutexes, conditions and joins, once flags, the guards of C++'s static variables,
	flockfile, flock, lockf, the locks of fcntl, and libc's blocking calls. It emits
	*lttng_ust_pthread:\**, and weft's events for every kind of wait.

*liblttng-ust-libc-wrapper.so*
	Wraps malloc, calloc, realloc, reallocarray, memalign, posix_memalign, aligned_alloc,
	valloc, pvalloc, free, free_sized and free_aligned_sized, and C++'s new and delete. It emits
	*lttng_ust_libc:\**, and weft's events for the heap.

*liblttng-ust-cyg-profile.so*
	Defines the hooks that code built with *-finstrument-functions* calls. It emits
	*lttng_ust_cyg_profile:\**, and weft's events for calls.

*liblttng-ust-cyg-profile-fast.so*
	The same, with *lttng_ust_cyg_profile_fast:\**. If both libraries are loaded, both emit
	their classic events, but weft's own events count each call once.

Each also wraps fork, exec, close, sigaction and related calls, so that liblttng-ust and the program
do not disturb each other. Each defines *\_\_gmon_start\_\_* and *\_\_cxa_finalize* as well, to
detect libraries whose calls bypass the wrappers. The report names those libraries; see _limits.md_.

# MODES

Enabling *weft:\** records what *weft record* does by default. The report needs all of those events,
except the ones that choose modes.

Each mode of *weft-record*(1) has an event of its own. If several events in one of the lists below
are enabled, in one session or in several, the first wins. To choose a later mode, exclude the
events before it.

*Locks*
	*weft:locks_contended*, *weft:locks_all*. Without *weft:lock_wait*, locks are not recorded.

*All waits*
	*weft:waits_on*, with *liblttng-ust-pthread-wrapper.so*. Without it, only the waits of
	pthreads are recorded.

*The heap*
	*weft:heap_auto*, *weft:heap_sample*, *weft:heap_exact*. With none, the heap is not
	recorded. Samples are always 512 KiB apart, on average.

*Calls*
	*weft:calls_profile*, *weft:calls_tick*, *weft:calls_trace*. With none, calls are not
	recorded. In the first mode, tiny functions are counted only, unless *weft:call_untimed* is
	disabled.

The drop-in takes no CPU samples.

The session daemon of LTTng 2.13.9 crashes on *lttng list* _SESSION_ if a rule has exclusions. *weft
record -p* chooses the modes without them.

# ENVIRONMENT

The libraries have no variable of their own. These belong to the dynamic linker and to liblttng-ust,
all of whose variables in *lttng-ust*(3) apply.

*LD_PRELOAD*
	Loads the libraries. When a program installs a seccomp filter, they take every
	liblttng-ust helper out of it, since liblttng-ust might get the next program killed.

*LD_LIBRARY_PATH*
	Decides whether a bare name in *LD_PRELOAD* is weft's library or LTTng's.

*LTTNG_HOME*, *HOME*
	The first that is set when the process starts locates its user's session daemon. The process
	also registers with root's daemon.

*LTTNG_UST_ALLOW_BLOCKING*
	If set, a channel that has a blocking timeout makes writers wait for room instead of
	discarding events.

*LTTNG_UST_REGISTER_TIMEOUT*
	How many milliseconds a process waits for the session daemon before main: 3,000 by default.

*LTTNG_UST_DEBUG*
	If set, liblttng-ust says what it does on standard error.

*WEFT_RECORDING* belongs to *weft-record*(1), and *WEFT_CACHE* to *weft*(1).

# FILES

_@pkglibdir@_
	The four libraries, and _libweft-dropin.so_, which they share and load by themselves.

# EXAMPLES

Record locks in a session of your own:

```
eval "$(weft env)"
lttng create demo --output=demo.trace
lttng enable-event -u 'weft:*'
lttng start
LD_PRELOAD=liblttng-ust-pthread-wrapper.so ./server
lttng destroy
weft report -i demo.trace
```

Record every allocation, as *--heap=exact* does:

```
lttng enable-event -u 'weft:*' -x weft:heap_auto,weft:heap_sample
```

Record the classic mutex events, with all that *weft report* can use:

```
lttng enable-event -u 'lttng_ust_pthread:*,lttng_ust_statedump:*'
lttng add-context -u -t vpid -t vtid -t ip
```

# SEE ALSO

*weft*(1), *weft-env*(1), *weft-events*(7), *lttng-ust*(3), *lttng-enable-event*(1)

In weft's _docs_ folder: _drop-in.md_, for the differences from LTTng's helpers and the limits.
