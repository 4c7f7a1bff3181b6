*-i*, *--input*=_DIR_
	Read every trace under this folder, or in this archive. May be repeated. The default is
	_weft.trace_. To read one snapshot in an archive, give _ARCHIVE_/snapshots/_NAME_.

*--symbols*=_DIR_
	Also look for binaries and debug files under this folder, whatever their names and layout.
	May be repeated.

*--recording*=_NAME_
	Read only this recording, on all of its hosts. If a folder has the recordings of several
	services or times, as a relay's does, weft lists their names and fails. *all* adds them up.

*--label*=_KEY_=_VALUE_
	Read only the recordings that got this label from *weft record*. May be repeated.

*--host*=_NAME_
	Read only this host.

*-p*, *--pid*=_PID_
	Read only this process. Without *--host*, the id matches on every host.

*--executable*=_NAME_
	Read only the processes that run this file. _NAME_ is the end of its path, such as *server*
	or *bin/server*, or the name by which it was started.

*--thread*=_THREAD_
	Read only the threads with this id or name, and the holders that kept them waiting. Lock
	counts and hold times are left out, because they are not recorded by thread.

*--under*=_FUNCTION_
	Count only the stacks that pass through this function, inlined or not. A C++ or Rust name
	may leave out its outer scopes and template arguments, and then stands for all that match:
	*step*, *Loop::step*, *app::Loop<long>::step*. With parameters, it picks one overload. If no
	binary has the function, that is an error, and weft suggests similar names. The reports on
	locks, deadlocks and the heap cannot be narrowed in this way, but their metrics can.

	_FUNCTION_ may also be a span: a _NAME_ from *--span*, the name of a ROS 2 callback, or
	*ros2:callback* for all of those. Then only the time inside it counts, and the trace is read
	twice. Calls count only if they were recorded one by one, as with *--calls=trace*.

*--span*=_NAME_=_BEGIN_,_END_[,_FIELD_]
	Pair two of the application's own LTTng events into spans called _NAME_. An _END_ closes its
	thread's latest _BEGIN_, so spans may nest. With _FIELD_, it closes the one in its process that
	has the same value in that field, whichever thread began it. May be repeated, also with one
	_NAME_ for a span that can end in several ways. If _BEGIN_ and _END_ are the same event, each
	span reaches to the next one. The events need the *vtid* context, which *weft record --events*
	adds. ROS 2's callbacks are spans without this option.

*--from*=_TIME_, *--to*=_TIME_
	Read only this time window. Only the part of a wait or call that lies inside it counts. For
	lock counts, the window is accurate to 250 ms.

	_TIME_ is a time into the trace (*1.5s*), or a wall-clock time: *14:03*, *2:03:07.25 pm*,
	*yesterday 14:03*, *10 min ago*, seconds or milliseconds since 1970, or a time stamp of
	ISO 8601, syslog, systemd, *date*(1), nginx, Apache, Redis or glog. Without a zone it is
	local, and without a date it is the latest such time in the trace. After a wall-clock
	*--from*, *--to*=+_TIME_ gives the window's length.
