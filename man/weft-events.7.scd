weft-events(7)

# NAME

weft-events - the LTTng events that weft emits, and their fields

# DESCRIPTION

*weft record* emits the events of the *weft* provider. The drop-in of *weft-wrappers*(7) emits
those, and the classic events of LTTng-UST's helpers.

This is format 1. Later formats only add events, fields and enumeration values, so a reader should
find fields by name and skip what it does not know.

These terms are used below:

- An _image_ is a process from its start or an exec until its end or the next exec.
- A _module_ is an executable or a library.
- The _drain_ turns a process's records into events. It runs in the collector of *weft record*, or
  on a background thread of the drop-in.
- A _site_ is the id of the stack of a call that took or initialized a lock. It usually has one
  frame.

Each field is followed by its type. u8 to u64 and s32 are unsigned and signed integers of that many
bits, and [] is an array. LTTng puts a length before each array whose size varies. Times are in
nanoseconds.

# COMMON FIELDS

Most events of the *weft* provider are written by the drain, some time after they happened. Their
CTF timestamps and contexts describe the drain. Only the following fields, which begin every event,
describe the program.

*weft:\**
	_time_ (u64)
		When it happened, on the monotonic clock. CTF's timestamps use the same clock, plus
		an offset.

	_pid_, _tid_ (s32)
		The ids as the process sees them. _tid_ is 0 if the event concerns the whole
		process.

	_image_ (u64)
		Identifies the process image on its host. An exec keeps the pid and starts a new
		image.

	_sequence_ (u32)
		Counts an image's events from 1, skipping 0 when it wraps. A gap means that events
		were lost. It is 0 in an event that its thread emitted directly, and in a mode's
		event, which a session may disable.

A lock, or anything else that is waited for, is six fields with a common prefix. Below, they are
written as one, of the type "lock".

*A lock*
	_PREFIX_ (u64)
		The address; for a join, the pthread_t.

	_PREFIX_kind_ (enum)
		0 mutex, 1 rwlock, 2 spinlock, 3 semaphore, 4 condition, 5 barrier, 6 join. Only these
		occur in the *weft:lock_\** events.

		The *weft:sync_\** events have 7 futex lock, 8 once, 9 file lock, 10 stream lock, 11 event
		(a futex that is known to be no lock) and 12 futex (one that may be either).

		Blocks have 13 internal lock, 14 file, 15 fsync, 16 pipe, 17 socket, 18 device, 19 poll,
		20 sleep, 21 child, 22 signal, 23 ipc, 24 page fault, 25 stopped and 26 system call.

	_PREFIX_flags_ (u8)
		A sum of these bits: 1 as a reader, 2 shared between processes, 4 a wait with a
		deadline, 8 taken by a try or with a deadline, 16 a broadcast, 32 its holder has
		exited, 64 its holder may be a thread that was left behind when this process was
		forked, 128 the waiter holds another lock.

	_PREFIX_module_ (u32)
		The module that it lies in.

	_PREFIX_birth_ (u32)
		The id of the stack that initialized it, cut to its innermost frames.

	_PREFIX_life_ (u32)
		A generation number, which differs from that of any earlier lock at the address. For
		a shared lock, it is the same in every process. 0 if unknown.

# ORDER AND EPOCHS

*weft:epoch*
	An epoch begins. An epoch is a part of the trace that can be read on its own, because it
	repeats every definition that it uses. It opens with a checkpoint, which lists the locks
	that are held and waited for.

	_format_ (u32)
		The version of the format, which is 1.

	_number_ (u32)
		Counts the image's epochs.

	_resumed_ (u8)
		1 if no session was listening for part of the last epoch.

	_renewed_ (u8)
		1 if a session may just have joined. The last epoch's stacks then follow.

*weft:watermark*
	No later event of this image has a time before this _time_.

	_threads_ (u32)
		How many threads have recorded something so far.

	_unnumbered_ (u64)
		How many *weft:lock_wait* and *weft:lock_wait_end* events the image has emitted so
		far with a _sequence_ of 0. A trace that has fewer has lost some.

