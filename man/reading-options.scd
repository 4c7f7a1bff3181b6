*-i*, *--input*=_DIR_
	Read every trace under this folder, or in this archive. May be repeated. The default is
	_weft.trace_. One snapshot in an archive is _ARCHIVE_/snapshots/_NAME_.

*--symbols*=_DIR_
	Also look for binaries and debug files under this folder, whatever their names and layout.
	May be repeated.

*--host*=_NAME_
	Only this host.

*-p*, *--pid*=_PID_
	Only this process. Without *--host*, it matches on every host.

*--thread*=_THREAD_
	Only what the threads with this id or name did, and whoever kept them waiting. Lock counts
	and hold times, which are not kept by thread, are left out.

*--from*=_TIME_, *--to*=_TIME_
	Only this window, counted from the trace's start. A wait or a call that reaches out of it is
	cut to it. Lock counts are cut to the nearest 250 ms.
