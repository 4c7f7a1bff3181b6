weft-archive(1)

# NAME

weft-archive - pack a trace with the binaries that it needs

# SYNOPSIS

*weft archive* [_OPTION_...]

# DESCRIPTION

Packs traces with every binary that they name, libc included, and with those binaries' debug files,
dwz files and .dwo files. The result can be read on another machine, or after a rebuild: every
command that reads traces takes it in place of a folder.

weft looks for the files in the same places as for a report, including the cache of binaries. It
lists any that it cannot find on standard error, and packs the rest. Sources are not packed.

An archive of a flight recorder's folder has all of its snapshots, and a report reads the latest and
lists the others. To choose one snapshot or chunk, append its path to the archive's name.

To read an archive, a command unpacks it under *TMPDIR*, and removes the files when it ends. To
unpack a large archive only once, run *tar -xf* and give the folder to *-i*.

An archive holds your program's code, and the paths and command lines in the trace.

# OPTIONS

*-i*, *--input*=_DIR_
	Pack the traces under this folder. May be repeated. The default is _weft.trace_.

*--symbols*=_DIR_
	As for *weft-report*(1).

*-o*, *--output*=_FILE_
	Write this file, or standard output if it is *-*. The default is _weft.tar.zst_. A name that
	ends in *.tar* is not compressed, *.gz* and *.tgz* get gzip, *.xz* gets xz, and any other
	gets zstd.

# EXIT STATUS

0 for success, also if some binaries were left out; 1 for an error; and 2 for wrong usage.

# FILES

An archive contains these folders:

_weft-archive/traces/N_
	The trace of each *-i*, unchanged, numbered from 1.

_weft-archive/symbols/.build-id_
	Binaries and debug files, in gdb's layout.

_weft-archive/symbols/split_
	Split DWARF.

# EXAMPLES

Fetch a trace from a server, and read it here:

```
ssh web1 weft archive -o - >web1.tar.zst
weft report -i web1.tar.zst
```

Read one of its snapshots:

```
weft report -i web1.tar.zst/snapshots/20260101T120000-crash-1
```

# SEE ALSO

*weft*(1) for the environment and the cache of binaries, *weft-report*(1)

In weft's _docs_ folder: _report.md_.