*weft:end*
	The image's last event.

	_reason_ (enum)
		0 exited, for any reason; 1 executed another program; 2 detached, as the recording
		ended first.

*weft:loss*
	Records were dropped since the last such event.

	_cause_ (enum)
		0 ring full, 1 signal handler, 2 thread table, 3 stack table, 4 module table, 5
		launch table, 6 during exec, 7 arena damaged, 8 tally table, 9 order table, 10
		sample table, 11 call table, 12 cpu sample, 13 process missed: the collector had no
		memory for it. 14 patch plan: a module was not patched, as the process could not ask
		the collector. 15 patched call: its return could not be seen.

	_count_ (u64)
		How many were dropped.

*weft:outage*
	The relay was out of reach until _time_. The collector emits this, with an _image_ of 0, and
	repeats it until the next outage.

	_began_ (u64)
		When the collector noticed the outage.

	_snapshots_ (u32)
		How many of a flight recorder's snapshots did not reach the relay.

*weft:bypass*
	weft has found that calls may bypass its wrappers. The event is emitted at that moment, when
	the finding changes, and in each epoch. For causes 1, 2, 3 and 8, a report reads the
	module's file to see whether any calls really do.

	_id_ (u32)
		Numbers the image's findings. An event replaces any earlier one with the same
		number.

	_cause_ (enum)
		1 earlier: the module defines the function and is searched before weft. 2 own: it is
		searched later, but callers are still bound to its definition. 3 next: weft forwards
		to its definition, which its own code may call directly. 4 scope: it finds libc
		before weft. 5 namespace: it imports dlmopen, or, with no function, was loaded by
		it. 6 direct: it imports a function that weft does not wrap. 7 unwrapped: the
		drop-in's library for the function is not loaded. 8 unexported: it may have an
		allocator that it does not export.

	_group_ (enum)
		0 malloc, 1 new, 2 locks, 3 hooks, 4 all.

	_module_ (u32)
		The executable or library, or 0 if it is not known.

	_function_ (string)
		One of the functions concerned, or empty.

	_cleared_ (u8)
		1 if it has turned out to hide nothing.

# DEFINITIONS

An id keeps its meaning for the life of its image. In the drop-in, a definition may follow its first
use.

*weft:process*
	_parent_ (s32)
		The parent's pid.

	_started_ (u64)
		When the image began.

	_way_ (enum)
		0 record, 1 drop-in.

	_executable_ (u32)
		A module's id.

	_command_ (string)
		The command line, cut at 1,023 bytes.

	_joined_ (u8)
		1 if no session took the image's events when it began.

*weft:thread*
	_name_ (string)
		The name of the thread with this _tid_.

*weft:module*
	An executable or a library.

	_id_ (u32)
		0 is no module.

	_start_, _end_ (u64)
		Where it is mapped.

	_bias_ (u64)
		Subtract this from an address to get the address in the file.

	_path_ (string)
		The file.

	_build_id_ (u8[])
		Empty if it has none.

*weft:stack*
	_id_ (u32)
		0 is no stack, and 1 a stack that was lost.

	_truncated_ (u8)
		1 if outer frames are missing.

	_addresses_ (u64[])
		Innermost first. Each lies inside its call instruction.

	_modules_ (u16[])
		The module of each address.

*weft:jit_symbol*
	A function of generated code, from the process's _/tmp/perf-PID.map_. It names addresses
	whose module is 0, and replaces the earlier functions that it overlaps. It precedes the
	stack or sample that uses it, unless the file got its line later.

	_start_, _size_ (u64)
		Where the code is.

	_name_ (string)
		As in the file, cut to 1,000 bytes.

*weft:launch*
	A process or program is started. If no image follows for it, it was not traced.

	_kind_ (enum)
		0 exec: _child_ is about to. 1 exec failed. 2 spawn. 3 untraced fork. 4 shell: one
		was started by system or popen, and its pid is unknown. 5 fork, in the drop-in.

	_child_ (s32)
		The process.

	_error_ (s32)
		Why an exec failed.

	_path_ (string)
		What is run.

