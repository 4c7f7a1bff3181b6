*-i*, *--input*=_DIR_
	Read every trace under this folder, or in this archive. May be repeated. The default is
	_weft.trace_. To read one snapshot in an archive, give _ARCHIVE_/snapshots/_NAME_.

*--symbols*=_DIR_
	Also look for binaries and debug files under this folder, whatever their names and layout.
	May be repeated.

*--host*=_NAME_
	Read only this host.

*-p*, *--pid*=_PID_
	Read only this process. Without *--host*, the id matches on every host.

*--thread*=_THREAD_
	Read only the threads with this id or name, and the holders that kept them waiting. Lock
	counts and hold times are left out, because they are not recorded by thread.

*--under*=_FUNCTION_
	Count only the stacks that pass through this function, inlined or not. A C++ or Rust name
	may leave out its outer scopes and template arguments, and then stands for all that match:
	*step*, *Loop::step*, *app::Loop<long>::step*. With parameters, it picks one overload. If no
	binary has the function, that is an error, and weft suggests similar names. The reports on
	locks, deadlocks and the heap cannot be narrowed in this way, but their metrics can.

*--from*=_TIME_, *--to*=_TIME_
	Read only this time window, measured from the start of the trace. Only the part of a wait or
	call that lies inside the window counts. For lock counts, the window is accurate to 250 ms.
