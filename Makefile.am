ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include
AM_CFLAGS = -std=gnu11 $(WARNINGS)

# For code that runs inside the traced process. Unwind tables let stacks, exceptions and
# cancellation pass through the wrappers, and run their clean-ups; binding at load keeps the lazy
# resolver, and the kilobytes of stack that it takes, out of small threads and signal handlers.
INSIDE_CFLAGS = $(AM_CFLAGS) $(URCU_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables \
	-fexceptions -fno-plt -fdata-sections $(ALIGNED_JUMPS)
# Sorting takes small variables out from between large tables, so each process touches fewer pages.
INSIDE_LINK = -Wl,-z,now -Wl,-z,nodelete -Wl,--as-needed -Wl,--sort-section=alignment

# For code that runs outside it.
OUTSIDE_CFLAGS = $(AM_CFLAGS) $(GLIB_CFLAGS)

bin_PROGRAMS =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
check_DATA =
EXTRA_PROGRAMS =
EXTRA_DIST = .ci .clang-format .clang-tidy .gitignore CHANGELOG.md LICENSE README.md docs \
	eslint.config.js examples package-lock.json package.json packaging scripts tsconfig.json
BUILT_SOURCES =
CLEANFILES =

include include/build.am
include unwind/build.am
include resident/build.am
include runtime/build.am
include probes/build.am
include wrappers/build.am
include install.am
include man/build.am
include tests/build.am
include bench/build.am
if CLI
include analysis/build.am
include os/build.am
include privileges/build.am
include session/build.am
include sampler/build.am
include attach/build.am
include planner/build.am
include collector/build.am
include cli/build.am
include tests/fuzz/build.am
else
dist-hook:
	$(error a tarball needs every part: configure without --disable-cli)
endif