# LOCKS

*weft:locks_contended*, *weft:locks_all*, *weft:locks_off*
	The mode, once in each epoch.

*weft:lock_wait*, *weft:sync_wait*
	A thread is about to block. The *weft:lock_\** events have the kinds up to 6. The
	*weft:sync_\** events have the other kinds, and all else that *--waits=off* leaves out.

	_lock_ (lock)
		What it waits for.

	_stack_ (u32)
		Where it waits.

	_holder_ (s32)
		The tid of the owner, or of the thread to be joined. 0 if unknown.

	_holder_site_ (u32)
		Where the owner took the lock. 0 if unknown.

*weft:lock_wait_end*, *weft:sync_wait_end*
	The wait has ended.

	_lock_ (lock)
		What it waited for.

	_stack_ (u32)
		Where it waited. For a condition wait, only this event has the whole stack.

	_since_ (u64)
		When the wait began.

	_status_ (s32)
		The call's error number, or 125 if it was cancelled.

*weft:lock_block*, *weft:sync_block*
	One thread's hand-offs, which are holds that ended while somebody waited, and its waits when
	they come in bursts. In *weft:sync_block*, a wait for a mutex is a retake: the condition
	wait that is about to end may have waited for that mutex. Its _since_ is the deadline, if
	that has passed.

	_size_ (u32)
		How many bytes of _words_ are used.

	_words_ (u64[])
		The packed entries.

*weft:min_wait*
	Each epoch has this if the recording has *--min-wait*. Most of the shorter waits and
	hand-offs, and the posts and signals, are then only in *weft:wait_sums*.

	_duration_ (u64)
		The limit.

*weft:wait_sums*
	A part of a batch of those sums.

	_part_ (u32), _last_ (u8)
		Its number within the batch, from 0, and 1 if it ends the batch.

	_size_ (u32), _words_ (u64[])
		As in *weft:lock_block*. An entry may go on in the next part.

*weft:stall*
	weft delayed the thread until _time_.

	_since_ (u64)
		When the delay began.

*weft:lock_waiting*, *weft:sync_waiting*
	Checkpoint: the thread is waiting. A mutex in *weft:sync_waiting* is the one that its
	condition wait must retake.

	_lock_ (lock), _stack_ (u32), _holder_ (s32), _holder_site_ (u32)
		As in *weft:lock_wait*.

	_since_ (u64)
		When the wait began.

*weft:lock_held*, *weft:sync_held*
	Checkpoint: the thread holds a lock. It also follows the end of a thread for each lock that
	it left locked, and the end of a process for each such shared, robust or file lock.

	_lock_ (lock)
		The lock that it holds.

	_site_ (u32)
		Where it was taken, if that place has an id. If _site_address_ is also set, this
		stack is that call and any known callers.

	_site_address_ (u64), _site_module_ (u32)
		Where it was taken, if that place has no id.

	_since_ (u64)
		When it was taken. 0 if unknown.

*weft:file_lock*
	Names a file lock before a thread waits for it, once in each epoch.

	_life_ (u32)
		The lock's _life_.

	_first_byte_ (u64), _path_ (string)
		Where it is. A long path begins with three dots.

*weft:lock_tally*
	Counts since the last such event, at most every 250 ms.

	_lock_ (lock), _site_ (u32)
		The lock and site that are counted. Address 0 stands for many locks that are counted
		together.

	_failed_tries_, _acquisitions_ (u64)
		Try-locks that found it taken, and calls that took it.

	_held_, _longest_ (u64)
		The time of all the holds, and of the longest.

	_durations_ (u64[]), _counts_ (u32[])
		A histogram. Each count is the number of holds that lasted about the matching
		duration.

*weft:lock_order*
	A thread has taken one lock while holding another, since the last such event. _tid_ is 0 if
	several threads have used this order. The flags and the gates apply to every use so far.

	_held_ (lock), _held_site_ (u32)
		The first lock, and where it was taken.

	_taken_ (lock), _stack_ (u32)
		The second, and where it was taken.

	_gates_ (u64[]), _gate_modules_ (u32[])
		The addresses and modules of up to three other locks that were held at the time.
		Unused entries are 0.

