AC_INIT([weft], [0.1.0])
AC_CONFIG_AUX_DIR([autotools])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl WEFT_NEED(VARIABLE, PKG-CONFIG MODULE, DEBIAN PACKAGE)
AC_DEFUN([WEFT_NEED],
	[PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing
  $2 (Debian: $3)"])])

missing=
WEFT_NEED([UST], [lttng-ust >= 2.13], [liblttng-ust-dev])
WEFT_NEED([URCU], [liburcu], [liburcu-dev])
WEFT_NEED([CTL], [lttng-ctl >= 2.13], [liblttng-ctl-dev])
WEFT_NEED([BABELTRACE], [babeltrace2], [libbabeltrace2-dev])
WEFT_NEED([GLIB], [glib-2.0 >= 2.74], [libglib2.0-dev])
WEFT_NEED([DW], [libdw libelf], [libdw-dev])
WEFT_NEED([SMARTCOLS], [smartcols], [libsmartcols-dev])
WEFT_NEED([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
WEFT_NEED([ARCHIVE], [libarchive], [libarchive-dev])
WEFT_NEED([ZLIB], [zlib], [zlib1g-dev])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [missing="$missing
  protoc-c (Debian: protobuf-c-compiler)"])
WEFT_NEED([JSON], [json-c], [libjson-c-dev])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])], [missing="$missing
  libiberty (Debian: libiberty-dev)"])
AC_CHECK_FUNC([_dl_find_object], [], [missing="$missing
  glibc >= 2.35"])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([weft needs:$missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
