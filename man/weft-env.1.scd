weft-env(1)

# NAME

weft-env - print the shell line that selects weft's drop-in

# SYNOPSIS

*weft env*

# DESCRIPTION

Prints a line for a POSIX shell that puts weft's library folder first in *LD_LIBRARY_PATH*. After
it, the bare names of LTTng-UST's helpers in *LD_PRELOAD* load weft's libraries. *weft record* does
not need it.

# EXIT STATUS

0 for success, 1 if the libraries are missing or their path has a colon or a semicolon, and 2 for
wrong usage.

# EXAMPLES

```
eval "$(weft env)"
LD_PRELOAD=liblttng-ust-pthread-wrapper.so ./server
```

# SEE ALSO

*weft*(1), *weft-wrappers*(7), *ld.so*(8)