# THE HEAP

*weft:heap_auto*, *weft:heap_sample*, *weft:heap_exact*
	The mode, once in each epoch.

	_interval_ (u64)
		The mean bytes between samples, or 0 as long as every allocation has been recorded.

	_resumed_ (u8)
		1 if the mode has changed or been off, so that frees may be missing.

*weft:heap_block*
	One thread's allocations and frees.

	_interval_ (u64)
		The mean bytes between its samples.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

*weft:heap_live*
	A part of a summary of the live heap by stack, after all the heap blocks of earlier epochs. A
	drop-in emits summaries, and so does *weft record* if the trace may lose its start.

	_since_ (u64)
		The blocks that were allocated before this time are not known.

	_lacks_start_ (u8)
		1 if the image was running before that time.

	_doubtful_ (u8)
		1 if the image has dropped records, so that some of the blocks may have been freed.

	_part_ (u32), _last_ (u8)
		The number of this part, from 0, and 1 if it ends the summary.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

*weft:heap_released*
	The stacks and sizes of the blocks from earlier epochs that one thread has freed. It is
	emitted where summaries are.

	_interval_ (u64)
		The mean bytes between samples.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

# RESIDENT MEMORY

Only *weft record* emits these. Sizes are in bytes.

*weft:memory_on*
	The process's memory is recorded. It comes once in each epoch.

	_since_ (enum)
		The event from which its calls are known: 0 exec, 1 fork, 2 attach.

*weft:resident_size*
	The kernel's counters, in each epoch and whenever the size has changed.

	_total_, _peak_ (u64)
		The resident size, and the highest since the exec or the fork.

	_anonymous_, _files_, _shared_, _swapped_ (u64)
		The three parts of _total_, and what is swapped out.

	_last_ (u8)
		1 if the process has begun to exit or to exec.

*weft:mapping_block*
	One thread's calls of *mmap*(2), *munmap*(2), *mremap*(2), *brk*(2) and *sbrk*(2). With a
	_tid_ of 0, it repeats the mappings that exist, for a snapshot or a chunk.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

*weft:page_block*
	One block of a list of the process's resident pages. A list's blocks have the same _tid_.

	_number_ (u32), _last_ (u8)
		Its position from 0, and 1 if it ends the list. A list without an end is void.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

# CALLS

A path is a chain of calls from a thread's outermost instrumented function. Path 0 is outside all of
them.

*weft:calls_profile*, *weft:calls_tick*, *weft:calls_trace*
	The mode, once in each epoch from the first hook on.

	_depth_limit_ (u32), _min_duration_ (u64)
		The recording's filters. 0 means no filter.

*weft:patch*
	What became of a function that was to be patched. The event is about the whole recording. It
	is emitted once for each outcome that the function has in any process, and again for each
	snapshot or chunk.

	_path_ (string), _function_ (string), _address_ (u64)
		The file, the demangled name, and the address in the file. The name is empty if the
		outcome is about the whole file.

	_kind_ (enum)
		0 traced; 1 wrapped, as an allocator.

	_outcome_ (enum)
		0 patched, 1 inlined, 2 instrumented, 3 too short, 4 jumped into, 5 unmovable, 6 no
		unwind data, 7 not called, 8 needs caller, 9 indirect function, 10 in glibc, 11
		wrapped, 12 partner failed, 13 code differs, 14 no room, 15 running, 16 forbidden, 17
		shadow stack, 18 no xsave, 19 unreadable, 20 no symbols, 21 cloned, 22 no debug info,
		23 empty.
		_limits.md_ explains them.

	_places_ (string)
		For outcome 1, the first few places where the function was inlined.

*weft:call_paths*
	Defines paths.

	_size_ (u32), _words_ (u64[])
		The packed entries, as in *weft:lock_block*.

*weft:call_tallies*
	One thread's counts and times by path, until _time_.

	_since_ (u64)
		When the counting began.

	_sampled_ (u8)
		1 if the times are CPU time, and 0 if they are elapsed time.

	_hook_ps_ (u32)
		The cost of one hook in picoseconds, which the times still include.

	_size_ (u32), _words_ (u64[])
		The packed entries.

