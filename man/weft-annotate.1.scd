weft-annotate(1)

# NAME

weft-annotate - print a source file with the cost of each line

# SYNOPSIS

*weft annotate* [_OPTION_...] [_SOURCE-FILE_]

# DESCRIPTION

Prints a source file with the cost of each line, including that of all the code that the line called
or inlined. With no file, it lists the files that have a cost. The program needs *-g*.

_SOURCE-FILE_ is one of these:

- Any path to the file that was compiled, also through a symbolic link.
- A file with the same base name and the same lines.
- The end of a compiled path, such as _parser.c_ or _src/parser.c_. If several files match, weft lists them.

A file with the same name but different contents is used only if *--source-map* points to it.

# OPTIONS

## What is shown

*--metric*=_METRIC_
	Show this metric; see *weft*(1). The default is the first of these that has a cost in the
	file: *call-time*, the larger of *cpu* and *lock-wait*, *lock-blame*, *alloc-bytes*,
	*alloc-count*, *peak-bytes*, *live-bytes*, *call-count*. Under 20 ms, *cpu* comes after
	*alloc-bytes*.

*--context*=_N_
	Show only the lines with a cost, and _N_ around each. The default is the whole file.

*--source-map*=_OLD_=_NEW_
	The sources that were built under the folder _OLD_ are now under _NEW_, as after a build in
	a container. If several maps match, the one with the longest _OLD_ applies. An _OLD_ of "."
	maps the relative paths that *-fdebug-prefix-map=$PWD=.* leaves.

*--force*
	Show the text even if it has changed since the build.

*--json*
	Write JSON.

## What is read

; reading options

# EXIT STATUS

0 for success, 1 for an error, and 2 for wrong usage. If the source is missing or has changed, the
costs are printed by line number and function, and the status is 1.

# EXAMPLES

The lines whose locking kept others waiting:

```
weft annotate --metric=lock-blame --context=2 server.c
```

A program that was built elsewhere:

```
weft annotate --source-map=/build/app=. src/parser.c
```

# SEE ALSO

*weft*(1) for values and the environment, *weft-report*(1)

In weft's _docs_ folder: _views.md_ and _formats.md_.