*weft:call_untimed*
	Follows a *weft:call_tallies*, and says how many of its calls were counted only. Their time is
	in that of a caller. While this event is disabled, every call is timed.

	_since_ (u64)
		When the counting began.

	_hook_ps_ (u32)
		The cost of one hook of such a call, in picoseconds.

	_size_ (u32), _words_ (u64[])
		The packed entries.

*weft:call_filter*
	A pattern that chose the calls to record. Repeated in each epoch.

	_excludes_ (u8), _pattern_ (string)
		1 for *--exclude* or 0 for *--include*, and the pattern.

*weft:call_block*
	One thread's entries and exits.

	_path_, _depth_ (u32)
		The thread's path and call depth at _time_.

	_hook_ps_, _size_ (u32), _words_ (u64[])
		As in *weft:call_tallies*.

# THREADS

These are emitted only while *weft:waits_on* is. One thread's events come in the order of time, but
may be earlier than the last watermark. The threads of weft and of liblttng-ust have none.

*weft:waits_on*
	All waits are recorded. Repeated in each epoch.

*weft:thread_start*
	_time_ is when the thread was asked for, or first seen. Each epoch repeats it with that time.

	_creator_ (s32)
		The thread that created it or forked, or 0 if that is unknown.

	_routine_ (u32)
		A stack whose one frame is the function that it started in, or 0.

*weft:thread_end*
	The thread or its process has exited. An exec gives none.

*weft:thread_clocks*
	The kernel's counters, which begin at the thread's start and go on across exec. They are
	emitted at its start and end, about every 10 ms while they change, and in each epoch. A
	counter can grow by more than the time since the last event, because the kernel counts late.

	_known_ (u8)
		Which fields could be read: 1 _running_, 2 _runnable_, 4 _switches_.

	_running_, _runnable_ (u64)
		The time on a CPU, and the time spent waiting for one.

	_switches_ (u64)
		How often it has given up the CPU to wait.

*weft:blocked*
	The thread was off the CPU from _since_ to _time_, which are equal when it is first seen. A
	later event with the same _since_ extends this one.

	_since_ (u64), _kind_ (enum), _stack_ (u32), _object_ (u32)
		The object is the id of a *weft:object*, or 0.

	_flags_ (u8)
		2: the thread held a lock. 4: it is in a wrapped call, which began exactly at _since_
		and has not returned.

	_waker_pid_, _waker_tid_ (s32)
		For a pipe, the thread that was last known at its other end, or 0.

*weft:blocking_call*
	A wrapped call of libc's has returned at _time_. Every call of 1 ms or more has this event,
	and so have about 100 shorter ones a second in each thread. The others are sampled.

	_since_ (u64), _kind_ (enum), _stack_ (u32), _object_ (u32)
		As in *weft:blocked*.

	_flags_ (u8)
		1: it timed out, or would have blocked. 2: the thread held a lock. 8: its pipe or socket
		has O_NONBLOCK.

	_weight_ (u64)
		For a sample, the time in short calls that it stands for. Otherwise 0.

	_running_ (u64)
		The thread's CPU clock at _time_, or 0 in a sandbox.

	_waker_pid_, _waker_tid_ (s32), _woken_ (u64)
		The thread that ended the wait and when it acted, or 0. For a child, both ids are its pid.

*weft:object*
	Names what a thread waited for. Each epoch that uses the id repeats it.

	_id_ (u32), _name_ (string)
		A path, an address, "client of" and an address, "child" and a pid, the command of
		system(), or a name from /proc such as "pipe:[1234]".

*weft:waits_unseen*
	Some of the threads' time cannot be explained. Repeated in each epoch.

	_obstacle_ (enum)
		1 no proc: /proc does not show the process, or has no counters. 2 forbidden: the system
		refuses a look at its threads. 3 sandbox: they cannot read their own last counters. 4 no
		collector: nothing looks at the drop-in from outside.

*weft:attached*
	The process was already running when the image began. Repeated in each epoch. A lock wait that
	began earlier is found from outside, and starts when it is first seen. It has no hand-off, and
	becomes a new wait if the lock's holder changes.

	_outside_ (u8)
		1 if nothing was loaded into the process, so that all of its events are samples.

*weft:cpu_limits*
	Emitted in each epoch, and when it changes.

	_cpus_ (u32)
		How many CPUs the process may run on.

	_quota_ (u32), _throttled_ (u64)
		The tightest limit of its cgroups in thousandths of a CPU, and the total time for which
		that cgroup has been throttled. Both are 0 if no limit is known.

# CPU SAMPLES

*weft:cpu_sample*
	_address_ (u64), _module_ (u32)
		Where the thread was. The address is 0 if it was working for weft.

	_callers_ (u32)
		The stack that called that code, with none of weft's own frames. 0 for none.

	_weight_ (u64)
		The CPU time that the sample stands for.

*weft:cpu_clock*
	Emitted in each epoch, and four times a second while the process runs.

	_period_ (u64)
		The CPU time from one sample to the next.

	_used_ (u64)
		The CPU time that the process has used since the last such event, or 0 if its clock
		cannot be read.

	_optional_ (u8)
		1 if the samples were taken by default, so that a gap in them is no loss.

*weft:cpu_unsampled*
	The thread has been without its CPU timer. Repeated in each epoch.

	_obstacle_ (enum)
		1 sandbox: the program has a seccomp filter. 2 small stack: the thread's alternate
		signal stack is too small. 3 no timer: the kernel refused one.

# CLASSIC EVENTS

These have the names, fields, types, log levels and order of LTTng-UST 2.13's. They are emitted by
the calling thread, and have none of the common fields. The types are those of a 64-bit process.

## Mutexes

The *ip* context is the caller's address.

*lttng_ust_pthread:pthread_mutex_lock_req*
	Before pthread_mutex_lock.

	_mutex_ (u64)
		The address.

*lttng_ust_pthread:pthread_mutex_lock_acq*++
*lttng_ust_pthread:pthread_mutex_trylock*++
*lttng_ust_pthread:pthread_mutex_unlock*
	After pthread_mutex_lock, pthread_mutex_trylock and pthread_mutex_unlock.

	_mutex_ (u64), _status_ (s32)
		The address, and what the call returned.

## Allocations

The *ip* context is the caller's address. A free is emitted before the call, and the others after
it.

*lttng_ust_libc:malloc*
	_size_, _ptr_ (u64)
		The argument and the result.

*lttng_ust_libc:calloc*
	_nmemb_, _size_, _ptr_ (u64)
		The arguments and the result.

*lttng_ust_libc:realloc*
	_in_ptr_, _size_, _ptr_ (u64)
		The arguments and the result.

*lttng_ust_libc:memalign*
	Also for aligned_alloc, valloc and pvalloc.

	_alignment_, _size_, _ptr_ (u64)
		The arguments and the result.

*lttng_ust_libc:posix_memalign*
	_out_ptr_ (u64)
		The block.

	_alignment_, _size_ (u64), _result_ (s32)
		The arguments, and what the call returned.

*lttng_ust_libc:free*
	_ptr_ (u64)
		The block.

## Functions

Their log level is DEBUG_FUNCTION. That of all other events is DEBUG_LINE.

*lttng_ust_cyg_profile:func_entry*, *lttng_ust_cyg_profile:func_exit*
	_addr_, _call_site_ (u64)
		The function's address, and its return address.

*lttng_ust_cyg_profile_fast:func_entry*
	_addr_ (u64)
		The function's address.

*lttng_ust_cyg_profile_fast:func_exit*
	The innermost function returns. It has no field.

# EXAMPLES

Print the waits in a trace:

```
babeltrace2 weft.trace | grep weft:lock_wait
```

# SEE ALSO

*weft*(1), *weft-wrappers*(7), *babeltrace2*(1)

In weft's _docs_ folder, _formats.md_ gives the order of events and the encoding of the packed
entries.
